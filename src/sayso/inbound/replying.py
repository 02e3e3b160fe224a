"""A card for a stop, with words that a person has written or chosen."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from sayso.channels import email
from sayso.core import Core
from sayso.desk.addressee import addressed_to
from sayso.desk.decision import Desk, reply_address
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.replies import MissingFact, states_facts
from sayso.desk.sources import Match
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Proposal
from sayso.gate.conditions import Broken, Conditions, RecordCondition
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.status import Status
from sayso.inbound import items, stored, threads
from sayso.inbound.checks import record_condition
from sayso.inbound.items import Item, Stage
from sayso.store import Transaction

_OWN_WORDS = "Write your own reply."


@dataclass(frozen=True)
class Words:
    text: str
    basis: RecordCondition | None = None  # If they state facts of a record.
    ask_for_number: bool = False
    saved_reply: str | None = None
    edit_of: Approval | None = None  # The expired card whose edited text they are.


def add_card(
    core: Core, transaction: Transaction, item: Item, actor: Actor, words: Words
) -> Approval:
    connection, desk = transaction.connection, core.config.desk_of(item.mailbox)
    if Reason.NEEDS_ACTION in item.reasons:
        fix = "Do what it asks at the place that it names, then mark it handled."
        raise conflict("automated", "A robot wrote this mail, so it gets no reply.", fix)
    reading = stored.reading_of(connection, item.seq)
    recipient = reply_address(reading)
    draft = email.reply_draft(
        item.mailbox,
        core.config.mailboxes[item.mailbox],
        reading.mail.headers,
        to=recipient,
        text=words.text,
        thread_id=stored.provider_thread_of(connection, item.seq),
    )
    contacts = (item.customer, recipient, *(words.basis.contacts if words.basis else ()))
    thread = threads.as_it_stands(connection, item, contacts)
    kept = {"awaits_number": words.ask_for_number, "saved_reply": words.saved_reply}
    items.update(transaction, item, stage=Stage.DONE, due_at=None, **kept)
    proposal = Proposal(
        draft=draft,
        creator=actor,
        recipient_label=draft.recipient_id,
        thread_key=item.thread_key,
        lifetime=core.policy.lifetime(desk),
        conditions=Conditions(record=words.basis, thread=thread),
        desk=desk,
        inbound_id=item.id,
    )
    if old := words.edit_of:
        proposal = replace(
            proposal,
            draft=replace(draft, message_text=words.text),  # As typed, with no signature added.
            creator=old.creator,
            recipient_label=old.recipient_label,
            edited_by=old.edited_by,
        )
    return core.ledger.add(transaction, proposal, actor)


def expired_own_card(connection: Connection, item: Item) -> Approval | None:
    """The item's expired card, if a person wrote, chose or edited its words."""
    card = queries.get(connection, item.approval_id or "")
    if card is None or card.status is not Status.EXPIRED or card.erased_at:
        return None
    return card if card.creator_kind != "desk" or card.edited_by else None


def carried_words(core: Core, item: Item) -> Words | None:
    """A person's words from the item's expired card, on the record as it is now.

    None if there are none, or if they may not go to this customer any more. It may ask a source,
    so it runs outside a transaction.
    """
    with core.database.read() as connection:
        card = expired_own_card(connection, item)
        if card is None or core.checks.news(connection, card.conditions):
            return None
    basis, desk = card.conditions.record, core.desks.get(item.mailbox)
    words = Words(
        card.draft.message_text,
        basis,
        ask_for_number=item.awaits_number,
        saved_reply=item.saved_reply,
        edit_of=card if card.edited_by else None,
    )
    if basis is None or not isinstance(core.checks.record(basis), Broken):
        return words
    if desk is None:
        return None
    with suppress(Refusal, SourceUnavailable):
        if item.saved_reply and card.creator_kind != "desk" and not card.edited_by:
            return saved_words(core, desk, item, item.saved_reply)
        if match := _record_for(desk, basis.request_id, item.customer, card.draft.recipient_id):
            return replace(words, basis=record_condition(desk.sources, match))
    return None


def saved_words(core: Core, desk: Desk, item: Item, name: str) -> Words:
    """It may ask a source, so it runs outside a transaction."""
    language = desk.language_of(item.answer)
    template = desk.replies.saved(name, language)
    if template is None:
        raise conflict("no_saved_reply", "The desk has no such saved reply.", _OWN_WORDS)
    with core.database.read() as connection:
        reading = stored.reading_of(connection, item.seq)
    try:
        if match := _record_for(desk, item.request_id, item.customer, reply_address(reading)):
            text = desk.replies.fill(template, addressed_to(match.record, reading), language)
            basis = record_condition(desk.sources, match) if states_facts(template) else None
            return Words(text, basis, saved_reply=name)
    except (SourceUnavailable, MissingFact) as error:
        if states_facts(template):
            raise conflict("no_facts", str(error), _OWN_WORDS) from None
    if states_facts(template):
        problem = "This reply states facts, and no single record has the recipient as a contact."
        raise conflict("no_facts", problem, _OWN_WORDS)
    return Words(desk.replies.without_a_record(template))


def _record_for(desk: Desk, request_id: str | None, *addresses: str) -> Match | None:
    """The one record with this id, if all of the addresses are its contacts."""
    matches = desk.sources.lookup(request_id) if request_id else []
    if len(matches) == 1 and all(matches[0].record.has_contact(a.lower()) for a in addresses):
        return matches[0]
    return None
