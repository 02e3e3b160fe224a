"""What waits for the readers of one chat, and what the chat's notifier has yet to do about it."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, IntEnum, auto
from heapq import nsmallest
from itertools import islice, takewhile

from sayso.gate import queries
from sayso.gate.status import Status
from sayso.inbox import tasks, waiting
from sayso.inbox.conversations import Conversation
from sayso.review.chat.people import Audience
from sayso.review.chat.posts import Post, Posts
from sayso.review.chat.standing import Authority, Need, Standing, authority_of, key_of, standing_of

MAX_URGENT_UNTOUCHED = 25  # Any stranger can write that something is urgent.

_BATCH = 100


class Topic(Enum):
    """A kind of job, the most urgent first."""

    SORT = auto()  # Try again to place something in the backlog.
    ALERT = auto()
    REQUEST = auto()  # Show what someone has asked for.
    CARD = auto()  # Update a posted card.
    NOTICE = auto()  # Update a posted stop notice.
    TASK = auto()  # Update a posted task.
    WARNING = auto()  # Name a new stop under its customer's earlier cards.
    REVOKED = auto()  # Say under a card that its agent has been revoked.
    WELCOME = auto()
    DEPUTY = auto()
    URGENT = auto()  # Post one urgent thing, however large the backlog is.
    PHOTOS = auto()  # Post a mail's photos under its card or notice.
    SUMMARY = auto()
    REMINDER = auto()
    DAILY = auto()
    DIGEST = auto()
    SINGLE = auto()  # Post one card or notice from the backlog.


@dataclass(frozen=True)
class Job:
    topic: Topic
    key: str = ""  # What it is about, such as the id of a card.


class JobQueue:
    """The jobs of one chat: by topic, then in order of arrival, and each only once."""

    def __init__(self) -> None:
        self._due: dict[Topic, dict[Job, None]] = {topic: {} for topic in Topic}
        self._later: dict[Job, datetime] = {}
        self._soonest: datetime | None = None
        self._aside: set[Job] = set()

    def add(self, job: Job) -> None:
        if job not in self._aside:
            self._due[job.topic][job] = None

    def add_last(self, job: Job) -> None:
        self.done(job)
        self.add(job)

    def add_later(self, job: Job, moment: datetime) -> None:
        self._later[job] = min(moment, self._later.get(job, moment))
        self._soonest = min(moment, self._soonest or moment)

    def set_aside(self, job: Job, until: datetime) -> None:
        """Put a failed job off. Adding it again does not bring it back sooner."""
        self._aside.add(job)
        self.add_later(job, until)

    def next(self, now: datetime, but: Container[Topic]) -> Job | None:
        """Return the most urgent job. It stays in the queue until it is `done`."""
        if self._soonest and self._soonest <= now:
            self._bring_forward(now)
        due = (job for topic, jobs in self._due.items() if topic not in but for job in jobs)
        return next(due, None)

    def done(self, job: Job) -> None:
        self._due[job.topic].pop(job, None)

    def _bring_forward(self, now: datetime) -> None:
        for job in [job for job, moment in self._later.items() if moment <= now]:
            del self._later[job]
            self._aside.discard(job)
            self.add(job)
        self._soonest = min(self._later.values(), default=None)


class Place(Enum):
    """How far something has been brought to the readers' attention."""

    HELD = auto()
    SHOWN = auto()
    LEFT = auto()  # Shown, and a reviewer has been at work since. It is no part of a flood.
    FOR_DIGEST = auto()
    LISTED = auto()  # A digest has counted it.


class Rank(IntEnum):
    """The order in which held entries come."""

    URGENT = auto()
    CUSTOMERS_CARD = auto()
    CUSTOMERS_STOP = auto()  # Or a task.
    OTHER = auto()
    SPAM = auto()


def rank_of(standing: Standing) -> Rank:
    conversation = standing.conversation
    if standing.is_urgent:
        return Rank.URGENT
    if standing.task or (conversation and conversation.is_known):
        is_a_card = standing.need not in (Need.STOP, Need.TASK)
        return Rank.CUSTOMERS_CARD if is_a_card else Rank.CUSTOMERS_STOP
    return Rank.SPAM if conversation and conversation.is_spam else Rank.OTHER


@dataclass(frozen=True)
class Entry:
    key: str
    need: Need
    place: Place
    since: datetime
    authority: Authority
    rank: Rank

    @property
    def turn(self) -> tuple[int, datetime, str]:
        return self.rank, self.since, self.key


