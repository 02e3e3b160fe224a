"""A card, as the pages, the chats and the terminal all show it, with its warnings.

Nothing is shortened, and every string has passed `visible`. Each of them adds only its own
escaping.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from sayso.channels.channel import Fields, FormField
from sayso.desk.classification import REQUEST_TYPES, RequestType
from sayso.gate.actor import Actor
from sayso.gate.approval import ACTION_STEP, Approval, RecordCondition, state_in_words
from sayso.gate.revocation import agent_is_revoked
from sayso.gate.status import OPEN, Status
from sayso.inbox import conversations, known_recipients, renewals, waiting
from sayso.inbox.conversations import Attention, Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.review.card_warnings import warnings_of
from sayso.review.payload import (
    Payload,
    Result,
    drafter_of,
    editable_fields_of,
    payload_of,
    readable_result,
)
from sayso.review.quotes import (
    Quote,
    facts_of,
    field_line,
    fields_of,
    quotes_of_chat,
    quotes_of_mail,
    record_fields,
    source_of,
    thread_url_of,
)
from sayso.review.refunds import is_reviewers_refund
from sayso.review.requests import place_of, record_in_words, requests_in_words, requests_of
from sayso.review.tasks import ToDo, to_dos_of
from sayso.review.wording import Wording, advice_on_unknown, title_of, wording_of
from sayso.text import visible

REVOKED = "The agent that proposed this has been revoked. Approve it only if you want it yourself."


def note_opened(services: ServerServices, card: Approval) -> None:
    """Note that a card which a chat held back has now been shown."""
    with services.database.read() as connection:
        conversation = conversations.get(connection, card.inbound_id or "")
    if conversation and conversation.attention is Attention.HELD and card.status is Status.PENDING:
        with services.database.write() as transaction:
            waiting.note_shown(transaction, card)


def can_be_renewed(services: ServerServices, card: Approval) -> bool:
    with services.database.read() as connection:
        return not renewals.why_not_renew(services, connection, card, services.database.now())


def may_renew(services: ServerServices, reviewer: Actor, card: Approval) -> bool:
    return services.policy.may_decide_on(reviewer, card) and can_be_renewed(services, card)


def playbooks_of(card: Approval) -> list[RequestType]:
    """List the playbooks that wrote a card."""
    names = card.conditions.desk.playbooks if card.conditions.desk else ()
    return [each for name in names for each in REQUEST_TYPES if each == name]


@dataclass(frozen=True)
class Card:
    approval: Approval
    wording: Wording
    title: str
    state: str
    note: str
    is_urgent: bool
    summary: tuple[str, ...]  # What a first reply answers, and the tasks that it opens.
    notes: tuple[str, ...]  # How it came about, what comes of it, and the playbooks' notes.
    warnings: tuple[str, ...]
    requests: Fields
    quotes: tuple[Quote, ...]
    verified: Fields
    passages: Fields  # Where those that it quotes stand in the help pages.
    to_dos: tuple[ToDo, ...]  # All those of its mail.
    claims: Fields  # Its agent's own, which nobody has checked. A value may have several lines.
    payload: Payload
    form: tuple[FormField, ...]  # What can be edited. These values have not passed `visible`.
    result: Result | None
    advice: str  # On an unknown outcome.
    may_renew: bool
    may_refund: bool
    thread_url: str | None
    files_url: str | None  # The page from which its attachments can be downloaded.
    searching_until: datetime | None  # Until then, an unknown send cannot be called unsent.

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self.summary, *self.notes)


def card_of(services: ServerServices, approval: Approval) -> Card:
    """Gather all that a reviewer is shown of an approval."""
    now, is_unknown = services.database.now(), approval.status is Status.SEND_UNKNOWN
    with services.database.read() as connection:
        conversation = conversations.get(connection, approval.inbound_id or "")
        quotes = (
            quotes_of_mail(connection, conversation)
            if conversation
            else quotes_of_chat(connection, approval)
        )
        warnings = (
            *_agent_warnings(services, connection, approval),
            *warnings_of(connection, approval, conversation),
            *_recipient_warnings(services, connection, approval),
        )
        thread_url = thread_url_of(services, connection, conversation) if conversation else None
    record, basis = approval.conditions.record, approval.conditions.desk
    to_dos = to_dos_of(services, conversation) if conversation else ()
    summary = _summary(approval, conversation, to_dos) if conversation else ()
    notes = _notes(approval, conversation, to_dos) if conversation else ()
    page = services.config.server.card_url(approval.id)
    search_ends = approval.changed_at + services.policy.reconcile_for
    is_searching = is_unknown and services.policy.is_searching_for(approval, now)
    places = (place_of(each.page, each.heading) for each in (basis.passages if basis else ()))
    return Card(
        approval=approval,
        wording=wording_of(approval),
        title=field_line(title_of(approval)),
        state=state_in_words(approval),
        note=visible(approval.note or ""),
        is_urgent=bool(conversation and conversation.is_urgent),
        summary=tuple(map(field_line, summary)),
        notes=tuple(map(field_line, notes)),
        warnings=tuple(map(field_line, warnings)),
        requests=requests_of(conversation) if conversation else (),
        quotes=quotes,
        verified=_verified(record, approval) if record else (),
        passages=fields_of(*(("Passage", place) for place in places)),
        to_dos=to_dos,
        claims=_claims(approval),
        payload=payload_of(services, approval),
        form=editable_fields_of(services, approval),
        result=readable_result(approval),
        advice=field_line(advice_on_unknown(approval)) if is_unknown else "",
        may_renew=can_be_renewed(services, approval),
        may_refund=bool(conversation and _leads_to_a_refund(services, approval, conversation)),
        thread_url=thread_url,
        files_url=page if approval.draft.attachments else None,
        searching_until=search_ends if is_searching else None,
    )


def _summary(card: Approval, conversation: Conversation, to_dos: tuple[ToDo, ...]) -> Iterator[str]:
    """Say what the desk's first reply answers, and which tasks it opens."""
    record, basis = card.conditions.record, card.conditions.desk
    if basis is None or card.erased_at or card.step:
        return
    named = record_in_words(conversation, record.request_id if record else None)
    yield f"Answers {requests_in_words(playbooks_of(card), named)}."
    newest = {each.task.kind: each for each in to_dos if each.task.kind in basis.playbooks}
    for to_do in newest.values():
        if to_do.is_open and not to_do.task.is_too_late:
            yield f"Opens a task: {to_do.in_words}."
        else:
            yield f"Its task: {to_do.in_words}. {to_do.state}"


