"""What reviewers see and do, in the browser, in a chat and in the terminal.

All three show the same `card` or stop `notice`, and offer the same `stop_actions`. The pages
themselves are in `sayso.processes.server.web`.
"""
