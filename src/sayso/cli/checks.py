"""Tries each part of an installation, as the role that will use it. Nothing is sent."""

import os
import secrets
import shlex
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import httpx2
from sqlalchemy.exc import DBAPIError

from sayso.channels.mailbox import QuotaReader
from sayso.channels.opening import reader_of
from sayso.cli.preflight import require_bots_differ
from sayso.cli.record_report import Survey
from sayso.config import Config, load_config
from sayso.config.schema import ModelSettings, sqlite_file
from sayso.config.server import ServerSettings
from sayso.desk.classification import Question
from sayso.desk.decision import Desk
from sayso.desk.record import RecordSource
from sayso.errors import ConfigError, SaysoError
from sayso.gate import audit, pause
from sayso.gate.keys import Keys
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.log import describe, storage_fault
from sayso.net.oauth.app import OAuthApp
from sayso.net.oauth.token_store import DatabaseTokenStore
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.models import open_llm
from sayso.processes.courier.dispatch import open_carrier, sender_of
from sayso.processes.listener import listen
from sayso.records import open_sources
from sayso.records.remote import RemoteSource
from sayso.review.chat.adapter import ChatAdapter
from sayso.review.chat.bot import open_adapters
from sayso.review.chat.people import People
from sayso.review.health import CheckResult
from sayso.roles import Role
from sayso.store import Database, checkpoints, tables
from sayso.store.migrate import open_database
from sayso.text import counted

# MERGED: What one check found.

Warnings = Callable[[], Iterable[str]]


def attempt(part: str, check: Callable[[], str], warnings: Warnings = tuple) -> list[CheckResult]:
    """Never raises, so that one failure hides no other. `check` says in words what works, and
    only then are `warnings` looked for."""
    try:
        works = CheckResult("ok", part, check())
        return [works, *(CheckResult("warn", part, words) for words in warnings())]
    except SaysoError as error:
        return [CheckResult("FAIL", part, str(error), error)]
    except Exception as error:
        if fault := storage_fault(error):
            return [CheckResult("FAIL", part, fault)]
        fix = "If this names no cause that you can mend, report it as a fault in Sayso."
        return [CheckResult("FAIL", part, f"{describe(error)} {fix}")]


# MERGED: Checks of this machine: secrets, keys, the database and the port.

_LITTLE_ROOM_MB = 200
_HEALTH_SECONDS = 5
_TRIAL = "trial write"
_TRIAL_BYTES = 1_000_000


def check_keys(config: Config) -> list[CheckResult]:
    keys = Keys(config.state_dir)

    def read() -> str:
        keys.signing_key(), keys.token_key()
        return "They can be read."

    return attempt("keys", read, lambda: open_to_all(*keys.folder.glob("*/*")))


