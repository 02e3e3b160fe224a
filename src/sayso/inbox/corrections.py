"""A reviewer's corrections of what a mail asks for. Each is counted, and gives a lesson."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, func, select

from sayso.config import Config
from sayso.desk.classification import (
    MAX_REQUESTS,
    Classification,
    FoundRequest,
    ModelResult,
    Requests,
    RequestType,
)
from sayso.desk.guesses import Guess
from sayso.desk.lessons import as_requests
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Broken
from sayso.gate.refusal import conflict, forbidden, malformed, not_found
from sayso.gate.status import UNCLAIMED, Status
from sayso.inbox import conversations, lessons, tasks
from sayso.inbox.cases import mails_of
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.services import Services
from sayso.store import AnyRow, Transaction, tables
from sayso.store.tables import corrections, inbound

CORRECTED = Broken(Status.SUPERSEDED, "corrected")


_NOT_CLASSIFIED = frozenset((Reason.TOO_LARGE, Reason.UNREADABLE, Reason.NEEDS_ACTION))
_NEED_THE_MODEL = frozenset(("question", "address_change"))  # To find the passage, or the address.
# Adding "" keeps SQLite off the index of `corrections`, with which it would scan all mail.
_OF_MAIL = corrections.join(inbound, inbound.c.id == corrections.c.inbound_id + "")


class Correction(StrEnum):
    """The kinds by which corrections are counted. The values are stored."""

    STATUS_ONLY = "status_only"
    SECOND_ISSUE = "second_issue"  # The classifier was right, but missed a request.
    OTHER_REQUESTS = "other_requests"


def may_be_corrected(conversation: Conversation) -> bool:
    """Say whether the classifier has had its turn at a mail whose text is still there."""
    return (
        conversation.stage is not Stage.CLASSIFY
        and conversation.outcome is not Outcome.IGNORED
        and _NOT_CLASSIFIED.isdisjoint(conversation.reasons)
        and not (conversation.joined_to or conversation.is_erased)
    )


class Corrections:
    """Corrects a mail or undoes lessons, after checking that the actor approves for that desk."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def correct(self, conversation_id: str, actor: Actor, requests: Iterable[str]) -> None:
        """Store what a mail really asks for. If it awaits the desk's answer, decide it again."""
        try:
            corrected = as_requests(requests)
        except ValueError as error:
            raise malformed("requests", "invalid", str(error)) from None
        with self._services.database.write() as transaction:
            conversation = self._correctable(transaction.connection, conversation_id, actor)
            predicted = _predicted(transaction.connection, conversation)
            _store(transaction, conversation, _kind(predicted, corrected), corrected, actor)
            lessons.add_mail(transaction, conversation, corrected, actor)
            facts = {"requests": list(corrected), "predicted": list(predicted)}
            audit.record(transaction, actor, "mail.corrected", conversation.id, **facts)
            answer = as_corrected(transaction.connection, conversation, conversation.answer)
            conversations.update(transaction, conversation, answer=answer.model_dump(mode="json"))
            conversations.set_result(transaction, conversation, requests=corrected)
            if not conversation.is_confirming:
                self._decide_again(transaction, conversation, corrected, actor)

    def undo(self, lesson_or_import: str, actor: Actor) -> int:
        """Undo a lesson or a whole import, by its id. Returns the number of lessons."""
        with self._services.database.write() as transaction:
            is_an_id = re.fullmatch(lessons.ID_PATTERN, lesson_or_import)
            mailbox = is_an_id and lessons.mailbox_of(transaction.connection, lesson_or_import)
            if not mailbox:
                raise not_found("lesson")
            self._require_approver(actor, mailbox)
            return lessons.undo(transaction, [mailbox], lesson_or_import, actor)

    def undo_all(self, actor: Actor) -> int:
        """Undo every lesson of the desks that the actor approves for. Returns their number."""
        policy, desks = self._services.policy, self._services.desks
        theirs = [each for each in desks if policy.may_decide(actor, each, desks[each].name)]
        if not theirs:
            raise forbidden("Only a desk's approvers may undo its lessons.")
        with self._services.database.write() as transaction:
            return lessons.undo(transaction, theirs, "all", actor)

    def _correctable(
        self, connection: Connection, conversation_id: str, actor: Actor
    ) -> Conversation:
        conversation = conversations.get(connection, conversation_id)
        if conversation is None:
            raise not_found("mail")
        self._require_approver(actor, conversation.mailbox)
        if conversation.mailbox not in self._services.desks:
            raise conflict("no_desk", "This mailbox has no desk any more.")
        if not may_be_corrected(conversation):
            raise conflict("not_correctable", "This mail has no requests of its own to correct.")
        return conversation

    def _require_approver(self, actor: Actor, mailbox: str) -> None:
        self._services.policy.require_approver(
            actor, mailbox, self._services.config.desk_of(mailbox)
        )

    def _decide_again(
        self, transaction: Transaction, conversation: Conversation, requests: Requests, actor: Actor
    ) -> None:
        """Have the desk decide again, unless the mail is settled or has a person's own reply."""
        card = queries.get(transaction.connection, conversation.approval_id or "")
        is_open = conversation.is_unsettled or conversation.is_open_stop
        if card and card.status in UNCLAIMED and card.creator_kind == "desk":
            self._services.state_machine.withdraw(transaction, card, CORRECTED, actor)
        elif (card and card.status is Status.SENT) or not is_open:
            return
        tasks.drop_unasked(transaction, conversation, requests, actor)
        added = set(requests).difference(conversation.requests)
        conversations.send_back(
            transaction,
            conversation,
            Stage.CLASSIFY if added & _NEED_THE_MODEL else Stage.DECIDE,
            chosen=Guess(requests=requests).model_dump(),
            overruled_by=actor.name,
            attention=Attention.WANTED,
        )


