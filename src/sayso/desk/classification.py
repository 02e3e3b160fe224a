"""What a classifier is asked, and all that it may answer."""

from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")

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