def check_database(config: Config) -> list[CheckResult]:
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
        checkpoints.put(transaction, _TRIAL, secrets.token_hex(_TRIAL_BYTES // 20))
        transaction.connection.execute(tables.marks.delete().filter_by(name=_TRIAL))


def _try_to_grow(file: Path) -> None:
    """Writes past the file's size into another beside it, which meets a quota or a limit too."""
    with TemporaryFile(dir=file.parent) as trial:
        trial.seek(file.stat().st_size if file.exists() else 0)
        trial.write(os.urandom(_TRIAL_BYTES))
        trial.flush()
        os.fsync(trial.fileno())


def check_port(settings: ServerSettings) -> list[CheckResult]:
    try:
        listen(settings).close()
    except SaysoError as error:
        return [_ask_who_listens(settings) or CheckResult("FAIL", "server", str(error))]
    return [CheckResult("ok", "server", f"{settings.listen} is free. Sayso is not running here.")]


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


def _ask_who_listens(settings: ServerSettings) -> CheckResult | None:
    """None unless it is a Sayso."""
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


# MERGED: Checks of what Sayso talks to. None sends, and none needs the database unless it holds a grant.
#
# Each takes the config as the role that will use that part has it.

_READY = "It is ready to send. Nothing was sent."


def check_mailbox(courier: Config, name: str) -> Iterator[CheckResult]:
    """Reading first. A caller that stops at a failure has tried a wrong password only once."""
    yield from check_reading(courier, name)
    yield from check_sending(courier, name)


def check_reading(config: Config, name: str) -> list[CheckResult]:
    def read() -> str:
        with closing(reader_of(config.mailboxes[name], _Grants(config, name))) as reader:
            reader.check()
            if isinstance(reader, QuotaReader):
                reader.check_room()
        return "It can be read."

    return attempt(f"mailbox {name}", read)


def check_sending(courier: Config, name: str) -> list[CheckResult]:
    settings = courier.mailboxes[name]

    def prepare_to_send() -> str:
        sender_of(settings, _Grants(courier, name)).check()
        return _READY

    return attempt(f"mailbox {name}", prepare_to_send, settings.advice)


def check_account(courier: Config, name: str) -> list[CheckResult]:
    def prepare_to_send() -> str:
        services = Services(courier)
        with closing(services.database):
            open_carrier(services, name).check()
        return _READY

    return attempt(f"account {name}", prepare_to_send)


def check_bot(adapter: ChatAdapter) -> list[CheckResult]:
    def sign_in() -> str:
        with closing(adapter):
            adapter.check()
        return "The bot can sign in."

    return attempt(adapter.name.lower(), sign_in)


class _Grants:
    def __init__(self, config: Config, mailbox: str) -> None:
        self._config = config
        self._mailbox = mailbox

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        with self._vault() as token_store:
            return token_store.token(app, rejected)

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        with self._vault() as token_store:
            token_store.pause(app, seconds, this_job_only=this_job_only)

    @contextmanager
    def _vault(self) -> Iterator[DatabaseTokenStore]:
        with closing(open_database(self._config.database_url)) as database:
            yield DatabaseTokenStore(database, Keys(self._config.state_dir), self._mailbox)


# MERGED: Checks of what a desk works with: its records, its templates and its models.

# Made up, so that no customer's words go to a provider for the sake of a check.
_QUESTION = Question(subject="Order 1042", text="Hello, where is my order 1042?")


def check_records(name: str, source: RecordSource) -> list[CheckResult]:
    def read() -> str:
        source.id_shapes()
        extent = source.extent()
        return f"They can be read: {counted(extent.rows, 'row')}." if extent else "They answer."

    def flaws() -> Iterator[str]:
        survey = Survey(source.sample())
        if isinstance(source, RemoteSource):
            yield from source.warnings()
        if not survey.shapes:
            yield "There is no record, so every mail will stop. Check that it is the right source."
        if found := [f"{fault}: {tally}." for fault, tally in survey.faults.items() if tally.count]:
            fix = f"Mail about those stops. See `sayso records check --source {shlex.quote(name)}`."
            yield " ".join([*found, fix])

    return attempt(f"records {name}", read, flaws)


def check_desk(server: Config, name: str, sources: dict[str, RecordSource]) -> list[CheckResult]:
    def read_templates() -> str:
        Desk(name, server, sources).replies.check()
        return "Its templates are valid."

    return attempt(f"desk {name}", read_templates)


def check_classifier(agent: Config, report: Callable[[str], None]) -> list[CheckResult]:
    def classify() -> str:
        local = LocalClassifier.load(base_model=agent.classifier.base_model, report=report)
        local.classify(_QUESTION)
        return "Its model loads and runs."

    return attempt("classifier", classify)


def check_llm(settings: ModelSettings) -> list[CheckResult]:
    def ask() -> str:
        open_llm(settings).greet()
        return f"{settings.name} answers. It was sent no mail."

    return attempt("model", ask)


__all__ = ["CheckResult", "check_bot", "check_llm", "check_mailbox", "check_records", "run_checks"]

_REPORTED_ABOVE = (SaysoError, DBAPIError)  # By the checks of the keys and the database.


def run_checks(path: Path) -> Iterator[CheckResult]:
    """Raises ConfigError if the config cannot be read, since nothing else can be tried then."""
    server, agent, courier = (
        load_config(path, role) for role in (Role.SERVER, Role.AGENT, Role.COURIER)
    )

    def compare_roles() -> str:
        require_bots_differ(server, courier)
        return f"{path} is valid."

    yield from attempt("config", compare_roles, partial(open_to_all, path.with_name(".env")))
    yield from check_keys(server)
    yield from (of_database := check_database(server))
    has_database = not of_database[0].has_failed  # Each further try might wait for its lock.
    yield from check_port(server.server)
    for name in courier.mailboxes:
        yield from check_mailbox(courier, name)
    for name in courier.accounts:
        yield from check_account(courier, name)
    for adapter in open_adapters(server):
        yield from check_bot(adapter)
        if has_database:
            yield from _check_enrolment(server, adapter)
    yield from _check_records_and_desks(server, has_database)
    if any(desk.classifier == "local" for desk in agent.desks.values()):
        yield from check_classifier(agent, partial(print, file=sys.stderr))
    if agent.model:
        yield from check_llm(agent.model)


def _check_enrolment(server: Config, adapter: ChatAdapter) -> Iterator[CheckResult]:
    with suppress(*_REPORTED_ABOVE):
        services = ServerServices(server)
        with closing(services.database):
            try:
                accounts = People(services, adapter).accounts()
            except ConfigError as error:
                yield CheckResult("FAIL", adapter.name.lower(), str(error))
                return
        if not accounts:
            words = "No reviewer is enrolled, so nobody can approve there. Run `sayso enrol`."
            yield CheckResult("warn", adapter.name.lower(), words)


def _check_records_and_desks(server: Config, has_database: bool) -> Iterator[CheckResult]:
    with ExitStack() as stack:
        sources = open_sources(server)
        with suppress(*_REPORTED_ABOVE):
            if has_database:
                services = Services(server)
                stack.callback(services.database.close)
                # These also know how many rows there used to be. A remote one has no such count.
                sources |= {
                    name: source
                    for name, source in services.sources.items()
                    if not isinstance(sources[name], RemoteSource)
                }
        for name, source in sources.items():
            yield from check_records(name, source)
        for name in server.desks:
            yield from check_desk(server, name, sources)
