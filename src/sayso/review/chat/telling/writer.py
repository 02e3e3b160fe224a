"""Puts views into one chat, and keeps them up to date."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from hashlib import sha256

from sayso.office import Office
from sayso.review.chat.actions import Action, Rows, row
from sayso.review.chat.message import Button, Message, Span, Spans
from sayso.review.chat.posts import Post, Posts
from sayso.review.chat.surface import Posted, Surface
from sayso.review.chat.views import View

_ALTERED = "The chat changed some of this text, so it can only be approved in the browser.\n"
_MOVED = Span("\n\nIt is shown again further down.")


class Writer:
    def __init__(
        self, office: Office, surface: Surface, chat: str, has_next: Callable[[], bool]
    ) -> None:
        self.posts = Posts(office, surface.bot, chat)
        self._now = office.database.now
        self._surface, self._chat = surface, chat
        self._has_next = has_next

    def publish(self, post: Post, view: View) -> Post:
        """Post what has not arrived yet. The buttons come with the last message."""
        leading = _leading(view)
        if post.layout != (layout := _digest(view.parts, view.summary)):
            post = replace(post, layout=layout, refs=(), is_altered=False, is_live=True)
            self.posts.save(post)  # First, since a button may be pressed before `post` returns.
        for part in leading[len(post.refs) :]:
            post = _with(post, self.say(part))
            self.posts.save(post)
        closing = self._closing(post, view, may_approve=not post.is_altered)
        posted = self._surface.post(self._chat, closing)
        stamp = _stamp(post, view)
        post = replace(_with(post, posted), stamp=stamp, posted_at=self._now())
        self.posts.save(post)
        return self.update(post, view)

    def update(self, post: Post, view: View) -> Post:
        stamp = _stamp(post, view)
        # An edit never brings Approve, since only `publish` knows that all the text is there.
        # So a card that can still be approved is left as it is.
        keeps_approve = Action.APPROVE in view.actions and not post.is_altered
        if stamp != post.stamp and not keeps_approve:
            closing = self._closing(post, view, may_approve=False)
            self._surface.edit(self._chat, post.refs[-1], closing)
        if (updated := replace(post, stamp=stamp, is_live=view.is_live)) != post:
            self.posts.save(updated)
        return updated

    def take_back(self, post: Post, view: View) -> Post:
        """So that it can be published again at the foot of the chat."""
        self._surface.edit(
            self._chat, post.refs[-1], Message(self._spelled((*view.summary, _MOVED)))
        )
        self.posts.save(blank := replace(post, layout="", refs=(), stamp=None))
        return blank

    def once(
        self, post: Post, spans: Iterable[Span], rows: Rows = (), under: Post | None = None
    ) -> None:
        """A message that never changes."""
        if buttons := self._buttons(post, rows):
            self.posts.save(post)
        reply_to = under.refs[-1] if under and under.refs else None
        posted = self._surface.post(self._chat, Message(self._spelled(spans), buttons, reply_to))
        self.posts.save(replace(_with(post, posted), stamp="", posted_at=self._now()))

    def say(self, spans: Iterable[Span]) -> Posted:
        return self._surface.post(self._chat, Message(self._spelled(spans)))

    def _closing(self, post: Post, view: View, *, may_approve: bool) -> Message:
        above = view.parts[0] if len(view.parts) == 1 else view.summary
        warning = (Span(_ALTERED),) if post.is_altered and Action.APPROVE in view.actions else ()
        rows = tuple(
            tuple(each for each in offers if may_approve or each.action is not Action.APPROVE)
            for offers in view.rows
        )
        spans = self._spelled((*above, Span("\n\n"), *warning, *view.state))
        return Message(spans, self._buttons(post, rows))

    def _buttons(self, post: Post, rows: Rows) -> tuple[Button, ...]:
        # Whoever works through a backlog should not have to scroll up to its summary.
        if post.kind in ("card", "notice", "alert") and self._has_next():
            rows = (*rows, row(Action.NEXT))
        return tuple(
            Button(offer.label or offer.action.value, self.posts.token(post, offer), group)
            for group, offers in enumerate(rows)
            for offer in offers
        )

    def _spelled(self, spans: Iterable[Span]) -> Spans:
        return tuple(Span(self._surface.spell(span.text), span.style) for span in spans)


def _leading(view: View) -> list[Spans]:
    """Our own words stand at both ends of a part, since a chat trims the space there."""
    count = len(view.parts)
    return [
        (Span(f"Part {number} of {count}\n", "bold"), *part, Span("\n(continued below)"))
        for number, part in enumerate(view.parts if count > 1 else (), 1)
    ]


def _with(post: Post, posted: Posted) -> Post:
    is_altered = post.is_altered or not posted.is_intact
    return replace(post, refs=(*post.refs, posted.ref), is_altered=is_altered)


def _stamp(post: Post, view: View) -> str:
    return _digest(view.state, view.rows, post.is_altered)


def _digest(*values: object) -> str:
    return sha256(ascii(values).encode()).hexdigest()[:32]
