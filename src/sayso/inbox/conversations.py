"""A conversation: a customer's mail to a desk, and what became of it. Its table is `inbound`.

Each distinct mail starts one. When several need a single answer, `merging` points the older ones at
the newest, and all of them share its result.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    bindparam,
    cast,
    false,
    func,
    or_,
    select,
    union_all,
)

from sayso.desk.classification import ModelResult, RequestType
from sayso.desk.guesses import Guess
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.sources import Choice
from sayso.gate import queries
from sayso.gate.status import UNCLAIMED, Status
from sayso.inbox.stored import ERASED_NOTE, parsed_mail_of
from sayso.mail.addresses import is_among, mailbox_key
from sayso.store import Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import approvals, inbound, tasks

ID_PATTERN = r"in_[0-9a-f]{24}"
MAX_BESIDE = 100

_MOST_URGENT_AHEAD = 3


class Stage(StrEnum):
    """The step that a conversation waits for."""

    CLASSIFY = "classify"
    DECIDE = "decide"
    WAITING = "waiting"  # It can be answered, and its card is made when someone is there.
    DONE = "done"


class Attention(StrEnum):
    """Whether a person wants, or has been shown, a conversation's card."""

    WANTED = "wanted"  # A person is waiting for its card, whatever the hour.
    HELD = "held"  # A chat has kept its card back, and none has shown it.
    SHOWN = "shown"


@dataclass(frozen=True)
class Conversation:
    seq: int
    id: str
    mailbox: str
    thread_key: str
    sender: str
    customer: str
    subject: str
    received_at: datetime
    stage: Stage
    due_at: datetime | None
    tries: int
    lease_id: str | None
    answer: ModelResult
    chosen: Guess | None  # How a reviewer reads it, in place of the classifier.
    overruled_by: str | None  # That reviewer.
    joined_to: str | None  # The later mail with which this one is judged.
    outcome: Outcome | None
    reasons: tuple[Reason, ...]
    note: str | None
    request_id: str | None
    facts: dict[str, str] | None
    approval_id: str | None
    handled_by: str | None
    handled_at: datetime | None
    choices: tuple[Choice, ...]
    picked_id: str | None
    picked_by: str | None
    taken_by: str | None  # Its assignee.
    attention: Attention | None
    is_known: bool  # The sender is on a record, or has been written to.
    awaits_number: bool  # Its reply asks for one.
    saved_reply: str | None  # The name of the one on its card.
    mails_ahead: int  # How many of its sender's mails were still to be judged when it came.
    requests: tuple[RequestType, ...]  # All that the classifier found, the surest first.
    playbooks: tuple[RequestType, ...]  # Those that wrote its card.
    guesses: tuple[Guess, ...]  # The cards that one tap makes of its stop.
    is_urgent: bool
    is_spam: bool  # A hint for sorting, and only ever about a stranger's mail.
    is_about_an_order: bool  # Its record, or else its sender's, is a shop's.
    step: int  # Which of its replies is in hand: 0 for the answer, then one for each confirmation.
    waiting_since: datetime | None  # When an older, unanswered mail came that was merged into it.
    snoozed_until: datetime | None
    snoozed_as_urgent: bool  # Else turning urgent ends its snooze.
    can_wait_for_the_digest: bool  # Not stored: see `CAN_WAIT`.

    @property
    def waits_since(self) -> datetime:
        """When its oldest unanswered mail came."""
        return self.waiting_since or self.received_at

    @property
    def is_waiting(self) -> bool:
        """The desk can answer it, and its card is yet to be made."""
        return self.stage is Stage.WAITING

    @property
    def is_unsettled(self) -> bool:
        return self.outcome is None or self.is_waiting

    @property
    def is_confirming(self) -> bool:
        """Its card, or its stop, is for the reply that says that a task is done."""
        return self.step > 0

    @property
    def is_erased(self) -> bool:
        return self.note == ERASED_NOTE

    @property
    def needs_a_person(self) -> bool:
        return self.is_open_stop or self.is_waiting

    @property
    def is_taken(self) -> bool:
        return self.needs_a_person and bool(self.taken_by)

    @property
    def has_ignored_sender(self) -> bool:
        return Reason.IGNORED_SENDER in self.reasons and not self.joined_to

    @property
    def is_open_stop(self) -> bool:
        return self.outcome is Outcome.MANUAL_REVIEW and not (self.handled_at or self.joined_to)


def has_reason(reason: Reason) -> ColumnElement[bool]:
    return cast(inbound.c.reasons, Text).contains(f'"{reason}"', autoescape=True)


def asks_only(request: RequestType) -> ColumnElement[bool]:
    return func.coalesce(cast(inbound.c.requests, Text), "") == f'["{request}"]'


def _is_due(stage: object, now: object) -> ColumnElement[bool]:
    return (inbound.c.stage == stage) & (inbound.c.due_at.is_(None) | (inbound.c.due_at <= now))


