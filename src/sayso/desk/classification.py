"""What passes between the server and the agent process: a classifier's question and its answer."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

Category = Literal["status_request", "other", "mixed_or_unclear"]
Topic = Literal[
    "account",
    "address",
    "billing",
    "cancellation",
    "change",
    "complaint",
    "contact",
    "damage",
    "documents",
    "expedite",
    "instruction",
    "legal",
    "question",
    "refund",
    "unrelated",
]


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    subject: str
    text: str
    typed_ids: tuple[str, ...] = ()  # Record ids, exactly as they stand in the subject or text.
    names: tuple[str, ...] = ()  # Words of the text that the header or the record has in a name.


class Classification(BaseModel):
    """`mixed_or_unclear` with a topic is a second issue; without one, the classifier is unsure."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    category: Category
    sentence: str = Field(max_length=2000)  # The deciding words, copied from the subject or text.
    topic: Topic | None = None
    language: str = Field(pattern=r"^[a-z]{2,3}$")  # ISO 639.
    request_id: str | None = Field(default=None, max_length=100)


class Classifier(Protocol):
    def classify(self, question: Question) -> Classification: ...


class ModelResult(BaseModel):
    """A model's answer, once it has been checked. With no classification, the model failed."""

    model_config = ConfigDict(frozen=True)

    classification: Classification | None = None
    wording: str | None = None


class Task(BaseModel):
    desk: str
    question: Question
    local_only: bool = False  # The LLM has had its mails for today.


class TaskResult(BaseModel):
    """A model's unchecked answer. It is loosely typed, so that a malformed one stops its mail."""

    classification: Any = None
    wording: Any = None
    try_later: bool = False  # The model is out of reach.
    not_tried: bool = False  # The local model is not there yet, which uses up no try.


class Job(Task):
    id: str
    lease_id: str
    is_retry: bool = False


class JobResult(TaskResult):
    lease_id: str


class Heartbeat(BaseModel):
    leases: dict[str, str] = Field(default={}, max_length=100)  # Lease ids by job id.
    waiting_for: str | None = Field(default=None, max_length=500, pattern=r"^[^\x00]*$")
