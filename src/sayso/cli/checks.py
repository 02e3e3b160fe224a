"""The checks of `sayso doctor`, which try each part of an installation and send nothing.

Each takes the config as the process that uses that part sees it. Those of mailboxes and bots open
the database only for an OAuth token.
"""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from sayso.channels import mcp
from sayso.channels.mailbox import QuotaReader
from sayso.channels.opening import reader_of
from sayso.cli import authserv, phone, write_access
from sayso.cli.live_settings import check_settings
from sayso.cli.local_checks import (
    attempt,
    check_database,
    check_keys,
    check_port,
    world_readable_warnings,
)
from sayso.cli.preflight import require_bots_differ
from sayso.cli.record_report import Survey
from sayso.config import Config, load_config
from sayso.config.schema import ModelSettings
from sayso.desk.classification import Question
from sayso.desk.decision import Desk
from sayso.desk.gaps import gaps_of
from sayso.desk.record import RecordSource, SourceUnavailable
from sayso.errors import ConfigError, SaysoError
from sayso.gate.keys import Keys
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.net.oauth.app import OAuthApp
from sayso.net.oauth.token_store import DatabaseTokenStore
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.models import open_llm
from sayso.processes.courier.dispatch import open_carrier, sender_of
from sayso.records import open_sources
from sayso.records.remote import RemoteSource
from sayso.review.chat.adapter import ChatAdapter
from sayso.review.chat.bot import open_adapters
from sayso.review.chat.people import People
from sayso.review.health import CheckResult
from sayso.roles import Role
from sayso.store.migrate import open_database
from sayso.text import counted

_READY = "It is ready to send. Nothing was sent."
# Made up, so that no customer's words go to a provider for the sake of a check.
_QUESTION = Question(subject="Order 1042", text="Hello, where is my order 1042?")
_ALREADY_REPORTED = (SaysoError, DBAPIError)  # By the checks of the keys and the database.


def run_checks(path: Path) -> Iterator[CheckResult]:
    """Yield the result of every check. Raise ConfigError if the config cannot be read."""
    server, agent, courier = (
        load_config(path, role) for role in (Role.SERVER, Role.AGENT, Role.COURIER)
    )

    def compare_roles() -> str:
        require_bots_differ(server, courier)
        write_access.require_write_credentials_differ(server, courier)
        return f"{path} is valid."

    yield from attempt(
        "config", compare_roles, partial(world_readable_warnings, path.with_name(".env"))
    )
    yield from check_keys(server)
    database_results = check_database(server)
    yield from database_results
    has_database = not database_results[0].has_failed  # If not, each further try could hang.
    yield from check_port(server.server)
    yield phone.check_address(server.server)
    for name in courier.mailboxes:
        reading = check_reading(courier, name)
        yield from reading
        if not reading[0].has_failed:
            yield from check_proof(server, name)
        yield from check_sending(courier, name)
    for name in courier.accounts:
        yield from check_account(courier, name)
    for adapter in open_adapters(server):
        yield from check_bot(adapter)
        if has_database:
            yield from _check_enrolment(server, adapter)
    if has_database:
        yield from _check_live_settings(server)
    yield from _check_records_and_desks(server, has_database)
    if any(desk.classifier == "local" for desk in agent.desks.values()):
        yield from check_classifier(agent, partial(print, file=sys.stderr))
    if agent.model:
        yield from check_llm(agent.model)


def check_mailbox(courier: Config, name: str) -> Iterator[CheckResult]:
    """Check reading, then sending. A caller that stops at a failure tries a bad password once."""
    yield from check_reading(courier, name)
    yield from check_sending(courier, name)


def check_reading(config: Config, name: str) -> list[CheckResult]:
    """Check that the mailbox can be read and is not full."""

    def read() -> str:
        with closing(reader_of(config.mailboxes[name], _LazyTokenStore(config, name))) as reader:
            reader.check()
            if isinstance(reader, QuotaReader):
                reader.check_room()
        return "It can be read."

    return attempt(f"mailbox {name}", read)


def survey_mailbox(config: Config, name: str) -> authserv.Evidence:
    """Read what the mailbox's recent mail shows of its server."""
    return authserv.read_evidence(config.mailboxes[name], _LazyTokenStore(config, name))


def check_proof(config: Config, name: str) -> list[CheckResult]:
    """Check the mailbox's `authserv_id`, if it has one or if actions need one."""
    mailbox, part = config.mailboxes[name], f"mailbox {name}"
    is_needed = any(desk.actions for desk in config.desks.values() if desk.mailbox == name)
    if authserv.knows_its_server(mailbox) or not (is_needed or mailbox.authserv_id):
        return []
    try:
        evidence = survey_mailbox(config, name)
    except SaysoError as error:
        return [CheckResult("FAIL", part, str(error))]
    if doubt := authserv.doubt_about(name, mailbox.authserv_id, evidence):
        return [CheckResult("warn", part, doubt)]
    if evidence.authserv_id:
        return [CheckResult("ok", part, f"Senders are checked by {evidence.authserv_id}.")]
    return []