_ANY_DUE = Compiled(
    first_of(select(inbound.c.seq).where(_is_due(bindparam("at"), bindparam("now"))))
)
_LAST_OF_SENDER = Compiled(
    first_of(
        select(inbound.c.mails_ahead, inbound.c.outcome)
        .filter_by(customer=bindparam("customer"))
        .order_by(inbound.c.received_at.desc(), inbound.c.seq.desc())
    )
)
_UPDATE_ONE = inbound.update().where(inbound.c.seq == bindparam("its_seq"))
_UPDATE_MERGED = inbound.update().where(
    inbound.c.thread_key == bindparam("its_thread"),
    (inbound.c.id == bindparam("its_id")) | (inbound.c.joined_to == bindparam("its_id")),
)

_UNDER_WAY = (Stage.CLASSIFY, Stage.DECIDE, Stage.WAITING)

IS_WAITING = inbound.c.stage == Stage.WAITING
IS_OPEN_STOP = (
    (inbound.c.outcome == Outcome.MANUAL_REVIEW)
    & inbound.c.handled_at.is_(None)
    & inbound.c.joined_to.is_(None)
)
WAITS_SINCE = func.coalesce(inbound.c.waiting_since, inbound.c.received_at)
IS_SNOOZED = inbound.c.snoozed_until.is_not(None)
IS_CARD_SNOOZED = func.coalesce(approvals.c.inbound_id, "").in_(
    select(inbound.c.id).where(IS_SNOOZED).correlate(None)
) & queries.has_status_unindexed(Status.PENDING)
# It is being judged, or there is something for a person to do. Each part has an index.
IS_UNFINISHED = inbound.c.id.in_(
    union_all(
        select(inbound.c.id).where(IS_OPEN_STOP).correlate(None),
        select(inbound.c.id).where(inbound.c.stage.in_(_UNDER_WAY)).correlate(None),
        select(approvals.c.inbound_id).where(approvals.c.status == Status.PENDING).correlate(None),
        select(tasks.c.inbound_id).where(tasks.c.state == "open").correlate(None),
    )
)
WAS_DRAFTED_BY_THE_DESK = func.coalesce(cast(inbound.c.playbooks, Text), "[]") != "[]"
# For the digest. A stranger who cites a number may be a customer under another address.
_IS_IDLE_STRANGER = ~inbound.c.is_known & (
    inbound.c.is_spam | has_reason(Reason.MISSING_REQUEST_ID) | has_reason(Reason.OUT_OF_SCOPE)
)
CAN_WAIT = (
    inbound.c.approval_id.is_(None)
    & ~inbound.c.is_urgent
    & (inbound.c.step == 0)
    & (_IS_IDLE_STRANGER | (asks_only("thanks") & ~has_reason(Reason.UNCLEAR)))
)

_CONVERSATIONS = select(inbound, CAN_WAIT.label("can_wait_for_the_digest"))
_BY_ID = _CONVERSATIONS.where(inbound.c.id == bindparam("id"))


def get(connection: Connection, conversation_id: str) -> Conversation | None:
    if not re.fullmatch(ID_PATTERN, conversation_id):
        return None
    row = connection.execute(_BY_ID, {"id": conversation_id}).first()
    return _from_row(row._asdict()) if row else None


def find(
    connection: Connection,
    *where: ColumnElement[bool],
    limit: int | None = None,
    newest_first: bool = False,
) -> list[Conversation]:
    order = inbound.c.seq.desc() if newest_first else inbound.c.seq
    query = _CONVERSATIONS.where(*where).order_by(order).limit(limit)
    return [_from_row(row._asdict()) for row in connection.execute(query)]


def next_due(
    connection: Connection,
    stage: Stage,
    mailboxes: Collection[str],
    now: datetime,
    *,
    skip_locked: bool = False,
) -> Conversation | None:
    """Return the next conversation for a step: the urgent first, then the longest waiting.

    Senders take turns, so a flood delays no other.
    """
    # First the quick look, for a loop that mostly finds nothing.
    if not _ANY_DUE.rows(connection, {"at": stage, "now": now}):
        return None
    due = _is_due(stage, now), inbound.c.mailbox.in_(list(mailboxes))
    order = inbound.c.mails_ahead, inbound.c.received_at, inbound.c.seq
    query = _CONVERSATIONS.where(*due).order_by(*order).limit(1)
    if skip_locked:
        query = query.with_for_update(skip_locked=True)
    for is_urgent in (True, False):  # One at a time, so that the index gives the order.
        if row := connection.execute(query.where(inbound.c.is_urgent == is_urgent)).first():
            return _from_row(row._asdict())
    return None


def may_go_first(mails_ahead: int) -> bool:
    """Say whether a mail's urgency counts before it is decided. A flood's does not."""
    return mails_ahead < _MOST_URGENT_AHEAD


def mails_ahead(connection: Connection, customer: str) -> int:
    """Count the mails of this sender that a new one has to wait for."""
    last = _LAST_OF_SENDER.rows(connection, {"customer": customer})
    return int(last[0]["mails_ahead"]) + 1 if last and last[0]["outcome"] is None else 0


