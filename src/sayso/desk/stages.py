"""How far an order has come, going by its status and its dates."""

from enum import StrEnum

from sayso.desk.record import Details, Record
from sayso.desk.statuses import PARTLY_REFUNDED, is_code, sense_of, stage_name
from sayso.mail.phrases import any_phrase, folded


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
# Owners leave these standing when they fill in the day of dispatch.
_EARLY = (
    "open",
    "paid",
    "partly paid",
    "awaiting payment",
    "new",
    "confirmed",
    "processing",
    "in progress",
    "being prepared",
)
# In a status that is not known, these tell of more than the dates do: "returned to sender".
_TROUBLE = any_phrase(
    r"lost\b|missing|damag|return|refus|cancel|refund|disput|verlor|beschad|zuruck|retour|stor[no]",
    r"\w*erstatt|perd[iu]|endommag|annul|rembours|extravi|devuelt|devol|anul|reembols|smarrit",
    r"res[oi]\b|rimbors|kwijt|vermist|terug|geannul",
)


def stage_of(record: Record, stated: Stage | None = None) -> Stage:
    """The order's stage. It is unknown where the record does not say, or contradicts itself.

    `stated` is what its status means, if the owner has said so.
    """
    stated, details = stated or stated_by(record), record.details
    if doubt_about(record, stated):
        return Stage.UNKNOWN
    if details.cancelled_on:
        return Stage.CANCELLED
    if stated not in (Stage.UNKNOWN, Stage.SHIPPED):
        return stated
    if stated is Stage.UNKNOWN and tells_of_trouble(record.status):
        return Stage.UNKNOWN
    if stated is Stage.SHIPPED or details.shipped_on or details.delivered_on:
        # An item that was refunded instead of sent stays "pending" in a shop's export.
        is_settled = stated is Stage.SHIPPED and record.status.endswith(PARTLY_REFUNDED)
        if not is_settled and any(item.has_shipped is False for item in details.items):
            return Stage.PARTLY_SHIPPED
        return Stage.DELIVERED if details.delivered_on else Stage.SHIPPED
    if record.notes_dispatch and _leaves_it_open(record.status):
        return Stage.UNKNOWN if doubt_about(record, Stage.NOT_SHIPPED) else Stage.NOT_SHIPPED
    # WooCommerce has no status for "shipped".
    is_sent = sense_of(record.status) == "completed" and _is_tracked(details)
    return Stage.SHIPPED if is_sent else Stage.UNKNOWN


def stated_by(record: Record, own: Stage | None = None) -> Stage:
    """The stage that the status states, by `own` if given, unless the dates have overtaken it."""
    stated, details = own or stage_in(record.status), record.details
    is_overtaken = (details.shipped_on or details.delivered_on) and is_early(record.status)
    return Stage.UNKNOWN if is_overtaken and stated is Stage.NOT_SHIPPED else stated


def is_early(status: str) -> bool:
    """Whether it is a status such as "paid", beside which the day of dispatch decides."""
    return sense_of(status) in _EARLY


def tells_of_trouble(status: str) -> bool:
    """Whether it is in unknown words that speak of a loss, a return, a cancellation or a refund."""
    words = folded(status.removesuffix(PARTLY_REFUNDED))
    return not sense_of(status) and bool(_TROUBLE.search(words))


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


def _leaves_it_open(status: str) -> bool:
    """Whether an empty day of dispatch settles it: beside "paid", or "awaiting pick"."""
    if sense_of(status):
        return is_early(status)
    stages = set(map(stage_in, status.split()))  # "Sent, ask Kim" may well have left.
    return bool(status) and not is_code(status) and stages <= {Stage.UNKNOWN, Stage.NOT_SHIPPED}


def _is_tracked(details: Details) -> bool:
    return any(each.tracking_number or each.tracking_url for each in details.parcels)
