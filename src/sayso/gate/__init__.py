"""The gate: nothing leaves without a person's signed approval of that exact message.

`draft` and `approval` are the data. `state_machine` is the only code that changes a status.
`decisions` is the server's side of the gate, and `claims` the courier's.
"""
