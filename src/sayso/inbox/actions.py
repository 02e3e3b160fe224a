"""Makes the cards that change an order, and follows what becomes of them.

An action takes the step of a task, which names its newest card. The desk's own action stands in
place of the reply that would promise the step. Once the record shows the change, the task is done
and confirmed like any other.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from sayso.channels.channel import Ask, Prepared
from sayso.desk.actions import ACTION, Action, Cancel, Refund
from sayso.desk.decision import Decision
from sayso.desk.order_system import OrderSystem, filled
from sayso.desk.playbooks.request import Task as Promise
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import Record
from sayso.gate import queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import ACTION_STEP, ActionCondition, Approval, Conditions, Proposal
from sayso.gate.claims import record_sent
from sayso.gate.outcome import Sent
from sayso.gate.refusal import Refusal
from sayso.gate.status import OPEN, Status
from sayso.inbox import conversations, tasks
from sayso.inbox.checks import conditions_of, digest_of_sale
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.inbox.tasks import State, Task
from sayso.store import Transaction
from sayso.store.tables import IS_ORDER_ACTION, approvals, inbound
from sayso.store.tables import tasks as task_rows

# How long the customer's answer waits for the record to show an action.
PATIENCE = timedelta(minutes=10)


def action_of(approval: Approval) -> Action | None:
    """Return what a card does to an order. None for any other card, and once it is erased."""
    signed = approval.conditions.action
    return ACTION.validate_python(signed.action) if signed else None


def draft_for(
    services: Services, conversation: Conversation, decision: Decision
) -> tuple[Decision, Proposal | None]:
    """Draft a decision's action, if any. One that its account refuses is left to a person."""
    desk, action, match = services.desks[conversation.mailbox], decision.action, decision.match
    if not (action and match and desk.system):
        return decision, None
    creator = Actor("desk", desk.name)
    conditions = conditions_of(desk, decision, conversation.customer)
    try:
        return decision, proposal_of(
            services, desk.system, conversation, match.record, action, creator, conditions
        )
    except Refusal as refusal:
        left = replace(decision, action=None, note=f"Sayso cannot make this change. {refusal}")
        if refusal.body.get("reason") == "not_published":  # It is decided again once its tool is.
            left = replace(left, draft=None, reasons=(Reason.LOOKUP_FAILED,))
        return left, None


def proposal_of(
    services: Services,
    system: OrderSystem,
    conversation: Conversation,
    record: Record,
    action: Action,
    creator: Actor,
    conditions: Conditions,
) -> Proposal:
    """Return an action's card, signed with the record. Raises `Refusal` if its account does."""
    desk = services.desks[conversation.mailbox].name
    prepared = prepare(services, system, action)
    signed = ActionCondition(
        action=action.model_dump(mode="json"), settings=system.version, sale=digest_of_sale(record)
    )
    ours = {"record": conditions.record, "desk": conditions.desk, "action": signed}
    return Proposal(
        draft=prepared.draft,
        creator=creator,
        recipient_label=prepared.recipient_label,
        thread_key=key_of_order(conditions),
        lifetime=services.policy.lifetime(desk),
        conditions=prepared.conditions.model_copy(update=ours),
        desk=desk,
        inbound_id=conversation.id,
        step=ACTION_STEP,
    )


def prepare(services: Services, system: OrderSystem, action: Action) -> Prepared:
    """Have an action drafted by the account that carries it out."""
    account = system.account_for(action.kind)
    if call := system.settings.calls.get(action.kind):
        arguments = json.dumps(filled(call.arguments, action), ensure_ascii=False)
        parameters = {name: str(filled(each, action)) for name, each in call.parameters.items()}
        details = {"parameters": parameters} if parameters else {}
        ask = Ask(account, call.target, "", arguments, (), details)
    else:
        ask = Ask(account, action.order_id, "", "", (), action.model_dump(mode="json"))
    return services.drafters[account].prepare(ask)


def key_of_order(conditions: Conditions) -> str:
    """Return the key that an order's actions share, so that an unknown one holds back the rest."""
    record = conditions.record
    return f"order:{record.source}:{record.request_id}" if record else ""


