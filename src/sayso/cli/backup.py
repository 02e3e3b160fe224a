"""`sayso backup` and `sayso restore`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, console_config
from sayso.errors import ConfigError

if TYPE_CHECKING:
    from sayso.care.restore import Restored

_AFTERWARDS = """\
Nothing that happened after the backup is known:
- Tokens revoked since may work again. Check `sayso token list`, and sign in anew.
- Persons forgotten since are back, and so are keys rotated since. Repeat those commands.
- An agent may repeat a request that was served. So standing rules approve nothing, and each
  agent's card has a warning, until you run `sayso restore --settled`."""


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Write the database, keys and templates into one private file. Sayso may be running."""
    from sayso.care.backup import back_up

    written = back_up(console_config(config), file, replace=replace)
    for folder in written.closed_folders:
        print(f"{folder} is another user's, and was left out. Copy it as them.", file=sys.stderr)
    for path in written.unread_files:
        print(f"{path} cannot be read, or is over 1 MB, and was left out.", file=sys.stderr)
    rows, keys = sum(written.manifest.rows.values()), len(written.manifest.keys)
    print(f"{file} holds {rows:,} rows and {keys} keys. Keep it secret.")


def restore(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A backup.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Set an existing database aside.")
    ] = False,
    settled: Annotated[
        bool, typer.Option("--settled", help="Say that no agent will repeat an old request.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Bring a backup back. What may have left since is looked for, or asked again."""
    from sayso.care.restore import restore as restore_from

    if (file is None) != settled or (settled and replace):
        raise ConfigError("Give either a FILE to restore, or --settled.")
    settings = console_config(config)
    if file is None:
        _settle(settings.database_url)
        return
    url = os.environ.get("SAYSO_OWNER_URL") if settings.database else None
    _report(restore_from(settings, url or settings.database_url, file, replace=replace))


def _settle(url: str) -> None:
    from sayso.gate import restores
    from sayso.gate.actor import CONSOLE
    from sayso.store.migrate import open_database

    with closing(open_database(url)) as database, database.write() as transaction:
        is_news = restores.settle(transaction, CONSOLE)
    print("Standing rules approve again." if is_news else "No restore was waiting to be settled.")


def _report(restored: "Restored") -> None:
    from sayso.gate.status import Status

    print(f"Restored the backup of {restored.backup_at:%Y-%m-%d %H:%M} UTC.")
    if restored.kept_in:
        print(f"What it replaced is in {restored.kept_in}. Delete that once all is well.")
    print(f"Asked again, with a warning: {restored.waiting[Status.PENDING]:,}.")
    print(f"May have left, and will be looked for: {restored.waiting[Status.SEND_UNKNOWN]:,}.")
    print(_AFTERWARDS)
    for key, path in restored.missing.items():
        print(f"There is no {path} here, which `{key}` names. Put it there.", file=sys.stderr)
