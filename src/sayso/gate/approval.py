"""An approval, which tracks one draft, and the conditions under which that may be sent."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from sayso.gate.actor import Actor, Kind
from sayso.gate.draft import Draft
from sayso.gate.status import Status

if TYPE_CHECKING:
    from sqlalchemy import Connection


ID_PATTERN = r"apr_[0-9a-f]{24}"

ACTION_STEP = -1  # The `step` of an action on an order, which is none of its mail's replies.

UNDO_WAIT = timedelta(seconds=5)  # For which the courier leaves a send from a browser alone.

EDITED = "edited"
UNDONE = "undone"
RESTORED = "restored"  # The reason of every move that a restore makes.
MAY_REPEAT = "may_repeat"
LEFT_BEFORE = "left_before_restore"

STATUS_TEXT = {
    Status.PENDING: "Waiting for approval. Nothing has been sent.",
    Status.APPROVED: "Approved, and about to be sent.",
    Status.SENDING: "Being sent.",
    Status.SENT: "Sent.",
    Status.SEND_UNKNOWN: "This may have been sent. Sayso will not try again.",
    Status.FAILED: "The send failed. Nothing was sent.",
    Status.REJECTED: "Rejected. Nothing was sent.",
    Status.EXPIRED: "Expired. Nothing was sent.",
    Status.SUPERSEDED: "Replaced by a newer version. This one was not sent.",
    Status.CANCELLED: "Cancelled. Nothing was sent.",
}
STATUS_TEXT_BY_REASON = {
    (Status.PENDING, MAY_REPEAT): "Waiting for approval. It may have been sent before a restore.",
    (Status.SUPERSEDED, RESTORED): "Asked again after a restore. It may have been sent before.",
    (Status.CANCELLED, LEFT_BEFORE): "It was sent before a restore, and was not sent again.",
    (Status.CANCELLED, "forgotten"): "Cancelled, since a person in it was forgotten. Not sent.",
    (Status.APPROVED, "capped"): "Approved, and waiting for its turn under the cap on sending.",
    (Status.APPROVED, "held"): "Approved, and held until it can be checked again.",
    (Status.APPROVED, "queued"): "Approved, and waiting to be sent.",
    (Status.APPROVED, "not_sent"): "Approved. The last try failed, and another will follow.",
    (Status.SENT, "reconciled"): "Sent: the confirmation was lost, but the message was found.",
    (Status.SENT, "decided"): "Sent, by a reviewer's word.",
    (Status.FAILED, "decided"): "Not sent, by a reviewer's word.",
    (Status.SUPERSEDED, "unseen"): "Nobody was shown this in time, so it is made afresh. Not sent.",
    (Status.SUPERSEDED, EDITED): "Replaced by an edited version. This one was not sent.",
    (Status.SUPERSEDED, UNDONE): "Undone, and a copy waits in its place. This one was not sent.",
    (Status.SUPERSEDED, "facts_changed"): "The record changed. This reply was not sent.",
    (Status.SUPERSEDED, "further_record"): "The sender has a further record. This was not sent.",
    (Status.SUPERSEDED, "passage_changed"): "The help pages changed. This reply was not sent.",
    (Status.SUPERSEDED, "file_changed"): "The invoice changed. This reply was not sent.",
    (Status.SUPERSEDED, "playbook_off"): "Its playbook was switched off. This was not sent.",
    (Status.SUPERSEDED, "settings_changed"): "The settings changed. This reply was not sent.",
    (Status.CANCELLED, "no_desk"): "Its desk left the config. Nothing was sent.",
    (Status.SUPERSEDED, "task_done"): "The task is done, so a confirmation replaces it. Not sent.",
    (Status.SUPERSEDED, "corrected"): "Its request was corrected. This reply was not sent.",
    (Status.SUPERSEDED, "other_record"): "Another record was chosen. This reply was not sent.",
    (Status.CANCELLED, "unanswered"): "The thank-you was closed unanswered. Nothing was sent.",
    (Status.SUPERSEDED, "newer_mail"): "The customer wrote again. This reply was not sent.",
    (Status.SUPERSEDED, "newer_message"): "A newer message came. This reply was not sent.",
    (
        Status.CANCELLED,
        "already_answered",
    ): "Someone has answered by hand. This reply was not sent.",
    (Status.CANCELLED, "tampered"): "The stored message was changed. Nothing was sent.",
    (Status.CANCELLED, "account_changed"): "Its account left the config. Nothing was sent.",
}
# An action is done, where a message is sent.
ACTION_TEXT = {
    Status.PENDING: "Waiting for approval. Nothing has been done.",
    Status.APPROVED: "Approved, and about to be done.",
    Status.SENDING: "Being done.",
    Status.SENT: "Done.",
    Status.SEND_UNKNOWN: "This may have been done. Sayso will not try again.",
    Status.FAILED: "It failed. Nothing was done.",
    Status.REJECTED: "Rejected. Nothing was done.",
    Status.EXPIRED: "Expired. Nothing was done.",
    Status.SUPERSEDED: "Withdrawn. This was not done.",
    Status.CANCELLED: "Withdrawn. Nothing was done.",
}
ACTION_TEXT_BY_REASON = {
    (Status.PENDING, MAY_REPEAT): "Waiting for approval. It may have been done before a restore.",
    (Status.SUPERSEDED, RESTORED): "Asked again after a restore. It may have been done before.",
    (Status.CANCELLED, LEFT_BEFORE): "It was done before a restore, and was not done again.",
    (Status.CANCELLED, "forgotten"): "Withdrawn, since a person in it was forgotten. Not done.",
    (Status.APPROVED, "capped"): "Approved, and waiting for its turn under the hourly cap.",
    (Status.APPROVED, "held"): "Approved, and held until it can be checked again.",
    (Status.APPROVED, "queued"): "Approved, and waiting for its turn.",
    (Status.APPROVED, "not_sent"): "Approved. The last try did nothing, and another will follow.",
    (Status.SENT, "reconciled"): "Done: the answer was lost, but the change was found.",
    (Status.SENT, "decided"): "Done, by a reviewer's word.",
    (Status.FAILED, "decided"): "Not done, by a reviewer's word.",
    (Status.SUPERSEDED, "unseen"): "Nobody was shown this in time, so it is made afresh. Not done.",
    (Status.SUPERSEDED, EDITED): "Replaced by an edited version. This one was not done.",
    (Status.SUPERSEDED, UNDONE): "Undone, and a copy waits in its place. This one was not done.",
    (Status.SUPERSEDED, "facts_changed"): "The order changed, so this was withdrawn. Not done.",
    (Status.SUPERSEDED, "further_record"): "The sender has a further order. This was not done.",
    (Status.SUPERSEDED, "playbook_off"): "Its playbook was switched off. This was not done.",
    (Status.CANCELLED, "no_desk"): "Its desk left the config. Nothing was done.",
    (Status.SUPERSEDED, "actions_changed"): "The desk's `actions` changed. This was not done.",
    (Status.SUPERSEDED, "task_dropped"): "Its task was dropped. This was not done.",
    (Status.SUPERSEDED, "task_done"): "Its task was done another way, so this was withdrawn.",
    (Status.SUPERSEDED, "corrected"): "Its request was corrected. This was not done.",
    (Status.SUPERSEDED, "other_record"): "Another order was chosen. This was not done.",
    (Status.SUPERSEDED, "newer_mail"): "The customer wrote again. This was not done.",
    (Status.CANCELLED, "already_answered"): "Someone has answered by hand. This was not done.",
    (Status.CANCELLED, "tampered"): "The stored action was changed. Nothing was done.",
    (Status.CANCELLED, "account_changed"): "Its account's config changed. Nothing was done.",
    (Status.CANCELLED, "tool_changed"): "The tool changed, so this was withdrawn. Not done.",
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class RecordCondition(_Frozen):
    """The source still has exactly one such record, with these facts and contacts."""

    source: str
    request_id: str
    facts: dict[str, str]
    contacts: tuple[str, ...]
    beside: tuple[str, ...] = ()  # The desk's other sources, which still have no such record.
    saved_at: int | None = None  # When the file was, in seconds. Only shown, never compared.
    details: dict[str, str] = {}  # A field that is not named here is not compared.
    sender: str | None = None  # Set if the record was found by this address.
    found_among: tuple[str, ...] = ()  # The sender's records, who still has no other.


class QuotedPassage(_Frozen):
    key: str  # A digest of its words. The rest is only shown.
    page: str
    heading: str


class Challenge(_Frozen):
    """A code that a reply mails to a record's contact, and the one change that it confirms."""

    code: str = Field(repr=False)
    contact: str
    kind: Literal["cancel", "address_change"]
    request_id: str
    address: str = ""  # The new one, as the mail states it.
    language: str


