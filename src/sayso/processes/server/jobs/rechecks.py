"""The jobs that check what waits against the facts as they are now, a batch at each call."""

from sqlalchemy import ColumnElement, and_, true

from sayso.gate import expiry
from sayso.gate.actor import SERVER
from sayso.inbox.services import Services
from sayso.processes.server.jobs.help_pages import HelpPagesWatch
from sayso.processes.server.jobs.records import MissingRecords, rerun_failed_lookups
from sayso.processes.server.jobs.tasks import TaskWatch
from sayso.store.tables import approvals


class DeskRecheck:
    """Checks one desk's tasks, cards and stops against its records."""

    def __init__(self, services: Services, mailbox: str) -> None:
        self._services = services
        self._mailbox = mailbox
        self._tasks = TaskWatch(services, mailbox)
        self._cards = _CardWatch(services, approvals.c.desk == services.desks[mailbox].name)
        self._missing = MissingRecords(services, mailbox)

    def __call__(self) -> None:
        self._tasks()  # First, so that a confirmation replaces the card which its step outdates.
        self._cards()
        rerun_failed_lookups(self._services, self._mailbox)
        self._missing.look_again()


class OtherRecheck:
    """Checks the cards that are no desk's, and stopped questions against the help pages."""

    def __init__(self, services: Services) -> None:
        others = map(approvals.c.desk.is_distinct_from, services.config.desks)
        self._cards = _CardWatch(services, and_(true(), *others))
        self._help_pages = HelpPagesWatch(services)

    def __call__(self) -> None:
        self._cards()
        self._help_pages()


class _CardWatch:
    def __init__(self, services: Services, which: ColumnElement[bool]) -> None:
        self._services = services
        self._among = expiry.with_conditions(which)
        self._after = 0

    def __call__(self) -> None:
        services = self._services
        self._after = expiry.recheck_conditions(
            services.database,
            services.state_machine,
            services.checks,
            SERVER,
            self._among,
            self._after,
        )
