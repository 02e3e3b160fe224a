"""One chat's thread of work. Each has its own pace, so a slow or blocked one holds up no other."""

from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta

from sayso.review.chat.health import BotHealth
from sayso.review.chat.people import Audience, People
from sayso.review.chat.surface import ChatError, MessageRefused, Surface, Throttled
from sayso.review.chat.telling.agenda import Task
from sayso.review.chat.telling.teller import Teller
from sayso.runtime.log import describe

_MAX_PAUSE_SECONDS = 60
_SET_ASIDE = timedelta(minutes=1)


class Lane:
    def __init__(self, audience: Audience, surface: Surface, people: People) -> None:
        self._audience, self._surface, self._people = audience, surface, people
        self._database = audience.office.database
        whose = f"chat of {audience.reviewer}" if audience.reviewer else "group"
        self.health = BotHealth(self._database, f"{surface.name}, {whose}")
        self._teller: Teller | None = None
        self._nudges: deque[str] = deque(maxlen=100)
        self._paused_until: datetime | None = None
        self._failures = 0
        self._refused: dict[Task, str] = {}

    def nudge(self, chat: str, subject: str) -> None:
        """From any thread: someone is in this chat, so it is worth trying at once."""
        if self._teller and self._teller.chat == chat:
            self._nudges.append(subject)

    def step_if(self, is_ours: Callable[[], bool]) -> bool:
        if is_ours():
            return self.step()
        self._teller = None  # The next starts afresh from the database.
        return False

    def step(self) -> bool:
        """False if there is nothing to do for now."""
        teller = self._current_teller()
        if teller is None:
            return False
        while self._nudges:
            teller.sorter.add(self._nudges.popleft())
            if self._failures:
                self._paused_until = None
        # This goes on while the chat is down, or the cards that wait for it would expire.
        teller.catch_up()
        if teller.is_outdated:
            self._teller = None
            return True
        is_paused = self._paused_until and self._database.now() < self._paused_until
        task = None if is_paused else teller.next()
        if task is None or task[0] not in ("single", "request"):
            teller.sorter.note_held()
        if task:
            self._attempt(teller, task)
        return task is not None or teller.is_behind

    def _attempt(self, teller: Teller, task: Task) -> None:
        try:
            teller.do(task)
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
            self._refused[task] = describe(error)
            teller.agenda.set_aside(task, self._database.now() + _SET_ASIDE)
        else:
            self._refused.pop(task, None)
        teller.agenda.done(task)
        self._failures = 0
        self.health.report(next(iter(self._refused.values()), None))

    def _pause(self, seconds: float) -> None:
        self._paused_until = self._database.now() + timedelta(seconds=seconds)

    def _current_teller(self) -> Teller | None:
        reviewer = self._audience.reviewer
        if reviewer is None:
            chat = self._surface.group
        else:
            chat = self._surface.accounts.get(reviewer) or self._people.accounts().get(reviewer)
        if chat != (self._teller and self._teller.chat):
            self._teller = Teller(self._audience, self._surface, chat) if chat else None
            self._paused_until, self._failures, self._refused = None, 0, {}
            self.health.report(None)
        return self._teller
