"""Makes a card for a stop, from a text that a person has written or chosen."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from sayso.desk.decision import Desk, reply_address
from sayso.desk.identify import addressed_to
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.replies import MissingFact, states_facts
from sayso.desk.sources import Match
from sayso.gate import mail_draft, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Broken, Conditions, Proposal, RecordCondition
from sayso.gate.draft import Draft
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.status import Status
from sayso.inbox import conversations, stored, threads
from sayso.inbox.bounds import require_not_to_itself
from sayso.inbox.checks import FACTS_CHANGED, record_condition
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.services import Services
from sayso.store import Transaction

_WRITE_YOUR_OWN = "Write your own reply."


@dataclass(frozen=True)
class ReplyText:
    """The text of a reply, and what it rests on."""

    text: str
    basis: RecordCondition | None = None  # If it states facts of a record.
    ask_for_number: bool = False
    saved_reply: str | None = None
    edit_of: Approval | None = None  # The expired card whose text this is.


def add_card(
    services: Services,
    transaction: Transaction,
    conversation: Conversation,
    actor: Actor,
    reply: ReplyText,
) -> Approval:
    """Make a pending card that answers a conversation with this text."""
    connection, desk = transaction.connection, services.config.desk_of(conversation.mailbox)
    if Reason.NEEDS_ACTION in conversation.reasons:
        raise written_by_a_robot()
    old = reply.edit_of
    # An expired card comes back as it was, with its subject, its copies and its files.
    draft = old.draft if old else draft_for(services, connection, conversation, reply.text)
    require_not_to_itself(services, draft)
    on_record = reply.basis.contacts if reply.basis else ()
    contacts = (conversation.customer, draft.recipient_id, *on_record)
    thread = threads.as_it_stands(connection, conversation, contacts)
    kept = {"awaits_number": reply.ask_for_number, "saved_reply": reply.saved_reply}
    if old is None:
        conversations.set_result(transaction, conversation, playbooks=())
    conversations.update(transaction, conversation, stage=Stage.DONE, due_at=None, **kept)
    proposal = Proposal(
        draft=draft,
        creator=actor,
        recipient_label=draft.recipient_id,
        thread_key=conversation.thread_key,
        lifetime=services.policy.lifetime(desk),
        conditions=Conditions(record=reply.basis, thread=thread, desk=old and old.conditions.desk),
        desk=desk,
        inbound_id=conversation.id,
        step=conversation.step,
    )
    if old:
        proposal = replace(
            proposal,
            creator=old.creator,
            recipient_label=old.recipient_label,
            edited_by=old.edited_by,
        )
    return services.state_machine.add(transaction, proposal, actor)


def draft_for(
    services: Services, connection: Connection, conversation: Conversation, text: str
) -> Draft:
    """Return the draft that answers a conversation's mail, as a mail client would address it."""
    parsed = stored.parsed_mail_of(connection, conversation.seq)
    return mail_draft.reply_draft(
        conversation.mailbox,
        services.config.mailboxes[conversation.mailbox],
        parsed.mail.headers,
        to=reply_address(parsed),
        text=text,
        thread_id=stored.provider_thread_of(connection, conversation.seq),
    )


def written_by_a_robot() -> Refusal:
    fix = "Do what it asks at the place that it names, then mark it handled."
    return conflict("automated", "A robot wrote this mail, so it gets no reply.", fix)


def expired_own_card(connection: Connection, conversation: Conversation) -> Approval | None:
    """Return the conversation's expired card, if a person wrote, chose or edited its text."""
    card = queries.get(connection, conversation.approval_id or "")
    if (
        card is None
        or card.status is not Status.EXPIRED
        or card.erased_at
        or card.conditions.action
    ):
        return None
    return card if card.creator_kind != "desk" or card.edited_by else None


def carried_text(services: Services, conversation: Conversation) -> ReplyText | None:
    """Return a person's text from an expired card, based on the record as it is now.

    None if there is no such text, or if it may not go to this customer any more. This may ask a
    record source, so call it outside a transaction.
    """
    with services.database.read() as connection:
        card = expired_own_card(connection, conversation)
        if card is None or services.checks.news(connection, card.conditions):
            return None
    basis, desk = card.conditions.record, services.desks.get(conversation.mailbox)
    reply = ReplyText(
        card.draft.message_text,
        basis,
        ask_for_number=conversation.awaits_number,
        saved_reply=conversation.saved_reply,
        edit_of=card,
    )
    finding = services.checks.sources(card.conditions)
    if not isinstance(finding, Broken):
        return reply
    # The record may now name another invoice.
    if finding != FACTS_CHANGED or basis is None or desk is None or card.draft.attachments:
        return None
    with suppress(Refusal, SourceUnavailable):
        if conversation.saved_reply and card.creator_kind != "desk" and not card.edited_by:
            return saved_text(services, desk, conversation, conversation.saved_reply)
        recipients = services.drafters[card.draft.account].recipients(card.draft)
        if match := _record_for(desk, basis.request_id, conversation.customer, *recipients):
            found_by = {"sender": basis.sender, "found_among": basis.found_among}
            fresh = record_condition(desk.sources, match).model_copy(update=found_by)
            return replace(reply, basis=fresh)
    return None


def saved_text(services: Services, desk: Desk, conversation: Conversation, name: str) -> ReplyText:
    """Fill in a saved reply. This may ask a record source, so call it outside a transaction."""
    language = desk.language_of(conversation.answer)
    template = desk.replies.saved(name, language)
    if template is None:
        raise conflict("no_saved_reply", "The desk has no such saved reply.", _WRITE_YOUR_OWN)
    with services.database.read() as connection:
        parsed = stored.parsed_mail_of(connection, conversation.seq)
    try:
        if match := _record_for(
            desk, conversation.request_id, conversation.customer, reply_address(parsed)
        ):
            text = desk.replies.fill(template, addressed_to(match.record, parsed), language)
            basis = record_condition(desk.sources, match) if states_facts(template) else None
            return ReplyText(text, basis, saved_reply=name)
    except (SourceUnavailable, MissingFact) as error:
        if states_facts(template):
            raise conflict("no_facts", str(error), _WRITE_YOUR_OWN) from None
    if states_facts(template):
        problem = "This reply states facts, and no single record has the recipient as a contact."
        raise conflict("no_facts", problem, _WRITE_YOUR_OWN)
    return ReplyText(desk.replies.without_a_record(template))


def _record_for(desk: Desk, request_id: str | None, *addresses: str) -> Match | None:
    """Return the one record with this id, if all of the addresses are its contacts."""
    matches = desk.sources.lookup(request_id) if request_id else []
    if len(matches) == 1 and all(matches[0].record.has_contact(a.lower()) for a in addresses):
        return matches[0]
    return None