def check_sending(courier: Config, name: str) -> list[CheckResult]:
    """Check that the mailbox is ready to send."""
    settings = courier.mailboxes[name]

    def prepare_to_send() -> str:
        sender_of(settings, _LazyTokenStore(courier, name)).check()
        return _READY

    return attempt(f"mailbox {name}", prepare_to_send, settings.advice)


def check_account(courier: Config, name: str) -> list[CheckResult]:
    """Check that an account on another channel is ready to send."""
    account = courier.accounts[name]

    def prepare_to_send() -> str:
        services = Services(courier)
        with closing(services.database), closing(open_carrier(services, name)) as carrier:
            carrier.check()
        if isinstance(account, mcp.Settings):
            return f"Its MCP server offers {', '.join(account.tools)}. No tool was called."
        if needed := write_access.NEEDED.get(account.kind):
            return f"It is accepted as {needed}. No order was changed."
        return _READY

    return attempt(f"account {name}", prepare_to_send)


def check_bot(adapter: ChatAdapter) -> list[CheckResult]:
    """Check that a review bot can sign in."""

    def sign_in() -> str:
        with closing(adapter):
            adapter.check()
        return "The bot can sign in."

    return attempt(adapter.name.lower(), sign_in)


def check_records(name: str, source: RecordSource) -> list[CheckResult]:
    """Check that a source can be read, and warn of rows that would stop mail."""

    def read() -> str:
        source.id_shapes()
        extent = source.extent()
        return f"They can be read: {counted(extent.rows, 'row')}." if extent else "They answer."

    def warnings() -> Iterator[str]:
        survey = Survey(source.sample())
        if isinstance(source, RemoteSource):
            yield from source.warnings()
        if not survey.shapes:
            yield "There is no record, so every mail will stop. Check that it is the right source."
        if found := [f"{fault}: {tally}." for fault, tally in survey.faults.items() if tally.count]:
            fix = f"Mail about those stops. See `sayso records check --source {shlex.quote(name)}`."
            yield " ".join([*found, fix])

    return attempt(f"records {name}", read, warnings)


def check_desk(server: Config, name: str, sources: dict[str, RecordSource]) -> list[CheckResult]:
    """Check a desk's templates and help pages, and warn of what its playbooks lack."""
    desk = Desk(name, server, sources)

    def read() -> str:
        desk.replies.check()
        if passages := desk.help_pages.passages():
            pages = f"its help pages have {counted(len(passages), 'passage')}"
            return f"Its templates are valid, and {pages}."
        return "Its templates are valid."

    def warnings() -> Iterator[str]:
        with suppress(SourceUnavailable):  # The check of the records has reported it.
            yield from (gap.for_the_file for gap in gaps_of(desk, server))

    return attempt(f"desk {name}", read, warnings)


def check_classifier(agent: Config, report: Callable[[str], None]) -> list[CheckResult]:
    """Check that the local model loads and runs. `report` is told of a download."""

    def classify() -> str:
        local = LocalClassifier.load(base_model=agent.classifier.base_model, report=report)
        local.classify(_QUESTION)
        return "Its model loads and runs."

    return attempt("classifier", classify)


def check_llm(settings: ModelSettings) -> list[CheckResult]:
    """Check that the LLM answers, without sending it any mail."""

    def ask() -> str:
        open_llm(settings).greet()
        return f"{settings.name} answers. It was sent no mail."

    return attempt("model", ask)


class _LazyTokenStore:
    """A token store that opens the database only when a mailbox asks for a token."""

    def __init__(self, config: Config, mailbox: str) -> None:
        self._config = config
        self._mailbox = mailbox

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        with self._open() as token_store:
            return token_store.token(app, rejected)

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        with self._open() as token_store:
            token_store.pause(app, seconds, this_job_only=this_job_only)

    @contextmanager
    def _open(self) -> Iterator[DatabaseTokenStore]:
        with closing(open_database(self._config.database_url)) as database:
            yield DatabaseTokenStore(database, Keys(self._config.state_dir), self._mailbox)


def _check_enrolment(server: Config, adapter: ChatAdapter) -> Iterator[CheckResult]:
    with suppress(*_ALREADY_REPORTED):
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


def _check_live_settings(server: Config) -> Iterator[CheckResult]:
    with suppress(*_ALREADY_REPORTED):
        services = ServerServices(server)
        services.database.close()
        yield from check_settings(services.settings.current)


def _check_records_and_desks(server: Config, has_database: bool) -> Iterator[CheckResult]:
    with ExitStack() as stack:
        sources = open_sources(server)
        with suppress(*_ALREADY_REPORTED):
            if has_database:
                services = Services(server)
                stack.callback(services.database.close)
                server = services.config  # With its live settings.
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
            for words in write_access.unconnected_shops(server, name):
                yield CheckResult("ok", f"desk {name}", words)
