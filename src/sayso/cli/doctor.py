"""`sayso doctor`."""

import sys

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, console_config


def doctor(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Try each part, sending nothing, and say how to mend what fails."""
    from sayso.cli.checks import run_checks
    from sayso.text import counted

    console_config(config)
    failures = 0
    for finding in run_checks(config):
        print(finding, flush=True)
        failures += finding.has_failed
    summary = f"{counted(failures, 'check')} failed." if failures else "All checks passed."
    print(summary, file=sys.stderr)
    raise typer.Exit(1 if failures else 0)
