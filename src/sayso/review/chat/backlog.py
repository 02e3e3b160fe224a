"""All that waits for the readers of one chat, and how much of it they have been shown."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from heapq import nsmallest

from sqlalchemy import Connection, bindparam, func, select

from sayso.gate import queries
from sayso.gate.status import Status
from sayso.inbox import conversations, waiting
from sayso.inbox.conversations import Conversation
from sayso.review.chat import buttons
from sayso.review.chat.messages import copy_among
from sayso.review.chat.people import Audience
from sayso.review.chat.posts import Post, Posts
from sayso.review.chat.standing import Authority, Need, Standing, authority_of, standing_of
from sayso.review.chat.tasks import TaskQueue
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import alerts, approvals, audit, audit_head, chat_posts, inbound, restores


class Place(Enum):
    HELD = auto()
    SHOWN = auto()
    LEFT = auto()  # Shown, and a reviewer has been at work since. It is no part of a flood.
    FOR_DIGEST = auto()
    LISTED = auto()  # A digest has counted it.


@dataclass(frozen=True)
class Entry:
    key: str
    need: Need
    place: Place
    since: datetime
    authority: Authority
    rank: int

    @property
    def turn(self) -> tuple[int, datetime, str]:
        return self.rank, self.since, self.key


class Backlog:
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
        is_ready = entry is not None and entry.place is Place.HELD and entry.need is not Need.COMING
        return is_ready and self.is_small

    def since(self, key: str) -> datetime:
        return self._entries[key].since

    def held(self) -> Iterator[Entry]:
        """Known customers' cards, then their stops, then the rest; each the oldest first."""
        return (self._entries[key] for _, _, key in self._turns)

    def oldest(self, limit: int) -> list[str]:
        waiting = (each for each in self._entries.values() if each.need is not Need.LAPSED)
        return [each.key for each in nsmallest(limit, waiting, key=lambda each: each.since)]

    def put(self, standing: Standing, place: Place) -> None:
        before = self._entries.get(standing.key)
        if place is Place.SHOWN and before and before.place is Place.LEFT:
            place = Place.LEFT
        need, is_known = standing.need, standing.conversation and standing.conversation.is_known
        rank = 2 if not is_known else 1 if need is Need.STOP else 0
        self._set(Entry(standing.key, need, place, standing.since, standing.authority, rank))

    def note_a_reviewer_acted(self) -> None:
        if self._places[Place.SHOWN]:
            for entry in [each for each in self._entries.values() if each.place is Place.SHOWN]:
                self._set(replace(entry, place=Place.LEFT))

    def note_coming(self, key: str) -> None:
        """It keeps its place, or a backlog that is being drafted again would look small."""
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
            self.has_grown |= before is None or before.place is not Place.HELD

    def _tally(self, entry: Entry, change: int) -> None:
        self._places[entry.place] += change
        self._needs[entry.place, entry.need] += change
        self.has_changed = True


# MERGED: Gives each mail and draft its place in a chat's backlog. It makes no network call.

_BATCH = 100


class Sorter:
    def __init__(
        self, audience: Audience, posts: Posts, backlog: Backlog, tasks: TaskQueue
    ) -> None:
        self._audience, self._services = audience, audience.services
        self._posts, self._backlog, self._tasks = posts, backlog, tasks
        self._unsorted: dict[str, None] = {}
        self._newly_held: dict[str, Conversation] = {}

    @property
    def is_behind(self) -> bool:
        return bool(self._unsorted)

    def add(self, subject: str) -> None:
        if subject.startswith(("apr_", "in_")):
            self._unsorted[subject] = None

    def sort_some(self) -> set[str]:
        """Returns what it has looked at."""
        done = set()
        for _ in range(_BATCH):
            if (subject := next(iter(self._unsorted), None)) is None:
                break
            del self._unsorted[subject]
            done.add(subject)
            try:
                self.sort(subject)
            except Exception:  # As a task it is tried again, and its fault is reported.
                self._tasks.add(("sort", subject))
        return done

    def sort(self, subject: str) -> None:
        if subject.startswith("apr_") and not self._is_on_its_own(subject):
            return
        with self._services.database.snapshot() as connection:
            standing = standing_of(self._services.config, connection, subject)
        if standing is None or not self._audience.decides(*standing.authority):
            self._backlog.drop(subject)
            return
        posts = (
            self._posts.of_mail(subject) if standing.conversation else self._posts.about(subject)
        )
        for post in posts:
            if post.kind == "notice" or (post.kind == "card" and post.is_live):
                self._tasks.add(("notice" if post.kind == "notice" else "card", post.subject))
        if standing.need is Need.STOP:
            self._tasks.add(("warning", subject))
        self._place(standing, posts)

    def note_held(self) -> None:
        """So that these cards are withdrawn unseen, and do not expire."""
        if self._newly_held:
            with self._services.database.write() as transaction:
                for conversation in self._newly_held.values():
                    waiting.note_held(transaction, conversation)
            self._newly_held.clear()

    def note_shown(self, standing: Standing) -> None:
        self._newly_held.pop(standing.key, None)
        self._settle(standing, Place.SHOWN)

    def note_listed(self, standing: Standing) -> None:
        self._settle(standing, Place.LISTED)

    def _is_on_its_own(self, approval_id: str) -> bool:
        """Has its copies updated. A reply to a mail is then sorted under that mail's id."""
        with self._services.database.read() as connection:
            approval = queries.get(connection, approval_id)
            if approval is None or not self._audience.decides(*authority_of(approval)):
                return False
            repeated = buttons.repeated_by(connection, approval)
        for each in filter(self._posts.about, (approval_id, *repeated)):
            self._tasks.add(("card", each))
        self.add(approval.inbound_id or "")
        return approval.inbound_id is None

    def _place(self, standing: Standing, posts: list[Post]) -> None:
        conversation, card = standing.conversation, standing.card
        if standing.need is Need.NOTHING:
            self._backlog.drop(standing.key)
        elif standing.need is Need.COMING:
            self._backlog.note_coming(standing.key)
        elif copy_among(posts, standing):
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

    def _settle(self, standing: Standing, place: Place) -> None:
        if standing.need is Need.LAPSED:  # Nobody waits for it, so one mention is enough.
            self._backlog.drop(standing.key)
        else:
            self._backlog.put(standing, place)


