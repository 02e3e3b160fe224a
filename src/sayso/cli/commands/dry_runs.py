"""Commands that try the desk and send nothing: `backtest`, `triage` and `eval`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, DeskName, choose, console_config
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
    from sayso.cli.backtest import report
    from sayso.cli.backtest.dry_run import DryRun
    from sayso.cli.backtest.export import check_export
    from sayso.cli.backtest.progress import INTERRUPTED, Progress
    from sayso.cli.backtest.replay import Backtest
    from sayso.text import counted, visible

    if paths and folders:
        raise ConfigError("--folder is for a connected mailbox. Name an export's files as PATHs.")
    check_export(paths or [])
    report.check_target(out, replace=replace)
    dry_run, progress = DryRun(config, _chosen_desk(config, desk), local=local), Progress()
    run, zone = Backtest(dry_run, progress), dry_run.config.working_hours.zone

    def before_llm(mails: int) -> None:
        notice = f"The text of {counted(mails, 'mail')} goes to {run.llm}."
        print(f"{notice} With --local, none does.", file=sys.stderr)
        if not _may_go_on(yes, was_interrupted=INTERRUPTED in progress.cut_short_by):
            raise SaysoError("No mail went to the LLM, and no report was written.")

    findings = run.run(paths or [], days, folders or [], before_llm)
    with progress.deferring_interrupt():
        report.write_report(findings, zone, out)
    if as_json:
        print(json.dumps(report.as_json(findings, out)))
    else:
        print(visible("\n".join(report.summary_lines(findings, zone, out))))
    if findings.cut_short_by:
        raise typer.Exit(1)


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
    from sayso.cli.backtest.dry_run import DryRun
    from sayso.cli.backtest.mail_files import mails_in, require_paths
    from sayso.text import visible

    require_paths(paths)
    dry_run = DryRun(config, _chosen_desk(config, desk))
    the_desk = dry_run.desk_on()
    for name, raw in mails_in(paths, dry_run.config.limits.mail_bytes + 1):
        result = dry_run.judge(the_desk, raw)
        if as_json:
            print(json.dumps({"file": name} | result.as_json()))
        else:
            print(visible("\n".join(result.lines(name))))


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
    from sayso.cli.backtest.dry_run import DryRun
    from sayso.cli.backtest.scoring import run_trials
    from sayso.text import visible

    results = run_trials(DryRun(config, _chosen_desk(config, desk)), cases)
    if as_json:
        print(json.dumps(results.as_json(with_misses=misses), default=vars))
    else:
        print(visible("\n".join(results.lines(with_misses=misses))))


def _may_go_on(yes: bool, *, was_interrupted: bool) -> bool:
    """Asks whether mail may go to the LLM.

    Without a terminal the config's choice of an LLM stands, unless the run was interrupted.
    """
    if sys.stdin.isatty() and (was_interrupted or not yes):
        return typer.confirm("Go on?", err=True)
    return not was_interrupted


def _chosen_desk(path: Path, name: str | None) -> str:
    return choose("desk", "--desk", name, console_config(path).desks)
