"""How a check of `sayso doctor` is run, and the checks of the keys, the database and the port."""

import os
import secrets
import shlex
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile

import httpx2

from sayso.config import Config
from sayso.config.schema import sqlite_file
from sayso.config.server import ServerSettings
from sayso.errors import SaysoError
from sayso.gate import audit, pause
from sayso.gate.keys import Keys
from sayso.log import describe, storage_fault
from sayso.processes.listener import listen
from sayso.review.health import CheckResult
from sayso.store import Database, checkpoints, tables
from sayso.store.migrate import open_database

_Warnings = Callable[[], Iterable[str]]
_LITTLE_ROOM_MB = 200
_HEALTH_SECONDS = 5
_TRIAL = "trial write"
_TRIAL_BYTES = 1_000_000


def attempt(name: str, check: Callable[[], str], warnings: _Warnings = tuple) -> list[CheckResult]:
    """Run a check, which returns what works, and look for warnings only if it passes.

    It never raises, so that one failure hides no other.
    """
    try:
        works = CheckResult("ok", name, check())
        return [works, *(CheckResult("warn", name, words) for words in warnings())]
    except SaysoError as error:
        return [CheckResult("FAIL", name, str(error), error=error)]
    except Exception as error:
        if fault := storage_fault(error):
            return [CheckResult("FAIL", name, fault)]
        fix = "If this names no cause that you can mend, report it as a fault in Sayso."
        return [CheckResult("FAIL", name, f"{describe(error)} {fix}")]


def check_keys(config: Config) -> list[CheckResult]:
    """Check that the keys can be read, and not by everyone."""
    keys = Keys(config.state_dir)

    def read() -> str:
        keys.signing_key()
        keys.token_key()
        return "They can be read."

    return attempt("keys", read, lambda: world_readable_warnings(*keys.folder.glob("*/*")))


def check_database(config: Config) -> list[CheckResult]:
    """Check that the database opens, has a whole audit chain, and can grow."""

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

    def warnings() -> Iterator[str]:
        with closing(open_database(config.database_url)) as database, database.read() as connection:
            paused = pause.current(connection)
        if paused:
            yield f"{paused.words} Run `sayso resume`." if paused.cause == "asked" else paused.words
        file = sqlite_file(config.database_url)
        if file and (free := shutil.disk_usage(file.parent).free // 10**6) < _LITTLE_ROOM_MB:
            yield f"Its disk has {free} MB left. Make room, or no mail can be taken in."

    return attempt("database", verify, warnings)


def check_port(settings: ServerSettings) -> list[CheckResult]:
    """Check that the server's port is free, or is held by Sayso."""
    try:
        listen(settings).close()
    except SaysoError as error:
        return [_check_running_sayso(settings) or CheckResult("FAIL", "server", str(error))]
    return [CheckResult("ok", "server", f"{settings.listen} is free. Sayso is not running here.")]


def world_readable_warnings(*paths: Path) -> Iterator[str]:
    """Yield a warning for each file that every user can read.

    Access by a group may be intended, and Windows has no such permission bits.
    """
    for path in paths:
        if os.name == "posix" and _is_readable_by_all(path.absolute()):
            yield f"Every user here can read {path}. Run `chmod o-r {shlex.quote(str(path))}`."


def _try_to_write(database: Database) -> None:
    """Write and delete a row that is too large for the free room in the database's pages."""
    with database.write() as transaction:
        checkpoints.put(transaction, _TRIAL, secrets.token_hex(_TRIAL_BYTES // 20))
        transaction.connection.execute(tables.marks.delete().filter_by(name=_TRIAL))


def _try_to_grow(file: Path) -> None:
    """Write past the file's size in a temporary file beside it, to meet any quota or limit."""
    with TemporaryFile(dir=file.parent) as trial:
        trial.seek(file.stat().st_size if file.exists() else 0)
        trial.write(os.urandom(_TRIAL_BYTES))
        trial.flush()
        os.fsync(trial.fileno())


def _is_readable_by_all(path: Path) -> bool:
    return (
        path.is_file()
        and bool(path.stat().st_mode & stat.S_IROTH)
        and bool(path.parent.stat().st_mode & stat.S_IXOTH)
    )


def _check_running_sayso(settings: ServerSettings) -> CheckResult | None:
    """Return the health of the Sayso that holds the port, or None if something else does."""
    try:
        answer = httpx2.get(
            f"{settings.local_url}/healthz", timeout=_HEALTH_SECONDS, trust_env=False
        ).json()
    except (httpx2.HTTPError, ValueError):
        return None
    match answer:
        case {"status": "ok"}:
            return CheckResult("ok", "server", f"Sayso is running at {settings.listen}.")
        case {"code": "not_ready", "message": str(message)}:
            fix = "The Connections page says why, and so does its log."
            return CheckResult("warn", "server", f"Sayso is running. {message} {fix}")
    return None