class DeskCondition(_Frozen):
    """The desk still has these playbooks on, and these passages and files are as they were."""

    mailbox: str
    playbooks: tuple[str, ...]
    passages: tuple[QuotedPassage, ...] = ()
    files: dict[str, str] = {}  # The SHA-256 of each file that it attaches, by path.
    challenge: Challenge | None = None  # On a reply that asks for a code.
    proven_by: str = ""  # On an action: how its sender was proven. Only shown.


class ThreadCondition(_Frozen):
    """No contact and no colleague has written in the thread since message `newest`."""

    key: str
    newest: int
    contacts: tuple[str, ...]


class ChatCondition(_Frozen):
    """Neither the other side nor the owner has written in the chat since line `newest`."""

    account: str
    recipient_id: str
    newest: int


class ActionCondition(_Frozen):
    """The draft changes the record's order. The desk still acts so, and the sale is as it was."""

    action: dict[str, JsonValue]  # In the desk's terms, whichever system carries it out.
    settings: str  # A digest of the desk's `actions`.
    sale: str  # A digest of what the source knows of payments, items and the address.


class ToolCondition(_Frozen):
    """The account's MCP server still offers this tool, with the same schema and description."""

    account: str
    name: str
    digest: str


class Conditions(_Frozen):
    """What must still be true when an approval is sent. They are signed along with it."""

    record: RecordCondition | None = None
    thread: ThreadCondition | None = None
    chat: ChatCondition | None = None
    desk: DeskCondition | None = None
    action: ActionCondition | None = None
    tool: ToolCondition | None = None


