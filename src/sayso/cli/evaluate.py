"""`sayso eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, DeskName, chosen_desk


def evaluate(
    cases: Annotated[
        Path, typer.Argument(metavar="CASES", help="Labelled mails, a JSON line each.")
    ],
    desk: DeskName = None,
    misses: Annotated[
        bool, typer.Option("--misses", help="List the cases that went wrong.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="The figures as one JSON object.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Score a desk and its classifier on labelled mails. Stores and sends nothing."""
    from sayso.backtest import trials
    from sayso.backtest.dry_run import DryRun
    from sayso.text import visible

    results = trials.run_trials(DryRun(config, chosen_desk(config, desk)), cases)
    if as_json:
        print(json.dumps(results.as_json(with_misses=misses), default=vars))
    else:
        print(visible("\n".join(results.lines(with_misses=misses))))
