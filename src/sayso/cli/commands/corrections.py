"""The command `corrections`: shows, adds to and undoes what the desk has learnt."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, DeskName, choose, console_config
from sayso.errors import ConfigError

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from sayso.config import Config


def corrections(
    as_list: Annotated[
        bool, typer.Option("--list", help="List the lessons, and say which are in use.")
    ] = False,
    file: Annotated[
        Path | None,
        typer.Option("--import", metavar="FILE", help="Learn from JSON lines of {text, requests}."),
    ] = None,
    undo: Annotated[
        str | None, typer.Option(metavar="ID", help="Undo a lesson, an import, or `all`.")
    ] = None,
    export: Annotated[
        bool, typer.Option("--export", help="Print the corrected mails as cases for `sayso eval`.")
    ] = False,
    desk: DeskName = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show what the desk has learnt from corrections, teach it more, or undo it."""
    from sayso.cli.live_settings import with_live_settings
    from sayso.inbox.corrections import examples
    from sayso.store.migrate import open_database

    if sum((as_list, file is not None, undo is not None, export)) > 1:
        raise ConfigError("Give only one of --list, --import, --undo and --export.")
    settings = with_live_settings(console_config(config))
    mailboxes = list(settings.mailboxes)
    if desk or file:
        desk = choose("desk", "--desk", desk, settings.desks)
        mailboxes = [settings.desks[desk].mailbox]
    if undo is not None:
        _undo(settings, mailboxes, undo)
        return
    if desk and file:
        _import(settings, desk, file)
    with closing(open_database(settings.database_url)) as database, database.read() as connection:
        summaries = _summaries(connection, settings, mailboxes)
        if export:
            _print(map(json.dumps, examples(connection, settings, mailboxes)))
        elif as_list:
            _print([*_lessons(connection, mailboxes), *summaries])
        elif file:
            _print(summaries)
        else:
            _print(_counts(connection, mailboxes))
            _print(summaries, sys.stderr)  # A script reads the counts alone.


def _print(lines: Iterable[str], file: TextIO | None = None) -> None:
    from sayso.text import visible

    for line in lines:
        print(visible(line), file=file, flush=True)


def _import(settings: "Config", desk: str, file: Path) -> None:
    from sayso.cli.teaching import learn_now, read_examples
    from sayso.gate.actor import CONSOLE
    from sayso.inbox import lessons
    from sayso.store.migrate import open_database
    from sayso.text import counted, storable

    examples, mailbox = read_examples(file), settings.desks[desk].mailbox
    with closing(open_database(settings.database_url)) as database:
        with database.write() as transaction:
            added = lessons.add_import(transaction, mailbox, storable(file.name), examples, CONSOLE)
        repeats = len(examples) - added.count
        left_out = f", and left out {counted(repeats, 'repeat')}" if repeats else ""
        print(f"Imported {counted(added.count, 'example')}{left_out}.", flush=True)
        learn_now(settings, database, desk)


def _undo(settings: "Config", mailboxes: list[str], what: str) -> None:
    from sayso.gate.actor import CONSOLE
    from sayso.inbox import lessons
    from sayso.store.migrate import open_database
    from sayso.text import counted

    with closing(open_database(settings.database_url)) as database, database.write() as transaction:
        count = lessons.undo(transaction, mailboxes, what, CONSOLE)
    if not count and what != "all":
        raise ConfigError("There is no lesson or import of that id. See them with --list.")
    print(f"Undid {counted(count, 'lesson')}.")


def _counts(connection: "Connection", mailboxes: list[str]) -> Iterator[str]:
    from sayso.inbox.corrections import counts

    return (f"{kind:<13} {count}" for kind, count in counts(connection, mailboxes).items())


def _summaries(connection: "Connection", settings: "Config", mailboxes: list[str]) -> Iterator[str]:
    from sayso.inbox import lessons
    from sayso.text import counted

    for name, desk in settings.desks.items():
        summary = lessons.summary(connection, desk.mailbox)
        if desk.mailbox not in mailboxes or not summary.uses:
            continue
        yield f"\nThe desk '{name}' has {counted(sum(summary.uses.values()), 'lesson')}."
        for use, count in summary.uses.items():
            yield f"  {use.in_words}: {count:,}. {use.why}"
        if desk.classifier == "model":
            yield "Its LLM does not use lessons. They teach the local classifier."
        if summary.check:
            yield summary.check.in_words
        for each in summary.imports:
            yield f"{each.id}  {counted(each.count, 'lesson')} from {each.file}"


def _lessons(connection: "Connection", mailboxes: list[str]) -> Iterator[str]:
    from sayso.desk.lessons import MAX_LESSONS
    from sayso.inbox import lessons

    found = lessons.find(connection, mailboxes, limit=MAX_LESSONS * len(mailboxes))
    for each in reversed(found):
        was = f" (was {', '.join(each.predicted)})" if each.predicted else ""
        origin = each.import_id or f"by {each.taught_by}"
        yield f"{each.id}  {each.use.in_words}  {', '.join(each.requests)}{was}  {origin}"
        yield f"    | {each.excerpt}"
    if not found:
        yield "There are no lessons."