def _notes(card: Approval, conversation: Conversation, to_dos: tuple[ToDo, ...]) -> Iterator[str]:
    """Say what a desk's card confirms, how its record was found, and what comes of it."""
    record, basis = card.conditions.record, card.conditions.desk
    if is_reviewers_refund(card):
        yield f"{card.created_by} started this refund."
        return
    if basis is None or card.erased_at:
        return
    if card.step == ACTION_STEP:
        if basis.proven_by:
            yield f"The sender is proven. {basis.proven_by}"
        if card.status in OPEN:
            yield "Once the shop shows the change, the customer's confirmation gets its own card."
    elif card.step:
        for to_do in (each for each in to_dos if each.task.step == card.step):
            yield f"Confirms the task: {to_do.in_words}. {to_do.state}"
    if record and record.sender:
        count = len(record.found_among)
        which = f"the one of their {count} that fits" if count > 1 else "their only one"
        yield f"Its record was found by the sender's address, and is {which}."
    if conversation.note and conversation.approval_id == card.id:
        yield conversation.note


def _claims(approval: Approval) -> Fields:
    claims = ("Its reason", approval.agent_reason), ("The mail it acts on", approval.agent_mail)
    return tuple((label, visible(text)) for label, text in claims if text)


def _leads_to_a_refund(
    services: ServerServices, card: Approval, conversation: Conversation
) -> bool:
    """Say whether a card offers to start a refund. An action that may move money yet does not."""
    is_open_action = card.draft.is_action and card.status in OPEN
    return not is_open_action and services.refunds.may_refund(conversation)


def _agent_warnings(services: Services, connection: Connection, card: Approval) -> Iterator[str]:
    may_yet_happen = card.status in OPEN or card.status is Status.EXPIRED
    if may_yet_happen and agent_is_revoked(
        connection, services.policy, card, services.database.now()
    ):
        yield REVOKED


def _recipient_warnings(
    services: Services, connection: Connection, approval: Approval
) -> Iterator[str]:
    """Warn of new recipients, unless a record vouches for them or the desk answers the sender."""
    drafter, conditions = drafter_of(services, approval), approval.conditions
    if drafter and approval.status is Status.PENDING and not (conditions.record or conditions.desk):
        recipients = drafter.recipients(approval.draft)
        yield from known_recipients.warnings_for(
            connection, services.config, approval.draft, approval.creator, recipients
        )


def _verified(record: RecordCondition, approval: Approval) -> Fields:
    source = fields_of(("Source", source_of(record, approval)))
    return (*record_fields(record.request_id, facts_of(record)), *source)
