"""The mailbox assistant, and the tools that an agent may be granted.

One question with its answer is a turn, which passes through these modules:

- `questions` settles the mailbox and searches for a wanted subject, before any model runs.
- `turn_jobs` leases the turn to the agent process, runs the model's tool calls, and takes its text.
- `answer` puts that text between the facts that code has established.

The model itself runs in `sayso.processes.agent`, which imports only `protocol` from here.
"""
