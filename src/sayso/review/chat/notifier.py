"""Decides what one chat is shown next.

A `ChangeFeed` reads what has happened, the sorter turns that into a backlog and jobs, and each
job is handed to the class in `messages` or `summaries` that posts its kind of message.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select

from sayso.gate import queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.refusal import Refusal
from sayso.gate.status import Status
from sayso.inbox import conversations, tasks, waiting
from sayso.inbox.conversations import Attention
from sayso.review.chat import render
from sayso.review.chat.adapter import ChatAdapter, Span
from sayso.review.chat.backlog import Backlog, Job, JobQueue, Sorter, Topic
from sayso.review.chat.messages import Alerts, Cards, Writer
from sayso.review.chat.people import Audience, Availability
from sayso.review.chat.photos import Photos
from sayso.review.chat.posts import Posts, Request, Wanted
from sayso.review.chat.standing import Need, Standing, standing_of
from sayso.review.chat.summaries import DailyDigest, Lists, Summary
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import alerts, approvals, audit, audit_head, chat_posts, inbound, restores

_HAVE_A_VIEW = (Need.CARD, Need.STOP, Need.TASK, Need.EXPIRED, Need.LAPSED)
_FIRST_START = "first start"
_ALERT_WATCH = timedelta(minutes=1)

# These wait for working hours, and for a reader who is not away.
_PINGS = frozenset(
    (
        Topic.ALERT,
        Topic.WARNING,
        Topic.REVOKED,
        Topic.WELCOME,
        Topic.DEPUTY,
        Topic.URGENT,
        Topic.REMINDER,
        Topic.DAILY,
        Topic.DIGEST,
        Topic.SINGLE,
    )
)
# These wait until all that has changed is sorted.
_NEED_THE_WHOLE_BACKLOG = frozenset(
    (Topic.REQUEST, Topic.WELCOME, Topic.SUMMARY, Topic.REMINDER, Topic.DIGEST, Topic.SINGLE)
)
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
    ).select_from(audit_head.outerjoin(chat_posts, chat_posts.c.subject == bindparam("requests")))
)
_ENTRIES = Compiled(
    select(audit.c.actor, audit.c.action, audit.c.subject_id).where(
        audit.c.seq > bindparam("after"), audit.c.seq <= bindparam("until")
    )
)


class Notifier:
    """Follows the database for one chat, and says and does what is to be posted next."""

    def __init__(self, audience: Audience, adapter: ChatAdapter, chat: str) -> None:
        services = audience.services
        self.chat = chat
        self.jobs = JobQueue()
        self.is_outdated = False  # After a restore, a new notifier has to start afresh.
        self._audience, self._services = audience, services
        self._writer = writer = Writer(services, adapter, chat, self._has_next)
        self._posts = writer.posts
        started = self._first_start()

        self._feed = ChangeFeed(services.database, self._posts)
        self._availability = Availability(audience, self._posts)
        self._backlog = backlog = Backlog(adapter.settings.summary_above)
        self.sorter = Sorter(audience, self._posts, backlog, self.jobs)

        self._cards = Cards(services, adapter, writer, self.jobs)
        self._photos = Photos(services, adapter, self._posts)
        self._alerts = Alerts(audience, writer, backlog, self._cards)
        self._summary = Summary(services, writer, backlog, self.jobs, self._availability)
        self._lists = Lists(services, writer, backlog, self.sorter, adapter.settings.digest_minutes)
        daily = DailyDigest(audience, writer, self.jobs, started)
        self._handlers: dict[Topic, Callable[[str], None]] = {
            Topic.SORT: self._sort,
            Topic.ALERT: self._alerts.post,
            Topic.REQUEST: self._meet_request,
            Topic.CARD: self._cards.update_card,
            Topic.NOTICE: self._cards.update_notices,
            Topic.TASK: self._cards.update_task,
            Topic.WARNING: self._cards.warn_of,
            Topic.REVOKED: self._cards.warn_if_revoked,
            Topic.WELCOME: lambda _: self._summary.welcome(),
            Topic.DEPUTY: self._tell_deputy,
            Topic.URGENT: self._show_single,
            Topic.PHOTOS: self._show_photos,
            Topic.SUMMARY: lambda _: self._update_summary(),
            Topic.REMINDER: self._remind,
            Topic.DAILY: lambda _: daily.post(),
            Topic.DIGEST: lambda _: self._lists.digest(),
            Topic.SINGLE: self._show_single,
        }

        self._requests: dict[str, Request] = {}
        self._may_ping = self._has_more_changes = self._requests_are_stale = False
        self._absences_are_stale = True
        for subject in self._feed.start(started):
            self.sorter.add(subject)
        self._look_for_revoked_agents()  # A grant may have left the config.

    @property
    def is_behind(self) -> bool:
        return self._has_more_changes or self.sorter.is_behind

    def catch_up(self) -> None:
        """Bring the backlog and the jobs up to date with the database. No network is needed."""
        changes = self._feed.read()
        self._has_more_changes, self.is_outdated = changes.has_more, changes.was_restored
        self._requests_are_stale |= changes.requests_changed
        self._absences_are_stale |= changes.absences_changed
        if changes.reviewer_acted:
            self._backlog.note_a_reviewer_acted()
        if changes.token_ended:
            self._look_for_revoked_agents()
        for subject in changes.subjects:
            self.sorter.add(subject)
        for seq in changes.alerts:
            self.jobs.add(Job(Topic.ALERT, seq))
        self._read_absences()
        self._read_requests(self.sorter.sort_some())

    def next(self) -> Job | None:
        """Return the most urgent job that may be done now."""
        may_ping = self._availability.may_ping()
        if self._backlog.has_changed or may_ping != self._may_ping:
            self._backlog.has_changed, self._may_ping = False, may_ping
            self._plan()
        postponed = _NEED_THE_WHOLE_BACKLOG if self.is_behind else frozenset()
        if not may_ping:
            postponed |= _PINGS
        return self.jobs.next(self._services.database.now(), but=postponed)

    def do(self, job: Job) -> None:
        """Carry a job out. It may raise a ChatError, and is then safe to repeat."""
        self._handlers[job.topic](job.key)

    def _plan(self) -> None:
        for entry in self._backlog.first_urgent():
            self.jobs.add(Job(Topic.URGENT, entry.key))
        if self._backlog.is_small:
            for entry in self._backlog.held():
                self.jobs.add_last(Job(Topic.SINGLE, entry.key))
        if self._summary.is_due:
            self.jobs.add(Job(Topic.SUMMARY))
        self._lists.plan_digest(self.jobs)

    def _look_for_revoked_agents(self) -> None:
        for post in self._posts.live():
            if post.kind == "card" and not post.mail:
                self.jobs.add(Job(Topic.REVOKED, post.subject))

    def _read_absences(self) -> None:
        if not self._absences_are_stale:
            return
        self._availability.read_absences()
        self._absences_are_stale = False
        if self._availability.is_owed_a_welcome:
            self.jobs.add(Job(Topic.WELCOME))
        for reviewer in self._availability.stands_in_for:
            self.jobs.add(Job(Topic.DEPUTY, reviewer))

    def _read_requests(self, changed: set[str]) -> None:
        """Queue the requests that are new, or whose subject has changed."""
        known = self._requests
        if self._requests_are_stale:
            self._requests, self._requests_are_stale = self._posts.requests(), False
        for request_id, request in self._requests.items():
            if request_id not in known or request.key in changed:
                self.jobs.add(Job(Topic.REQUEST, request_id))

    def _sort(self, subject: str) -> None:
        self.sorter.sort(subject)
        self._read_requests({subject})

    def _meet_request(self, request_id: str) -> None:
        if (request := self._requests.get(request_id)) is None:
            return
        if request.wanted is Wanted.QUEUE:
            self._lists.queue()
        elif request.wanted is Wanted.NEXT:
            self._show_next(request.by)
        elif request.wanted is Wanted.CORRECTIONS:
            self._cards.offer_corrections(request.key)
        elif not self._show_requested(request):
            return
        self._posts.delete(request.post)
        del self._requests[request_id]

    def _show_next(self, reviewer: Actor) -> None:
        """Bring up the first thing that is held back and that this reviewer may decide."""
        if self._alerts.show_next():
            return
        asked_for = {each.key for each in self._requests.values()}
        may_decide = self._services.policy.may_decide
        for entry in self._backlog.held():
            if entry.key not in asked_for and may_decide(reviewer, *entry.authority):
                self._posts.request(reviewer, Wanted.OUTCOME, entry.key)
                return
        self._writer.say([Span(f"Nothing more is held back for {reviewer.name}.")])

    def _show_requested(self, request: Request) -> bool:
        """Post the card or notice that was asked for. False while the desk is still at work."""
        standing = self._standing(request.key)
        if standing and _may_need_a_fresh_card(standing):
            with suppress(Refusal):  # They may have lost the right since they asked.
                self._services.stops.make_card(request.key, request.by)
            standing = self._standing(request.key)
        if standing is None:
            return True
        if standing.conversation and standing.conversation.joined_to:
            self._posts.request(request.by, Wanted.OUTCOME, standing.conversation.joined_to)
        elif standing.need in _HAVE_A_VIEW:
            asked_at = request.post.posted_at if request.wanted is Wanted.SHOW else None
            self._cards.show(standing, again_if_before=asked_at)
            self.sorter.note_shown(standing)
        return standing.need is not Need.COMING

    def _show_single(self, key: str) -> None:
        """Post one card, notice or task unasked, if it is urgent or the backlog is still small."""
        if not self._backlog.may_come_singly(key):
            return
        standing = self._standing(key)
        if standing and _may_need_a_fresh_card(standing) and self._make_card(key):
            self._backlog.note_coming(key)
        elif standing and standing.need in (Need.CARD, Need.STOP, Need.TASK, Need.EXPIRED):
            self._cards.show(standing)
            self.sorter.note_shown(standing)
        else:  # Whatever becomes of it, the audit log brings it back.
            self._backlog.drop(key)

    def _show_photos(self, key: str) -> None:
        if (standing := self._standing(key)) and standing.need in _HAVE_A_VIEW:
            self._photos.post(standing)

    def _remind(self, approval_id: str) -> None:
        if self._backlog.is_small:
            self._cards.remind(approval_id)

    def _update_summary(self) -> None:
        if self._backlog.alerts:
            self._alerts.drop_cleared()
            self.jobs.add_later(Job(Topic.SUMMARY), self._services.database.now() + _ALERT_WATCH)
        self._summary.update()

    def _tell_deputy(self, reviewer: str) -> None:
        absence = self._availability.stands_in_for.get(reviewer)
        if absence is None or absence.until <= self._services.database.now():
            return
        which = reviewer, absence.until.isoformat()
        if not self._posts.is_posted("deputy", *which):
            spans = render.deputy(absence, self._services.config.working_hours.zone)
            self._writer.once(self._posts.new("deputy", *which), spans)

    def _make_card(self, conversation_id: str) -> bool:
        """Have a fresh card made, if someone is at work. True if one is on its way."""
        services = self._services
        with services.database.write() as transaction:
            connection, now = transaction.connection, transaction.now
            conversation = conversations.get(connection, conversation_id)
            return (
                conversation is not None
                and waiting.is_staffed(services, connection, conversation.mailbox, now)
                and waiting.make_card(services, transaction, conversation, SERVER)
            )

    def _standing(self, key: str) -> Standing | None:
        with self._services.database.snapshot() as connection:
            standing = standing_of(self._services.config, connection, key)
        return standing if standing and self._audience.decides(*standing.authority) else None

    def _has_next(self) -> bool:
        """Say whether something is held back that will not come by itself."""
        return self._backlog.needs_a_summary or (self._backlog.has_held and not self._may_ping)

    def _first_start(self) -> datetime:
        """Return when the bot first ran in this chat."""
        moment = self._posts.moment(_FIRST_START)
        if moment is None:
            moment = self._services.database.now()
            self._posts.note_moment(_FIRST_START, moment)
        return moment


@dataclass
class Changes:
    """What has happened in the database since a chat last looked."""

    subjects: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    requests_changed: bool = False
    absences_changed: bool = False
    reviewer_acted: bool = False
    token_ended: bool = False
    has_more: bool = False
    was_restored: bool = False  # The database went back in time, and the positions mean nothing.


class ChangeFeed:
    """Starts from what waits, and then follows the audit log.

    So it needs no memory across a restart, and a look costs the same however long the history is.
    """

    def __init__(self, database: Database, posts: Posts) -> None:
        self._database, self._posts = database, posts
        self._audit_seq = self._alert_seq = self._restores = 0
        self._requests: set[str | None] = set()

    def start(self, first_started: datetime) -> list[str]:
        """Return the ids of all that waits, or that the chat shows as waiting."""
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
            subjects += [task.id for task in tasks.find(connection, tasks.IS_OPEN)]
        return subjects + [post.subject for post in self._posts.live()]

    def read(self) -> Changes:
        changes = Changes()
        with self._database.read() as connection:
            rows = _HEADS.rows(connection, {"requests": self._posts.requests_subject})
            heads, requests = rows[0], {row["request"] for row in rows}
            until = min(heads["audit"], self._audit_seq + _AUDIT_BATCH)
            if until > self._audit_seq:
                entries = _ENTRIES.rows(connection, {"after": self._audit_seq, "until": until})
                changes.subjects = [entry["subject_id"] for entry in entries]
                changes.absences_changed = any(e["action"].startswith("away.") for e in entries)
                changes.reviewer_acted = any(e["actor"].startswith("reviewer:") for e in entries)
                changes.token_ended = any(e["action"] == "token.revoked" for e in entries)
            if (newest_alert := heads["alert"] or 0) > self._alert_seq:
                changes.alerts = self._open_alerts(connection, newest_alert)
        changes.requests_changed = requests != self._requests
        changes.was_restored = heads["restores"] != self._restores
        changes.has_more = until < heads["audit"]
        self._audit_seq, self._alert_seq, self._requests = until, newest_alert, requests
        return changes

    def _open_alerts(self, connection: Connection, newest: int) -> list[str]:
        seq = alerts.c.seq
        query = select(seq).where(seq > self._alert_seq, seq <= newest).filter_by(cleared_at=None)
        return [str(each) for each in connection.scalars(query.order_by(seq))]


def _may_need_a_fresh_card(standing: Standing) -> bool:
    conversation = standing.conversation
    was_held = conversation is not None and conversation.attention is Attention.HELD
    return standing.need is Need.WAITING or (standing.need is Need.CARD and was_held)
