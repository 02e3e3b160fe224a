"""Tries each part of an installation, as the role that will use it. Nothing is sent."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from sayso.cli.checkup.connections import check_account, check_bot, check_mailbox
from sayso.cli.checkup.desks import check_classifier, check_desk, check_llm, check_records
from sayso.cli.checkup.finding import Finding, attempt
from sayso.cli.checkup.installation import check_database, check_keys, check_port, open_to_all
from sayso.cli.preflight import require_bots_differ
from sayso.config import Config, load_config
from sayso.core import Core
from sayso.errors import ConfigError, SaysoError
from sayso.office import Office
from sayso.records import open_sources
from sayso.records.remote import RemoteSource
from sayso.review.chat.people import People
from sayso.review.chat.surface import Surface
from sayso.review.chat.surfaces import open_surfaces
from sayso.roles import Role

__all__ = ["Finding", "check_bot", "check_llm", "check_mailbox", "check_records", "checkup"]

_REPORTED_ABOVE = (SaysoError, DBAPIError)  # By the checks of the keys and the database.


def checkup(path: Path) -> Iterator[Finding]:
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
    for surface in open_surfaces(server):
        yield from check_bot(surface)
        if has_database:
            yield from _check_enrolment(server, surface)
    yield from _check_records_and_desks(server, has_database)
    if any(desk.classifier == "local" for desk in agent.desks.values()):
        yield from check_classifier(agent, partial(print, file=sys.stderr))
    if agent.model:
        yield from check_llm(agent.model)


def _check_enrolment(server: Config, surface: Surface) -> Iterator[Finding]:
    with suppress(*_REPORTED_ABOVE):
        office = Office(server)
        with closing(office.database):
            try:
                accounts = People(office, surface).accounts()
            except ConfigError as error:
                yield Finding("FAIL", surface.name.lower(), str(error))
                return
        if not accounts:
            words = "No reviewer is enrolled, so nobody can approve there. Run `sayso enrol`."
            yield Finding("warn", surface.name.lower(), words)


def _check_records_and_desks(server: Config, has_database: bool) -> Iterator[Finding]:
    with ExitStack() as stack:
        sources = open_sources(server)
        with suppress(*_REPORTED_ABOVE):
            if has_database:
                core = Core(server)
                stack.callback(core.database.close)
                # These also know how many rows there used to be. A remote one has no such count.
                sources |= {
                    name: source
                    for name, source in core.sources.items()
                    if not isinstance(sources[name], RemoteSource)
                }
        for name, source in sources.items():
            yield from check_records(name, source)
        for name in server.desks:
            yield from check_desk(server, name, sources)
