"""A record as the playbooks read it."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from sayso.config.schema import DeskSettings
from sayso.desk.playbooks.request import Stop
from sayso.desk.reasons import Reason
from sayso.desk.record import Details, Money, Record, Sale
from sayso.desk.stages import Stage, doubt_about, is_early, stage_of, stated_by, tells_of_trouble
from sayso.desk.statuses import PARTLY_REFUNDED, is_code, sense_of
from sayso.text import one_line

_SENSES_OF_A_SHOP = (
    "being prepared",
    "not shipped yet",
    "waiting for stock",
    "packed",
    "ready to ship",
    "label created",
    "partly shipped",
    "shipped",
    "in transit",
    "out for delivery",
    "delivered",
)


@dataclass(frozen=True)
class Order:
    """An order or, on a desk that is no shop, a case."""

    id: str
    status: str
    details: Details
    sense: str | None  # The status in our English words, if it is known.
    stated: Stage  # By the status alone.
    stage: Stage  # By the status and the dates.
    doubt: str | None  # Why the stage is unknown, if the record contradicts itself.
    is_of_a_shop: bool
    made_on: date | None
    is_refund_to_come: bool  # Its day is in the future, whatever the status says.
    shops_sale: Sale | None

    @property
    def sale(self) -> Sale:
        """What an action needs to know: the shop's own account, or else what the details give."""
        return self.shops_sale or Sale(self.id, self._left_of_the_total())

    @property
    def has_left(self) -> bool:
        return self.stage in (Stage.PARTLY_SHIPPED, Stage.SHIPPED, Stage.DELIVERED)

    @property
    def is_overtaken(self) -> bool:
        """Whether the status is one such as "processing", although the dates show a dispatch."""
        return self.has_left and is_early(self.status) and self.stated is Stage.UNKNOWN

    @property
    def is_only_completed(self) -> bool:
        """Whether nothing shows a parcel, so that it may have been collected or downloaded."""
        is_shown = self.details.shipped_on or self.details.parcels
        return self.stage is Stage.SHIPPED and self.stated is Stage.UNKNOWN and not is_shown

    @property
    def has_ended(self) -> bool:
        return self.stage in (Stage.CANCELLED, Stage.REFUNDED)

    @property
    def is_refunded(self) -> bool:
        """Whether the record says that all the money has gone back."""
        is_stated = self.stated is Stage.REFUNDED and self.sense != "returned"
        return (is_stated or self.details.refund == "in full") and not self.is_refund_to_come

    @property
    def has_a_refund(self) -> bool:
        """Whether the record shows any refund, be it only of a part."""
        details = self.details
        is_partly = self.status.endswith(PARTLY_REFUNDED) or self.sense == "partly refunded"
        is_shown = details.refunded or details.refunded_on or details.refund == "in part"
        return bool(self.is_refunded or is_partly or is_shown) and not self.is_refund_to_come

    def _left_of_the_total(self) -> Money | None:
        total, refunded = self.details.total, self.details.refunded
        if self.is_refunded or self.sense == "awaiting payment":
            return Money(Decimal(), total.currency if total else "")
        is_in_doubt = self.sense == "partly paid" or "refunded" in self.details.unreadable
        if total is None or is_in_doubt or (self.has_a_refund and not refunded):
            return None
        gone = refunded.amount if refunded else Decimal()
        return replace(total, amount=max(total.amount - gone, Decimal()))

    def unknown_stage(self) -> Stop:
        """The stop for a reply that has to know how far the order has come."""
        if self.doubt:
            note = f"{self.id} is '{self.status}', but {self.doubt}. Correct the record."
            return Stop(Reason.UNKNOWN_STATUS, note)
        if tells_of_trouble(self.status):
            return Stop(Reason.NEEDS_JUDGEMENT, f"{self.id} is '{self.status}'.")
        fix = "Say what it means under the desk's `stages`."
        return Stop(Reason.MISSING_FACT, f"'{self.status}' does not tell if it has left. {fix}")

    def misfit(self, request: str) -> Stop:
        """The stop for a request that makes no sense at this stage."""
        state = self.sense if self.stage is Stage.REFUNDED and self.sense else self.stage
        note = f"It asks {request}, but {self.id} is {state.replace('_', ' ')}."
        return Stop(Reason.NEEDS_JUDGEMENT, note)


def read_order(record: Record, settings: DeskSettings, today: date) -> Order:
    recorded, details = record.details, _as_of(today, record.details)
    record = replace(record, details=details)
    own = {one_line(status).casefold(): stage for status, stage in settings.stages.items()}
    status = one_line(record.status.removesuffix(PARTLY_REFUNDED)).casefold()
    stated = stated_by(record, Stage(own[status]) if status in own else None)
    stage, doubt = stage_of(record, stated), doubt_about(record, stated)
    is_of_a_shop, sense = _is_of_a_shop(record, stage, settings), sense_of(record.status)
    is_refund_to_come = recorded.refunded_on != details.refunded_on
    if stated is Stage.REFUNDED and is_refund_to_come:
        stage, doubt = Stage.UNKNOWN, "its day of refund is still to come"
    elif stated is Stage.SHIPPED and recorded.shipped_on != details.shipped_on:
        stage, doubt = Stage.UNKNOWN, "its day of dispatch is still to come"
    elif stage is Stage.UNKNOWN and sense == "completed" and is_of_a_shop:
        # In WooCommerce, that is the last status. Beside an empty day, it may mean "made".
        stage = Stage.UNKNOWN if doubt or record.notes_dispatch else Stage.SHIPPED
    return Order(
        id=record.id,
        status=record.status,
        details=details,
        sense=sense,
        stated=stated,
        stage=stage,
        doubt=doubt,
        is_of_a_shop=is_of_a_shop,
        made_on=record.made_on,
        is_refund_to_come=is_refund_to_come,
        shops_sale=record.sale,
    )


def _as_of(today: date, details: Details) -> Details:
    """The details without the days that are still to come, which are plans and not events."""

    def if_past(day: date | None) -> date | None:
        return day if day and day <= today else None

    return replace(
        details,
        shipped_on=if_past(details.shipped_on),
        delivered_on=if_past(details.delivered_on),
        cancelled_on=if_past(details.cancelled_on),
        refunded_on=if_past(details.refunded_on),
        refunded=details.refunded if (details.refunded_on or today) <= today else None,
    )


def _is_of_a_shop(record: Record, stage: Stage, settings: DeskSettings) -> bool:
    """Whether a reply may say "order". It takes two signs, since an office posts things too."""
    details = record.details
    if settings.is_a_shop:
        return bool(details.items or details.total) or stage is not Stage.UNKNOWN
    if details.items and details.parcels:
        return True
    is_a_systems = record.has_code or is_code(record.status.removesuffix(PARTLY_REFUNDED))
    is_a_sale = bool(details.items and details.total)
    return (is_a_sale or is_a_systems) and sense_of(record.status) in _SENSES_OF_A_SHOP
