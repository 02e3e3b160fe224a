"""Makes the card of a composer's words: whose draft it is, and what it is signed with."""

from dataclasses import replace

from sayso.gate import audit
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import EDITED, Approval, Conditions, Proposal
from sayso.gate.draft import Draft
from sayso.gate.status import Status
from sayso.inbox import conversations, edits, snippets
from sayso.inbox.bounds import require_not_to_itself
from sayso.inbox.composing import Writing
from sayso.inbox.conversations import Stage
from sayso.inbox.services import Services
from sayso.inbox.targets import Target
from sayso.store import Transaction


def proposal_for(
    services: Services,
    target: Target,
    origin: Approval | None,
    base: Draft,
    draft: Draft,
    writing: Writing,
    reviewer: Actor,
) -> Proposal:
    """Propose a draft as an edit of the card that it began with, or else as the reviewer's own."""
    mail = target.conversation
    if mail is None:
        assert target.card is not None
        return _edit_of(services, target.card, draft, reviewer)
    desk = services.config.desk_of(mail.mailbox)
    recipients, before = map(services.drafters[mail.mailbox].recipients, (draft, base))
    conditions = _conditions(writing, recipients)
    own = Proposal(
        draft=draft,
        creator=reviewer,
        recipient_label=draft.recipient_id,
        thread_key=mail.thread_key,
        lifetime=services.policy.lifetime(desk),
        conditions=Conditions(thread=conditions.thread),
        desk=desk,
        inbound_id=mail.id,
        supersedes=target.pending.id if target.pending else None,
        step=mail.step,
    )
    if recipients != before:
        services.policy.require_proposer(reviewer, mail.mailbox, recipients)
        require_not_to_itself(services, draft)
        return own
    record = conditions.record
    if record and not {*recipients} <= {each.lower() for each in record.contacts}:
        return own
    # The desk vouches for a reply only while it has its record, and answers the newest mail.
    if origin is None or origin.inbound_id != mail.id or (origin.conditions.record and not record):
        return replace(own, conditions=Conditions(record=record, thread=conditions.thread))
    # Words that are kept in spite of a change are the reviewer's, even if the desk wrote them.
    is_unchanged = draft == origin.draft and not writing.footing.told
    return replace(
        own,
        creator=origin.creator,
        recipient_label=origin.recipient_label,
        conditions=conditions,
        edited_by=origin.edited_by if is_unchanged else reviewer.name,
    )


def add(
    services: Services,
    transaction: Transaction,
    target: Target,
    proposal: Proposal,
    writing: Writing,
    reviewer: Actor,
) -> Approval:
    """Return the pending card if it is this very draft, or else make one in its place.

    A conversation's tasks stay as they are.
    """
    old, mail, state_machine = target.pending, target.conversation, services.state_machine
    if old and old.ends_at <= transaction.now:
        state_machine.expire(transaction, old, SERVER)
    elif old and _is_the_same(services, transaction, old, proposal):
        return old
    elif old:
        state_machine.move(transaction, old, Status.SUPERSEDED, reviewer, reason=EDITED)
    if mail and proposal.creator == reviewer:
        audit.record(transaction, reviewer, "mail.reply_written", mail.id)
        conversations.set_result(transaction, mail, playbooks=())
    if mail:
        was_asking = mail.awaits_number and writing.footing.origin is not None
        asks = was_asking or snippets.ASK_FOR_NUMBER in writing.words.used
        in_hand = {"stage": Stage.DONE, "due_at": None, "saved_reply": None}
        conversations.update(transaction, mail, awaits_number=asks, **in_hand)
    return state_machine.add(transaction, proposal, reviewer)


def _edit_of(services: Services, card: Approval, draft: Draft, reviewer: Actor) -> Proposal:
    """Propose an edit of a draft that has no conversation. Its creator's grant still holds."""
    lifetime = card.lifetime_left(services.database.now(), services.policy.lifetime(None))
    if draft == card.draft:
        return card.successor(lifetime)
    revision = edits.revision_to(services, card, draft)
    return replace(card.successor(lifetime), edited_by=reviewer.name, **vars(revision))


def _conditions(writing: Writing, recipients: tuple[str, ...]) -> Conditions:
    """Add to the words' footing the facts and passages that were put in, and who gets them."""
    conditions, used = writing.footing.conditions, writing.words.used
    record = writing.footing.record if any(map(snippets.has_facts, used)) else conditions.record
    if desk := conditions.desk:
        passages = dict.fromkeys((*desk.passages, *filter(None, map(snippets.passage_in, used))))
        desk = desk.model_copy(update={"passages": tuple(passages)})
    if thread := conditions.thread:
        contacts = {*thread.contacts, *recipients, *(record.contacts if record else ())}
        thread = thread.model_copy(update={"contacts": tuple(sorted(contacts))})
    return Conditions(record=record, thread=thread, desk=desk)


def _is_the_same(
    services: Services, transaction: Transaction, card: Approval, proposal: Proposal
) -> bool:
    """Say whether a card has this draft, and rests on what has just been checked."""
    signed, checked = card.conditions, proposal.conditions
    is_alike = (card.draft, signed.record, signed.desk) == (
        proposal.draft,
        checked.record,
        checked.desk,
    )
    return is_alike and not services.checks.news(transaction.connection, signed)
