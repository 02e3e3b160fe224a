"""Posts cards, stop notices and alerts into one chat, and keeps them up to date."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256

from sqlalchemy import select

from sayso.gate import queries
from sayso.gate.alerts import Alert
from sayso.gate.approval import Approval
from sayso.gate.revocation import agent_is_revoked
from sayso.gate.status import Status
from sayso.inbox import conversations, tasks, waiting
from sayso.inbox.conversations import Attention
from sayso.inbox.server_services import ServerServices
from sayso.review.chat import buttons, render
from sayso.review.chat.adapter import Button, ChatAdapter, Message, Posted, Span, Spans
from sayso.review.chat.backlog import Backlog, Job, JobQueue, Topic
from sayso.review.chat.buttons import Action, Rows, row
from sayso.review.chat.people import Audience
from sayso.review.chat.posts import Post, Posts
from sayso.review.chat.standing import Standing, judgement_of, stop_of
from sayso.review.chat.views import View, card_view, notice_view, task_view
from sayso.store.tables import alerts

ALERTS_OF_A_KIND_AN_HOUR = 3

_ALTERED = "The chat changed some of this text, so it can only be approved in the browser.\n"
_MOVED = Span("\n\nIt is shown again further down.")
_LONGEST_WARNING = timedelta(hours=1)


class Writer:
    """Puts views into one chat, and records each message that arrives."""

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
        leading = _leading_parts(view)
        if post.layout != (layout := _layout(view)):
            post = replace(post, layout=layout, refs=(), is_altered=False, is_live=True)
            self.posts.save(post)  # First, since a button may be pressed before `post` returns.
        for part in leading[len(post.refs) :]:
            post = _with_message(post, self.say(part))
            self.posts.save(post)
        closing = self._closing(post, view, may_approve=not post.is_altered)
        posted = self._adapter.post(self._chat, closing)
        stamp = _stamp(post, view)
        post = replace(_with_message(post, posted), stamp=stamp, posted_at=self._now())
        self.posts.save(post)
        return self.update(post, view)

    def update(self, post: Post, view: View) -> Post:
        """Edit a post's last message, if its state or its buttons have changed."""
        stamp = _stamp(post, view)
        keeps_approve = Action.APPROVE in view.actions and not post.is_altered
        # An edit may bring Approve only if all the text is there: in this very message, or in the
        # parts that `publish` has posted. Any other card that can be approved is left as it is.
        is_whole = len(view.parts) == 1 or post.layout == _layout(view)
        if stamp != post.stamp and (is_whole or not keeps_approve):
            closing = self._closing(post, view, may_approve=keeps_approve)
            self._adapter.edit(self._chat, post.refs[-1], closing)
        if (updated := replace(post, stamp=stamp, is_live=view.is_live)) != post:
            self.posts.save(updated)
        return updated

    def take_back(self, post: Post, view: View) -> Post:
        """Strip a post of its buttons, so that it can be published again further down."""
        self._adapter.edit(
            self._chat, post.refs[-1], Message(self._spelled((*view.summary, _MOVED)))
        )
        self.posts.save(blank := replace(post, layout="", refs=(), stamp=None))
        return blank

    def once(
        self, post: Post, spans: Iterable[Span], rows: Rows = (), under: Post | None = None
    ) -> None:
        """Post a message that never changes."""
        if offered := self._buttons(post, rows):
            self.posts.save(post)
        reply_to = under.refs[-1] if under and under.refs else None
        posted = self._adapter.post(self._chat, Message(self._spelled(spans), offered, reply_to))
        self.posts.save(replace(_with_message(post, posted), stamp="", posted_at=self._now()))

    def say(self, spans: Iterable[Span]) -> Posted:
        """Post a message of which no record is kept."""
        return self._adapter.post(self._chat, Message(self._spelled(spans)))

    def _closing(self, post: Post, view: View, *, may_approve: bool) -> Message:
        above = view.parts[0] if len(view.parts) == 1 else view.summary
        warning = (Span(_ALTERED),) if post.is_altered and Action.APPROVE in view.actions else ()
        rows = view.rows if may_approve else buttons.without_approve(view.rows)
        spans = self._spelled((*above, Span("\n\n"), *warning, *view.state))
        return Message(spans, self._buttons(post, rows))

    def _buttons(self, post: Post, rows: Rows) -> tuple[Button, ...]:
        # Whoever works through a backlog should not have to scroll up to its summary.
        if post.kind in ("card", "notice", "task", "alert") and self._has_next():
            rows = (*rows, row(Action.NEXT))
        return tuple(
            Button(offer.label, self.posts.token(post, offer), group)
            for group, offers in enumerate(rows)
            for offer in offers
        )

    def _spelled(self, spans: Iterable[Span]) -> Spans:
        return tuple(Span(self._adapter.spell(span.text), span.style) for span in spans)


