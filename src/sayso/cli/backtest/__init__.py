"""Runs the desk on mail that it will never answer: `sayso backtest`, `triage` and `eval`.

- `dry_run` is a desk that stores nothing. `triage` uses it directly, and `eval` through `scoring`.
- A backtest gathers a `history` from a `mailbox` or an `export`, judges it in `replay`, and
  writes a `report` of its `findings`.
"""
