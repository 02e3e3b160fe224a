"""A mail or a card as one row of a list. Each string has passed `visible`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from sayso.desk.case import writer_name
from sayso.desk.classification import RequestType
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations, spam, stored, tasks
from sayso.inbox.closing import BY_A_REPLY
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.mail.photos import may_be_a_photo
from sayso.review.card import playbooks_of
from sayso.review.queue_order import Entry
from sayso.review.tasks import ToDo, to_do_of
from sayso.review.teamwork import time_in_words
from sayso.review.wording import title_of
from sayso.text import one_line, visible

MAX_SHOWN = 200  # Characters of a name, a subject or their words.

REQUEST_NAMES: dict[RequestType, str] = {
    "status": "Status",
    "return": "Return",
    "exchange": "Exchange",
    "cancel": "Cancellation",
    "address_change": "New address",
    "damaged": "Damaged item",
    "refund_status": "Refund",
    "invoice": "Invoice",
    "question": "Question",
    "documents": "Documents",
    "thanks": "Thanks",
    "complaint": "Complaint",
    "other": "Other",
}


class State(NamedTuple):
    words: str
    tone: Literal["good", "warn", "bad", "plain"] = "plain"


_REPLY_READY = State("Reply ready", "good")
_ANSWERED = State("Answered")
_OF_A_MESSAGE = {
    Status.PENDING: State("Ready to send", "good"),
    Status.APPROVED: State("Sending"),
    Status.SENDING: State("Sending"),
    Status.SENT: State("Sent"),
    Status.SEND_UNKNOWN: State("May have been sent", "bad"),
    Status.FAILED: State("Failed", "bad"),
    Status.REJECTED: State("Rejected"),
    Status.EXPIRED: State("Expired"),
    Status.SUPERSEDED: State("Replaced"),
    Status.CANCELLED: State("Withdrawn"),
}
_OF_AN_ACTION = _OF_A_MESSAGE | {
    Status.PENDING: State("Action ready", "good"),
    Status.APPROVED: State("Being done"),
    Status.SENDING: State("Being done"),
    Status.SENT: State("Done"),
    Status.SEND_UNKNOWN: State("May have been done", "bad"),
}
_OF_A_REPLY = _OF_A_MESSAGE | {Status.PENDING: _REPLY_READY, Status.SENT: _ANSWERED}


@dataclass(frozen=True)
class Row:
    item: Approval | Conversation
    href: str
    name: str
    subject: str
    words: str
    state: State
    age: str
    address: str = ""  # Where the name is not the address itself.
    asks: str = ""
    is_urgent: bool = False
    has_photo: bool = False
    assignee: str | None = None
    snoozed_until: str | None = None
    to_dos: tuple[ToDo, ...] = ()  # The open ones.

    @property
    def initial(self) -> str:
        return next(filter(str.isalnum, self.name), "?").upper()[0]


def rows_of(services: Services, found: Iterable[Approval | Conversation]) -> list[Row]:
    """Make the rows of a list of mails or drafts."""
    with services.database.read() as connection:
        return [
            _card_row(services, each)
            if isinstance(each, Approval)
            else _mail_row(services, connection, each, each.received_at)
            for each in found
        ]


def row_of_entry(services: Services, connection: Connection, entry: Entry) -> Row | None:
    """Make a row of the queue. It tells how long the customer has waited."""
    if entry.mailbox is None:
        card = queries.get(connection, entry.card_id or "")
        return _card_row(services, card) if card else None
    if (mail := conversations.get(connection, entry.item_id)) is None:
        return None
    row = _mail_row(services, connection, mail, entry.since)
    older = conversations.merged(connection, mail)[:-1] if mail.waiting_since else []
    its_tasks = tasks.of(connection, mail) if entry.task_kinds else ()
    until = mail.snoozed_until if entry.is_snoozed else None
    hours, now = services.config.working_hours, services.database.now()
    return replace(
        row,
        href=f"/cards/{entry.card_id}" if entry.card_id else row.href,
        has_photo=row.has_photo or any(_has_photo(connection, each) for each in older),
        assignee=entry.assignee,
        snoozed_until=time_in_words(hours, until, now) if until else None,
        to_dos=tuple(to_do_of(task) for task in its_tasks if task.is_open),
    )


def _mail_row(
    services: Services, connection: Connection, mail: Conversation, since: datetime
) -> Row:
    parsed = stored.parsed_mail_of(connection, mail.seq)
    name, found = writer_name(parsed), mail.answer.classification
    asking = next((each.words for each in found.found if each.words), "") if found else ""
    state = _state_of(mail, queries.get(connection, mail.approval_id or ""))
    return Row(
        item=mail,
        href=f"/mail/{mail.id}",
        name="(erased)" if mail.is_erased else _line(name or mail.customer or "(no sender)"),
        address=_line(mail.customer) if name else "",
        subject=_line(mail.subject),
        words=_line(asking or parsed.mail.text),
        state=state,
        age=_age(services, since),
        asks=_names(mail.requests, is_confirming=mail.is_confirming),
        is_urgent=mail.is_urgent and state.tone != "plain",
        has_photo=any(map(may_be_a_photo, parsed.mail.attachments)),
    )


def _card_row(services: Services, card: Approval) -> Row:
    draft = card.draft
    asks = _names(playbooks_of(card), is_confirming=card.step > 0)
    return Row(
        item=card,
        href=f"/cards/{card.id}",
        name=_line(title_of(card) if draft.is_action else card.recipient_label or "(erased)"),
        subject="" if draft.is_action else _line(draft.subject),
        words="" if draft.is_action else _line(draft.message_text),
        state=(_OF_AN_ACTION if draft.is_action else _OF_A_MESSAGE)[card.status],
        age=_age(services, card.created_at),
        asks=asks or _line(f"Proposed by {card.creator_kind} {card.created_by}"),
    )


def _state_of(mail: Conversation, card: Approval | None) -> State:
    if mail.outcome is None:
        return State("Being read")
    if mail.outcome is Outcome.IGNORED:
        return State("Ignored")
    if mail.outcome is Outcome.DRAFT and card:  # Also one that was written after it was handled.
        return (_OF_AN_ACTION if card.draft.is_action else _OF_A_REPLY)[card.status]
    if mail.handled_at:
        return _ANSWERED if mail.handled_by == BY_A_REPLY else State("Handled")
    if mail.outcome is Outcome.DRAFT or Reason.DRAFT_EXPIRED in mail.reasons:
        return _REPLY_READY  # Opening it makes its card.
    return State("Spam or a pitch") if spam.is_spam(mail) else State("Needs you", "warn")


def _has_photo(connection: Connection, mail: Conversation) -> bool:
    return any(map(may_be_a_photo, stored.parsed_mail_of(connection, mail.seq).mail.attachments))


def _names(requests: Iterable[RequestType], *, is_confirming: bool) -> str:
    names = ", ".join(REQUEST_NAMES[each] for each in requests if each != "other")
    return f"Confirmation: {names}".removesuffix(": ") if is_confirming else names


def _line(text: str) -> str:
    line = one_line(text[: 10 * MAX_SHOWN])
    return visible(line if len(line) <= MAX_SHOWN else f"{line[: MAX_SHOWN - 1]}…")


def _age(services: Services, since: datetime) -> str:
    """Say how long ago that was or, after a month, on which day."""
    age = services.database.now() - since
    if age > timedelta(days=31):
        day = services.config.working_hours.day_of(since)
        return f"{day.day} {day:%b %Y}"
    for unit, short in (("days", "d"), ("hours", "h"), ("minutes", "min")):
        if (count := age // timedelta(**{unit: 1})) > 0:
            return f"{count} {short}"
    return "now"