@dataclass(frozen=True)
class Broken:
    """A condition no longer holds, and the approval ends in `status`."""

    status: Status
    reason: str


@dataclass(frozen=True)
class Unreachable:
    """The source cannot be asked just now, so the approval waits."""

    problem: str


class Checks(Protocol):
    """Checks conditions for the gate, which itself knows no record source and no mailbox."""

    def sources(self, conditions: Conditions, *, fresh: bool = True) -> Broken | Unreachable | None:
        """Check the conditions on the record and the desk, or return None if they hold.

        It may be slow, so it never runs inside a transaction. Unless `fresh`, its answer may lag.
        """

    def news(self, connection: "Connection", conditions: Conditions) -> Broken | None:
        """Check for newer messages in the thread or chat, in the caller's transaction."""


@dataclass(frozen=True)
class Proposal:
    """A draft, with what the server knows about it."""

    draft: Draft
    creator: Actor
    recipient_label: str
    thread_key: str  # Sends that share it wait while one of them is in flight.
    lifetime: timedelta
    conditions: Conditions = Conditions()  # noqa: RUF009 - frozen
    desk: str | None = None
    inbound_id: str | None = None
    supersedes: str | None = None
    edited_by: str | None = None
    step: int = 0  # Which of its mail's replies it is: 0 the answer, then each confirmation.
    needs_a_person: bool = False  # Whatever standing rule there may be.
    renewed_by: str | None = None
    proposed_hash: str | None = None  # Set for a later version of a draft.
    deadline: datetime | None = None  # Its creator's. Nothing is sent after it.
    agent_reason: str | None = None
    agent_mail: str | None = None


