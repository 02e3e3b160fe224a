"""Checks of this machine: secrets, keys, the database and the port."""

import os
import secrets
import shlex
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile

import httpx2

from sayso.cli.checkup.finding import Finding, attempt
from sayso.config import Config
from sayso.config.schema import ServerSettings, sqlite_file
from sayso.errors import SaysoError
from sayso.gate import audit, pause
from sayso.runtime.keys import Keys
from sayso.runtime.listener import listen
from sayso.store import Database, marks, tables
from sayso.store.migrate import open_database

_LITTLE_ROOM_MB = 200
_HEALTH_SECONDS = 5
_TRIAL = "trial write"
_TRIAL_BYTES = 1_000_000


def check_keys(config: Config) -> list[Finding]:
    keys = Keys(config.state_dir)

    def read() -> str:
        keys.signing_key(), keys.token_key()
        return "They can be read."

    return attempt("keys", read, lambda: open_to_all(*keys.folder.glob("*/*")))


def check_database(config: Config) -> list[Finding]:
    def verify() -> str:
        with closing(open_database(config.database_url)) as database:
            try:
                audit.verify(database)
            except audit.BrokenChain as error:
                fix = "Run `sayso pause`, find out who wrote to it, and restore a backup."
                raise SaysoError(f"{error} {fix}") from None
            _try_to_write(database)
        _try_to_grow(sqlite_file(config.database_url) or config.state_dir / "sayso.db")
        return "It opens, and its audit chain is whole."

    def hindrances() -> Iterator[str]:
        with closing(open_database(config.database_url)) as database, database.read() as connection:
            paused = pause.current(connection)
        if paused:
            yield paused.words + " Run `sayso resume`." * (paused.cause == "asked")
        file = sqlite_file(config.database_url)
        if file and (free := shutil.disk_usage(file.parent).free // 10**6) < _LITTLE_ROOM_MB:
            yield f"Its disk has {free} MB left. Make room, or no mail can be taken in."

    return attempt("database", verify, hindrances)


def _try_to_write(database: Database) -> None:
    """More than fits into the room that its pages have left."""
    with database.write() as transaction:
        marks.put(transaction, _TRIAL, secrets.token_hex(_TRIAL_BYTES // 20))
        transaction.connection.execute(tables.marks.delete().filter_by(name=_TRIAL))


def _try_to_grow(file: Path) -> None:
    """Writes past the file's size into another beside it, which meets a quota or a limit too."""
    with TemporaryFile(dir=file.parent) as trial:
        trial.seek(file.stat().st_size if file.exists() else 0)
        trial.write(os.urandom(_TRIAL_BYTES))
        trial.flush()
        os.fsync(trial.fileno())


def check_port(settings: ServerSettings) -> list[Finding]:
    try:
        listen(settings).close()
    except SaysoError as error:
        return [_ask_who_listens(settings) or Finding("FAIL", "server", str(error))]
    return [Finding("ok", "server", f"{settings.listen} is free. Sayso is not running here.")]


def open_to_all(*paths: Path) -> Iterator[str]:
    """A group may have been given a secret on purpose. Windows has no such bits."""
    for path in paths:
        if os.name == "posix" and _is_readable_by_all(path.absolute()):
            yield f"Every user here can read {path}. Run `chmod o-r {shlex.quote(str(path))}`."


def _is_readable_by_all(path: Path) -> bool:
    return (
        path.is_file()
        and bool(path.stat().st_mode & stat.S_IROTH)
        and bool(path.parent.stat().st_mode & stat.S_IXOTH)
    )


def _ask_who_listens(settings: ServerSettings) -> Finding | None:
    """None unless it is a Sayso."""
    try:
        answer = httpx2.get(
            f"{settings.local_url}/healthz", timeout=_HEALTH_SECONDS, trust_env=False
        ).json()
    except (httpx2.HTTPError, ValueError):
        return None
    match answer:
        case {"status": "ok"}:
            return Finding("ok", "server", f"Sayso is running at {settings.listen}.")
        case {"code": "not_ready", "message": str(message)}:
            fix = "The Connections page says why, and so does its log."
            return Finding("warn", "server", f"Sayso is running. {message} {fix}")
    return None
