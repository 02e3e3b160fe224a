"""The one message that stands for a flood, and the one that greets whoever comes back."""

from datetime import datetime, timedelta

from sayso.office import Office
from sayso.review.chat import render
from sayso.review.chat.actions import Action, Rows, row
from sayso.review.chat.message import Span, Spans
from sayso.review.chat.standing import Need
from sayso.review.chat.telling.agenda import Agenda
from sayso.review.chat.telling.attendance import Attendance
from sayso.review.chat.telling.backlog import Backlog, Place
from sayso.review.chat.telling.writer import Writer
from sayso.review.chat.views import View
from sayso.text import counted

EDIT_GAP = timedelta(seconds=20)

_HEADING = (Span("Summary", "bold"),)
_SMALL_AGAIN = "The backlog is small again, so cards come one by one."
_CARDS = (Need.CARD, Need.WAITING, Need.COMING, Need.EXPIRED)


class Summary:
    def __init__(
        self,
        office: Office,
        writer: Writer,
        backlog: Backlog,
        agenda: Agenda,
        attendance: Attendance,
    ) -> None:
        self._writer, self._backlog, self._agenda = writer, backlog, agenda
        self._attendance, self._now = attendance, office.database.now
        self._link = render.link("The queue", office.config.server.url)
        post = writer.posts.get("summary", "")
        self._post = post if post and post.stamp and post.is_live else None
        self._next_edit: datetime | None = None

    @property
    def is_due(self) -> bool:
        return self._post is not None or self._backlog.needs_a_summary

    def keep_up(self) -> None:
        if not self._backlog.needs_a_summary:
            self._close(_SMALL_AGAIN if self._backlog.is_small else "Nothing is held back now.")
        elif self._attendance.may_ping() and self._is_worth_a_ping():
            self._publish()
        elif self._post and self._next_edit and self._now() < self._next_edit:
            self._agenda.add_later(("summary", ""), self._next_edit)
        elif self._post:
            self._post = self._writer.update(self._post, self._view())
            self._next_edit = self._now() + EDIT_GAP

    def welcome(self) -> None:
        if self._backlog.needs_a_summary:
            self._publish()
        elif waiting := self._counts(None):
            heading = Span("Summary: welcome back\n\n", "bold")
            spans = heading, Span(f"Waiting: {waiting}."), *self._expired(), *self._link
            self._writer.once(
                self._writer.posts.new("welcome", ""), spans, self._rows(Action.QUEUE)
            )
        self._attendance.note_welcomed()

    def _is_worth_a_ping(self) -> bool:
        if self._post is None or self._post.posted_at is None:
            return True
        return self._backlog.has_grown and self._attendance.has_had_a_break_since(
            self._post.posted_at
        )

    def _publish(self) -> None:
        self._close("A newer summary follows.")
        self._post = self._writer.publish(self._writer.posts.new("summary", ""), self._view())
        self._next_edit = self._now() + EDIT_GAP
        self._backlog.has_grown = False

    def _close(self, words: str) -> None:
        if self._post:
            self._writer.update(self._post, View((), _HEADING, (Span(words),), (), is_live=False))
            self._post = None

    def _view(self) -> View:
        held = Span(f"Held back, to spare you a flood: {self._counts(Place.HELD)}.")
        state = held, *self._expired(), *self._link
        return View((), _HEADING, state, self._rows(Action.NEXT, Action.QUEUE), is_live=True)

    def _counts(self, place: Place | None) -> str:
        counts = {
            "alert": len(self._backlog.alerts),
            "card": self._backlog.count(*_CARDS, place=place),
            "stop": self._backlog.count(Need.STOP, place=place),
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)

    def _expired(self) -> Spans:
        count = self._backlog.count(Need.EXPIRED)
        return (Span(f"\nExpired and still unanswered: {count:,}."),) if count else ()

    def _rows(self, *first: Action) -> Rows:
        lacks_cards = self._backlog.count(Need.EXPIRED, Need.WAITING)
        return row(*first), row(Action.DRAFT_ALL) if lacks_cards else ()
