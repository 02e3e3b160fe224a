"""A reviewer's refund of a conversation's order. It makes a card, which has to be approved.

Its sender need not be proven: a person starts it, and money goes only to the original payment.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from sqlalchemy import Connection

from sayso.desk.actions import Cancel, Refund, RefundedItem
from sayso.desk.decision import Desk
from sayso.desk.order_system import OrderSystem
from sayso.desk.playbooks.request import Task as Promise
from sayso.desk.record import Money, Record, Sale, SourceUnavailable
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Conditions, DeskCondition
from sayso.gate.refusal import Refusal, conflict, malformed
from sayso.gate.status import OPEN, Status
from sayso.inbox import actions, conversations, tasks
from sayso.inbox.checks import record_condition
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.inbox.stops import Stops
from sayso.inbox.tasks import Task
from sayso.records.rows.currencies import SHARED_SIGNS, currency_of
from sayso.records.rows.facts import UnclearNumber, read_number
from sayso.store import Transaction
from sayso.store.tables import tasks as task_rows

_BY_HAND = "Refund it by hand."


@dataclass(frozen=True)
class _Order:
    """A conversation's order, as its source has just shown it."""

    conversation: Conversation
    system: OrderSystem
    record: Record
    conditions: Conditions
    sale: Sale
    refundable: Money


class Refunds:
    """Starts refunds for those who decide on a desk's cards. Each method may raise `Refusal`."""

    def __init__(self, services: Services, stops: Stops) -> None:
        self._services = services
        self._stops = stops

    def may_refund(self, conversation: Conversation) -> bool:
        """Say whether to offer it, without asking the source."""
        desk = self._services.desks.get(conversation.mailbox)
        has_a_record = bool(conversation.request_id and conversation.facts)
        return has_a_record and bool(desk and desk.system and desk.system.can("refund"))

    def sale_of(self, conversation_id: str, actor: Actor) -> tuple[str, Sale]:
        """Return the order's id, and what of it no refund has had or is about to have."""
        order = self._order(conversation_id, actor)
        with self._services.database.read() as connection:
            key = actions.key_of_order(order.conditions)
            unshown, waiting = _spoken_for(connection, key, order.refundable)
        left = max(order.refundable.amount - unshown - waiting, Decimal())
        return order.record.id, replace(order.sale, refundable=_of(order.refundable, left))

    def start(
        self,
        conversation_id: str,
        actor: Actor,
        *,
        amount: Decimal | None = None,
        quantities: Mapping[str, int] = {},
    ) -> Approval:
        """Make the card of a refund, or return that of the very same one if it is still open.

        `amount` is all that moves, by default what the items cost.
        """
        order, services = self._order(conversation_id, actor), self._services
        items = tuple(_items(order.sale, quantities))
        if amount is None and not items:
            raise malformed("amount", "required_field_missing", "Name an amount, or some items.")
        whole = sum((each.amount.amount for each in items), Decimal()) if amount is None else amount
        with services.database.write() as transaction:
            key = actions.key_of_order(order.conditions)
            unshown, _ = _spoken_for(transaction.connection, key, order.refundable)
            refund = Refund(
                order_id=order.record.id,
                order_key=order.sale.key,
                refundable=_of(order.refundable, order.refundable.amount - unshown),
                amount=_of(order.refundable, whole) if whole.is_finite() else _of(order.refundable),
                items=items,
            )
            if first := _open_card_of(transaction.connection, order, refund):
                return first
            require_room(transaction.connection, key, refund)
            conversation, record = order.conversation, order.record
            proposal = actions.proposal_of(
                services, order.system, conversation, record, refund, actor, order.conditions
            )
            task = self._task_for(transaction, order, refund)
            return actions.add_card(services, transaction, proposal, task)

    def _order(self, conversation_id: str, actor: Actor) -> _Order:
        services, conversation = self._services, self._stops.get(conversation_id, actor)
        if conversation.joined_to:
            conversation = self._stops.get(conversation.joined_to, actor)
        desk = services.desks.get(conversation.mailbox)
        if not (desk and desk.system and desk.system.can("refund")):
            fix = "Set up the desk's `actions`, or refund it by hand."
            raise conflict("no_actions", "This desk makes no refunds.", fix)
        for account in (conversation.mailbox, desk.system.account_for("refund")):
            services.policy.require_approver(actor, account, desk.name)
        if conversation.is_erased or not conversation.request_id:
            raise conflict("no_record", "This mail has no order.", "Pick its order first.")
        try:
            return self._looked_up(desk, desk.system, conversation, conversation.request_id)
        except SourceUnavailable as error:
            raise Refusal(503, "unavailable", str(error), required_action="Try again.") from None

    def _looked_up(
        self, desk: Desk, system: OrderSystem, conversation: Conversation, request_id: str
    ) -> _Order:
        matches = desk.sources.lookup(request_id)
        if len(matches) != 1 or matches[0].source not in system.sources:
            raise conflict("no_record", f"The shop has no single order {request_id}.", _BY_HAND)
        record = matches[0].record
        sale = desk.playbooks.sale_of(record, self._services.today())
        if sale.refundable is None:
            fix = "Name its `total` and `refunded` under `columns`, or refund it by hand."
            raise conflict("no_amount", "The record does not show what is left to refund.", fix)
        if not system.can_pay_back(sale):
            problem = "It was paid outside the shop, which cannot pay it back."
            raise conflict("paid_offline", problem, _BY_HAND)
        conditions = Conditions(
            record=record_condition(desk.sources, matches[0]),
            desk=DeskCondition(mailbox=conversation.mailbox, playbooks=()),
        )
        return _Order(conversation, system, record, conditions, sale, sale.refundable)

    def _task_for(self, transaction: Transaction, order: _Order, refund: Refund) -> Task:
        """Return the customer's task that waits for such a refund, or else a new one."""
        connection = transaction.connection
        conversation = conversations.get(connection, order.conversation.id)
        if conversation is None or conversation.is_erased or conversation.joined_to:
            raise conflict("mail_changed", "The mail has changed meanwhile.", "Open it again.")
        on_order = task_rows.c.request_id == order.record.id
        for task in tasks.of_customer(connection, conversation, on_order, tasks.IS_OPEN):
            is_free = task.action_status not in (*OPEN, Status.SENT)
            if is_free and task.promise.request == "refund_status":
                return task
        promise = Promise("refund", str(refund.amount))
        return tasks.add(self._services, transaction, conversation, promise, order.record)


