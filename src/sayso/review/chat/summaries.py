"""The messages that stand for many things at once: summaries, lists and digests."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from sayso.inbox.server_services import ServerServices
from sayso.review.chat import render
from sayso.review.chat.adapter import Span, Spans
from sayso.review.chat.backlog import Backlog, Job, JobQueue, Place, Rank, Sorter, Topic, rank_of
from sayso.review.chat.buttons import Action, Offer, Rows, row
from sayso.review.chat.messages import Writer
from sayso.review.chat.people import Audience, Availability
from sayso.review.chat.posts import Kind, Post
from sayso.review.chat.standing import Need, Standing, standing_of
from sayso.review.chat.views import View
from sayso.review.digest import Digest, digest_of
from sayso.review.requests import requests_in_words
from sayso.review.tasks import to_do_of
from sayso.text import counted

EDIT_GAP = timedelta(seconds=20)
LINES = 10

_HEADING = (Span("Summary", "bold"),)
_SMALL_AGAIN = "The backlog is small again, so cards come one by one."
_CARDS = (Need.CARD, Need.WAITING, Need.COMING, Need.EXPIRED)
_LAST_DIGEST = "digest"
_REST_OF_A_BURST = timedelta(minutes=5)  # After downtime, the first mail is overdue as it comes.
_NAMES = {
    Need.CARD: "Card",
    Need.STOP: "Stop",
    Need.TASK: "Task",
    Need.EXPIRED: "Stop (its card expired)",
    Need.WAITING: "Card to be made",
    Need.COMING: "Being judged",
    Need.LAPSED: "Draft that expired unseen",
}
_LAST_DAILY_DIGEST = "daily digest"


class Summary:
    """The one message that stands for a flood, and the one that greets whoever comes back."""

    def __init__(
        self,
        services: ServerServices,
        writer: Writer,
        backlog: Backlog,
        jobs: JobQueue,
        availability: Availability,
    ) -> None:
        self._writer, self._backlog, self._jobs = writer, backlog, jobs
        self._availability, self._now = availability, services.database.now
        self._link = render.page_link("The queue", services.config.server)
        post = writer.posts.get("summary", "")
        self._post = post if post and post.stamp and post.is_live else None
        self._next_edit: datetime | None = None

    @property
    def is_due(self) -> bool:
        return self._post is not None or self._backlog.needs_a_summary

    def update(self) -> None:
        """Post, edit or close the summary, as the backlog calls for."""
        if not self._backlog.needs_a_summary:
            self._close(_SMALL_AGAIN if self._backlog.is_small else "Nothing is held back now.")
        elif self._availability.may_ping() and self._is_worth_a_ping():
            self._publish()
        elif self._post and self._next_edit and self._now() < self._next_edit:
            self._jobs.add_later(Job(Topic.SUMMARY), self._next_edit)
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
        self._availability.note_welcomed()

    def _is_worth_a_ping(self) -> bool:
        if self._post is None or self._post.posted_at is None:
            return True
        return self._backlog.has_grown and self._availability.has_had_a_break_since(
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
            "task": self._backlog.count(Need.TASK, place=place),
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)

    def _expired(self) -> Spans:
        count = self._backlog.count(Need.EXPIRED)
        return (Span(f"\nExpired and still unanswered: {count:,}."),) if count else ()

    def _rows(self, *first: Action) -> Rows:
        lacks_cards = self._backlog.count(Need.EXPIRED, Need.WAITING)
        return row(*first), row(Action.DRAFT_ALL) if lacks_cards else ()


class Lists:
    """The queue on request, and the digest of what deserves no ping of its own."""

    def __init__(
        self,
        services: ServerServices,
        writer: Writer,
        backlog: Backlog,
        sorter: Sorter,
        minutes: float,
    ) -> None:
        self._services, self._writer, self._posts = services, writer, writer.posts
        self._backlog, self._sorter = backlog, sorter
        self._interval = timedelta(minutes=minutes)
        self._last_digest = self._posts.moment(_LAST_DIGEST)
        self._digest_due: datetime | None = None

    def queue(self) -> None:
        listed = self._read(self._backlog.listed(LINES))
        count = self._backlog.count(*_NAMES.keys() - {Need.LAPSED})
        first = "urgent" if any(each.is_urgent for each in listed) else "oldest"
        heading = (
            f"Queue: {count:,} waiting, the {first} first" if listed else "Queue: nothing waits"
        )
        lacks_cards = self._backlog.count(Need.EXPIRED, Need.WAITING)
        last_row = row(Action.DRAFT_ALL) if lacks_cards else ()
        self._post("queue", heading, listed, count, (last_row,))

    def plan_digest(self, jobs: JobQueue) -> None:
        """Schedule the next digest, if something waits for one."""
        if self._backlog.for_digest and self._digest_due is None:
            since = self._backlog.since(next(iter(self._backlog.for_digest)))
            self._digest_due = max(
                max(since, self._last_digest or since) + self._interval,
                self._services.database.now() + min(_REST_OF_A_BURST, self._interval),
            )
            jobs.add_later(Job(Topic.DIGEST), self._digest_due)

    def digest(self) -> None:
        found = self._read(self._backlog.for_digest)
        waiting = [each for each in found if each.need in (Need.STOP, Need.LAPSED)]
        if waiting:
            waiting.sort(
                key=lambda each: (
                    each.need is not Need.LAPSED,
                    rank_of(each) is Rank.SPAM,
                    each.since,
                )
            )
            self._post(
                "digest", f"Digest: {_digest_heading(waiting)}", waiting[:LINES], len(waiting)
            )
            self._last_digest = self._services.database.now()
            self._posts.note_moment(_LAST_DIGEST, self._last_digest)
            self._posts.save(*map(self._mention, waiting))
        for each in waiting:
            self._sorter.note_listed(each)
        self._backlog.for_digest.clear()
        self._digest_due = None

    def _mention(self, standing: Standing) -> Post:
        """Return the note that a digest has listed this, so that it is listed only once."""
        post = self._posts.new("listed", standing.key, standing.stop_number)
        return replace(post, mail=standing.mail_id)

    def _read(self, keys: Iterable[str]) -> list[Standing]:
        with self._services.database.snapshot() as connection:
            found = [standing_of(self._services.config, connection, key) for key in keys]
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
        spans += render.page_link("The queue", self._services.config.server)
        post = self._posts.new(kind, "", version)
        self._writer.once(post, spans, (*_rows(listed), *more_rows))

    def _line(self, number: int, standing: Standing) -> Iterator[Span]:
        conversation, card = standing.conversation, standing.card
        since = render.when(standing.since, self._services.config.working_hours.zone)
        taken = (
            f", taken by {conversation.taken_by}" if conversation and conversation.taken_by else ""
        )
        yield Span(f"\n{number}. ")
        if conversation:
            yield from (
                render.brief(conversation.customer, 40),
                Span(": "),
                render.brief(conversation.subject),
            )
        elif card:
            yield from render.about(card)
        elif standing.task:
            yield render.brief(to_do_of(standing.task).in_words, 120)
        yield Span(f"\n{', '.join(_kinds(standing))}, {since}{taken}\n")


class DailyDigest:
    """The day in figures, once a day."""

    def __init__(self, audience: Audience, writer: Writer, jobs: JobQueue, started: datetime):
        self._audience, self._config = audience, audience.services.config
        self._writer, self._jobs = writer, jobs
        self._last = writer.posts.moment(_LAST_DAILY_DIGEST) or started
        if self._config.digest.daily:
            self._plan()

    def post(self) -> None:
        services, posts = self._audience.services, self._writer.posts
        now = services.database.now()
        digest = digest_of(services, self._audience.accounts, self._last)
        if not digest.is_empty:
            rows = (row(Action.QUEUE),) if digest.has_work else ()
            self._writer.once(posts.new("daily", ""), self._spans(digest), rows)
        posts.note_moment(_LAST_DAILY_DIGEST, now)
        self._last = now
        self._plan()

    def _plan(self) -> None:
        covered = self._config.digest.last_due(self._config.working_hours, self._last)
        self._jobs.add_later(Job(Topic.DAILY), covered + timedelta(days=1))

    def _spans(self, digest: Digest) -> Iterator[Span]:
        zone = self._config.working_hours.zone
        cards, stops = counted(digest.cards, "card"), counted(digest.stops, "stop")
        yield Span("Daily digest\n", "bold")
        yield Span(f"Since {render.when(self._last, zone)}\n\n")
        yield from (Span(f"{line}\n") for line in digest.finished_lines())
        yield Span(f"Waiting: {cards}, {stops}")
        yield from (Span(f"\n{line}") for line in digest.further_lines())
        if digest.oldest_since and digest.oldest_path:
            yield Span(f"\nThe oldest has waited since {render.when(digest.oldest_since, zone)}.")
            yield from render.page_link("Open it", self._config.server, digest.oldest_path)


def _kinds(standing: Standing) -> Iterator[str]:
    """Say what a line of a list is, and what its mail asks for."""
    yield _NAMES[standing.need]
    if standing.is_urgent:
        yield "urgent"
    if (conversation := standing.conversation) and conversation.requests:
        yield (
            "spam or a pitch" if conversation.is_spam else requests_in_words(conversation.requests)
        )


def _rows(listed: list[Standing]) -> Rows:
    shows = (Offer(Action.SHOW, each.key, f"Show {n}") for n, each in enumerate(listed, 1))
    stops = sum(each.stop is not None for each in listed)
    handled = Offer(Action.ALL_HANDLED, label=f"Mark {counted(stops, 'listed stop')} handled")
    return tuple(shows), (handled,) if stops else ()


def _digest_heading(waiting: list[Standing]) -> str:
    drafts = sum(each.need is Need.LAPSED for each in waiting)
    mails = len(waiting) - drafts
    parts = (
        f"{counted(mails, 'mail')} that can wait" if mails else "",
        f"{counted(drafts, 'draft')} that expired unseen" if drafts else "",
    )
    return " and ".join(filter(None, parts))
