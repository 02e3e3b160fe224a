"""`sayso backtest`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, DeskName, chosen_desk
from sayso.errors import ConfigError, SaysoError

MAX_DAYS = 3650


def backtest(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH",
            help="An export: mbox files, .eml files, folders or Maildirs. Default: the mailbox.",
            show_default=False,
        ),
    ] = None,
    days: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=1,
            max=MAX_DAYS,
            help="How far back. In an export, from its newest incoming mail.",
        ),
    ] = 30,
    desk: DeskName = None,
    folders: Annotated[
        list[str] | None,
        typer.Option("--folder", metavar="NAME", help="Read this IMAP or Maildir folder too."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The report.")] = Path("backtest.html"),
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite that file even if it is no report.")
    ] = False,
    local: Annotated[
        bool, typer.Option("--local", help="Use the local model, though the desk has an LLM.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask before mail goes to the desk's LLM.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="The figures and each mail as one JSON object.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Run the desk over past mail, and write a report. Sends and changes nothing."""
    from sayso.backtest import report, summary
    from sayso.backtest.dry_run import DryRun
    from sayso.backtest.from_export import check_export
    from sayso.backtest.progress import INTERRUPTED, Progress
    from sayso.backtest.run import Backtest
    from sayso.text import counted, visible

    if paths and folders:
        raise ConfigError("--folder is for a connected mailbox. Name an export's files as PATHs.")
    check_export(paths or [])
    report.check_target(out, replace=replace)
    dry_run, progress = DryRun(config, chosen_desk(config, desk), local=local), Progress()
    run, zone = Backtest(dry_run, progress), dry_run.config.working_hours.zone

    def before_llm(mails: int) -> None:
        notice = f"The text of {counted(mails, 'mail')} goes to {run.llm}."
        print(f"{notice} With --local, none does.", file=sys.stderr)
        if not _may_go_on(yes, was_interrupted=INTERRUPTED in progress.cut_short_by):
            raise SaysoError("No mail went to the LLM, and no report was written.")

    findings = run.run(paths or [], days, folders or [], before_llm)
    with progress.held():
        report.write_report(findings, zone, out)
    if as_json:
        print(json.dumps(summary.as_json(findings, out)))
    else:
        print(visible("\n".join(summary.summary_lines(findings, zone, out))))
    if findings.cut_short_by:
        raise typer.Exit(1)


def _may_go_on(yes: bool, *, was_interrupted: bool) -> bool:
    """Where nobody can be asked, the config's choice of an LLM stands, but not past a Ctrl-C."""
    if sys.stdin.isatty() and (was_interrupted or not yes):
        return typer.confirm("Go on?", err=True)
    return not was_interrupted
