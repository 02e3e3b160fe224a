"""What a classifier is asked, and all that it may answer."""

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


# MERGED: What comes back from the process that runs the models. None of it is trusted unchecked.


class ModelResult(BaseModel):
    """With no classification, the classifier failed."""

    model_config = ConfigDict(frozen=True)

    classification: Classification | None = None
    wording: str | None = None


# MERGED: All that passes between the server and the process that runs the models.


class Task(BaseModel):
    desk: str
    question: Question
    local_only: bool = False  # The LLM has had its mails for today.


class TaskResult(BaseModel):
    """Loosely typed on purpose: the server judges a malformed answer, and stops the mail."""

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
