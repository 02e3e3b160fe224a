"""Shopify goes on calling a refunded order unfulfilled, in its API and in its export."""

_ENDED = {"refunded": "refunded", "voided": "payment cancelled", "expired": "payment expired"}


def with_payment(status: str, payment: str) -> str:
    """The status to report, given the state of the payment. An empty status stays empty."""
    state = " ".join(payment.casefold().replace("_", " ").split())
    if status and state == "partially refunded":
        return f"{status}, partly refunded"
    return status and _ENDED.get(state, status)
