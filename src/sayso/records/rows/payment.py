"""Shopify goes on calling a refunded order unfulfilled."""

from sayso.records.rows.endings import Kind, SideColumn, status_beside

_PAYMENT = SideColumn("payment", Kind.PAYMENT_STATE, is_declared=True)


def with_payment(status: str, payment: str) -> str:
    """The status to report, given the state of the payment."""
    return status_beside(status, [(_PAYMENT, payment)])
