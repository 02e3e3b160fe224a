"""The queue on request, and the digest of what deserves no ping of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from sayso.office import Office
from sayso.review.chat import render
from sayso.review.chat.actions import Action, Offer, Rows, row
from sayso.review.chat.message import Span
from sayso.review.chat.posts import Kind, Post
from sayso.review.chat.standing import Need, Standing, standing_of
from sayso.review.chat.telling.agenda import Agenda
from sayso.review.chat.telling.backlog import Backlog
from sayso.review.chat.telling.sorter import Sorter
from sayso.review.chat.telling.writer import Writer
from sayso.text import counted

LINES = 10

_LAST_DIGEST = "digest"
_REST_OF_A_BURST = timedelta(minutes=5)  # After downtime, the first mail is overdue as it comes.
_NAMES = {
    Need.CARD: "Card",
    Need.STOP: "Stop",
    Need.EXPIRED: "Stop (its card expired)",
    Need.WAITING: "Card to be made",
    Need.COMING: "Being judged",
    Need.LAPSED: "Draft that expired unseen",
}


class Lists:
    def __init__(
        self, office: Office, writer: Writer, backlog: Backlog, sorter: Sorter, minutes: float
    ) -> None:
        self._office, self._writer, self._posts = office, writer, writer.posts
        self._backlog, self._sorter = backlog, sorter
        self._interval = timedelta(minutes=minutes)
        self._last_digest = self._posts.moment(_LAST_DIGEST)
        self._digest_due: datetime | None = None

    def queue(self) -> None:
        listed = self._read(self._backlog.oldest(LINES))
        count = self._backlog.count(*_NAMES.keys() - {Need.LAPSED})
        heading = (
            f"Queue: {count:,} waiting, the oldest first" if listed else "Queue: nothing waits"
        )
        lacks_cards = self._backlog.count(Need.EXPIRED, Need.WAITING)
        last_row = row(Action.DRAFT_ALL) if lacks_cards else ()
        self._post("queue", heading, listed, count, (last_row,))

    def plan_digest(self, agenda: Agenda) -> None:
        if self._backlog.for_digest and self._digest_due is None:
            since = self._backlog.since(next(iter(self._backlog.for_digest)))
            self._digest_due = max(
                max(since, self._last_digest or since) + self._interval,
                self._office.database.now() + min(_REST_OF_A_BURST, self._interval),
            )
            agenda.add_later(("digest", ""), self._digest_due)

    def digest(self) -> None:
        found = self._read(self._backlog.for_digest)
        waiting = [each for each in found if each.need in (Need.STOP, Need.LAPSED)]
        if waiting:
            waiting.sort(key=lambda each: (each.need is not Need.LAPSED, each.since))
            self._post("digest", f"Digest: {_what(waiting)}", waiting[:LINES], len(waiting))
            self._last_digest = self._office.database.now()
            self._posts.note_moment(_LAST_DIGEST, self._last_digest)
            self._posts.save(*map(self._mention, waiting))
        for each in waiting:
            self._sorter.note_listed(each)
        self._backlog.for_digest.clear()
        self._digest_due = None

    def _mention(self, standing: Standing) -> Post:
        post = self._posts.new("listed", standing.key, standing.stop_number)
        return replace(post, mail=standing.item.id if standing.item else None)

    def _read(self, keys: Iterable[str]) -> list[Standing]:
        with self._office.database.snapshot() as connection:
            found = [standing_of(self._office.config, connection, key) for key in keys]
        return [each for each in found if each and each.need is not Need.NOTHING]

    def _post(
        self, kind: Kind, heading: str, listed: list[Standing], count: int, more_rows: Rows = ()
    ) -> None:
        version = " ".join(f"{each.key}:{each.stop_number}" for each in listed)
        spans = [Span(f"{heading}\n", "bold")]
        for number, standing in enumerate(listed, 1):
            spans += self._line(number, standing)
        if count > len(listed):
            spans.append(Span(f"\nAnd {count - len(listed):,} more.\n"))
        spans += render.link("The queue", self._office.config.server.url)
        post = self._posts.new(kind, "", version)
        self._writer.once(post, spans, (*_rows(listed), *more_rows))

    def _line(self, number: int, standing: Standing) -> Iterator[Span]:
        item, card = standing.item, standing.card
        since = render.when(standing.since, self._office.config.working_hours.zone)
        taken = f", taken by {item.taken_by}" if item and item.taken_by else ""
        yield Span(f"\n{number}. ")
        if item:
            yield from (render.brief(item.customer, 40), Span(": "), render.brief(item.subject))
        elif card:
            yield from render.about(card)
        yield Span(f"\n{_NAMES[standing.need]}, {since}{taken}\n")


def _rows(listed: list[Standing]) -> Rows:
    shows = (Offer(Action.SHOW, each.key, f"Show {n}") for n, each in enumerate(listed, 1))
    stops = sum(each.stop is not None for each in listed)
    handled = Offer(Action.ALL_HANDLED, label=f"Mark {counted(stops, 'listed stop')} handled")
    return tuple(shows), (handled,) if stops else ()


def _what(waiting: list[Standing]) -> str:
    drafts = sum(each.need is Need.LAPSED for each in waiting)
    mails = len(waiting) - drafts
    parts = (
        f"{counted(mails, 'mail')} that can wait" if mails else "",
        f"{counted(drafts, 'draft')} that expired unseen" if drafts else "",
    )
    return " and ".join(filter(None, parts))
