"""Runs one chat's notifier, with retries. Each chat has its own, so a slow one delays no other."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta

import structlog

from sayso.log import describe
from sayso.review.chat.adapter import ChatAdapter, ChatError, MessageRefused, Throttled
from sayso.review.chat.backlog import Job, Topic
from sayso.review.chat.notifier import Notifier
from sayso.review.chat.people import Audience, People
from sayso.store import Database, health

_MAX_PAUSE_SECONDS = 60
_SET_ASIDE = timedelta(minutes=1)

log = structlog.get_logger()


class BotHealth:
    """Reports the health of one part of a bot, whenever it changes."""

    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self._database = database
        self._problem: str | None = None

    def report(self, problem: str | None) -> None:
        if problem != self._problem:
            health.report(self._database, "chat", self.name, problem, ok=problem is None)
            (log.error if problem else log.info)(problem or "Working again.", job=self.name)
            self._problem = problem


class ChatWorker:
    """Does one chat's jobs one at a time, and pauses while the chat service fails."""

    def __init__(self, audience: Audience, adapter: ChatAdapter, people: People) -> None:
        self._audience, self._adapter, self._people = audience, adapter, people
        self._database = audience.services.database
        whose = f"chat of {audience.reviewer}" if audience.reviewer else "group"
        self.health = BotHealth(self._database, f"{adapter.name}, {whose}")
        self._notifier: Notifier | None = None
        self._planned_by: object = None  # The live settings that the notifier started with.
        self._nudges: deque[str] = deque(maxlen=100)
        self._paused_until: datetime | None = None
        self._failures = 0
        self._refused: dict[Job, str] = {}

    def nudge(self, chat: str, subject: str) -> None:
        """Note that someone is in a chat, so that it is tried at once. Any thread may call this."""
        if self._notifier and self._notifier.chat == chat:
            self._nudges.append(subject)

    def step_if(self, is_ours: Callable[[], bool]) -> bool:
        if is_ours():
            return self.step()
        self._notifier = None  # The next starts afresh from the database.
        return False

    def step(self) -> bool:
        """Catch up, and try the next job. False if there is nothing to do for now."""
        notifier = self._current_notifier()
        if notifier is None:
            return False
        while self._nudges:
            notifier.sorter.add(self._nudges.popleft())
            if self._failures:
                self._paused_until = None
        # This goes on while the chat is down, or the cards that wait for it would expire.
        notifier.catch_up()
        if notifier.is_outdated:
            self._notifier = None
            return True
        is_paused = self._paused_until and self._database.now() < self._paused_until
        job = None if is_paused else notifier.next()
        if job is None or job.topic not in (Topic.SINGLE, Topic.URGENT, Topic.REQUEST):
            notifier.sorter.note_held()
        if job:
            self._attempt(notifier, job)
        return job is not None or notifier.is_behind

    def _attempt(self, notifier: Notifier, job: Job) -> None:
        try:
            notifier.do(job)
        except Throttled as error:
            self._failures = 0
            self._pause(error.seconds)
            return
        except Exception as error:
            if isinstance(error, ChatError) and not isinstance(error, MessageRefused):
                self._failures += 1
                self._pause(min(2 ** min(self._failures - 1, 10), _MAX_PAUSE_SECONDS))
                self.health.report(str(error))
                return
            # One bad message must not hold up those behind it.
            self._refused[job] = describe(error)
            notifier.jobs.set_aside(job, self._database.now() + _SET_ASIDE)
        else:
            self._refused.pop(job, None)
        notifier.jobs.done(job)
        self._failures = 0
        self.health.report(next(iter(self._refused.values()), None))

    def _pause(self, seconds: float) -> None:
        self._paused_until = self._database.now() + timedelta(seconds=seconds)

    def _current_notifier(self) -> Notifier | None:
        reviewer = self._audience.reviewer
        if reviewer is None:
            chat = self._adapter.group
        else:
            chat = self._adapter.accounts.get(reviewer) or self._people.accounts().get(reviewer)
        config = self._audience.services.config
        settings = (config.working_hours, config.digest, config.reviewers)
        if chat != (self._notifier and self._notifier.chat) or settings != self._planned_by:
            self._planned_by = settings
            self._notifier = Notifier(self._audience, self._adapter, chat) if chat else None
            self._paused_until, self._failures, self._refused = None, 0, {}
            self.health.report(None)
        return self._notifier
