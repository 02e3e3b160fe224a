"""Turns a classified mail into a draft or a stop."""

from dataclasses import dataclass, replace
from datetime import timedelta

from sqlalchemy import Connection

from sayso.core import Core
from sayso.desk.addressee import addressed_to
from sayso.desk.decision import Decision
from sayso.desk.reasons import Reason
from sayso.desk.sources import Choice
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Proposal
from sayso.gate.conditions import Conditions, RecordCondition
from sayso.gate.status import Status
from sayso.inbound import closing, crashes, items, joining, stored, threads, waiting
from sayso.inbound.cases import case_of
from sayso.inbound.checks import record_condition
from sayso.inbound.items import Item, Stage
from sayso.outbound.acquaintance import is_acquaintance
from sayso.runtime.log import describe
from sayso.store import Transaction
from sayso.store.tables import approvals

MAX_LOOKUP_RETRIES = 3
# With one of these, the sender's own records are not looked up.
NOT_LOOKED_UP = frozenset((Reason.RATE_LIMITED, Reason.LOOKUP_FAILED, Reason.NEEDS_ACTION))
_LOOKUP_PAUSE = timedelta(seconds=1)
_DEADLY = Decision((Reason.DRAFT_FAILED,), note="The server died each time it looked at this mail.")


@dataclass(frozen=True)
class _Findings:
    """All that takes a source's answer, and so is gathered before the transaction."""

    decision: Decision
    basis: RecordCondition | None = None
    choices: tuple[Choice, ...] = ()


def settle_next(core: Core, is_suspect: bool = False) -> bool:
    """False if no item is waiting."""
    with core.database.read() as connection:
        item = items.next_due(connection, Stage.DECIDE, core.desks, core.database.now())
    if item is None:
        return False
    is_deadly = is_suspect and crashes.has_crashed_too_often(core.database, item.seq)
    findings = _Findings(_DEADLY) if is_deadly else _find_out(core, item)
    with core.database.write() as transaction:
        if items.get(transaction.connection, item.id) == item:
            _settle(core, transaction, item, findings)
    return True


def decide(core: Core, item: Item) -> Decision:
    desk = core.desks[item.mailbox]
    with core.database.read() as connection:
        case = case_of(connection, item, desk)
        thread_id = stored.provider_thread_of(connection, item.seq)
    try:
        return desk.decide(case, item.answer, thread_id)
    except Exception as error:  # A fault of ours stops this mail, not the queue behind it.
        return Decision((Reason.DRAFT_FAILED,), note=describe(error))


def _find_out(core: Core, item: Item) -> _Findings:
    sources, decision = core.desks[item.mailbox].sources, decide(core, item)
    if decision.match:
        return _Findings(decision, record_condition(sources, decision.match))
    # They also tell a customer from a stranger, where none can be picked.
    is_worth_a_list = NOT_LOOKED_UP.isdisjoint(decision.reasons)
    return _Findings(
        decision, choices=sources.choices_for(item.customer) if is_worth_a_list else ()
    )


def _settle(core: Core, transaction: Transaction, item: Item, findings: _Findings) -> None:
    decision, connection = findings.decision, transaction.connection
    if Reason.LOOKUP_FAILED in decision.reasons and item.tries < MAX_LOOKUP_RETRIES:
        due_at = transaction.now + _LOOKUP_PAUSE
        items.update(transaction, item, tries=item.tries + 1, due_at=due_at)
        return
    record = decision.match.record if decision.match else None
    # A stranger who cites a record does not get to join its contacts' mail.
    contacts = record.contacts if record and record.has_contact(item.customer) else (item.customer,)
    if joining.join_if_related(core.ledger, transaction, item, contacts, decision):
        return
    if decision.draft and threads.colleague_answered(connection, item, contacts):
        decision = replace(decision, draft=None, reasons=(Reason.ALREADY_ANSWERED,))
    elif decision.draft and joining.newer_open(connection, item, contacts):  # Too many to join.
        decision = replace(decision, draft=None, reasons=(Reason.RATE_LIMITED,))
    actor = Actor("desk", core.desks[item.mailbox].name)
    _store(transaction, item, replace(findings, decision=decision), actor)

    if Reason.ALREADY_ANSWERED in decision.reasons:
        closing.close_answered(transaction, item.thread_key)
    elif decision.draft and not waiting.is_worth_a_card(core, transaction, item):
        items.leave_waiting(transaction, item)
    elif decision.draft and record:
        thread = threads.as_it_stands(connection, item, contacts)
        name = addressed_to(record, stored.reading_of(connection, item.seq)).name
        proposal = Proposal(
            draft=decision.draft,
            creator=actor,
            recipient_label=name or decision.draft.recipient_id,
            thread_key=item.thread_key,
            lifetime=core.policy.lifetime(actor.name),
            conditions=Conditions(record=findings.basis, thread=thread),
            desk=actor.name,
            inbound_id=item.id,
            supersedes=_predecessor(connection, item),
        )
        core.ledger.add(transaction, proposal, actor)


def _store(transaction: Transaction, item: Item, findings: _Findings, actor: Actor) -> None:
    decision = findings.decision
    record = decision.match.record if decision.match else None
    items.set_result(
        transaction,
        item,
        stage=Stage.DONE,
        # Such a stop waits for its source.
        due_at=transaction.now if Reason.LOOKUP_FAILED in decision.reasons else None,
        outcome=decision.outcome,
        reasons=decision.reasons,
        request_id=decision.request_id,
        facts=record.facts if record else None,
        approval_id=None,
    )
    is_on_a_record = bool(findings.choices or (record and record.has_contact(item.customer)))
    items.update(
        transaction,
        item,
        note=decision.note or _own_note(item, decision),
        choices=[vars(each) for each in findings.choices] or None,
        is_known=is_on_a_record or is_acquaintance(transaction.connection, "email", item.customer),
        attention=None,
    )
    reasons = [reason.value for reason in decision.reasons] or None
    audit.record(transaction, actor, f"mail.{decision.outcome}", item.id, reasons=reasons)


def _own_note(item: Item, decision: Decision) -> str | None:
    """For a mail that could not be fetched, the note is all that tells which it was."""
    return item.note if Reason.UNREADABLE in decision.reasons else None


def _predecessor(connection: Connection, item: Item) -> str | None:
    is_alone = threads.is_alone(connection, item)
    joined = [item] if is_alone else items.find(connection, items.with_joined(item))
    replaced = queries.find(
        connection,
        approvals.c.inbound_id.in_([each.id for each in joined]),
        queries.happens_to_be(Status.SUPERSEDED),
        approvals.c.superseded_by.is_(None),
        newest_first=True,
        limit=1,
    )
    return replaced[0].id if replaced else None