def open_beside(
    connection: Connection, conversation: Conversation, contacts: Collection[str] = ()
) -> list[Conversation]:
    """List other unanswered mail of its customer, of `contacts` or on its record, newest first."""
    people = [each for each in (conversation.customer, *contacts) if each]
    # Gmail's spellings of one address differ by dots and a tag, so this only narrows the search.
    names = {mailbox_key(each).partition("@")[0].replace(".", "") for each in people}
    bare = func.replace(inbound.c.customer, ".", "")
    may_be_theirs = or_(false(), *(bare.startswith(name, autoescape=True) for name in names))
    if conversation.request_id:
        may_be_theirs |= inbound.c.request_id == conversation.request_id
    others = (
        inbound.c.mailbox == conversation.mailbox,
        inbound.c.id != conversation.id,
        may_be_theirs,
    )
    unsent = select(approvals.c.inbound_id).where(queries.has_status(UNCLAIMED))
    found = [
        *find(connection, IS_OPEN_STOP, *others, limit=MAX_BESIDE, newest_first=True),
        *find(connection, inbound.c.id.in_(unsent), *others, limit=MAX_BESIDE),
    ]
    record = conversation.request_id
    theirs = (
        each
        for each in found
        if is_among(each.customer, people) or (record and each.request_id == record)
    )
    return sorted(theirs, key=lambda each: -each.seq)


def merged(connection: Connection, conversation: Conversation) -> list[Conversation]:
    """List a conversation and those that were merged into it, oldest first."""
    return find(connection, with_merged(conversation))


def standing_for(connection: Connection, conversation: Conversation) -> Conversation:
    """Return the conversation into which this one was merged, or else itself."""
    return get(connection, conversation.joined_to or "") or conversation


def is_unfinished(connection: Connection, conversation: Conversation) -> bool:
    return bool(find(connection, inbound.c.seq == conversation.seq, IS_UNFINISHED))


def with_merged(conversation: Conversation) -> ColumnElement[bool]:
    """Select a conversation and those that were merged into it."""
    same_case = (inbound.c.id == conversation.id) | (inbound.c.joined_to == conversation.id)
    return (inbound.c.thread_key == conversation.thread_key) & same_case


def update(transaction: Transaction, conversation: Conversation, **values: Any) -> None:
    """Change this conversation's row alone."""
    transaction.connection.execute(_UPDATE_ONE, {"its_seq": conversation.seq} | values)


def set_result(transaction: Transaction, conversation: Conversation, **values: Any) -> None:
    """Change a conversation and those that were merged into it, which share its result."""
    transaction.connection.execute(
        _UPDATE_MERGED, {"its_thread": conversation.thread_key, "its_id": conversation.id} | values
    )


def send_back(
    transaction: Transaction, conversation: Conversation, stage: Stage, **values: Any
) -> None:
    """Clear a conversation's result, and queue it for `stage` again."""
    set_result(
        transaction, conversation, outcome=None, reasons=[], handled_by=None, handled_at=None
    )
    afresh = {"stage": stage, "due_at": None, "tries": 0, "lease_id": None, "attention": None}
    update(transaction, conversation, **afresh | values)


def decide_again(transaction: Transaction, conversation: Conversation, **values: Any) -> None:
    """Have a conversation's card made afresh.

    A question is also classified again, since the help pages may have changed.
    """
    stage = Stage.CLASSIFY if "question" in conversation.playbooks else Stage.DECIDE
    send_back(transaction, conversation, stage, **values)


def start_over(transaction: Transaction, conversation: Conversation, **values: Any) -> None:
    """Have a conversation classified again or, if its mail is unreadable, only decided again."""
    is_readable = not parsed_mail_of(transaction.connection, conversation.seq).problem
    send_back(transaction, conversation, Stage.CLASSIFY if is_readable else Stage.DECIDE, **values)


def leave_waiting(transaction: Transaction, conversation: Conversation) -> None:
    """Note that the desk can answer it, and that its card is to be made later."""
    set_result(transaction, conversation, outcome=Outcome.DRAFT, approval_id=None)
    update(transaction, conversation, stage=Stage.WAITING, attention=None)


def _from_row(values: dict[str, Any]) -> Conversation:
    typed: dict[str, Any] = {
        "stage": Stage(values["stage"]),
        "answer": ModelResult.model_validate(values["answer"] or {}),
        "chosen": values["chosen"] and Guess.model_validate(values["chosen"]),
        "guesses": tuple(map(Guess.model_validate, values["guesses"] or ())),
        "requests": tuple(values["requests"] or ()),
        "playbooks": tuple(values["playbooks"] or ()),
        "outcome": values["outcome"] and Outcome(values["outcome"]),
        "reasons": tuple(map(Reason, values["reasons"])),
        "choices": tuple(Choice(**each) for each in values["choices"] or ()),
        "attention": values["attention"] and Attention(values["attention"]),
    }
    return Conversation(**values | typed)
