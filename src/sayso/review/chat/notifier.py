"""Decides what one chat is told next, and hands each task to the part that does it."""

from collections import defaultdict, deque
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import select

from sayso.gate import queries
from sayso.gate.actor import SERVER
from sayso.gate.alerts import Alert
from sayso.gate.refusal import Refusal
from sayso.inbox import conversations, waiting
from sayso.inbox.conversations import Attention
from sayso.review.chat import posts, render
from sayso.review.chat.adapter import ChatAdapter, Span
from sayso.review.chat.backlog import Backlog, News, Sorter
from sayso.review.chat.messages import Copies, Writer
from sayso.review.chat.people import Audience
from sayso.review.chat.posts import Request, Wanted
from sayso.review.chat.standing import Need, Standing, standing_of
from sayso.review.chat.summaries import Attendance, Daily, Lists, Summary
from sayso.review.chat.tasks import Task, TaskQueue, Topic
from sayso.store.tables import alerts

# MERGED: Alerts in one chat. They pass any flood of cards, but a flood of their own is held back.

OF_A_KIND_AN_HOUR = 3


class Alarms:
    def __init__(self, audience: Audience, writer: Writer, backlog: Backlog, copies: Copies):
        self._audience, self._database = audience, audience.services.database
        self._writer, self._backlog, self._copies = writer, backlog, copies
        self._lately: dict[str, deque[datetime]] = defaultdict(
            lambda: deque(maxlen=OF_A_KIND_AN_HOUR)
        )

    def tell(self, seq: str) -> None:
        if (alert := self._if_news(seq)) is None:
            return
        lately, now = self._lately[alert.kind], self._database.now()
        if len(lately) == OF_A_KIND_AN_HOUR and now - lately[0] < timedelta(hours=1):
            self._backlog.hold_alert(seq)
        else:
            self._post(alert)
            lately.append(now)

    def show_next(self) -> bool:
        """False if none is held back."""
        while seq := next(iter(self._backlog.alerts), None):
            if alert := self._if_news(seq):
                self._post(alert)
            self._backlog.drop_alert(seq)
            if alert:
                return True
        return False

    def drop_cleared(self) -> None:
        """Clearing an alert leaves no entry in the audit log, so it has to be looked for."""
        with self._database.read() as connection:
            still_open = connection.scalars(select(alerts.c.seq).filter_by(cleared_at=None)).all()
        for seq in self._backlog.alerts.keys() - map(str, still_open):
            self._backlog.drop_alert(seq)

    def _if_news(self, seq: str) -> Alert | None:
        with self._database.read() as connection:
            row = connection.execute(select(alerts).filter_by(seq=int(seq))).first()
            approval = queries.get(connection, row.approval_id or "") if row else None
        if row is None or row.cleared_at or not self._audience.is_notified_of(row.account):
            return None
        if approval and not self._audience.may_see(approval):  # The alert names its recipient.
            return None
        return None if self._writer.posts.is_told("alert", seq) else Alert(**row._mapping)

    def _post(self, alert: Alert) -> None:
        with self._database.read() as connection:
            approval = queries.get(connection, alert.approval_id or "")
        spans = render.alert(alert, approval, self._audience.services.config.server.url)
        card = next(iter(self._copies.cards(approval.id)), None) if approval else None
        self._writer.once(self._writer.posts.new("alert", str(alert.seq)), spans, under=card)


# MERGED: Brings up what was held back: on request, or one by one while the backlog is small.

_HAVE_A_VIEW = (Need.CARD, Need.STOP, Need.EXPIRED, Need.LAPSED)


