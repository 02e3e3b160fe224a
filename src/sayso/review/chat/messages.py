"""Puts views into one chat, and keeps them up to date."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256

from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations, waiting
from sayso.inbox.conversations import Attention
from sayso.inbox.server_services import ServerServices
from sayso.review.chat import render
from sayso.review.chat.adapter import Button, ChatAdapter, Message, Posted, Span, Spans
from sayso.review.chat.buttons import Action, Rows, row
from sayso.review.chat.posts import Kind, Post, Posts
from sayso.review.chat.standing import Standing, stop_of
from sayso.review.chat.tasks import TaskQueue
from sayso.review.chat.views import View, card_view, notice_view

_ALTERED = "The chat changed some of this text, so it can only be approved in the browser.\n"
_MOVED = Span("\n\nIt is shown again further down.")


class Writer:
    def __init__(
        self,
        services: ServerServices,
        adapter: ChatAdapter,
        chat: str,
        has_next: Callable[[], bool],
    ) -> None:
        self.posts = Posts(services, adapter.bot, chat)
        self._now = services.database.now
        self._adapter, self._chat = adapter, chat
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
        posted = self._adapter.post(self._chat, closing)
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
            self._adapter.edit(self._chat, post.refs[-1], closing)
        if (updated := replace(post, stamp=stamp, is_live=view.is_live)) != post:
            self.posts.save(updated)
        return updated

    def take_back(self, post: Post, view: View) -> Post:
        """So that it can be published again at the foot of the chat."""
        self._adapter.edit(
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
        posted = self._adapter.post(self._chat, Message(self._spelled(spans), buttons, reply_to))
        self.posts.save(replace(_with(post, posted), stamp="", posted_at=self._now()))

    def say(self, spans: Iterable[Span]) -> Posted:
        return self._adapter.post(self._chat, Message(self._spelled(spans)))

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
        return tuple(Span(self._adapter.spell(span.text), span.style) for span in spans)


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


# MERGED: One chat's copies of cards and stop notices. Each step is safe to repeat.

_LONGEST_WARNING = timedelta(hours=1)


def copy_among(posts: list[Post], standing: Standing) -> Post | None:
    """The post that shows it as it stands, if all of that has arrived."""
    wanted = _identity(standing)
    return next((p for p in posts if p.stamp and (p.kind, p.subject, p.version) == wanted), None)


def _identity(standing: Standing) -> tuple[Kind, str, str]:
    if card := standing.card:
        # The hash of what is shown, not the stored one, which may belong to another text.
        return "card", card.id, card.draft.digest()
    return "notice", standing.key, standing.stop_number


class Copies:
    def __init__(
        self, services: ServerServices, adapter: ChatAdapter, writer: Writer, tasks: TaskQueue
    ) -> None:
        self._services, self._adapter = services, adapter
        self._writer, self._posts, self._tasks = writer, writer.posts, tasks

    def show(self, standing: Standing, again_if_before: datetime | None = None) -> None:
        identity = _identity(standing)
        post = self._posts.get(*identity) or self._posts.new(*identity)
        is_old = again_if_before and post.posted_at and post.posted_at < again_if_before
        if (is_old or not post.stamp) and (view := self._view(standing, post)) and view.actions:
            if post.stamp:
                post = self._writer.take_back(post, view)
            self._writer.publish(
                replace(post, mail=standing.conversation.id if standing.conversation else None),
                view,
            )
            if standing.card:
                self._after_showing(standing.card)

    def update_card(self, approval_id: str) -> None:
        if (approval := self._approval(approval_id)) is None:
            return
        for post in self.cards(approval_id):
            is_current = post.version == approval.draft.digest()
            if not post.stamp:
                self._give_up(post)
            elif is_current or post.is_live:
                view = card_view(self._services, self._adapter, approval, post.version)
                self._writer.update(post, view)
                if is_current:
                    self._after_showing(approval)

    def update_notices(self, conversation_id: str) -> None:
        with self._services.database.snapshot() as connection:
            if (conversation := conversations.get(connection, conversation_id)) is None:
                return
            stop = stop_of(connection, conversation)
        notices = [post for post in self._posts.of_mail(conversation_id) if post.kind == "notice"]
        for post in notices:
            is_latest = post.version == stop.number
            if not post.stamp:
                self._give_up(post)
            # The stop before may still offer an Undo that has been used.
            elif post.is_live or int(post.version) >= int(stop.number) - 1:
                view = notice_view(self._services, self._adapter, stop, is_latest=is_latest)
                self._writer.update(post, view)

    def remind(self, approval_id: str) -> None:
        approval, card = self._approval(approval_id), next(iter(self.cards(approval_id)), None)
        if not (approval and card and card.posted_at) or self._posts.get("reminder", approval_id):
            return
        is_open = (
            approval.status is Status.PENDING
            and self._services.database.now() < approval.expires_at
        )
        if is_open and card.posted_at < _time_to_remind(approval):
            spans = render.reminder(approval, self._services.config.working_hours.zone)
            self._writer.once(self._posts.new("reminder", approval_id), spans, under=card)

    def warn_of(self, conversation_id: str) -> None:
        """Tells of a stop under its customer's earlier cards, since those are never edited."""
        with self._services.database.snapshot() as connection:
            conversation = conversations.get(connection, conversation_id)
            if conversation is None or not conversation.is_open_stop:
                return
            stopped_at = [entry.at for entry in stop_of(connection, conversation).since_then[:1]]
            others = conversations.open_beside(connection, conversation)
        for approval in filter(None, (self._approval(each.approval_id or "") for each in others)):
            card = next(iter(self.cards(approval.id)), None)
            is_earlier = any(approval.created_at < each for each in stopped_at)
            is_stale = card and is_earlier and approval.status is Status.PENDING
            if is_stale and not self._posts.get("warning", approval.id):
                post = self._posts.new("warning", approval.id)
                self._writer.once(post, render.open_request(conversation), under=card)

    def cards(self, approval_id: str) -> list[Post]:
        return [post for post in self._posts.about(approval_id) if post.kind == "card"]

    def _view(self, standing: Standing, post: Post) -> View | None:
        if standing.card:
            return card_view(self._services, self._adapter, standing.card, post.version)
        if standing.stop:
            return notice_view(self._services, self._adapter, standing.stop, is_latest=True)
        return None

    def _after_showing(self, approval: Approval) -> None:
        if approval.status is not Status.PENDING:
            return
        self._tasks.add_later(("reminder", approval.id), _time_to_remind(approval))
        with self._services.database.read() as connection:
            conversation = conversations.get(connection, approval.inbound_id or "")
        if conversation and conversation.attention is not Attention.SHOWN:
            with self._services.database.write() as transaction:
                waiting.note_shown(transaction, approval)

    def _give_up(self, post: Post) -> None:
        """It never arrived whole. If it is shown after all, it resumes where it broke off."""
        if post.is_live:
            self._posts.save(replace(post, is_live=False))

    def _approval(self, approval_id: str) -> Approval | None:
        with self._services.database.read() as connection:
            return queries.get(connection, approval_id)


def _time_to_remind(approval: Approval) -> datetime:
    lifetime = approval.expires_at - approval.created_at
    return approval.expires_at - min(lifetime / 4, _LONGEST_WARNING)
