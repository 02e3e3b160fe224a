"""The queries and mutations that change a Shopify order, and the shapes of their answers."""

from dataclasses import replace

from sayso.desk.record import Sale
from sayso.net.shopify.sale import (
    ADDRESS,
    MONEY,
    SALE,
    Address,
    MoneyBag,
    Nodes,
    Shape,
    SoldOrder,
    Status,
)

_REFUND = "id note transactions(first: 20) { nodes { status } }"
_JOB = "id status errors { code message }"

ORDER = f"""query Order($id: ID!, $refunds: Boolean!) {{
  order(id: $id) {{
    {SALE}
    cancelledAt
    cancellation {{ staffNote }}
    fulfillmentOrders(first: 50) {{ nodes {{ status requestStatus }} }}
    refunds {{ {_REFUND} }}
    suggestedRefund(suggestFullRefund: true) @include(if: $refunds) {{
      suggestedTransactions {{
        gateway parentTransaction {{ id }} amountSet {MONEY} maximumRefundableSet {MONEY}
      }}
    }}
  }}
}}"""
JOB = f"query Job($id: ID!) {{ node(id: $id) {{ ... on OrderCancelJobResult {{ {_JOB} }} }} }}"

# Shopify mails the customer nothing, since Sayso's own confirmation follows.
CANCEL = f"""mutation Cancel($id: ID!, $restock: Boolean!, $refund: Boolean!, $note: String!) {{
  orderCancel(
    orderId: $id, reason: CUSTOMER, restock: $restock, staffNote: $note, notifyCustomer: false,
    refundMethod: {{ originalPaymentMethodsRefund: $refund }}
  ) {{
    jobResult {{ {_JOB} }}
    orderCancelUserErrors {{ code message }}
  }}
}}"""
UPDATE = f"""mutation Update($input: OrderInput!) {{
  orderUpdate(input: $input) {{ order {{ {ADDRESS} }} userErrors {{ message }} }}
}}"""
REFUND = f"""mutation Refund($input: RefundInput!, $key: String!) {{
  refundCreate(input: $input) @idempotent(key: $key) {{
    refund {{ {_REFUND} }}
    userErrors {{ message }}
  }}
}}"""

# The states of a request to a warehouse in which it will not send the goods.
_NOT_REQUESTED = ("UNSUBMITTED", "REJECTED", "CANCELLATION_ACCEPTED", "CLOSED")


class UserError(Shape):
    message: str
    code: str | None = None


class Job(Status):
    id: str
    errors: list[UserError]


class Refunded(Shape):
    id: str
    note: str | None
    transactions: Nodes[Status]


class _Parent(Shape):
    id: str


class Payment(Shape):
    gateway: str | None
    parent_transaction: _Parent | None
    amount_set: MoneyBag
    maximum_refundable_set: MoneyBag | None


class _Suggestion(Shape):
    suggested_transactions: list[Payment]


class _Cancellation(Shape):
    staff_note: str | None


class _FulfilmentOrder(Status):
    request_status: str

    @property
    def is_under_way(self) -> bool:
        is_requested = self.request_status not in _NOT_REQUESTED
        return self.status == "IN_PROGRESS" or (is_requested and self.status != "CANCELLED")


class Order(SoldOrder):
    cancelled_at: str | None
    cancellation: _Cancellation | None
    fulfillment_orders: Nodes[_FulfilmentOrder]
    refunds: list[Refunded]
    suggested_refund: _Suggestion | None = None

    @property
    def is_cancelled(self) -> bool:
        return self.cancelled_at is not None

    @property
    def sale(self) -> Sale:
        """The sale, mindful of a warehouse that has been asked for only a part of it."""
        is_under_way = any(each.is_under_way for each in self.fulfillment_orders.nodes)
        return replace(super().sale, is_being_fulfilled=True) if is_under_way else super().sale


class OrderAnswer(Shape):
    order: Order | None


class JobAnswer(Shape):
    node: Job | None


class _Addressed(Shape):
    shipping_address: Address | None


class Payload(Shape):
    """The answer to any of the mutations."""

    job_result: Job | None = None
    order: _Addressed | None = None
    refund: Refunded | None = None
    user_errors: tuple[UserError, ...] = ()
    order_cancel_user_errors: tuple[UserError, ...] = ()
