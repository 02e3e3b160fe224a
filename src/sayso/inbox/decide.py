"""Step 4: asks the desk about a classified conversation, and makes a card or a stop."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection

from sayso.desk.decision import Decision
from sayso.desk.reasons import Reason
from sayso.desk.sources import Choice, choices_of
from sayso.gate import audit, files, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Conditions, Proposal
from sayso.gate.draft import Draft
from sayso.gate.status import Status
from sayso.inbox import (
    actions,
    closing,
    confirmations,
    conversations,
    merging,
    promises,
    search_index,
    stored,
    tasks,
    threads,
    waiting,
)
from sayso.inbox.cases import case_of
from sayso.inbox.checks import conditions_of
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.known_recipients import is_known_recipient
from sayso.inbox.services import Services
from sayso.log import describe
from sayso.store import Transaction
from sayso.store.tables import IS_ORDER_ACTION, approvals

MAX_LOOKUP_RETRIES = 3
# With one of these, the sender's own records are not looked up.
NOT_LOOKED_UP = frozenset((Reason.RATE_LIMITED, Reason.LOOKUP_FAILED, Reason.NEEDS_ACTION))
# With one of these, a reply would go to someone who is no contact of the record.
NOT_ON_THE_RECORD = frozenset((Reason.SENDER_NOT_AUTHORIZED, Reason.REPLY_TO_MISMATCH))

_LOOKUP_PAUSE = timedelta(seconds=1)
_IS_DESKS_ACTION = IS_ORDER_ACTION & (approvals.c.creator_kind + "" == "desk")
_WRITTEN_AGAIN = "The customer has written again since. Read that mail first."
_CRASHED = Decision(
    (Reason.DRAFT_FAILED,), note="The server died each time it looked at this mail."
)


@dataclass(frozen=True)
class _Findings:
    """What the record sources said. It is gathered first, since no transaction may wait for one."""

    decision: Decision
    conditions: Conditions = field(default_factory=Conditions)
    choices: tuple[Choice, ...] = ()
    is_about_an_order: bool = False
    action: Proposal | None = None  # The card of the decision's action.


def decide_next(services: Services, mailbox: str, is_suspect: bool = False) -> bool:
    """Decide a desk's next conversation that is due. False if there is none."""
    with services.database.read() as connection:
        conversation = conversations.next_due(
            connection, Stage.DECIDE, [mailbox], services.database.now()
        )
    if conversation is None:
        return False
    has_crashed = is_suspect and stored.has_crashed_too_often(services.database, conversation.seq)
    findings = _Findings(_CRASHED) if has_crashed else _look_up(services, conversation)
    with services.database.write() as transaction:
        if conversations.get(transaction.connection, conversation.id) == conversation:
            _apply(services, transaction, conversation, findings)
            search_index.follow_decision(transaction, conversation)
    return True


def decision_for(services: Services, conversation: Conversation) -> Decision:
    """Return what the desk would decide now, without storing it."""
    return _decide(services, conversation)[0]


def _decide(services: Services, conversation: Conversation) -> tuple[Decision, Proposal | None]:
    """Return the desk's decision, and the card of its action."""
    desk, answer = services.desks[conversation.mailbox], conversation.answer
    with services.database.read() as connection:
        case = case_of(services, connection, conversation)
        if desk.system:
            case = replace(case, tried=tasks.tried_for(connection, conversation))
        thread_id = stored.provider_thread_of(connection, conversation.seq)
        done = tasks.confirmed_by(connection, conversation) if conversation.is_confirming else ()
    try:
        if done:
            promises = tuple(each.promise for each in done)
            return desk.confirm(case, answer, promises, done[0].request_id, thread_id), None
        decision = desk.decide(case, answer, thread_id)
        if decision.reasons != (Reason.ALREADY_ANSWERED,):
            return actions.draft_for(services, conversation, decision)
        # Nothing tells a colleague's "will do" from a "done", so the step is still to be taken.
        unanswered = desk.decide(replace(case, already_answered=False), answer, thread_id)
        return replace(decision, tasks=unanswered.tasks, playbooks=unanswered.playbooks), None
    except Exception as error:  # A fault of ours stops this mail, not the queue behind it.
        return Decision((Reason.DRAFT_FAILED,), note=describe(error)), None


def _look_up(services: Services, conversation: Conversation) -> _Findings:
    desk, customer = services.desks[conversation.mailbox], conversation.customer
    decision, action = _decide(services, conversation)
    # A reviewer may pick another of these. They also tell a customer from a stranger.
    has_choices = not conversation.is_confirming and NOT_LOOKED_UP.isdisjoint(decision.reasons)
    theirs = desk.sources.recent_of(customer) if has_choices else []
    records = [decision.match.record] if decision.match else theirs
    return _Findings(
        decision,
        conditions_of(desk, decision, customer),
        choices_of(theirs),
        is_about_an_order=desk.playbooks.are_orders(records, services.today()),
        action=action,
    )


