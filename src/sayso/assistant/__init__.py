"""The assistant's rules: which mailbox, which subject, what a tool may return, how an answer
reads. No database and no model; `sayso.assistant` runs them, and `sayso.processes.agent` runs the model."""
