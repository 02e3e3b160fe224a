"""What a conversation, a task or a draft needs from a person now, and who may act on it."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from sqlalchemy import Connection

from sayso.config import Config
from sayso.desk.reasons import Reason
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.policy import DIGEST
from sayso.gate.status import Status
from sayso.inbox import conversations, tasks
from sayso.inbox.conversations import Conversation
from sayso.inbox.tasks import State, Task
from sayso.review.chat.posts import Kind, Post
from sayso.review.refunds import is_reviewers_refund
from sayso.review.tasks import version_of

Authority = tuple[str, str | None, Actor | None]  # Account, desk and creator: who may decide.

_STOPS = ("mail.manual_review", "mail.returned")


class Need(Enum):
    CARD = auto()
    STOP = auto()
    TASK = auto()
    EXPIRED = auto()  # A stop, for which its expired card stands.
    WAITING = auto()  # Its card is yet to be made.
    COMING = auto()  # The desk is at work on it.
    LAPSED = auto()  # An expired draft that answers no mail.
    NOTHING = auto()


@dataclass(frozen=True)
class Stop:
    """One stop of a conversation. It can stop again, and each has its own notice and buttons."""

    conversation: Conversation
    number: str
    since_then: list[audit.Entry]

    def done_by(self, action: str) -> str | None:
        """Return who last did this audited action since the stop began."""
        actors = [entry.actor for entry in self.since_then if entry.action == action]
        return actors[-1].partition(":")[2] if actors else None


@dataclass(frozen=True)
class Standing:
    """A conversation, a task, or a draft that is no mail's answer, with what it needs now."""

    key: str  # The mail's id, which outlasts its cards, or else the task's or the draft's.
    need: Need
    since: datetime
    authority: Authority
    conversation: Conversation | None = None
    card: Approval | None = None
    stop: Stop | None = None
    task: Task | None = None
    is_snoozed: bool = False
    woken_at: datetime | None = None  # When its last snooze ended.

    @property
    def is_urgent(self) -> bool:
        subject = self.task or self.conversation
        return subject is not None and subject.is_urgent

    @property
    def mail_id(self) -> str | None:
        if self.task:
            return self.task.inbound_id
        return self.conversation.id if self.conversation else None

    @property
    def stop_number(self) -> str:
        return self.stop.number if self.stop else ""

    @property
    def post_key(self) -> tuple[Kind, str, str]:
        """The kind, subject and version of the post that shows it as it is now."""
        if self.task:
            return "task", self.key, version_of(self.task)
        if card := self.card:
            # The hash of what is shown, not the stored one, which may belong to another text.
            return "card", card.id, card.draft.digest()
        return "notice", self.key, self.stop_number

    def is_shown_by(self, posts: list[Post]) -> bool:
        """Say whether one of the posts shows it as it is now, has arrived whole, and is no older
        than the end of a snooze.
        """
        wanted = self.post_key
        return any(
            post.stamp and not post.is_older_than(self.woken_at)
            for post in posts
            if (post.kind, post.subject, post.version) == wanted
        )


def key_of(approval: Approval) -> str:
    return approval.id if is_reviewers_refund(approval) else approval.inbound_id or approval.id


def stop_of(connection: Connection, conversation: Conversation) -> Stop:
    history = audit.history(connection, [conversation.id])
    stops = [index for index, entry in enumerate(history) if entry.action in _STOPS]
    return Stop(conversation, str(len(stops)), history[stops[-1] :] if stops else [])


def judgement_of(connection: Connection, conversation: Conversation) -> str:
    """Name a conversation's present stop or card. Each new decision of the desk changes it."""
    return f"{stop_of(connection, conversation).number} {conversation.approval_id}"


def standing_of(config: Config, connection: Connection, key: str) -> Standing | None:
    """Look up a conversation, a task or a draft by its id."""
    if conversation := conversations.get(connection, key):
        return _of_mail(config, connection, conversation)
    if task := tasks.get(connection, key):
        need = Need.TASK if task.state is State.OPEN else Need.NOTHING
        authority = task.mailbox, config.desk_of(task.mailbox), None
        mail = conversations.get(connection, task.inbound_id)
        standing = Standing(key, need, task.opened_at, authority, task=task)
        return _with_snooze(connection, standing, mail) if mail else standing
    if card := queries.get(connection, key):
        is_over = card.status is Status.EXPIRED and (card.superseded_by or card.inbound_id)
        need = Need.NOTHING if is_over else _need_of_card(card)
        return Standing(key, need, card.created_at, authority_of(card), card=card)
    return None


def authority_of(card: Approval) -> Authority:
    return card.draft.account, card.desk, card.creator


def _of_mail(config: Config, connection: Connection, conversation: Conversation) -> Standing:
    card = queries.get(connection, conversation.approval_id or "")
    need, mailbox = _need_of_mail(conversation, card), conversation.mailbox
    card = card if need in (Need.CARD, Need.EXPIRED) else None
    standing = Standing(
        key=conversation.id,
        need=need,
        since=conversation.received_at,
        authority=authority_of(card) if card else (mailbox, config.desk_of(mailbox), None),
        conversation=conversation,
        card=card,
        stop=stop_of(connection, conversation) if conversation.is_open_stop else None,
    )
    return _with_snooze(connection, standing, conversation)


def _with_snooze(connection: Connection, standing: Standing, mail: Conversation) -> Standing:
    if standing.need is Need.NOTHING:
        return standing
    # A reviewer who ends a snooze has it in front of them, and needs no ping.
    ends = [
        entry.at
        for entry in audit.history(connection, [mail.id])
        if entry.action == "mail.woken" and not entry.actor.startswith("reviewer:")
    ]
    is_snoozed = mail.snoozed_until is not None
    return replace(standing, is_snoozed=is_snoozed, woken_at=max(ends, default=None))


def _need_of_mail(conversation: Conversation, card: Approval | None) -> Need:
    of_card = _need_of_card(card) if card else Need.NOTHING
    if conversation.joined_to:
        return Need.NOTHING
    if conversation.is_unsettled:
        return Need.WAITING if conversation.is_waiting else Need.COMING
    if conversation.is_open_stop:
        has_expired = of_card is Need.LAPSED and Reason.DRAFT_EXPIRED in conversation.reasons
        return Need.EXPIRED if has_expired else Need.STOP
    return Need.CARD if of_card is Need.CARD else Need.NOTHING


def _need_of_card(card: Approval) -> Need:
    if card.erased_at or card.creator == DIGEST:  # Nobody decides on the mailed digest.
        return Need.NOTHING
    if card.status in (Status.PENDING, Status.SEND_UNKNOWN):
        return Need.CARD
    return Need.LAPSED if card.status is Status.EXPIRED else Need.NOTHING
