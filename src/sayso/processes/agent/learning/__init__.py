"""How the local classifier learns from a desk's lessons, with NumPy alone.

`student` fetches the lessons, and `knowledge` decides which to use. `memory` knows a taught mail
again, and `analogy`, with `regression`, carries the lessons over to other mails.
"""