class Backlog:
    """All that waits for one chat. Above `threshold` it is a flood, and gets one summary.

    What is urgent passes a flood, until so much of it lies shown and untouched that it is one too.
    """

    def __init__(self, threshold: int) -> None:
        self.alerts: dict[str, None] = {}  # Those that were held back, oldest first.
        self.for_digest: dict[str, None] = {}
        self.has_changed = True
        self.has_grown = False  # Since a summary last pinged.
        self._threshold = threshold
        self._entries: dict[str, Entry] = {}
        self._turns: list[tuple[int, datetime, str]] = []
        self._places: Counter[Place] = Counter()
        self._needs: Counter[tuple[Place, Need]] = Counter()
        self._urgent_shown = 0

    @property
    def is_small(self) -> bool:
        return self._places[Place.HELD] + self._places[Place.SHOWN] <= self._threshold

    @property
    def has_held(self) -> bool:
        return bool(self.alerts or self._turns)

    @property
    def needs_a_summary(self) -> bool:
        return bool(self.alerts or (self._turns and not self.is_small))

    def count(self, *needs: Need, place: Place | None = None) -> int:
        places = [place] if place else list(Place)
        return sum(self._needs[where, need] for where in places for need in needs)

    def may_come_singly(self, key: str) -> bool:
        entry = self._entries.get(key)
        if entry is None or entry.place is not Place.HELD or entry.need is Need.COMING:
            return False
        is_urgent = entry.rank is Rank.URGENT
        return self.is_small or (is_urgent and self._urgent_shown < MAX_URGENT_UNTOUCHED)

    def since(self, key: str) -> datetime:
        return self._entries[key].since

    def held(self) -> Iterator[Entry]:
        """Yield what is held back by its rank, and within that the oldest first."""
        return (self._entries[key] for _, _, key in self._turns)

    def first_urgent(self) -> Iterator[Entry]:
        urgent = takewhile(lambda entry: entry.rank is Rank.URGENT, self.held())
        return islice(urgent, max(MAX_URGENT_UNTOUCHED - self._urgent_shown, 0))

    def listed(self, limit: int) -> list[str]:
        """List what has waited longest, but what is urgent first and spam last."""

        def turn(entry: Entry) -> tuple[bool, bool, datetime]:
            return entry.rank is not Rank.URGENT, entry.rank is Rank.SPAM, entry.since

        waiting = (each for each in self._entries.values() if each.need is not Need.LAPSED)
        return [each.key for each in nsmallest(limit, waiting, key=turn)]

    def put(self, standing: Standing, place: Place) -> None:
        before = self._entries.get(standing.key)
        if place is Place.SHOWN and before and before.place is Place.LEFT:
            place = Place.LEFT
        need, rank = standing.need, rank_of(standing)
        self._set(Entry(standing.key, need, place, standing.since, standing.authority, rank))

    def note_a_reviewer_acted(self) -> None:
        if self._places[Place.SHOWN]:
            for entry in [each for each in self._entries.values() if each.place is Place.SHOWN]:
                self._set(replace(entry, place=Place.LEFT))

    def note_coming(self, key: str) -> None:
        """Mark an entry as being judged. It keeps its place, or the backlog would look small."""
        if entry := self._entries.get(key):
            self._set(replace(entry, need=Need.COMING))

    def hold_alert(self, seq: str) -> None:
        self.alerts[seq] = None
        self.has_changed = self.has_grown = True

    def drop_alert(self, seq: str) -> None:
        self.alerts.pop(seq, None)
        self.has_changed = True

    def drop(self, key: str) -> None:
        if entry := self._entries.pop(key, None):
            self._tally(entry, -1)
            self.for_digest.pop(key, None)
            if entry.place is Place.HELD:
                del self._turns[bisect_left(self._turns, entry.turn)]

    def _set(self, entry: Entry) -> None:
        if (before := self._entries.get(entry.key)) == entry:
            return
        self.drop(entry.key)
        self._entries[entry.key] = entry
        self._tally(entry, 1)
        if entry.place is Place.FOR_DIGEST:
            self.for_digest[entry.key] = None
        elif entry.place is Place.HELD:
            insort(self._turns, entry.turn)
            if before is None or before.place is not Place.HELD:
                self.has_grown = True

    def _tally(self, entry: Entry, change: int) -> None:
        self._places[entry.place] += change
        self._needs[entry.place, entry.need] += change
        if entry.rank is Rank.URGENT and entry.place is Place.SHOWN:
            self._urgent_shown += change
        self.has_changed = True