def _apply(
    services: Services, transaction: Transaction, conversation: Conversation, findings: _Findings
) -> None:
    """Store a decision and make its card, unless the conversation is retried or merged first."""
    decision, connection = findings.decision, transaction.connection
    if Reason.LOOKUP_FAILED in decision.reasons and conversation.tries < MAX_LOOKUP_RETRIES:
        due_at = transaction.now + _LOOKUP_PAUSE
        conversations.update(transaction, conversation, tries=conversation.tries + 1, due_at=due_at)
        return
    if (
        conversation.is_confirming
        and decision.match
        and confirmations.call_off_if_undone(
            services, transaction, conversation, decision.match.record
        )
    ):
        return
    contacts = _contacts(conversation, decision)
    if merging.merge_if_related(
        services.state_machine, transaction, conversation, contacts, decision
    ):
        return
    decision = _in_view_of_other_mail(connection, conversation, contacts, decision)
    findings = replace(findings, decision=decision)
    actor = Actor("desk", services.desks[conversation.mailbox].name)
    _store(transaction, conversation, findings, actor)

    if Reason.ALREADY_ANSWERED in decision.reasons:
        closing.close_answered(transaction, conversation.thread_key)
        if not promises.is_duplicate(connection, conversation, decision):
            promises.open_tasks(services, transaction, conversation, decision)
    if decision.draft and not conversation.is_confirming:
        promises.follow_draft(services, transaction, conversation, decision)
    if decision.match:
        actions.note_money_owed(services, transaction, conversation, decision.match.record)
    if decision.draft is None or (
        not conversation.is_confirming
        and confirmations.begin_in_place_of(transaction, conversation, decision.playbooks)
    ):
        return
    if waiting.is_worth_a_card(services, transaction, conversation):
        _add_card(services, transaction, conversation, findings, decision.draft)
    else:
        conversations.leave_waiting(transaction, conversation)


def _add_card(
    services: Services,
    transaction: Transaction,
    conversation: Conversation,
    findings: _Findings,
    reply: Draft,
) -> None:
    """Make the card of the decision's action, if a task is open for it, or else of its reply."""
    decision, connection = findings.decision, transaction.connection
    actor = Actor("desk", services.desks[conversation.mailbox].name)
    thread = threads.as_it_stands(connection, conversation, _contacts(conversation, decision))
    action, card = decision.action, findings.action
    task = action and card and actions.task_for(connection, conversation, action, card.thread_key)
    if task and card:
        card = replace(
            card,
            conditions=card.conditions.model_copy(update={"thread": thread}),
            supersedes=_predecessor(connection, conversation, _IS_DESKS_ACTION),
        )
        actions.add_card(services, transaction, card, task)
        return
    for file in decision.files:
        files.store(transaction, file.name, file.content_type, file.content)
    proposal = Proposal(
        draft=reply,
        creator=actor,
        recipient_label=decision.recipient_name or reply.recipient_id,
        thread_key=conversation.thread_key,
        lifetime=services.policy.lifetime(actor.name),
        conditions=findings.conditions.model_copy(update={"thread": thread}),
        desk=actor.name,
        inbound_id=conversation.id,
        supersedes=_predecessor(connection, conversation, ~IS_ORDER_ACTION),
        step=conversation.step,
    )
    services.state_machine.add(transaction, proposal, actor)


def _contacts(conversation: Conversation, decision: Decision) -> Collection[str]:
    """Return who counts as its customer. A stranger who cites a record is none of its contacts."""
    record, customer = decision.match and decision.match.record, conversation.customer
    return record.contacts if record and record.has_contact(customer) else (customer,)


def _in_view_of_other_mail(
    connection: Connection,
    conversation: Conversation,
    contacts: Collection[str],
    decision: Decision,
) -> Decision:
    """Drop a draft that other mail has overtaken. A confirmation is owed all the same."""
    if decision.draft is None:
        return decision
    has_written_again = bool(merging.newer_open(connection, conversation, contacts))
    if conversation.is_confirming:
        notes = (decision.note, _WRITTEN_AGAIN if has_written_again else None)
        return replace(decision, note=" ".join(filter(None, notes)) or None)
    if threads.colleague_answered(connection, conversation, contacts):
        return replace(decision, draft=None, reasons=(Reason.ALREADY_ANSWERED,))
    if has_written_again:  # More mails than can be merged.
        return replace(decision, draft=None, reasons=(Reason.RATE_LIMITED,))
    if promises.is_duplicate(connection, conversation, decision):
        reasons = (Reason.DUPLICATE_REQUEST,)
        return replace(decision, draft=None, reasons=reasons, note=None, is_urgent=False)
    return decision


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
    # After a wrong choice, the reviewer rejects its card and takes another of the same guesses.
    is_chosen = (conversation.chosen or conversation.picked_id) and not conversation.is_confirming
    guesses = conversation.guesses if decision.draft and is_chosen else decision.guesses
    conversations.update(
        transaction,
        conversation,
        note=decision.note or _own_note(conversation, decision),
        choices=[vars(each) for each in findings.choices] or None,
        guesses=[each.model_dump() for each in guesses] or None,
        is_known=is_known,
        is_about_an_order=findings.is_about_an_order,
        attention=None,
    )
    reasons = [reason.value for reason in decision.reasons] or None
    audit.record(transaction, actor, f"mail.{decision.outcome}", conversation.id, reasons=reasons)


def _own_note(conversation: Conversation, decision: Decision) -> str | None:
    """Keep the note of a mail that could not be fetched: nothing else tells which mail it was."""
    return conversation.note if Reason.UNREADABLE in decision.reasons else None


def _predecessor(
    connection: Connection, conversation: Conversation, is_alike: ColumnElement[bool]
) -> str | None:
    """Return the id of the withdrawn reply, or action, that a new one replaces."""
    is_alone = threads.is_alone(connection, conversation)
    merged = [conversation] if is_alone else conversations.merged(connection, conversation)
    replaced = queries.find(
        connection,
        approvals.c.inbound_id.in_([each.id for each in merged]),
        queries.has_status_unindexed(Status.SUPERSEDED),
        approvals.c.superseded_by.is_(None),
        is_alike,
        newest_first=True,
        limit=1,
    )
    return replaced[0].id if replaced else None
