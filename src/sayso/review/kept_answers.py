"""Prepares the answer to one customer's question to be kept for the next who asks."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from sayso.config.wording import MAX_QUESTION
from sayso.desk import personal
from sayso.desk.case import ParsedMail, own_text, writer_name
from sayso.desk.decision import Desk
from sayso.desk.letter_body import body_of
from sayso.desk.names import Place, find_names
from sayso.desk.personal import Customer, Detail, Kind
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.replies import PLACEHOLDER
from sayso.desk.words import sentences
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.status import OPEN, Status
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.mail.addresses import mailbox_key
from sayso.store.tables import IS_ORDER_ACTION, approvals
from sayso.text import unix_newlines

_READ = 10_000  # Characters of the mail.
_MOST_IDS = 5
_FRAME = re.compile(r"letter\.(?:opening|update|closing).*|question\..+")


@dataclass(frozen=True)
class Proposal:
    """A question and its answer, not yet checked."""

    question: str
    answer: str
    language: str


def can_be_kept(services: Services, conversation: Conversation, actor: Actor) -> bool:
    """Say whether the mail may be a question, and this reviewer may keep an answer to it."""
    found, chosen = conversation.answer.classification, conversation.chosen
    readings = (
        *conversation.requests,
        *(chosen.requests if chosen else ()),
        *(found.guesses if found and not found.is_sure else ()),
    )
    is_a_question = "question" in readings or Reason.NO_ANSWER in conversation.reasons
    desk = services.config.desk_of(conversation.mailbox)
    may_keep = desk is not None and services.settings.may_change(actor, ("desks", desk))
    return is_a_question and may_keep and not conversation.is_erased


def trace_of(conversation_id: str, address: str) -> str:
    """Return a digest by which `sayso forget` finds the answer once its mail is erased."""
    return sha256(f"{conversation_id} {mailbox_key(address)}".encode()).hexdigest()


def source_of(services: Services, conversation_id: str) -> Conversation | None:
    """Return the conversation that an answer was kept from, unless it has been erased."""
    with services.database.read() as connection:
        conversation = conversations.get(connection, conversation_id)
    return conversation if conversation and not conversation.is_erased else None


def proposal_for(services: Services, desk: Desk, conversation: Conversation) -> Proposal:
    """Return the customer's question, and the reply without its greeting and signature."""
    parsed, reply = _exchange(services, conversation)
    language = desk.language_of(conversation.answer)
    return Proposal(_question_in(conversation, parsed), _answer_in(reply, desk, language), language)


def customer_of(
    services: Services, desk: Desk, conversation: Conversation | None, proposal: Proposal
) -> Customer:
    """Return what is known of the customer, and of any record that the proposal cites.

    This may ask a record source, so call it outside a transaction.
    """
    details = list(_of_cited_records(desk, proposal.question, proposal.answer))
    if conversation:
        parsed, reply = _exchange(services, conversation)
        details += _in_the_mails(conversation, parsed, reply)
        details += _of_cited_records(desk, conversation.subject, parsed.mail.text)
        for record in desk.sources.recent_of(conversation.customer):
            details += personal.details_of_record(record)
    public = "\n".join((desk.mailbox.signature, *desk.mailbox.own_addresses))
    return Customer(tuple(dict.fromkeys(details)), public)


def _exchange(services: Services, conversation: Conversation) -> tuple[ParsedMail, str]:
    """The mail, and the text of its reply if one has been sent or is waiting."""
    with services.database.read() as connection:
        replies = queries.find(
            connection,
            approvals.c.inbound_id == (conversation.joined_to or conversation.id),
            queries.has_status_unindexed(Status.SENT, *OPEN),
            ~IS_ORDER_ACTION,
            limit=1,
        )
        reply = replies[0].draft.message_text if replies else ""
        return stored.parsed_mail_of(connection, conversation.seq), reply


def _question_in(conversation: Conversation, parsed: ParsedMail) -> str:
    body, classification = body_of(own_text(parsed)[:_READ]), conversation.answer.classification
    asked = [each for each in sentences(body) if each.endswith("?")]
    found = classification.words_of("question") if classification else ""
    # Beside another request, only the classifier can tell which words are the question.
    has_others = len(conversation.requests) > 1 and found
    question = body_of(found) if has_others else " ".join(asked) or body or conversation.subject
    return textwrap.shorten(question, MAX_QUESTION, placeholder=" …")


def _answer_in(reply: str, desk: Desk, language: str) -> str:
    """The reply without what the desk puts around each answer anyway."""
    text = reply.strip().removesuffix(unix_newlines(desk.mailbox.signature).strip())
    for key, phrase in desk.replies.phrases(language).items():
        literals = [re.escape(each) for each in PLACEHOLDER.split(phrase)[::2]]
        if _FRAME.fullmatch(key) and literals[0]:
            text = re.sub(rf"(?m)^{'.+?'.join(literals)}\s*", "", text, count=1)
    return body_of(text)


def _of_cited_records(desk: Desk, subject: str, text: str) -> Iterator[Detail]:
    with suppress(SourceUnavailable):
        for cited in desk.sources.ids_in(subject[:_READ], text[:_READ])[:_MOST_IDS]:
            yield from personal.details_of_id(cited.typed)
            for record in desk.sources.records_with(cited.key):
                yield from personal.details_of_record(record)


def _in_the_mails(conversation: Conversation, parsed: ParsedMail, reply: str) -> Iterator[Detail]:
    yield Kind.MAIL, conversation.customer
    yield from personal.details_of_id(conversation.request_id or "")
    shown = writer_name(parsed)
    names = (
        *(n for n in find_names(parsed.mail.text[:_READ], [shown]) if n.place is not Place.PROSE),
        *(n for n in find_names(reply[:_READ]) if n.place is Place.GREETING),
    )
    # A needless flag costs a tick, so what only may be their signature counts too.
    likely = (each.text for each in names if each.is_certain or each.place is Place.SIGNATURE)
    for name in (shown, *likely):
        yield from personal.details_of_name(name)
    if found := conversation.answer.classification:
        yield from personal.details_of_address(found.address or "")