class Sorter:
    """Gives each conversation, task and draft that changed its place, and queues the updates."""

    def __init__(self, audience: Audience, posts: Posts, backlog: Backlog, jobs: JobQueue) -> None:
        self._audience, self._services = audience, audience.services
        self._posts, self._backlog, self._jobs = posts, backlog, jobs
        self._unsorted: dict[str, None] = {}
        self._newly_held: dict[str, Conversation] = {}

    @property
    def is_behind(self) -> bool:
        return bool(self._unsorted)

    def add(self, subject: str) -> None:
        if subject.startswith(("apr_", "in_", "tsk_")):
            self._unsorted[subject] = None

    def sort_some(self) -> set[str]:
        """Sort one batch of what was added, and return those ids."""
        done = set()
        for _ in range(_BATCH):
            if (subject := next(iter(self._unsorted), None)) is None:
                break
            del self._unsorted[subject]
            done.add(subject)
            try:
                self.sort(subject)
            except Exception:  # As a job it is tried again, and its fault is reported.
                self._jobs.add(Job(Topic.SORT, subject))
        return done

    def sort(self, subject: str) -> None:
        if subject.startswith("apr_") and not self._queue_card_updates(subject):
            return
        with self._services.database.snapshot() as connection:
            standing = standing_of(self._services.config, connection, subject)
            if standing and standing.conversation:  # The audit log names a task by its mail.
                for task in tasks.of(connection, standing.conversation):
                    self.add(task.id)
        if standing is None or not self._audience.decides(*standing.authority):
            self._backlog.drop(subject)
            return
        posts = (
            self._posts.of_mail(subject) if standing.conversation else self._posts.about(subject)
        )
        for post in posts:
            if post.kind == "notice" or (post.kind == "card" and post.is_live):
                self._jobs.add(
                    Job(Topic.NOTICE if post.kind == "notice" else Topic.CARD, post.subject)
                )
        if standing.task and posts:
            self._jobs.add(Job(Topic.TASK, subject))
        if standing.need is Need.STOP and not standing.is_snoozed:
            self._jobs.add(Job(Topic.WARNING, subject))
        self._place(standing, posts)

    def note_held(self) -> None:
        """Record which cards are held back, so that they are withdrawn and do not expire."""
        if self._newly_held:
            with self._services.database.write() as transaction:
                for conversation in self._newly_held.values():
                    waiting.note_held(transaction, conversation)
            self._newly_held.clear()

    def note_shown(self, standing: Standing) -> None:
        self._newly_held.pop(standing.key, None)
        self._move_to(standing, Place.SHOWN)
        if standing.conversation:
            self._jobs.add(Job(Topic.PHOTOS, standing.key))

    def note_listed(self, standing: Standing) -> None:
        self._move_to(standing, Place.LISTED)

    def _queue_card_updates(self, approval_id: str) -> bool:
        """Queue updates of an approval's posts. True if it has a place of its own.

        A reply to a mail has none: it is sorted under its conversation's id.
        """
        with self._services.database.read() as connection:
            approval = queries.get(connection, approval_id)
            if approval is None or not self._audience.decides(*authority_of(approval)):
                return False
        for card_id in filter(None, (approval_id, approval.supersedes)):
            if self._posts.about(card_id):
                self._jobs.add(Job(Topic.CARD, card_id))
        self.add(approval.inbound_id or "")
        return key_of(approval) == approval.id

    def _place(self, standing: Standing, posts: list[Post]) -> None:
        conversation, card = standing.conversation, standing.card
        if standing.need is Need.NOTHING or standing.is_snoozed:
            self._backlog.drop(standing.key)
        elif standing.need is Need.COMING:
            self._backlog.note_coming(standing.key)
        elif standing.is_shown_by(posts):
            self.note_shown(standing)
        elif standing.need is Need.LAPSED or (
            conversation and standing.stop and conversation.can_wait_for_the_digest
        ):
            listed = (post.version for post in posts if post.kind == "listed")
            if standing.stop_number in listed:
                self.note_listed(standing)
            else:
                self._backlog.put(standing, Place.FOR_DIGEST)
        else:
            self._backlog.put(standing, Place.HELD)
            if (
                conversation
                and card
                and card.status is Status.PENDING
                and conversation.attention is None
            ):
                self._newly_held[conversation.id] = conversation

    def _move_to(self, standing: Standing, place: Place) -> None:
        # Nobody waits for what has lapsed, so one mention is enough.
        if standing.need is Need.LAPSED or standing.is_snoozed:
            self._backlog.drop(standing.key)
        else:
            self._backlog.put(standing, place)
