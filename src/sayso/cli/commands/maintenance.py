"""Commands that look after the data: backups, erasure, keys, the database and the audit log."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, console_config
from sayso.errors import ConfigError, SaysoError

if TYPE_CHECKING:
    from sayso.cli.maintenance.restore import Restored

_AFTER_A_RESTORE = """\
Nothing that happened after the backup is known:
- Tokens revoked since may work again. Check `sayso token list`, and sign in anew.
- Persons forgotten since are back, and so are keys rotated since. Repeat those commands.
- An agent may repeat a request that was served. So standing rules approve nothing, and each
  agent's card has a warning, until you run `sayso restore --settled`."""

keys = typer.Typer(help="Make and replace the keys under `state_dir`.", no_args_is_help=True)

db = typer.Typer(help="Move to PostgreSQL, and set up its roles.", no_args_is_help=True)

audit = typer.Typer(help="The audit log.", no_args_is_help=True)


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Write the database, keys and templates into one private file. Sayso may be running."""
    from sayso.cli.maintenance.backup import back_up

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
    from sayso.cli.maintenance.restore import restore as restore_from

    if (file is None) != settled or (settled and replace):
        raise ConfigError("Give either a FILE to restore, or --settled.")
    settings = console_config(config)
    if file is None:
        _settle(settings.database_url)
        return
    url = os.environ.get("SAYSO_OWNER_URL") if settings.database else None
    _report_restore(restore_from(settings, url or settings.database_url, file, replace=replace))


def forget(
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help="Or the id of a chat.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Erase one person for good. Exits with 1 if something of theirs has to wait."""
    from sayso.cli.maintenance import forget as forgetting
    from sayso.inbox.services import Services
    from sayso.store import compaction

    services = Services(console_config(config))
    with closing(services.database):
        result = forgetting.forget(services, address.strip())
        is_clean = compaction.compact(services.database)
    forgetting.forget_in_copies(services.config, address.strip(), result)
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
    from sayso.store import compaction
    from sayso.store.migrate import open_database

    with closing(open_database(console_config(config).database_url)) as database:
        if not database.is_sqlite:
            raise SaysoError("This is for SQLite. On PostgreSQL, run VACUUM FULL as the owner.")
        if not compaction.compact(database, at_any_size=True):
            problem = "Another process kept the database busy, or the disk has no room for a copy."
            raise SaysoError(f"{problem} Nothing was lost. Stop Sayso or free some, and try again.")
    print("The file holds no trace of erased text.")


@keys.command()
def create(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Make the keys that server and courier share, if they are missing. It needs no secret."""
    from sayso.config.load import state_dir_of
    from sayso.gate.keys import Keys

    files = Keys(state_dir_of(config))
    files.make_shared()
    print(f"The keys are in {files.folder}.")


@keys.command()
def rotate(
    tokens: Annotated[
        bool, typer.Option("--tokens", help="Replace the token key too, which ends every token.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Replace the signing key. Sayso may be running, and no approval is lost."""
    from sayso.cli.maintenance import rotate_keys
    from sayso.gate.keys import Keys, read
    from sayso.inbox.server_services import ServerServices

    settings = console_config(config)
    if read(Keys(settings.state_dir).signing_file) is None:
        fix = "Run this where the server runs, as its user."
        raise SaysoError(f"There is no signing key in {settings.state_dir}. {fix}")
    services = ServerServices(settings)
    with closing(services.database):
        until = rotate_keys.rotate_signing_key(services)
        end = f"counts until {until:%Y-%m-%d %H:%M} UTC" if until else "no longer counts"
        print(f"There is a new signing key. The old one {end}.")
        print(f"Copy {services.keys.verifying_file} to each courier that has its own.")
        if tokens:
            ended = rotate_keys.replace_token_key(services)
            print(f"There is a new token key. Tokens and sign-ins ended: {ended:,}.")
            print("Run `sayso login`, `sayso token create` and `sayso enrol` anew.")
            if services.settings.current.invitations:
                print("Check the colleagues under /settings, and give each a new link.")


@db.command()
def copy(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty PostgreSQL database.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Move a stopped SQLite installation to PostgreSQL. The old file never sends again."""
    from sayso.cli.maintenance.copy_database import move_to_postgresql

    rows = move_to_postgresql(console_config(config).database_url, url)
    print(f"Copied {rows:,} rows, and the audit chain is whole. Now set `database` in {config}.")


@db.command()
def roles(
    server: Annotated[str, typer.Option(metavar="ROLE", help="The server's role.")],
    courier: Annotated[str, typer.Option(metavar="ROLE", help="The courier's role.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Migrate, and grant each role what it needs. SAYSO_OWNER_URL names the owner's login."""
    from sayso.store.migrate import open_database
    from sayso.store.roles import grant_roles

    url = os.environ.get("SAYSO_OWNER_URL") or console_config(config).database_url
    grant_roles(open_database(url), server=server, courier=courier)
    print(f"The database is current. {server} and {courier} hold what they need, and no more.")


@audit.command()
def verify(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Check the whole audit chain. Exits with 1 if it is broken."""
    from sayso.gate.audit import verify as verify_chain
    from sayso.store.migrate import open_database

    length, head = verify_chain(open_database(console_config(config).database_url))
    print(f"The audit chain is whole: {length:,} entries, ending in {head}.")


def _settle(url: str) -> None:
    from sayso.gate import restores
    from sayso.gate.actor import CONSOLE
    from sayso.store.migrate import open_database

    with closing(open_database(url)) as database, database.write() as transaction:
        has_changed = restores.settle(transaction, CONSOLE)
    print(
        "Standing rules approve again." if has_changed else "No restore was waiting to be settled."
    )


def _report_restore(restored: "Restored") -> None:
    from sayso.gate.status import Status

    print(f"Restored the backup of {restored.backup_at:%Y-%m-%d %H:%M} UTC.")
    if restored.kept_in:
        print(f"What it replaced is in {restored.kept_in}. Delete that once all is well.")
    print(f"Asked again, with a warning: {restored.waiting[Status.PENDING]:,}.")
    print(f"May have left, and will be looked for: {restored.waiting[Status.SEND_UNKNOWN]:,}.")
    print(_AFTER_A_RESTORE)
    for key, path in restored.missing.items():
        print(f"There is no {path} here, which `{key}` names. Put it there.", file=sys.stderr)
