"""One review bot: a listener, a worker for each chat, and the answers that it owes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, Full, Queue

import structlog
from sqlalchemy.exc import OperationalError

from sayso.config import Config
from sayso.inbox.server_services import ServerServices
from sayso.log import describe
from sayso.loops import Loops
from sayso.review.chat.adapter import ButtonPress, ChatAdapter, ChatError, TextMessage, Throttled
from sayso.review.chat.handlers import EventHandler
from sayso.review.chat.people import Audience, People
from sayso.review.chat.slack import Slack
from sayso.review.chat.telegram import Telegram
from sayso.review.chat.worker import BotHealth, ChatWorker
from sayso.store.changes import Changes
from sayso.store.tables import health

MAX_OWED_ANSWERS = 200

_ANSWERERS = 4
_ANSWER_TIMEOUT_SECONDS = 5
_MAX_PAUSE_SECONDS = 15

log = structlog.get_logger()


class Bot:
    def __init__(
        self, services: ServerServices, adapter: ChatAdapter, stop: threading.Event
    ) -> None:
        self.adapter = adapter
        self._stop = stop
        self._services, self._people = services, People(services, adapter)
        self._events = EventHandler(services, adapter, self._people)
        self._readers: set[str | None] = set()
        self.workers: list[ChatWorker] = []
        self.add_workers()
        self._listening = BotHealth(services.database, adapter.name)
        self._failures = 0
        self._one_at_a_time = threading.Lock()
        self._answers: Queue[Callable[[], None]] = Queue(MAX_OWED_ANSWERS)
        earlier = (health.c.kind == "chat") & health.c.name.startswith(adapter.name)
        with services.database.write() as transaction:  # They may name chats that are gone.
            transaction.connection.execute(health.delete().where(earlier))

    def start(self, loops: Loops, changes: Changes, is_ours: Callable[[], bool]) -> None:
        """Start the bot's threads. Of several servers, only the one that holds it listens and
        posts.
        """

        def start_all(workers: list[ChatWorker]) -> None:
            for worker in workers:
                step = partial(worker.step_if, is_ours)
                loops.start(worker.health.name, partial(changes.run_or_wait, step))

        start_all(self.workers)
        welcome = partial(changes.run_on_change, lambda: start_all(self.add_workers()))
        loops.start(f"{self.adapter.name} colleagues", welcome)
        for _ in range(_ANSWERERS):
            loops.start(f"{self.adapter.name} answers", partial(self.answer_next, wait=1))
        # Not among the loops that are joined, since a long poll would hold up the shutdown.
        listen = partial(loops.only_while, is_ours, lambda: self._stop.wait(self.listen()))
        loops.start(self.adapter.name, listen, awaited=False)

    def add_workers(self) -> list[ChatWorker]:
        """Give a worker to each reader who has none, such as a new colleague, and return those."""
        readers = [*self._services.config.reviewers, *([None] if self.adapter.group else [])]
        new = [
            ChatWorker(Audience(self._services, name), self.adapter, self._people)
            for name in readers
            if name not in self._readers
        ]
        self._readers.update(readers)
        self.workers += new
        return new

    def listen(self) -> float:
        """Listen for one round, and return the seconds to wait before the next."""
        try:
            self.adapter.listen(self.handle, self._stop)
        except Throttled as error:
            return error.seconds
        except ChatError as error:
            self._failures += 1
            self._listening.report(str(error))
            return min(0.25 * 2.0 ** min(self._failures, 10), _MAX_PAUSE_SECONDS)
        self._failures = 0
        self._listening.report(None)
        return 0

    def handle(self, event: ButtonPress | TextMessage) -> None:
        """Handle an event. A repeat is harmless, since its card has moved on by then."""
        try:
            with self._one_at_a_time:
                answer, subject = self._events.respond(event)
        except OperationalError:
            raise  # Left unconfirmed, it comes again when the database is back.
        except Exception as error:
            log.error(describe(error), job=self.adapter.name)
            answer, subject = "That did not work. Look at this in the browser.", ""
        if answer is not None:
            for worker in self.workers:
                worker.nudge(event.chat, subject)
        if answer:
            with suppress(Full):  # A flood of messages costs answers, never decisions.
                self._answers.put_nowait(partial(event.answer, answer))

    def answer_next(self, wait: float = 0) -> bool:
        """Send the next answer that is owed. False if there is none."""
        try:
            answer = self._answers.get(timeout=wait)
        except Empty:
            return False
        with suppress(ChatError):  # What was decided stands, and the card will show it.
            try:
                answer()
            except Throttled as error:
                if error.seconds <= _ANSWER_TIMEOUT_SECONDS and not self._stop.wait(error.seconds):
                    answer()
        return True


def open_adapters(config: Config) -> list[ChatAdapter]:
    """Return an adapter for each chat service in the server's config. Nothing is contacted yet."""
    adapters: list[ChatAdapter] = []
    if config.telegram:
        adapters.append(Telegram(config.telegram, config.reviewers))
    if config.slack:
        adapters.append(Slack(config.slack, config.reviewers))
    return adapters
