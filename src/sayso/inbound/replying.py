"""A card for a stop, with words that a person has written or chosen."""

from dataclasses import dataclass

from sayso.channels import email
from sayso.core import Core
from sayso.desk.decision import Desk, reply_address
from sayso.desk.record import SourceUnavailable
from sayso.desk.replies import MissingFact, states_facts
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Proposal
from sayso.gate.conditions import Conditions, RecordCondition
from sayso.gate.refusal import conflict
from sayso.inbound import items, stored, threads
from sayso.inbound.checks import record_condition
from sayso.inbound.items import Item
from sayso.store import Transaction

_OWN_WORDS = "Write your own reply."


@dataclass(frozen=True)
class Words:
    text: str
    basis: RecordCondition | None = None  # If they state facts of a record.
    ask_for_number: bool = False


def add_card(
    core: Core, transaction: Transaction, item: Item, actor: Actor, words: Words
) -> Approval:
    connection, desk = transaction.connection, core.config.desk_of(item.mailbox)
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
    thread = threads.as_it_stands(connection, item, (item.customer, recipient))
    items.update(transaction, item, awaits_number=words.ask_for_number)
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
    return core.ledger.add(transaction, proposal, actor)


def saved_words(core: Core, desk: Desk, item: Item, name: str) -> Words:
    """It may ask a source, so it runs outside a transaction."""
    language = desk.language_of(item.answer)
    template = desk.replies.saved(name, language)
    if template is None:
        raise conflict("no_saved_reply", "The desk has no such saved reply.", _OWN_WORDS)
    with core.database.read() as connection:
        recipient = reply_address(stored.reading_of(connection, item.seq))
    try:
        matches = desk.sources.lookup(item.request_id) if item.request_id else []
        if len(matches) == 1 and all(
            map(matches[0].record.has_contact, (item.customer, recipient))
        ):
            text = desk.replies.fill(template, matches[0].record, language)
            has_facts = states_facts(template)
            return Words(text, record_condition(desk.sources, matches[0]) if has_facts else None)
    except (SourceUnavailable, MissingFact) as error:
        if states_facts(template):
            raise conflict("no_facts", str(error), _OWN_WORDS) from None
    if states_facts(template):
        problem = "This reply states facts, and no single record has the recipient as a contact."
        raise conflict("no_facts", problem, _OWN_WORDS)
    return Words(desk.replies.without_a_record(template))
