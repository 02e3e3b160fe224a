from sayso.backtest.dry_run import DryRun  # noqa: F401
