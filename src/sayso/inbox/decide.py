"""Step 4: asks the desk about a classified conversation, and makes a card or a stop."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import Connection

from sayso.desk.decision import Decision
from sayso.desk.reasons import Reason
from sayso.desk.sources import Choice
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Conditions, Proposal, RecordCondition
from sayso.gate.status import Status
from sayso.inbox import closing, conversations, merging, stored, threads, waiting
from sayso.inbox.cases import case_of
from sayso.inbox.checks import record_condition
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.known_recipients import is_known_recipient
from sayso.inbox.services import Services
from sayso.log import describe
from sayso.store import Transaction
from sayso.store.tables import approvals

MAX_LOOKUP_RETRIES = 3
# With one of these, the sender's own records are not looked up.
NOT_LOOKED_UP = frozenset((Reason.RATE_LIMITED, Reason.LOOKUP_FAILED, Reason.NEEDS_ACTION))
# With one of these, a reply would go to someone who is no contact of the record.
NOT_ON_THE_RECORD = frozenset((Reason.SENDER_NOT_AUTHORIZED, Reason.REPLY_TO_MISMATCH))

_LOOKUP_PAUSE = timedelta(seconds=1)
_CRASHED = Decision(
    (Reason.DRAFT_FAILED,), note="The server died each time it looked at this mail."
)


@dataclass(frozen=True)
class _Findings:
    """What the record sources said. It is gathered first, since no transaction may wait for one."""

    decision: Decision
    basis: RecordCondition | None = None
    choices: tuple[Choice, ...] = ()


def decide_next(services: Services, is_suspect: bool = False) -> bool:
    """Decide the next conversation that is due. False if there is none."""
    with services.database.read() as connection:
        conversation = conversations.next_due(
            connection, Stage.DECIDE, services.desks, services.database.now()
        )
    if conversation is None:
        return False
    has_crashed = is_suspect and stored.has_crashed_too_often(services.database, conversation.seq)
    findings = _Findings(_CRASHED) if has_crashed else _look_up(services, conversation)
    with services.database.write() as transaction:
        if conversations.get(transaction.connection, conversation.id) == conversation:
            _apply(services, transaction, conversation, findings)
    return True


def decision_for(services: Services, conversation: Conversation) -> Decision:
    """Return what the desk would decide now, without storing it."""
    desk = services.desks[conversation.mailbox]
    with services.database.read() as connection:
        case = case_of(connection, conversation, desk)
        thread_id = stored.provider_thread_of(connection, conversation.seq)
    try:
        return desk.decide(case, conversation.answer, thread_id)
    except Exception as error:  # A fault of ours stops this mail, not the queue behind it.
        return Decision((Reason.DRAFT_FAILED,), note=describe(error))


def _look_up(services: Services, conversation: Conversation) -> _Findings:
    sources = services.desks[conversation.mailbox].sources
    decision = decision_for(services, conversation)
    if decision.match:
        return _Findings(decision, record_condition(sources, decision.match))
    # The sender's records also tell a customer from a stranger, even where none can be picked.
    if NOT_LOOKED_UP.isdisjoint(decision.reasons):
        return _Findings(decision, choices=sources.choices_for(conversation.customer))
    return _Findings(decision)


def _apply(
    services: Services, transaction: Transaction, conversation: Conversation, findings: _Findings
) -> None:
    """Store a decision and make its card, unless the conversation is retried or merged first."""
    decision, connection = findings.decision, transaction.connection
    if Reason.LOOKUP_FAILED in decision.reasons and conversation.tries < MAX_LOOKUP_RETRIES:
        due_at = transaction.now + _LOOKUP_PAUSE
        conversations.update(transaction, conversation, tries=conversation.tries + 1, due_at=due_at)
        return
    record, customer = decision.match.record if decision.match else None, conversation.customer
    # A stranger who cites a record does not get merged with its contacts' mail.
    contacts = record.contacts if record and record.has_contact(customer) else (customer,)
    if merging.merge_if_related(
        services.state_machine, transaction, conversation, contacts, decision
    ):
        return
    if decision.draft and threads.colleague_answered(connection, conversation, contacts):
        decision = replace(decision, draft=None, reasons=(Reason.ALREADY_ANSWERED,))
    elif decision.draft and merging.newer_open(connection, conversation, contacts):
        # The customer has written more mails since than can be merged.
        decision = replace(decision, draft=None, reasons=(Reason.RATE_LIMITED,))
    actor = Actor("desk", services.desks[conversation.mailbox].name)
    _store(transaction, conversation, replace(findings, decision=decision), actor)

    if Reason.ALREADY_ANSWERED in decision.reasons:
        closing.close_answered(transaction, conversation.thread_key)
    elif decision.draft and not waiting.is_worth_a_card(services, transaction, conversation):
        conversations.leave_waiting(transaction, conversation)
    elif decision.draft:
        thread = threads.as_it_stands(connection, conversation, contacts)
        proposal = Proposal(
            draft=decision.draft,
            creator=actor,
            recipient_label=decision.recipient_name or decision.draft.recipient_id,
            thread_key=conversation.thread_key,
            lifetime=services.policy.lifetime(actor.name),
            conditions=Conditions(record=findings.basis, thread=thread),
            desk=actor.name,
            inbound_id=conversation.id,
            supersedes=_predecessor(connection, conversation),
        )
        services.state_machine.add(transaction, proposal, actor)


def _store(
    transaction: Transaction, conversation: Conversation, findings: _Findings, actor: Actor
) -> None:
    decision = findings.decision
    record = decision.match.record if decision.match else None
    found, customer = conversation.answer.classification, conversation.customer
    is_on_a_record = bool(findings.choices or (record and record.has_contact(customer)))
    is_known = is_on_a_record or is_known_recipient(transaction.connection, "email", customer)
    conversations.set_result(
        transaction,
        conversation,
        stage=Stage.DONE,
        # Such a stop waits for its source.
        due_at=transaction.now if Reason.LOOKUP_FAILED in decision.reasons else None,
        outcome=decision.outcome,
        reasons=decision.reasons,
        request_id=decision.request_id,
        facts=record.facts if record else None,
        approval_id=None,
        requests=found.requests if found else (),
        playbooks=decision.playbooks if decision.draft else (),
        is_urgent=decision.is_urgent,
        is_spam=bool(found and found.is_spam and not is_known),
    )
    conversations.update(
        transaction,
        conversation,
        note=decision.note or _own_note(conversation, decision),
        choices=[vars(each) for each in findings.choices] or None,
        guesses=[each.model_dump() for each in decision.guesses] or None,
        is_known=is_known,
        attention=None,
    )
    reasons = [reason.value for reason in decision.reasons] or None
    audit.record(transaction, actor, f"mail.{decision.outcome}", conversation.id, reasons=reasons)


def _own_note(conversation: Conversation, decision: Decision) -> str | None:
    """Keep the note of a mail that could not be fetched: nothing else tells which mail it was."""
    return conversation.note if Reason.UNREADABLE in decision.reasons else None


def _predecessor(connection: Connection, conversation: Conversation) -> str | None:
    """Return the id of the withdrawn card that a new one replaces."""
    is_alone = threads.is_alone(connection, conversation)
    merged = [conversation] if is_alone else conversations.merged(connection, conversation)
    replaced = queries.find(
        connection,
        approvals.c.inbound_id.in_([each.id for each in merged]),
        queries.has_status_unindexed(Status.SUPERSEDED),
        approvals.c.superseded_by.is_(None),
        newest_first=True,
        limit=1,
    )
    return replaced[0].id if replaced else None
