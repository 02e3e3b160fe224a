"""The JSON of a mail that came to a desk, with its guesses and its tasks."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from sayso.desk.classification import Category, FoundRequest, RequestType
from sayso.desk.help_pages import Passage
from sayso.desk.playbooks.request import TaskKind
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.sources import Choice
from sayso.inbox import tasks
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.inbox.tasks import State, Task
from sayso.review.requests import Reading, best_guess, playbooks_that_are_off, readings_of
from sayso.review.tasks import to_do_of

Topic = Literal[
    "address",
    "billing",
    "cancellation",
    "change",
    "complaint",
    "damage",
    "documents",
    "question",
    "refund",
    "unrelated",
]
_TOPICS: dict[RequestType, Topic] = {
    "return": "refund",
    "exchange": "change",
    "cancel": "cancellation",
    "address_change": "address",
    "damaged": "damage",
    "refund_status": "refund",
    "invoice": "billing",
    "question": "question",
    "documents": "documents",
    "thanks": "unrelated",
    "complaint": "complaint",
    "other": "unrelated",
}


class TaskRecord(BaseModel):
    id: str
    inbound_id: str
    request_id: str
    kind: TaskKind
    detail: str = Field(description="The new address or the item, in the customer's words")
    in_words: str
    urgent: bool
    too_late: bool = Field(description="The order left while the task was open")
    state: State
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None

    @classmethod
    def of(cls, task: Task) -> Self:
        flags = {"urgent": task.is_urgent, "too_late": task.is_too_late}
        return cls(**vars(task) | flags, in_words=to_do_of(task).in_words)


class GuessRecord(BaseModel):
    key: str
    in_words: str
    requests: list[RequestType]
    request_id: str | None
    passages: Sequence[Passage] = Field(description="Those that its reply would quote")

    @classmethod
    def of(cls, reading: Reading) -> Self:
        return cls(
            key=reading.key,
            in_words=reading.label,
            requests=list(reading.guess.requests),
            request_id=reading.guess.request_id,
            passages=reading.passages,
        )


class InboundRecord(BaseModel):
    id: str
    mailbox: str
    received_at: datetime
    sender: str
    subject: str
    outcome: Outcome | None  # Null while the desk is still at work on it.
    reasons: list[Reason]
    note: str | None
    hints: list[str] = Field(description="On the playbooks that are off and could have answered")
    requests: list[RequestType]
    found: list[FoundRequest] = Field(default=[], description="The words that show each request")
    in_words: str
    address: str | None = None
    item: str | None = None
    playbooks: list[RequestType]
    urgent: bool
    spam: bool
    category: Category | None = None
    topic: Topic | None = None
    request_id: str | None
    facts: dict[str, str] | None
    choices: list[Choice]  # The sender's own recent records.
    guesses: list[GuessRecord]
    tasks: list[TaskRecord]
    taken_by: str | None  # Its assignee.
    snoozed_until: datetime | None
    waiting: bool  # For its card.
    approval_id: str | None  # The newest.
    joined_to: str | None
    handled_by: str | None
    handled_at: datetime | None

    @classmethod
    def of(cls, services: Services, conversation: Conversation) -> Self:
        with services.database.read() as connection:
            its_tasks = tasks.of(connection, conversation)
        return cls.with_tasks(services, conversation, its_tasks)

    @classmethod
    def with_tasks(
        cls, services: Services, conversation: Conversation, among: Sequence[Task]
    ) -> Self:
        desk, classification = (
            services.desks.get(conversation.mailbox),
            conversation.answer.classification,
        )
        values = vars(conversation) | {
            "hints": list(playbooks_that_are_off(desk, conversation)),
            "in_words": best_guess(conversation),
            "urgent": conversation.is_urgent,
            "spam": conversation.is_spam,
            "guesses": list(map(GuessRecord.of, readings_of(desk, conversation))),
            "tasks": [TaskRecord.of(task) for task in among if task.inbound_id == conversation.id],
            "waiting": conversation.is_waiting,
        }
        if classification:
            topics = filter(None, map(_TOPICS.get, classification.requests))
            values |= classification.model_dump(include={"found", "address", "item"})
            values |= {"category": classification.category, "topic": next(topics, None)}
        return cls.model_validate(values)