class Cards:
    """One chat's cards, stop notices and tasks. Each method is safe to repeat."""

    def __init__(
        self, services: ServerServices, adapter: ChatAdapter, writer: Writer, jobs: JobQueue
    ) -> None:
        self._services, self._adapter = services, adapter
        self._writer, self._posts, self._jobs = writer, writer.posts, jobs

    def show(self, standing: Standing, again_if_before: datetime | None = None) -> None:
        """Post a card, a notice or a task, unless the chat has it already."""
        key = standing.post_key
        post = self._posts.get(*key) or self._posts.new(*key)
        is_old = post.is_older_than(again_if_before or standing.woken_at)
        if (is_old or not post.stamp) and (view := self._view(standing, post)) and view.actions:
            if post.stamp:
                post = self._writer.take_back(post, view)
            self._writer.publish(replace(post, mail=standing.mail_id), view)
            if standing.card and self._is_revoked(standing.card):  # The card has just said so.
                self._posts.save(self._posts.new("revoked", standing.card.id))
            if standing.card:
                self._after_showing(standing.card)

    def update_card(self, approval_id: str) -> None:
        if (approval := self._approval(approval_id)) is None:
            return
        for post in self.posts_of(approval_id):
            is_current = post.version == approval.draft.digest()
            if not post.stamp:
                self._give_up(post)
            elif is_current or post.is_live:
                newer = self._unposted_successor(approval)
                view = card_view(self._services, self._adapter, approval, post.version, newer)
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

    def update_task(self, task_id: str) -> None:
        with self._services.database.read() as connection:
            task = tasks.get(connection, task_id)
        for post in self._posts.about(task_id):
            if task and post.stamp:
                view = task_view(self._services, self._adapter, task, post.version)
                self._writer.update(post, view)
            else:
                self._give_up(post)

    def offer_corrections(self, conversation_id: str) -> None:
        """Post the requests from which a reviewer can choose what a mail asks for."""
        with self._services.database.snapshot() as connection:
            if (conversation := conversations.get(connection, conversation_id)) is None:
                return
            judgement = judgement_of(connection, conversation)
        post = self._posts.new("correction", conversation_id, judgement)
        self._writer.once(
            replace(post, mail=conversation_id),
            render.corrections(conversation),
            buttons.of_corrections(conversation),
        )

    def remind(self, approval_id: str) -> None:
        approval, card = self._approval(approval_id), next(iter(self.posts_of(approval_id)), None)
        if not (approval and card and card.posted_at) or self._posts.get("reminder", approval_id):
            return
        is_open = (
            approval.status is Status.PENDING
            and self._services.database.now() < approval.expires_at
        )
        if (
            is_open
            and card.posted_at < _time_to_remind(approval)
            and not self._is_snoozed(approval)
        ):
            spans = render.reminder(approval, self._services.config.working_hours.zone)
            self._writer.once(self._posts.new("reminder", approval_id), spans, under=card)

    def warn_of(self, conversation_id: str) -> None:
        """Name a new stop under its customer's earlier cards, since an edit notifies nobody."""
        with self._services.database.snapshot() as connection:
            conversation = conversations.get(connection, conversation_id)
            if conversation is None or not conversation.is_open_stop:
                return
            stopped_at = [entry.at for entry in stop_of(connection, conversation).since_then[:1]]
            others = conversations.open_beside(connection, conversation)
        for approval in filter(None, (self._approval(each.approval_id or "") for each in others)):
            card = next(iter(self.posts_of(approval.id)), None)
            is_earlier = any(approval.created_at < each for each in stopped_at)
            is_stale = card and is_earlier and approval.status is Status.PENDING
            if is_stale and not self._posts.get("warning", approval.id):
                post = self._posts.new("warning", approval.id)
                self._writer.once(post, render.open_request(conversation), under=card)

    def warn_if_revoked(self, approval_id: str) -> None:
        """Say under a card that its agent has been revoked since. An edit would notify nobody."""
        approval, card = self._approval(approval_id), next(iter(self.posts_of(approval_id)), None)
        is_waiting = approval and approval.status is Status.PENDING
        if not (approval and is_waiting and card) or self._posts.get("revoked", approval_id):
            return
        if self._is_revoked(approval):
            post = self._posts.new("revoked", approval_id)
            self._writer.once(post, render.revoked(approval), under=card)

    def posts_of(self, approval_id: str) -> list[Post]:
        return [post for post in self._posts.about(approval_id) if post.kind == "card"]

    def _view(self, standing: Standing, post: Post) -> View | None:
        if standing.card:
            return card_view(self._services, self._adapter, standing.card, post.version)
        if standing.task:
            return task_view(self._services, self._adapter, standing.task, post.version)
        if standing.stop:
            return notice_view(self._services, self._adapter, standing.stop, is_latest=True)
        return None

    def _after_showing(self, approval: Approval) -> None:
        if approval.status is not Status.PENDING:
            return
        self._jobs.add_later(Job(Topic.REMINDER, approval.id), _time_to_remind(approval))
        with self._services.database.read() as connection:
            conversation = conversations.get(connection, approval.inbound_id or "")
        if conversation and conversation.attention is not Attention.SHOWN:
            with self._services.database.write() as transaction:
                waiting.note_shown(transaction, approval)

    def _give_up(self, post: Post) -> None:
        """Stop following a post that never arrived whole. It resumes if it is shown again."""
        if post.is_live:
            self._posts.save(replace(post, is_live=False))

    def _unposted_successor(self, approval: Approval) -> Approval | None:
        newer = approval.superseded_by
        return self._approval(newer) if newer and not self.posts_of(newer) else None

    def _is_snoozed(self, approval: Approval) -> bool:
        with self._services.database.read() as connection:
            conversation = conversations.get(connection, approval.inbound_id or "")
        return bool(conversation and conversation.snoozed_until)

    def _is_revoked(self, approval: Approval) -> bool:
        database = self._services.database
        with database.read() as connection:
            return agent_is_revoked(connection, self._services.policy, approval, database.now())

    def _approval(self, approval_id: str) -> Approval | None:
        with self._services.database.read() as connection:
            return queries.get(connection, approval_id)


