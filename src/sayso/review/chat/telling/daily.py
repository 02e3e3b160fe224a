"""The day in figures, once a day."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sayso.review.chat import render
from sayso.review.chat.actions import Action, row
from sayso.review.chat.message import Span
from sayso.review.chat.people import Audience
from sayso.review.chat.telling.agenda import Agenda
from sayso.review.chat.telling.writer import Writer
from sayso.review.digest import Digest, digest_of
from sayso.text import counted

_LAST = "daily digest"


class Daily:
    def __init__(self, audience: Audience, writer: Writer, agenda: Agenda, started: datetime):
        self._audience, self._config = audience, audience.office.config
        self._writer, self._agenda = writer, agenda
        self._last = writer.posts.moment(_LAST) or started
        if self._config.digest.daily:
            self._plan()

    def tell(self) -> None:
        office, posts = self._audience.office, self._writer.posts
        now = office.database.now()
        digest = digest_of(office, self._audience.accounts, self._last)
        if not digest.is_empty:
            rows = (row(Action.QUEUE),) if digest.cards or digest.stops else ()
            self._writer.once(posts.new("daily", ""), self._spans(digest), rows)
        posts.note_moment(_LAST, now)
        self._last = now
        self._plan()

    def _plan(self) -> None:
        covered = self._config.digest.last_due(self._config.working_hours, self._last)
        self._agenda.add_later(("daily", ""), covered + timedelta(days=1))

    def _spans(self, digest: Digest) -> Iterator[Span]:
        zone = self._config.working_hours.zone
        cards, stops = counted(digest.cards, "card"), counted(digest.stops, "stop")
        yield Span("Daily digest\n", "bold")
        yield Span(f"Since {render.when(self._last, zone)}\n\n")
        yield Span(f"Sent: {digest.sent:,}\nIgnored: {digest.ignored:,}\n")
        yield Span(f"Waiting: {cards}, {stops}")
        if digest.oldest_since:
            yield Span(f"\nThe oldest has waited since {render.when(digest.oldest_since, zone)}.")
            yield from render.link("Open it", f"{self._config.server.url}{digest.oldest_path}")
