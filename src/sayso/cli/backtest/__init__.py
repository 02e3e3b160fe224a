"""The desk on mail that it will never answer: `sayso backtest`, `triage` and `eval`."""