class Showing:
    def __init__(
        self,
        audience: Audience,
        writer: Writer,
        backlog: Backlog,
        sorter: Sorter,
        copies: Copies,
        alarms: Alarms,
    ) -> None:
        self._audience, self._services, self._writer = audience, audience.services, writer
        self._backlog, self._sorter, self._copies, self._alarms = backlog, sorter, copies, alarms

    def single(self, key: str) -> None:
        standing = self._standing(key)
        if standing and _may_need_a_fresh_card(standing) and self._make_card(key):
            self._backlog.note_coming(key)
        elif standing and standing.need in (Need.CARD, Need.STOP, Need.EXPIRED):
            self._copies.show(standing)
            self._sorter.note_shown(standing)
        else:  # Whatever becomes of it, the audit log brings it back.
            self._backlog.drop(key)

    def requested(self, request: Request) -> bool:
        """False if it is still being made."""
        standing = self._standing(request.key)
        if standing and _may_need_a_fresh_card(standing):
            with suppress(Refusal):  # They may have lost the right since they asked.
                self._services.stops.make_card(request.key, request.by)
            standing = self._standing(request.key)
        if standing and standing.conversation and standing.conversation.joined_to:
            self._ask(request, standing.conversation.joined_to)
        elif standing and standing.need in _HAVE_A_VIEW:
            self._copies.show(
                standing, request.post.posted_at if request.wanted is Wanted.SHOW else None
            )
            self._sorter.note_shown(standing)
        return standing is None or standing.need is not Need.COMING

    def next(self, request: Request, asked_for: set[str]) -> None:
        if self._alarms.show_next():
            return
        may_decide = self._services.policy.may_decide
        for entry in self._backlog.held():
            if entry.key not in asked_for and may_decide(request.by, *entry.authority):
                self._ask(request, entry.key)
                return
        self._writer.say([Span(f"Nothing more is held back for {request.by.name}.")])

    def _ask(self, cause: Request, key: str) -> None:
        posts.ask(self._services, self._writer.posts, cause.by, Wanted.OUTCOME, key)

    def _make_card(self, conversation_id: str) -> bool:
        services = self._services
        with services.database.write() as transaction:
            conversation = conversations.get(transaction.connection, conversation_id)
            return (
                conversation is not None
                and waiting.is_staffed(
                    services, transaction.connection, conversation.mailbox, transaction.now
                )
                and waiting.make_card(services, transaction, conversation, SERVER)
            )

    def _standing(self, key: str) -> Standing | None:
        with self._services.database.snapshot() as connection:
            standing = standing_of(self._services.config, connection, key)
        return standing if standing and self._audience.decides(*standing.authority) else None


def _may_need_a_fresh_card(standing: Standing) -> bool:
    was_held = (
        standing.conversation is not None and standing.conversation.attention is Attention.HELD
    )
    return standing.need is Need.WAITING or (standing.need is Need.CARD and was_held)


_PINGS: frozenset[Topic] = frozenset(
    ("alert", "warning", "welcome", "deputy", "reminder", "daily", "digest", "single")
)
_NEED_THE_WHOLE_BACKLOG: frozenset[Topic] = frozenset(
    ("request", "welcome", "summary", "reminder", "digest", "single")
)
_FIRST_START = "first start"
_ALERT_WATCH = timedelta(minutes=1)


