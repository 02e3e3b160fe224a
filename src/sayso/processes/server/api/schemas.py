"""The JSON that the API accepts and returns."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Self, TypeVar

from fastapi import Query
from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool
from pydantic.dataclasses import dataclass

from sayso.client import records
from sayso.desk.classification import REQUEST_TYPES, RequestType
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.decisions import MAX_NOTE, Change
from sayso.gate.draft import MAX_SUBJECT, MAX_TEXT, Attachment
from sayso.gate.refusal import malformed
from sayso.gate.status import Status
from sayso.inbox.conversations import Conversation
from sayso.inbox.lessons import Lesson
from sayso.inbox.proposals import MAX_AGENT_MAIL, MAX_AGENT_REASON, MAX_RECIPIENT
from sayso.inbox.uploads import MAX_FILES

MAX_AT_ONCE = 500

_NOT_BLANK: dict[str, Any] = {"minLength": 1, "pattern": r"\S"}
_ONE_LINE: dict[str, Any] = {"pattern": r"^[^\x00-\x1f\x7f\x85\u2028\u2029]*$"}

Shown = TypeVar("Shown")
Stored = TypeVar("Stored", Approval, Conversation, Lesson)

Limit = Annotated[int, Query(ge=1, le=500)]
Timeout = Annotated[float, Query(ge=0, le=300, description="Seconds to wait")]
Cursor = Annotated[str, Query(pattern=r"^[0-9]{0,18}$", description="A page's `next_cursor`")]


class Request(BaseModel):
    # Ignoring an unknown field, such as a Cc, would send a different message from the one meant.
    model_config = ConfigDict(extra="forbid")


def text_field(limit: int) -> Any:
    """Describe a text that must not be blank. The gate checks it, and has the clearer refusal."""
    return Field(description=_at_most(limit), json_schema_extra=_NOT_BLANK)


def _at_most(limit: int) -> str:
    return f"Over {limit:,} characters, the answer is 413."


def _as_text(value: object) -> object:
    if not isinstance(value, str) or value[4:5] != "-":
        raise ValueError("write it as in RFC 3339, such as 2027-01-04 or 2027-01-04T17:00:00Z")
    return value


AS_TEXT = BeforeValidator(_as_text)  # Pydantic would read any number as a time.


class NewDraft(Request):
    channel: str | None = None
    account: str | None = Field(default=None, description="Not needed if only one of yours fits")
    recipient_id: str = text_field(MAX_RECIPIENT)
    subject: str = Field(default="", description=_at_most(MAX_SUBJECT), json_schema_extra=_ONE_LINE)
    message_text: str = text_field(MAX_TEXT)
    attachments: list[str] = Field(
        default=[],
        description="The `sha256` of each upload",
        json_schema_extra={"maxItems": MAX_FILES},
    )
    details: dict[str, Any] = Field(default={}, description="See the account's `details_schema`")
    callback_url: str | None = Field(default=None, pattern=r"^[!-~]{1,2000}$")
    agent_reason: str | None = Field(
        default=None, description=f"Why. It is shown, and never sent. {_at_most(MAX_AGENT_REASON)}"
    )
    agent_mail: str | None = Field(
        default=None,
        description=f"The mail that you act on, quoted or named. {_at_most(MAX_AGENT_MAIL)}",
    )
    deadline: Annotated[AwareDatetime, AS_TEXT] | None = Field(
        default=None, description="A time in the future, after which nothing is sent"
    )


class NewText(Request):
    message_text: str = text_field(MAX_TEXT)


class Edit(Request):
    """Either the whole new text, or new values for some of its fields."""

    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": ["message_text"]}, {"required": ["fields"]}]}
    )

    message_text: str = Field(default="", json_schema_extra=_NOT_BLANK)
    fields: dict[str, str] = Field(default={}, description="Each value as text, by `name`")

    def change(self) -> Change:
        if not self.model_fields_set:
            problem, fix = "message_text is missing.", "Send message_text, or fields."
            raise malformed("message_text", "required_field_missing", problem, fix)
        if len(self.model_fields_set) > 1:
            problem, fix = "There are both message_text and fields.", "Put the text into fields."
            raise malformed("fields", "given_twice", problem, fix)
        return self.fields if "fields" in self.model_fields_set else self.message_text


class Rejection(Request):
    note: str = Field(default="", description=_at_most(MAX_NOTE))


class Resolution(Request):
    was_sent: StrictBool


class Ids(Request):
    ids: list[str] = Field(max_length=MAX_AT_ONCE)


class Pick(Request):
    request_id: str = Field(max_length=1000, description="The number of a record of its sender's")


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