@dataclass(frozen=True)
class Approval:
    """One draft, and what has become of it."""

    seq: int
    id: str
    status: Status
    draft: Draft
    message_hash: str
    conditions: Conditions
    recipient_label: str
    thread_key: str
    creator_kind: Kind
    created_by: str
    created_at: datetime
    expires_at: datetime
    changed_at: datetime
    created_for: str | None = None  # The person for whom an agent acted.
    desk: str | None = None
    inbound_id: str | None = None
    supersedes: str | None = None
    edited_by: str | None = None
    step: int = 0
    renewed_by: str | None = None
    proposed_hash: str | None = None  # The likeness of its first version, before any edit.
    deadline: datetime | None = None  # Its creator's. Nothing is sent after it.
    created_with: str | None = None  # The id of its agent's token.
    # Its agent's own claims, which nobody has checked: why, and on which mail it acts.
    agent_reason: str | None = None
    agent_mail: str | None = None
    playbooks: list[str] | None = None  # Those that wrote it, for the figures.
    superseded_by: str | None = None
    approved_by: str | None = None
    approved_at: datetime | None = None
    send_after: datetime | None = None  # Its turn under a cap, or the end of its wait for Undo.
    send_by: datetime | None = None
    signature: str | None = None
    attempt_id: str | None = None
    attempts: int = 0
    attempted_at: datetime | None = None
    lease_until: datetime | None = None
    due_at: datetime | None = None
    sent_at: datetime | None = None
    provider_message_id: str | None = None
    result: JsonValue = None  # What an endpoint, a tool or a shop answered.
    reason: str | None = None  # A code for the last move.
    note: str | None = None  # A reviewer's or a provider's words on it. Never in the audit log.
    erased_at: datetime | None = None

    @property
    def creator(self) -> Actor:
        return Actor(self.creator_kind, self.created_by, self.created_for, self.created_with)

    @property
    def ends_at(self) -> datetime:
        """When it expires unless it has moved on."""
        return self.send_by if self.status is Status.APPROVED and self.send_by else self.expires_at

    def is_held_back(self, now: datetime) -> bool:
        """Whether its time has yet to come. A clock that is put back past its approval ends it."""
        since, until = self.approved_at, self.send_after
        return since is not None and until is not None and since <= now < until

    def seconds_to_undo(self, now: datetime) -> float:
        """How long an Undo is still sure to come before the courier."""
        if not (self.status is Status.APPROVED and self.approved_at and self.is_held_back(now)):
            return 0
        return max(0, (self.approved_at + UNDO_WAIT - now).total_seconds())

    def successor(self, lifetime: timedelta) -> Proposal:
        """The proposal of a new card that takes this one's place, and is otherwise the same."""
        return Proposal(
            draft=self.draft,
            creator=self.creator,
            recipient_label=self.recipient_label,
            thread_key=self.thread_key,
            lifetime=lifetime,
            conditions=self.conditions,
            desk=self.desk,
            inbound_id=self.inbound_id,
            supersedes=self.id,
            edited_by=self.edited_by,
            step=self.step,
            renewed_by=self.renewed_by,
            proposed_hash=self.proposed_hash,
            deadline=self.deadline,
            agent_reason=self.agent_reason,
            agent_mail=self.agent_mail,
        )

    def lifetime_left(self, now: datetime, at_least: timedelta) -> timedelta:
        """How long its successor waits, so that a draft made at night lasts until the morning."""
        return max(self.expires_at - now, at_least)


def state_in_words(approval: Approval) -> str:
    """An approval's state, in a sentence that says whether anything was sent or done."""
    by_status, by_reason = (
        (ACTION_TEXT, ACTION_TEXT_BY_REASON)
        if approval.draft.is_action
        else (STATUS_TEXT, STATUS_TEXT_BY_REASON)
    )
    words = by_reason.get((approval.status, approval.reason or ""), by_status[approval.status])
    if approval.status is Status.EXPIRED and approval.superseded_by:
        words = "Expired, and renewed as a new card."
    return f"{words} Its text has been erased." if approval.erased_at else words
