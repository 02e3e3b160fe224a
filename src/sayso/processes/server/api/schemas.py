"""The JSON that the API accepts and returns."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictBool
from pydantic.dataclasses import dataclass

from sayso.client import records
from sayso.desk.classification import REQUEST_TYPES, RequestType
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.draft import Attachment
from sayso.gate.status import Status
from sayso.inbox.conversations import Conversation
from sayso.inbox.lessons import Lesson

MAX_AT_ONCE = 500

Shown = TypeVar("Shown")
Stored = TypeVar("Stored", Approval, Conversation, Lesson)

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
    agent_reason: str | None = Field(default=None, description="Why. It is shown, and never sent")
    agent_mail: str | None = Field(
        default=None, description="The mail that you act on: quoted, or its Message-ID"
    )
    deadline: AwareDatetime | None = Field(default=None, description="Nothing is sent after it")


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


class ChosenGuess(Request):
    guess: str = Field(max_length=100, description="The `key` of one of its `guesses`")


class Requests(Request):
    requests: list[RequestType] = Field(min_length=1, max_length=len(REQUEST_TYPES))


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
