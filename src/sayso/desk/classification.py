"""What passes between the server and the agent process: a classifier's question and its answer."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

RequestType = Literal[
    "status",
    "return",
    "exchange",
    "cancel",
    "address_change",
    "damaged",
    "refund_status",
    "invoice",
    "question",
    "documents",
    "thanks",
    "complaint",
    "other",
]
Requests = tuple[RequestType, ...]
REQUEST_TYPES: Requests = get_args(RequestType)
Category = Literal["status_request", "other", "mixed_or_unclear"]

# Each completes "It looks like ...".
IN_PLAIN_WORDS: dict[RequestType, str] = {
    "status": "a status question",
    "return": "a return",
    "exchange": "an exchange",
    "cancel": "a cancellation",
    "address_change": "a new address",
    "damaged": "a damaged or missing item",
    "refund_status": "a question about a refund",
    "invoice": "a request for the invoice",
    "question": "a general question",
    "documents": "documents for a case",
    "thanks": "a thank-you",
    "complaint": "a complaint",
    "other": "something else",
}

MAX_QUOTE = 2000
MAX_REQUESTS = 20
MAX_NEAREST = 3

Quote = Annotated[str, Field(max_length=MAX_QUOTE)]  # Copied from the subject or text.


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    subject: str
    text: str
    typed_ids: tuple[str, ...] = ()  # Record ids, exactly as they stand in the subject or text.
    names: tuple[str, ...] = ()  # Words of the text that the header or the record has in a name.


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class FoundRequest(_Checked):
    """Something that a mail asks for, and the words that show it."""

    type: RequestType
    words: Quote


class Classification(_Checked):
    """What a mail asks for."""

    # The surest first. A type may recur: each distinct question has an entry of its own.
    found: tuple[FoundRequest, ...] = Field(max_length=MAX_REQUESTS)
    is_sure: bool  # Each of those is surely asked, and surely nothing else is.
    guesses: tuple[RequestType, ...] = Field(default=(), max_length=3)  # The next likeliest.
    language: str = Field(pattern=r"^[a-z]{2,3}$")  # ISO 639.
    is_pressing: bool = False  # It tells of a deadline, a chargeback or a danger.
    is_spam: bool = False  # A hint for sorting, and never a reason to ignore the mail.
    is_missing: bool = False  # `damaged` is about something that never came.
    address: Quote | None = None  # The new delivery address.
    item: Quote | None = None  # The goods that it is about.
    request_id: str | None = Field(default=None, max_length=100)

    @property
    def requests(self) -> tuple[RequestType, ...]:
        """Each type that was found, the surest first."""
        return tuple(dict.fromkeys(each.type for each in self.found))

    @property
    def category(self) -> Category:
        if self.is_sure and self.requests == ("status",):
            return "status_request"
        return "other" if self.requests and "status" not in self.requests else "mixed_or_unclear"

    def words_of(self, request: RequestType) -> str:
        """The first words that show this request. Empty if it was not found."""
        return next((each.words for each in self.found if each.type == request), "")


class Pick(_Checked):
    """The passages of the help pages that come nearest to answering one question."""

    nearest: tuple[str, ...] = Field(max_length=MAX_NEAREST)  # Their keys, the best first.
    is_sure: bool  # The first surely answers it.
    # If not, the sign of each part of the question's vector, by which like questions are counted.
    sketch: str = Field(default="", pattern=r"^[0-9a-f]{0,256}$")


class ModelResult(BaseModel):
    """A model's answer, once it has been checked. With no classification, the model failed."""

    model_config = ConfigDict(frozen=True)

    classification: Classification | None = None
    wording: str | None = None
    # One for each question that was found or, if none was, at most one for the whole mail.
    picks: tuple[Pick, ...] = ()
    pages: str = ""  # The version of the help pages that they were picked from.


class ModelTask(BaseModel):
    desk: str
    question: Question
    without_asides: Question | None = None  # See `number_answers`.
    local_only: bool = False  # The LLM has had its mails for today.
    lessons: str = ""  # The version of the desk's lessons. Empty if it has none.
    pages: str = ""  # The same of its help pages. Empty if no passage is to be picked.
    is_a_question: bool = False  # A reviewer has said so.


class ModelOutput(BaseModel):
    """A model's unchecked answer. It is loosely typed, so that a malformed one stops its mail."""

    classification: Any = None
    wording: Any = None
    picks: Any = ()
    pages: str = Field(default="", pattern=r"^[0-9a-f]{0,64}$")
    try_later: bool = False  # The model is out of reach.
    not_tried: bool = False  # The local model is not there yet, which uses up no try.


class Job(ModelTask):
    id: str
    lease_id: str
    is_retry: bool = False


class JobResult(ModelOutput):
    lease_id: str


class Heartbeat(BaseModel):
    leases: dict[str, str] = Field(default={}, max_length=100)  # Lease ids by job id.
    waiting_for: str | None = Field(default=None, max_length=500, pattern=r"^[^\x00]*$")