class Notifier:
    def __init__(self, audience: Audience, adapter: ChatAdapter, chat: str) -> None:
        self.chat, self.tasks = chat, TaskQueue()
        services = self._services = audience.services
        backlog = self._backlog = Backlog(adapter.settings.summary_above)
        writer = self._writer = Writer(services, adapter, chat, self._has_next)
        self._posts, started = writer.posts, self._first_start()
        self.sorter = Sorter(audience, self._posts, backlog, self.tasks)
        self._attendance = Attendance(audience, self._posts)
        self._copies = Copies(services, adapter, writer, self.tasks)
        self._alarms = Alarms(audience, writer, backlog, self._copies)
        self._showing = Showing(audience, writer, backlog, self.sorter, self._copies, self._alarms)
        self._summary = Summary(services, writer, backlog, self.tasks, self._attendance)
        self._lists = Lists(services, writer, backlog, self.sorter, adapter.settings.digest_minutes)
        self._daily = Daily(audience, writer, self.tasks, started)
        self._news = News(services.database, self._posts)
        self._requests: dict[str, Request] = {}
        self._may_ping = self._has_more_news = self._requests_are_stale = False
        self._absences_are_stale = True
        self.is_outdated = False
        for subject in self._news.start(started):
            self.sorter.add(subject)

    @property
    def is_behind(self) -> bool:
        return self._has_more_news or self.sorter.is_behind

    def catch_up(self) -> None:
        """It makes no network call."""
        happened = self._news.read()
        self._has_more_news, self.is_outdated = happened.has_more, happened.was_restored
        self._requests_are_stale |= happened.requests_changed
        self._absences_are_stale |= happened.absences_changed
        if happened.reviewer_acted:
            self._backlog.note_a_reviewer_acted()
        for subject in happened.subjects:
            self.sorter.add(subject)
        for seq in happened.alerts:
            self.tasks.add(("alert", seq))
        self._read_absences()
        self._read_requests(self.sorter.sort_some())

    def next(self) -> Task | None:
        may_ping = self._attendance.may_ping()
        if self._backlog.has_changed or may_ping != self._may_ping:
            self._backlog.has_changed, self._may_ping = False, may_ping
            self._plan()
        postponed = _NEED_THE_WHOLE_BACKLOG if self.is_behind else frozenset()
        return self.tasks.next(
            self._services.database.now(), postponed if may_ping else postponed | _PINGS
        )

    def do(self, task: Task) -> None:
        match task:
            case "sort", subject:
                self.sorter.sort(subject)
                self._read_requests({subject})
            case "alert", seq:
                self._alarms.tell(seq)
            case "request", request_id if request_id in self._requests:
                self._meet(self._requests[request_id])
            case "card", approval_id:
                self._copies.update_card(approval_id)
            case "notice", conversation_id:
                self._copies.update_notices(conversation_id)
            case "warning", conversation_id:
                self._copies.warn_of(conversation_id)
            case "welcome", _:
                self._summary.welcome()
            case "deputy", reviewer:
                self._tell_deputy(reviewer)
            case "summary", _:
                self._keep_summary_up()
            case "reminder", approval_id if self._backlog.is_small:
                self._copies.remind(approval_id)
            case "daily", _:
                self._daily.tell()
            case "digest", _:
                self._lists.digest()
            case "single", key if self._backlog.may_come_singly(key):
                self._showing.single(key)

    def _plan(self) -> None:
        for entry in self._backlog.held() if self._backlog.is_small else ():
            self.tasks.add_last(("single", entry.key))
        if self._summary.is_due:
            self.tasks.add(("summary", ""))
        self._lists.plan_digest(self.tasks)

    def _read_absences(self) -> None:
        if not self._absences_are_stale:
            return
        self._attendance.read_absences()
        self._absences_are_stale = False
        if self._attendance.is_owed_a_welcome:
            self.tasks.add(("welcome", ""))
        for reviewer in self._attendance.stands_in_for:
            self.tasks.add(("deputy", reviewer))

    def _read_requests(self, changed: set[str]) -> None:
        known = self._requests
        if self._requests_are_stale:
            self._requests, self._requests_are_stale = posts.unmet(self._posts), False
        for request_id, request in self._requests.items():
            if request_id not in known or request.key in changed:
                self.tasks.add(("request", request_id))

    def _meet(self, request: Request) -> None:
        if request.wanted is Wanted.QUEUE:
            self._lists.queue()
        elif request.wanted is Wanted.NEXT:
            self._showing.next(request, {each.key for each in self._requests.values()})
        elif not self._showing.requested(request):
            return
        self._posts.delete(request.post)
        del self._requests[request.post.id]

    def _keep_summary_up(self) -> None:
        if self._backlog.alerts:
            self._alarms.drop_cleared()
            self.tasks.add_later(("summary", ""), self._services.database.now() + _ALERT_WATCH)
        self._summary.keep_up()

    def _tell_deputy(self, reviewer: str) -> None:
        absence = self._attendance.stands_in_for.get(reviewer)
        if absence is None or absence.until <= self._services.database.now():
            return
        which = reviewer, absence.until.isoformat()
        if not self._posts.is_told("deputy", *which):
            spans = render.deputy(absence, self._services.config.working_hours.zone)
            self._writer.once(self._posts.new("deputy", *which), spans)

    def _has_next(self) -> bool:
        """Whether something is held back that will not come by itself."""
        return self._backlog.needs_a_summary or (self._backlog.has_held and not self._may_ping)

    def _first_start(self) -> datetime:
        if (moment := self._writer.posts.moment(_FIRST_START)) is None:
            self._writer.posts.note_moment(_FIRST_START, moment := self._services.database.now())
        return moment
