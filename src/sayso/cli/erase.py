"""`sayso forget` and `sayso compact`."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, console_config
from sayso.errors import SaysoError


def forget(
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help="Or the id of a chat.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Erase one person for good. Exits with 1 if something of theirs has to wait."""
    from sayso.care import compaction, forgetting
    from sayso.core import Core

    core = Core(console_config(config))
    with closing(core.database):
        result = forgetting.forget(core, address.strip())
        is_clean = compaction.compact(core.database)
    forgetting.forget_in_copies(core.config, address.strip(), result)
    counts = ", ".join(f"{what}: {count:,}" for what, count in result.erased.items())
    print(f"Erased {counts}." if counts else "No message of theirs was erased.")
    if result.cancelled:
        print(f"Cancelled first, and not sent: {result.cancelled:,}.")
    if result.copies:
        print(f"Erased too in the databases that restores set aside: {result.copies:,}.")
    if result.partly_searched:
        what = "Mails and files with a part that is locked, damaged or too large to search"
        print(f"{what}: {result.partly_searched:,}.", file=sys.stderr)
    if not is_clean:
        print("Traces may be left in the file. `sayso compact` removes them.", file=sys.stderr)
    for what, why in result.left.items():
        print(f"Not erased: {what}. {why}", file=sys.stderr)
    if result.left:
        raise SaysoError("Run `sayso forget` again once those are settled.")


def compact(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Rewrite the SQLite file without any trace of erased text. Writers wait meanwhile."""
    from sayso.care import compaction
    from sayso.store.migrate import open_database

    with closing(open_database(console_config(config).database_url)) as database:
        if not database.is_sqlite:
            raise SaysoError("This is for SQLite. On PostgreSQL, run VACUUM FULL as the owner.")
        if not compaction.compact(database, at_any_size=True):
            problem = "Another process kept the database busy, or the disk has no room for a copy."
            raise SaysoError(f"{problem} Nothing was lost. Stop Sayso or free some, and try again.")
    print("The file holds no trace of erased text.")