def on_order(connection: Connection, order_key: str) -> list[Approval]:
    """List the actions on an order that were carried out, may have been, or may yet be."""
    counts = queries.has_status_unindexed(Status.SENT, *OPEN)
    return queries.find(connection, IS_ORDER_ACTION, approvals.c.thread_key == order_key, counts)


def task_for(
    connection: Connection, conversation: Conversation, action: Action, order_key: str
) -> Task | None:
    """Return the open task whose step the desk's action would take, unless one was tried for it."""
    earlier = map(action_of, on_order(connection, order_key))
    if isinstance(action, Cancel) and any(isinstance(each, Cancel) for each in earlier):
        return None  # Its task may be gone, and a second call might refund once more.
    step = (action.kind, action.order_id)
    untried = (each for each in tasks.of(connection, conversation) if not each.was_tried)
    return next((t for t in untried if t.is_open and (t.kind, t.request_id) == step), None)


def add_card(
    services: Services, transaction: Transaction, proposal: Proposal, task: Task
) -> Approval:
    """Make a pending card that takes a task's step. No standing rule is asked."""
    card = services.state_machine.add(transaction, proposal, proposal.creator)
    tasks.update(transaction, task, action_id=card.id)
    return card


def note_money_owed(
    services: Services, transaction: Transaction, conversation: Conversation, record: Record
) -> None:
    """Open a task to refund an order that has been cancelled, if something paid is left."""
    desk, connection = services.desks[conversation.mailbox], transaction.connection
    on_record = tasks.of_customer(connection, conversation, task_rows.c.request_id == record.id)
    cancelled = next((each for each in reversed(on_record) if each.kind == "cancel"), None)
    if not (desk.system and cancelled and cancelled.closed_at) or cancelled.state is State.DROPPED:
        return
    refunds = (each for each in on_record if each.promise.request == "refund_status")
    if any(each.is_open or each.has_ended_since(cancelled.closed_at) for each in refunds):
        return
    made, left = cancelled.promise.action, desk.playbooks.sale_of(record, services.today())
    is_said = isinstance(made, Cancel) and made.refunds and cancelled.action_status is Status.SENT
    if is_said and not (record.sale or desk.system.shows_refunds):  # The call's word has to do.
        return
    if left.refundable and not left.refundable.amount:
        return
    tasks.add(services, transaction, conversation, Promise("refund"), record)


def settle_if_unknown(services: Services, transaction: Transaction, task: Task) -> None:
    """Take a record that shows a task's step as proof of its unknown call.

    A shop's carrier reads the order itself. Where money moves, only a person can tell.
    """
    card, made = queries.get(transaction.connection, task.action_id or ""), task.promise.action
    system = services.desks[task.mailbox].system
    moves_money = isinstance(made, Refund) or (isinstance(made, Cancel) and made.refunds)
    if not (card and system) or system.is_a_shop or moves_money:
        return
    if card.status is Status.SEND_UNKNOWN:
        found = Sent(card.id, result=card.result)
        record_sent(services.state_machine, transaction, card, found, SERVER, "reconciled")


def answer_overdue(services: Services, mailbox: str) -> None:
    """Have a mail answered after all, if the record is slow to show the action made for it."""
    with services.database.read() as connection:
        overdue = list(_overdue(services, connection, mailbox))
    for seen, action in overdue:
        with services.database.write() as transaction:
            if conversations.get(transaction.connection, seen.id) != seen:
                continue
            its_own = tasks.of(transaction.connection, seen)
            asks_more = set(seen.playbooks) - {action.kind, "thanks"}
            if asks_more or any(each.is_unfinished for each in its_own):
                conversations.decide_again(transaction, seen)
            else:  # Its task was dropped, or a later mail has taken it over.
                conversations.update(transaction, seen, due_at=None)


def _overdue(
    services: Services, connection: Connection, mailbox: str
) -> Iterator[tuple[Conversation, Action]]:
    awaits_the_record = inbound.c.due_at.is_not(None) & (inbound.c.outcome + "" == Outcome.DRAFT)
    long_ago = services.database.now() - PATIENCE
    for each in conversations.find(connection, awaits_the_record):
        card = queries.get(connection, each.approval_id or "")
        action = action_of(card) if card and card.changed_at <= long_ago else None
        if action and each.mailbox == mailbox:
            yield each, action