def read_amount(typed: str, currency: str) -> Decimal:
    """Read 12,50 and 12.50 alike, with or without the order's currency."""
    try:
        found = read_number(typed, None)
    except UnclearNumber:
        has_thousandths = Money(Decimal("0.001"), currency).rounded().amount
        if not has_thousandths:
            raise _unreadable("The amount can be read as two different numbers.") from None
        found = read_number(typed.replace(",", "."), "point")
    if found is None:
        raise _unreadable("The amount is not a number.")
    number, unit = found
    if unit and currency_of(unit) not in (currency, *SHARED_SIGNS):
        raise _unreadable(f"The order was paid in {currency}.")
    return number


def require_room(
    connection: Connection, order_key: str, refund: Refund, *, replacing: str | None = None
) -> None:
    """Refuse an amount above what was paid, less all that is refunded or may yet be."""
    _, waiting = _spoken_for(connection, order_key, refund.refundable, replacing)
    most = _of(refund.refundable, refund.refundable.amount - waiting)
    others = f" Other cards refund {_of(most, waiting)}, or may have." if waiting else ""
    if most.amount <= 0:
        raise conflict("nothing_to_refund", f"Nothing paid is left to refund.{others}")
    if not 0 < refund.amount.amount <= most.amount:
        problem = f"Refund more than nothing, and at most {most}.{others}"
        raise malformed("amount", "invalid_value", problem)
    if refund.amount != refund.amount.rounded():
        raise malformed("amount", "invalid_value", "The amount has too many decimals.")


def _open_card_of(connection: Connection, order: _Order, refund: Refund) -> Approval | None:
    """Find the card that a double tap, a retry or a colleague has made for this refund."""
    for card in actions.on_order(connection, actions.key_of_order(order.conditions)):
        is_of_this_desk = card.conditions.desk == order.conditions.desk
        if card.status in OPEN and is_of_this_desk and actions.action_of(card) == refund:
            return card
    return None


def _spoken_for(
    connection: Connection, order_key: str, shown: Money, but: str | None = None
) -> tuple[Decimal, Decimal]:
    """Return how much of `shown` has been refunded unbeknown to the record, and how much may be."""
    left, waiting = shown.amount, Decimal()
    for card in actions.on_order(connection, order_key):
        match action := actions.action_of(card):
            case Refund():
                before, moved = action.refundable.amount, action.amount.amount
            case Cancel(refunds=True):
                before = moved = (action.refundable or shown).amount
            case _:
                continue
        if card.status is Status.SENT:
            left = min(left, before - moved)
        elif card.id != but:
            waiting += moved
    return shown.amount - left, waiting


def _items(sale: Sale, quantities: Mapping[str, int]) -> Iterator[RefundedItem]:
    sold = {each.key: each for each in sale.items}
    for key, quantity in quantities.items():
        if key not in sold:
            raise malformed("items", "invalid_value", "The order has no such item to refund.")
        item = sold[key]
        if not 0 <= quantity <= item.quantity:
            problem = f"Refund at most {item.quantity} of {item.name}."
            raise malformed("items", "invalid_value", problem)
        if quantity:
            price = item.amount.share(quantity, item.quantity)
            yield RefundedItem(key=key, name=item.name, quantity=quantity, amount=price)


def _of(money: Money, amount: Decimal = Decimal()) -> Money:
    """Return an amount in the same currency."""
    return replace(money, amount=amount)


def _unreadable(problem: str) -> Refusal:
    return malformed("amount", "invalid_value", problem, "Write it as 1250, 12.50 or 12,50.")