def record(
    transaction: Transaction, conversation: Conversation, kind: Correction, actor: Actor
) -> None:
    """Store "It only asks for the status" or "There was a second issue" as a correction."""
    if kind is Correction.STATUS_ONLY:
        requests: Requests = ("status",)
        # On a mixed mail, this tap may only choose the half to answer. That is no label.
        teaches = not set(conversation.requests) > {"status"}
    else:
        requests, teaches = as_requests((*(conversation.playbooks or ("status",)), "other")), True
    _store(transaction, conversation, kind, requests, actor)
    if teaches:
        lessons.add_mail(transaction, conversation, requests, actor)


def as_corrected(
    connection: Connection, conversation: Conversation, answer: ModelResult
) -> ModelResult:
    """Return a classifier's answer with the requests that a reviewer has given the mail, if any."""
    query = select(corrections.c.requests).filter_by(inbound_id=conversation.id)
    requests: list[RequestType] | None = connection.scalar(query)
    if not requests:
        return answer
    old = answer.classification or Classification(found=(), is_sure=False, language="und")
    found: list[FoundRequest] = []
    for request in requests:
        shown = [each for each in old.found if each.type == request]
        found += shown or [FoundRequest(type=request, words="")]
    changes = {"found": tuple(found[:MAX_REQUESTS]), "is_sure": True, "guesses": ()}
    return answer.model_copy(update={"classification": old.model_copy(update=changes)})


def counts(connection: Connection, mailboxes: list[str]) -> dict[Correction, int]:
    """Count the corrections by kind. `other_requests` is left out while there is none."""
    query = select(corrections.c.kind, func.count()).select_from(_OF_MAIL)
    query = query.where(inbound.c.mailbox.in_(mailboxes)).group_by(corrections.c.kind)
    found = {Correction(kind): count for kind, count in connection.execute(query)}
    return {Correction.STATUS_ONLY: 0, Correction.SECOND_ISSUE: 0} | found


def examples(
    connection: Connection, config: Config, mailboxes: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield the corrections as cases for `sayso eval`. Erased mail is left out."""
    playbooks = {desk.mailbox: set(desk.playbooks) for desk in config.desks.values()}
    query = select(corrections).select_from(_OF_MAIL).where(inbound.c.mailbox.in_(mailboxes))
    for row in connection.execute(query.order_by(inbound.c.seq)).all():
        conversation = conversations.get(connection, row.inbound_id)
        if conversation and not conversation.is_erased:
            enabled = playbooks.get(conversation.mailbox, {"status"})
            label = _label(conversation, set(row.requests), enabled)
            yield _example(connection, conversation, row) | label


def _predicted(connection: Connection, conversation: Conversation) -> Requests:
    """Return the classifier's own requests, which an earlier correction has replaced."""
    query = select(corrections.c.predicted).filter_by(inbound_id=conversation.id)
    earlier = connection.scalar(query)
    return conversation.requests if earlier is None else tuple(earlier)


def _kind(predicted: Requests, corrected: Requests) -> Correction:
    if corrected == ("status",):
        return Correction.STATUS_ONLY
    missed_one = predicted and set(corrected) > set(predicted)
    return Correction.SECOND_ISSUE if missed_one else Correction.OTHER_REQUESTS


def _store(
    transaction: Transaction,
    conversation: Conversation,
    kind: Correction,
    requests: Requests,
    actor: Actor,
) -> None:
    """Store a correction, and drop any earlier one of the same mail with its lesson."""
    connection = transaction.connection
    row = {
        "inbound_id": conversation.id,
        "kind": kind,
        "predicted": _predicted(connection, conversation),
        "requests": requests,
        "corrected_by": actor.name,
        "corrected_at": transaction.now,
    }
    for table in (corrections, tables.lessons):
        connection.execute(table.delete().filter_by(inbound_id=conversation.id))
    connection.execute(corrections.insert().values(row))


def _example(connection: Connection, conversation: Conversation, row: AnyRow) -> dict[str, Any]:
    case, found = mails_of(connection, conversation), conversation.answer.classification
    return {
        "id": conversation.id,
        "from": conversation.customer,
        "subject": case.subject,
        "body": case.text,
        "requests": row.requests,
        "predicted": row.predicted,
        "kind": row.kind,
        "lang": found.language if found else None,
    }


def _label(conversation: Conversation, requests: set[str], enabled: set[str]) -> dict[str, Any]:
    """Return what a desk with these playbooks should do with the mail."""
    if requests <= enabled:
        return {"outcome": Outcome.DRAFT, "request_id": conversation.request_id}
    reason = Reason.SECOND_ISSUE if requests & enabled else Reason.OUT_OF_SCOPE
    return {"outcome": Outcome.MANUAL_REVIEW, "reasons": [reason]}