class Alerts:
    """One chat's alerts. They pass any flood of cards, but a flood of their own is held back."""

    def __init__(self, audience: Audience, writer: Writer, backlog: Backlog, cards: Cards):
        self._audience, self._database = audience, audience.services.database
        self._writer, self._backlog, self._cards = writer, backlog, cards
        self._lately: dict[str, deque[datetime]] = defaultdict(
            lambda: deque(maxlen=ALERTS_OF_A_KIND_AN_HOUR)
        )

    def post(self, seq: str) -> None:
        if (alert := self._if_unposted(seq)) is None:
            return
        lately, now = self._lately[alert.kind], self._database.now()
        if len(lately) == ALERTS_OF_A_KIND_AN_HOUR and now - lately[0] < timedelta(hours=1):
            self._backlog.hold_alert(seq)
        else:
            self._write(alert)
            lately.append(now)

    def show_next(self) -> bool:
        """Post the oldest alert that was held back. False if there is none."""
        while seq := next(iter(self._backlog.alerts), None):
            if alert := self._if_unposted(seq):
                self._write(alert)
            self._backlog.drop_alert(seq)
            if alert:
                return True
        return False

    def drop_cleared(self) -> None:
        """Drop held alerts that have been cleared, which leaves no entry in the audit log."""
        with self._database.read() as connection:
            still_open = connection.scalars(select(alerts.c.seq).filter_by(cleared_at=None)).all()
        for seq in self._backlog.alerts.keys() - map(str, still_open):
            self._backlog.drop_alert(seq)

    def _if_unposted(self, seq: str) -> Alert | None:
        with self._database.read() as connection:
            row = connection.execute(select(alerts).filter_by(seq=int(seq))).first()
            approval = queries.get(connection, row.approval_id or "") if row else None
        if row is None or row.cleared_at or not self._audience.is_notified_of(row.account):
            return None
        if approval and not self._audience.may_see(approval):  # The alert names its recipient.
            return None
        return None if self._writer.posts.is_posted("alert", seq) else Alert(**row._mapping)

    def _write(self, alert: Alert) -> None:
        with self._database.read() as connection:
            approval = queries.get(connection, alert.approval_id or "")
        spans = render.alert(alert, approval, self._audience.services.config.server)
        card = next(iter(self._cards.posts_of(approval.id)), None) if approval else None
        self._writer.once(self._writer.posts.new("alert", str(alert.seq)), spans, under=card)


def _leading_parts(view: View) -> list[Spans]:
    """Return a long body's messages. Our words frame each, since a chat trims space at the ends."""
    count = len(view.parts)
    return [
        (Span(f"Part {number} of {count}\n", "bold"), *part, Span("\n(continued below)"))
        for number, part in enumerate(view.parts if count > 1 else (), 1)
    ]


def _with_message(post: Post, posted: Posted) -> Post:
    is_altered = post.is_altered or not posted.is_intact
    return replace(post, refs=(*post.refs, posted.ref), is_altered=is_altered)


def _layout(view: View) -> str:
    return _digest(view.parts, view.summary)


def _stamp(post: Post, view: View) -> str:
    """Return a digest of what an edit can change."""
    offers = [(each.action.name, each.argument, each.label) for row in view.rows for each in row]
    return _digest(view.state, offers, post.is_altered)


def _digest(*values: object) -> str:
    return sha256(ascii(values).encode()).hexdigest()[:32]


def _time_to_remind(approval: Approval) -> datetime:
    lifetime = approval.expires_at - approval.created_at
    return approval.expires_at - min(lifetime / 4, _LONGEST_WARNING)
