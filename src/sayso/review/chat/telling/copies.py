"""One chat's copies of cards and stop notices. Each step is safe to repeat."""

from dataclasses import replace
from datetime import datetime, timedelta

from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbound import items, waiting
from sayso.inbound.items import Attention
from sayso.office import Office
from sayso.review.chat import render
from sayso.review.chat.posts import Kind, Post
from sayso.review.chat.standing import Standing, stop_of
from sayso.review.chat.surface import Surface
from sayso.review.chat.telling.agenda import Agenda
from sayso.review.chat.telling.writer import Writer
from sayso.review.chat.views import View, card_view, notice_view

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
    def __init__(self, office: Office, surface: Surface, writer: Writer, agenda: Agenda) -> None:
        self._office, self._surface = office, surface
        self._writer, self._posts, self._agenda = writer, writer.posts, agenda

    def show(self, standing: Standing, again_if_before: datetime | None = None) -> None:
        identity = _identity(standing)
        post = self._posts.get(*identity) or self._posts.new(*identity)
        is_old = again_if_before and post.posted_at and post.posted_at < again_if_before
        if (is_old or not post.stamp) and (view := self._view(standing, post)) and view.actions:
            if post.stamp:
                post = self._writer.take_back(post, view)
            self._writer.publish(
                replace(post, mail=standing.item.id if standing.item else None), view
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
                view = card_view(self._office, self._surface, approval, post.version)
                self._writer.update(post, view)
                if is_current:
                    self._after_showing(approval)

    def update_notices(self, item_id: str) -> None:
        with self._office.database.snapshot() as connection:
            if (item := items.get(connection, item_id)) is None:
                return
            stop = stop_of(connection, item)
        notices = [post for post in self._posts.of_mail(item_id) if post.kind == "notice"]
        for post in notices:
            is_latest = post.version == stop.number
            if not post.stamp:
                self._give_up(post)
            # The stop before may still offer an Undo that has been used.
            elif post.is_live or int(post.version) >= int(stop.number) - 1:
                view = notice_view(self._office, self._surface, stop, is_latest=is_latest)
                self._writer.update(post, view)

    def remind(self, approval_id: str) -> None:
        approval, card = self._approval(approval_id), next(iter(self.cards(approval_id)), None)
        if not (approval and card and card.posted_at) or self._posts.get("reminder", approval_id):
            return
        is_open = (
            approval.status is Status.PENDING and self._office.database.now() < approval.expires_at
        )
        if is_open and card.posted_at < _time_to_remind(approval):
            spans = render.reminder(approval, self._office.config.working_hours.zone)
            self._writer.once(self._posts.new("reminder", approval_id), spans, under=card)

    def warn_of(self, item_id: str) -> None:
        """Tells of a stop under its customer's earlier cards, since those are never edited."""
        with self._office.database.snapshot() as connection:
            item = items.get(connection, item_id)
            if item is None or not item.is_open_stop:
                return
            stopped_at = [entry.at for entry in stop_of(connection, item).since_then[:1]]
            others = items.open_beside(connection, item)
        for approval in filter(None, (self._approval(each.approval_id or "") for each in others)):
            card = next(iter(self.cards(approval.id)), None)
            is_earlier = any(approval.created_at < each for each in stopped_at)
            is_stale = card and is_earlier and approval.status is Status.PENDING
            if is_stale and not self._posts.get("warning", approval.id):
                post = self._posts.new("warning", approval.id)
                self._writer.once(post, render.open_request(item), under=card)

    def cards(self, approval_id: str) -> list[Post]:
        return [post for post in self._posts.about(approval_id) if post.kind == "card"]

    def _view(self, standing: Standing, post: Post) -> View | None:
        if standing.card:
            return card_view(self._office, self._surface, standing.card, post.version)
        if standing.stop:
            return notice_view(self._office, self._surface, standing.stop, is_latest=True)
        return None

    def _after_showing(self, approval: Approval) -> None:
        if approval.status is not Status.PENDING:
            return
        self._agenda.add_later(("reminder", approval.id), _time_to_remind(approval))
        with self._office.database.read() as connection:
            item = items.get(connection, approval.inbound_id or "")
        if item and item.attention is not Attention.SHOWN:
            with self._office.database.write() as transaction:
                waiting.note_shown(transaction, approval)

    def _give_up(self, post: Post) -> None:
        """It never arrived whole. If it is shown after all, it resumes where it broke off."""
        if post.is_live:
            self._posts.save(replace(post, is_live=False))

    def _approval(self, approval_id: str) -> Approval | None:
        with self._office.database.read() as connection:
            return queries.get(connection, approval_id)


def _time_to_remind(approval: Approval) -> datetime:
    lifetime = approval.expires_at - approval.created_at
    return approval.expires_at - min(lifetime / 4, _LONGEST_WARNING)
