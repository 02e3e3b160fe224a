"""How far an order has come, going by its status and its dates."""

from enum import StrEnum

from sayso.desk.record import Record


class Stage(StrEnum):
    UNKNOWN = "unknown"
    NOT_SHIPPED = "not shipped"
    PARTLY_SHIPPED = "partly shipped"
    SHIPPED = "shipped"
    DELIVERED = "delivered"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"  # In full, or sent back.


def stage_of(record: Record) -> Stage:
    details = record.details
    if details.cancelled_on:
        return Stage.CANCELLED
    if details.delivered_on:
        return Stage.DELIVERED
    return Stage.SHIPPED if details.shipped_on else Stage.UNKNOWN
