"""`sayso triage`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, DeskName, chosen_desk


def triage(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help=".eml files, folders, Maildirs or mbox files."),
    ],
    desk: DeskName = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line per mail.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Say what the desk would do with these mails. Stores and sends nothing."""
    from sayso.backtest.dry_run import DryRun
    from sayso.backtest.mail_files import mails_in, require_paths
    from sayso.text import visible

    require_paths(paths)
    dry_run = DryRun(config, chosen_desk(config, desk))
    the_desk = dry_run.desk_on()
    for name, raw in mails_in(paths, dry_run.config.limits.mail_bytes + 1):
        result = dry_run.judge(the_desk, raw)
        if as_json:
            print(json.dumps({"file": name} | vars(result)))
            continue
        about = ", ".join(result.reasons) or f"{result.request_id}"
        print(visible(f"{name}: {result.outcome} ({about})"))
        for line in visible(result.draft or "").splitlines():
            print(f"    | {line}")
