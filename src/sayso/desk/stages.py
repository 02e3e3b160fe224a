"""How far an order has come, going by its status and its dates."""

from enum import StrEnum

from sayso.desk.record import Details, Record
from sayso.desk.statuses import sense_of, stage_name


class Stage(StrEnum):
    UNKNOWN = "unknown"
    NOT_SHIPPED = "not_shipped"
    PARTLY_SHIPPED = "partly_shipped"
    SHIPPED = "shipped"
    DELIVERED = "delivered"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"  # In full, or sent back.


# In these, an order may have a tracking number and still lie in the shop.
_LABELLED = ("packed", "ready to ship", "label created")


def stage_of(record: Record, stated: Stage | None = None) -> Stage:
    """The order's stage. It is unknown where the record does not say, or contradicts itself.

    `stated` is what its status means, if the owner has said so.
    """
    stated, details = stated or stage_in(record.status), record.details
    if doubt_about(record, stated):
        return Stage.UNKNOWN
    if details.cancelled_on:
        return Stage.CANCELLED
    if stated not in (Stage.UNKNOWN, Stage.SHIPPED):
        return stated
    if stated is Stage.SHIPPED or details.shipped_on or details.delivered_on:
        if any(item.has_shipped is False for item in details.items):
            return Stage.PARTLY_SHIPPED
        return Stage.DELIVERED if details.delivered_on else Stage.SHIPPED
    # WooCommerce has no status for "shipped".
    is_sent = sense_of(record.status) == "completed" and _is_tracked(details)
    return Stage.SHIPPED if is_sent else Stage.UNKNOWN


def stage_in(status: str) -> Stage:
    """The stage that a status states on its own."""
    return Stage(stage_name(sense_of(status)) or Stage.UNKNOWN)


def doubt_about(record: Record, stated: Stage) -> str | None:
    """Why the record's other fields put the stage that its status states in doubt."""
    details = record.details
    if stated in (Stage.CANCELLED, Stage.REFUNDED):
        return None
    if "cancelled_on" in details.unreadable:
        return "its day of cancellation cannot be read"
    if details.cancelled_on:
        return "it has a day of cancellation" if details.delivered_on else None
    if details.shipped_on and details.delivered_on and details.delivered_on < details.shipped_on:
        return "it is delivered before it was shipped"
    if "delivered_on" in details.unreadable and stated is not Stage.DELIVERED:
        return "its day of delivery cannot be read"
    if stated is not Stage.NOT_SHIPPED:
        return None
    if "shipped_on" in details.unreadable:
        return "its day of dispatch cannot be read"
    if details.shipped_on or details.delivered_on or any(i.has_shipped for i in details.items):
        return "its other fields show that something has left"
    if _is_tracked(details) and sense_of(record.status) not in _LABELLED:
        return "it has a tracking number"
    return None


def _is_tracked(details: Details) -> bool:
    return any(each.tracking_number or each.tracking_url for each in details.parcels)
