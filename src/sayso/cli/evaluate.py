"""`sayso eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, DeskName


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
    from sayso.backtest.dry_run import DryRun
    from sayso.backtest.trials import run_trials
    from sayso.desk.scoring import score
    from sayso.text import visible

    trials, milliseconds = run_trials(DryRun(config, desk), cases)
    languages = sorted({trial.case.lang for trial in trials if trial.case.lang})
    by_language = {each: score([t for t in trials if t.case.lang == each]) for each in languages}
    missed = [trial for trial in trials if misses and not trial.is_right]
    if as_json:
        figures = {"cases": len(trials), **score(trials), "ms_per_mail": round(milliseconds, 1)}
        figures |= {"by_language": by_language, "misses": [trial.case.id for trial in missed]}
        print(json.dumps(figures, default=vars))
        return
    for name, share in score(trials).items():
        print(f"{name.replace('_', ' ').capitalize():<25}{share}")
    print(f"{'Time':<25}{milliseconds:.0f} ms a mail")
    for language, shares in by_language.items():
        print(
            visible(
                f"  {language}: drafted {shares['drafted']}, wrongly {shares['wrongly_drafted']}"
            )
        )
    for trial in missed:
        wanted = ", ".join(trial.case.reasons) or f"{trial.case.outcome} {trial.case.request_id}"
        got = ", ".join(trial.reasons) or f"{trial.outcome} {trial.request_id}"
        print(visible(f"{trial.case.id}: wanted {wanted}; got {got}"))
