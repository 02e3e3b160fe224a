"""The JSON that the API accepts and returns."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from pydantic.dataclasses import dataclass

from sayso.client import records
from sayso.desk.classification import Category
from sayso.desk.reasons import Outcome, Reason, lacks_a_number
from sayso.desk.sources import Choice
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.draft import Attachment
from sayso.gate.status import Status
from sayso.inbox.conversations import Conversation, Stage

MAX_AT_ONCE = 500

Shown = TypeVar("Shown")
Stored = TypeVar("Stored", Approval, Conversation)

Limit = Annotated[int, Query(ge=1, le=500)]
Timeout = Annotated[float, Query(ge=0, le=300, description="Seconds to wait")]
Cursor = Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="A page's `next_cursor`")]


class Request(BaseModel):
    # Ignoring an unknown field, such as a Cc, would send a different message from the one meant.
    model_config = ConfigDict(extra="forbid")


class NewDraft(Request):
    channel: str | None = None
    account: str | None = Field(default=None, description="Not needed if only one of yours fits")
    recipient_id: str
    subject: str = ""
    message_text: str
    attachments: list[str] = Field(default=[], description="The `sha256` of each upload")
    details: dict[str, Any] = Field(default={}, description="See the account's `details_schema`")
    callback_url: str | None = Field(default=None, pattern=r"^[!-~]{1,2000}$")


class NewText(Request):
    message_text: str


class Rejection(Request):
    note: str = ""


class Resolution(Request):
    was_sent: StrictBool


class Ids(Request):
    ids: list[str] = Field(max_length=MAX_AT_ONCE)


class Pick(Request):
    request_id: str = Field(max_length=1000, description="The `id` of one of its `choices`")


class SavedReply(Request):
    name: str = Field(max_length=40)


class Count(BaseModel):
    count: int


class Listed(BaseModel, Generic[Shown]):
    items: list[Shown]


class RefusalBody(BaseModel):
    code: str
    message: str
    field: str | None = None
    reason: str | None = None
    required_action: str | None = None
    upstream_status: str | None = None


class Page(BaseModel, Generic[Shown]):
    """Newest first."""

    items: list[Shown]
    next_cursor: str | None


def page_of(found: Sequence[Stored], limit: int, show: Callable[[Stored], Shown]) -> Page[Shown]:
    """Return the first `limit` rows as a page. `found` holds one more if there is a next page."""
    cursor = str(found[limit - 1].seq) if len(found) > limit else None
    return Page(items=[show(each) for each in found[:limit]], next_cursor=cursor)


# The Python client's record, with the gate's own types for the two fields that it has to copy.
@dataclass(frozen=True, kw_only=True)
class ApprovalRecord(records.Approval):
    status: Status  # type: ignore[assignment]
    attachments: list[Attachment]  # type: ignore[assignment]
    inbound_id: str | None

    @classmethod
    def of(cls, approval: Approval) -> Self:
        values = vars(approval) | vars(approval.draft)  # Those with no field here are ignored.
        return cls(**values, status_text=state_in_words(approval))


class InboundRecord(BaseModel):
    id: str
    mailbox: str
    received_at: datetime
    sender: str
    subject: str
    outcome: Outcome | None  # Null while the desk is still at work on it.
    reasons: list[Reason]
    category: Category | None = None
    topic: str | None = None
    request_id: str | None
    facts: dict[str, str] | None
    choices: list[Choice]  # The sender's own records, where one can be picked.
    taken_by: str | None
    waiting: bool  # For its card.
    approval_id: str | None
    joined_to: str | None
    handled_by: str | None
    handled_at: datetime | None

    @classmethod
    def of(cls, conversation: Conversation) -> Self:
        found = conversation.answer.classification
        classified = {"category": found.category, "topic": None} if found else {}
        choices = conversation.choices if lacks_a_number(conversation.reasons) else ()
        offered = {"choices": choices, "waiting": conversation.stage is Stage.WAITING}
        return cls.model_validate(vars(conversation) | classified | offered)
