"""Decides what to do with a customer's mail, without a database. Start at `decision`.

`case` is what the desk judges, and `identify` finds its record. `ids`, `names`, `follow_ups` and
`form_fields` read the text, with the lists in `words`. `replies` writes the answer.
"""
