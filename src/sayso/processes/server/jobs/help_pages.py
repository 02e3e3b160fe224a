"""Watches the help pages, and has stopped questions picked again when they change."""

import json

import structlog
from sqlalchemy import Text, cast

from sayso.desk.decision import Desk
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.gate import audit
from sayso.gate.actor import SERVER
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.services import Services
from sayso.store.tables import inbound

_STOPS_A_ROUND = 50
# With any other reason, no passage would give the mail a card.
_WAITS_FOR_A_PASSAGE = cast(inbound.c.reasons, Text).in_(
    [json.dumps([each]) for each in (Reason.NO_ANSWER, Reason.UNCLEAR)]
)

log = structlog.get_logger()


class HelpPagesWatch:
    """Sends back each stopped question whose passages were picked from other pages."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._problems: dict[str, tuple[str, ...]] = {}  # By desk, as they were last logged.
        self._after = 0  # The `seq` at which the next round goes on.
        self._tried: dict[str, str] = {}  # By stop, so that a pick which fails is no loop.

    def __call__(self) -> None:
        versions = {}
        for mailbox, desk in self._services.desks.items():
            self._log_problems(desk)
            if version := desk.pages_version():
                versions[mailbox] = version
        if not versions:
            return
        with self._services.database.read() as connection:
            stops = conversations.find(
                connection,
                conversations.IS_OPEN_STOP,
                _WAITS_FOR_A_PASSAGE,
                inbound.c.mailbox.in_(versions),
                inbound.c.seq > self._after,
                limit=_STOPS_A_ROUND,
            )
        self._after = stops[-1].seq if len(stops) == _STOPS_A_ROUND else 0
        for stop in stops:
            version = versions[stop.mailbox]
            is_a_question = stop.answer.picks or Reason.NO_ANSWER in stop.reasons
            if is_a_question and version not in (stop.answer.pages, self._tried.get(stop.id)):
                self._pick_again(stop)
                self._tried[stop.id] = version

    def _log_problems(self, desk: Desk) -> None:
        """Log what is wrong with a desk's pages, whenever that changes."""
        try:
            problems = desk.help_pages.problems()
        except SourceUnavailable as error:
            problems = (str(error),)
        if problems != self._problems.get(desk.name):
            self._problems[desk.name] = problems
            for problem in problems:
                log.warning(problem, desk=desk.name)

    def _pick_again(self, stop: Conversation) -> None:
        with self._services.database.write() as transaction:
            if conversations.get(transaction.connection, stop.id) == stop and not stop.is_erased:
                audit.record(transaction, SERVER, "mail.rerun", stop.id)
                conversations.send_back(transaction, stop, Stage.CLASSIFY)