# MERGED: What has happened in the database since a chat last looked.
#
# It starts from what waits and then follows the audit log, so it needs no memory across a restart,
# and a look costs the same however long the history is.

_MISSED = timedelta(days=7)
_AUDIT_BATCH = 1000
_RESTORES = select(func.count()).select_from(restores)

# An idle chat runs this and nothing else. It gives a row for each request, and at least one.
_HEADS = Compiled(
    select(
        audit_head.c.seq.label("audit"),
        select(func.max(alerts.c.seq)).scalar_subquery().label("alert"),
        _RESTORES.scalar_subquery().label("restores"),
        chat_posts.c.id.label("request"),
    ).select_from(audit_head.outerjoin(chat_posts, chat_posts.c.subject == bindparam("inbox")))
)
_ENTRIES = Compiled(
    select(audit.c.actor, audit.c.action, audit.c.subject_id).where(
        audit.c.seq > bindparam("after"), audit.c.seq <= bindparam("until")
    )
)


@dataclass
class Happened:
    subjects: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    requests_changed: bool = False
    absences_changed: bool = False
    reviewer_acted: bool = False
    has_more: bool = False
    was_restored: bool = False  # The database went back in time, and the positions mean nothing.


class News:
    def __init__(self, database: Database, posts: Posts) -> None:
        self._database, self._posts = database, posts
        self._audit_seq = self._alert_seq = self._restores = 0
        self._requests: set[str | None] = set()

    def start(self, first_started: datetime) -> list[str]:
        """The ids of all that waits, or that the chat shows as waiting."""
        missed_since = max(first_started, self._database.now() - _MISSED)
        is_open = queries.has_status((Status.PENDING, Status.SEND_UNKNOWN))
        missed = (approvals.c.status == Status.EXPIRED) & (approvals.c.changed_at > missed_since)
        waiting = (
            select(approvals.c.id).where(is_open).order_by(approvals.c.seq),
            select(approvals.c.id).where(missed, approvals.c.inbound_id.is_(None)),
            select(inbound.c.id).where(conversations.IS_OPEN_STOP).order_by(inbound.c.seq),
            select(inbound.c.id).where(conversations.IS_WAITING).order_by(inbound.c.seq),
        )
        with self._database.snapshot() as connection:
            self._audit_seq = connection.execute(select(audit_head.c.seq)).scalar_one()
            self._restores = connection.execute(_RESTORES).scalar_one()
            subjects = [subject for query in waiting for subject in connection.scalars(query)]
        return subjects + [post.subject for post in self._posts.live()]

    def read(self) -> Happened:
        happened = Happened()
        with self._database.read() as connection:
            rows = _HEADS.rows(connection, {"inbox": self._posts.inbox})
            heads, requests = rows[0], {row["request"] for row in rows}
            until = min(heads["audit"], self._audit_seq + _AUDIT_BATCH)
            if until > self._audit_seq:
                entries = _ENTRIES.rows(connection, {"after": self._audit_seq, "until": until})
                happened.subjects = [entry["subject_id"] for entry in entries]
                happened.absences_changed = any(e["action"].startswith("away.") for e in entries)
                happened.reviewer_acted = any(e["actor"].startswith("reviewer:") for e in entries)
            if (newest_alert := heads["alert"] or 0) > self._alert_seq:
                happened.alerts = self._open_alerts(connection, newest_alert)
        happened.requests_changed = requests != self._requests
        happened.was_restored = heads["restores"] != self._restores
        happened.has_more = until < heads["audit"]
        self._audit_seq, self._alert_seq, self._requests = until, newest_alert, requests
        return happened

    def _open_alerts(self, connection: Connection, newest: int) -> list[str]:
        seq = alerts.c.seq
        query = select(seq).where(seq > self._alert_seq, seq <= newest).filter_by(cleared_at=None)
        return [str(each) for each in connection.scalars(query.order_by(seq))]
