"""Decides what one chat is told next, and hands each task to the part that does it."""

from datetime import datetime, timedelta

from sayso.review.chat import render, requests
from sayso.review.chat.people import Audience
from sayso.review.chat.requests import Request, Wanted
from sayso.review.chat.surface import Surface
from sayso.review.chat.telling.agenda import Agenda, Task, Topic
from sayso.review.chat.telling.alarms import Alarms
from sayso.review.chat.telling.attendance import Attendance
from sayso.review.chat.telling.backlog import Backlog
from sayso.review.chat.telling.copies import Copies
from sayso.review.chat.telling.daily import Daily
from sayso.review.chat.telling.lists import Lists
from sayso.review.chat.telling.news import News
from sayso.review.chat.telling.showing import Showing
from sayso.review.chat.telling.sorter import Sorter
from sayso.review.chat.telling.summary import Summary
from sayso.review.chat.telling.writer import Writer

_PINGS: frozenset[Topic] = frozenset(
    ("alert", "warning", "welcome", "deputy", "reminder", "daily", "digest", "single")
)
_NEED_THE_WHOLE_BACKLOG: frozenset[Topic] = frozenset(
    ("request", "welcome", "summary", "reminder", "digest", "single")
)
_FIRST_START = "first start"
_ALERT_WATCH = timedelta(minutes=1)


class Teller:
    def __init__(self, audience: Audience, surface: Surface, chat: str) -> None:
        self.chat, self.agenda = chat, Agenda()
        office = self._office = audience.office
        backlog = self._backlog = Backlog(surface.settings.summary_above)
        writer = self._writer = Writer(office, surface, chat, self._has_next)
        self._posts, started = writer.posts, self._first_start()
        self.sorter = Sorter(audience, self._posts, backlog, self.agenda)
        self._attendance = Attendance(audience, self._posts)
        self._copies = Copies(office, surface, writer, self.agenda)
        self._alarms = Alarms(audience, writer, backlog, self._copies)
        self._showing = Showing(audience, writer, backlog, self.sorter, self._copies, self._alarms)
        self._summary = Summary(office, writer, backlog, self.agenda, self._attendance)
        self._lists = Lists(office, writer, backlog, self.sorter, surface.settings.digest_minutes)
        self._daily = Daily(audience, writer, self.agenda, started)
        self._news = News(office.database, self._posts)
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
            self.agenda.add(("alert", seq))
        self._read_absences()
        self._read_requests(self.sorter.sort_some())

    def next(self) -> Task | None:
        may_ping = self._attendance.may_ping()
        if self._backlog.has_changed or may_ping != self._may_ping:
            self._backlog.has_changed, self._may_ping = False, may_ping
            self._plan()
        postponed = _NEED_THE_WHOLE_BACKLOG if self.is_behind else frozenset()
        return self.agenda.next(
            self._office.database.now(), postponed if may_ping else postponed | _PINGS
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
            case "notice", item_id:
                self._copies.update_notices(item_id)
            case "warning", item_id:
                self._copies.warn_of(item_id)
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
            self.agenda.add_last(("single", entry.key))
        if self._summary.is_due:
            self.agenda.add(("summary", ""))
        self._lists.plan_digest(self.agenda)

    def _read_absences(self) -> None:
        if not self._absences_are_stale:
            return
        self._attendance.read_absences()
        self._absences_are_stale = False
        if self._attendance.is_owed_a_welcome:
            self.agenda.add(("welcome", ""))
        for reviewer in self._attendance.stands_in_for:
            self.agenda.add(("deputy", reviewer))

    def _read_requests(self, changed: set[str]) -> None:
        known = self._requests
        if self._requests_are_stale:
            self._requests, self._requests_are_stale = requests.unmet(self._posts), False
        for request_id, request in self._requests.items():
            if request_id not in known or request.key in changed:
                self.agenda.add(("request", request_id))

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
            self.agenda.add_later(("summary", ""), self._office.database.now() + _ALERT_WATCH)
        self._summary.keep_up()

    def _tell_deputy(self, reviewer: str) -> None:
        absence = self._attendance.stands_in_for.get(reviewer)
        if absence is None or absence.until <= self._office.database.now():
            return
        which = reviewer, absence.until.isoformat()
        if not self._posts.is_told("deputy", *which):
            spans = render.deputy(absence, self._office.config.working_hours.zone)
            self._writer.once(self._posts.new("deputy", *which), spans)

    def _has_next(self) -> bool:
        """Whether something is held back that will not come by itself."""
        return self._backlog.needs_a_summary or (self._backlog.has_held and not self._may_ping)

    def _first_start(self) -> datetime:
        if (moment := self._writer.posts.moment(_FIRST_START)) is None:
            self._writer.posts.note_moment(_FIRST_START, moment := self._office.database.now())
        return moment
