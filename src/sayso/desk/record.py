"""What the desk needs of a source of records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Literal, Protocol

from sayso.desk.ids import IdShapes
from sayso.errors import SaysoError
from sayso.mail.addresses import is_among

Refund = Literal["", "in full", "in part", "unclear"]

MAX_OF_ONE = 50  # A contact with more records than this in a source has to name one.

# The currencies of ISO 4217 that do not have two decimals.
_DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW"), 0),
    **dict.fromkeys(("PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
}


class SourceUnavailable(SaysoError):
    """The source cannot answer just now. This never means that a record is gone."""


class SourceMisconfigured(SourceUnavailable):
    """The source answers, but not in the shape that the config describes."""


@dataclass(frozen=True)
class Fact:
    """A value that a reply may state.

    Each value has one spelling, so that saving a file in another form changes no fact.
    """

    value: str  # A date as 2026-03-04, a number as 1234.50 and perhaps a currency.
    kind: Literal["text", "date", "number"] = "text"
    problem: str | None = None  # Why no reply may state it.


@dataclass(frozen=True)
class Money:
    amount: Decimal
    currency: str = ""  # ISO 4217, or a sign such as $ if the source says no more. Or empty.

    def __str__(self) -> str:
        whole, _, fraction = f"{self.amount:f}".partition(".")
        return f"{whole}.{fraction.rstrip('0'):0<2} {self.currency}".strip()

    def rounded(self) -> "Money":
        """The nearest amount that can be paid in this currency."""
        smallest = Decimal(10) ** -_DECIMALS.get(self.currency, 2)
        return replace(self, amount=self.amount.quantize(smallest, ROUND_HALF_UP))

    def share(self, part: int, whole: int) -> "Money":
        """What `part` of `whole` equal things come to, if all of them come to this."""
        return replace(self, amount=self.amount * part / whole).rounded()


@dataclass(frozen=True)
class Item:
    name: str
    quantity: int = 1
    has_shipped: bool | None = None  # None if the source does not say.

    def __str__(self) -> str:
        state = {True: " (shipped)", False: " (not shipped)", None: ""}[self.has_shipped]
        return f"{self.quantity} x {self.name}{state}"


@dataclass(frozen=True)
class Parcel:
    carrier: str = ""
    tracking_number: str = ""
    tracking_url: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.carrier, self.tracking_number, self.tracking_url)))


@dataclass(frozen=True)
class Details:
    """What a source may know of an order beyond its status.

    Of several parcels or refunds, each day is that of the last.
    """

    shipped_on: date | None = None
    delivered_on: date | None = None  # Only once all that has left has arrived.
    estimated_on: date | None = None  # When it should arrive.
    cancelled_on: date | None = None
    refunded_on: date | None = None
    parcels: tuple[Parcel, ...] = ()
    items: tuple[Item, ...] = ()
    total: Money | None = None
    refunded: Money | None = None  # In all, and more than nothing.
    refund: Refund = ""  # One that other columns show, where a status such as "cancelled" hides it.
    address: str = ""  # For delivery, on one line.
    invoice: str = ""  # A link, or the absolute path of a PDF in the folder of invoices.
    # The fields above that are empty because the source holds something which makes no sense,
    # each with the end of a sentence that says why: "is not a date".
    unreadable: Mapping[str, str] = field(default_factory=dict)

    def as_text(self) -> dict[str, str]:
        """Each field in one spelling, for a card to show and to be checked against.

        Lists are sorted, so that sorting a file's rows changes nothing.
        """
        texts = {}
        for name in (each.name for each in fields(self) if each.name != "unreadable"):
            value = "(unreadable)" if name in self.unreadable else getattr(self, name) or ""
            is_list = isinstance(value, tuple)
            texts[name] = "; ".join(sorted(map(str, value))) if is_list else str(value)
        return texts


@dataclass(frozen=True)
class PostalAddress:
    name: str = ""
    company: str = ""
    line1: str = ""
    line2: str = ""
    postcode: str = ""
    city: str = ""
    region: str = ""  # The code of a state or province.
    country: str = ""  # ISO 3166, in two letters.
    phone: str = ""


@dataclass(frozen=True)
class SoldItem:
    key: str  # What the shop's own API calls this line of the order.
    name: str
    quantity: int  # Not yet refunded.
    amount: Money  # What was paid for those, after discounts and with tax.


@dataclass(frozen=True)
class Sale:
    """What an action needs to know of an order. No reply states it."""

    key: str  # What the shop's own API calls the order.
    refundable: Money | None = None  # Paid and not yet refunded, in the currency that was paid.
    items: tuple[SoldItem, ...] = ()
    address: PostalAddress | None = None  # None if nothing is delivered.
    is_being_fulfilled: bool = False  # Some of it has left, or a warehouse has the request.
    is_paid_offline: bool = False  # As by bank transfer or in cash, which the shop cannot pay back.


@dataclass(frozen=True)
class Record:
    """One order, request or case, as its source has it."""

    id: str
    status: str
    contacts: tuple[str, ...]  # Lower case and sorted. `*@domain` stands for a whole domain.
    name: str = ""
    declared: Mapping[str, Fact] = field(default_factory=dict)
    made_on: date | None = None
    has_code: bool = field(default=False, compare=False)  # Its status is not the business's words.
    details: Details = field(default_factory=Details)
    # Its source gives other records a day of dispatch, so one without has not left.
    notes_dispatch: bool = field(default=False, compare=False)
    sale: Sale | None = field(default=None, compare=False)  # Only the `lookup` of a shop gives it.

    @property
    def facts(self) -> dict[str, str]:
        """All that a reply may state, and so all that is rechecked."""
        declared = {name: fact.value for name, fact in self.declared.items()}
        return {"status": self.status, "name": self.name} | declared

    def has_contact(self, address: str) -> bool:
        return is_among(address, self.contacts)


@dataclass(frozen=True)
class Cut:
    """Where a file ends that may be unfinished."""

    open_id: str | None  # Of its last row, if no line break shows that the row is whole.


@dataclass(frozen=True)
class Extent:
    """The size and age of a source that is read whole."""

    rows: int
    saved_at: datetime | None = None
    # The columns that were found to bear on the status.
    side_columns: tuple[str, ...] = ()
    # Set while it may be the start of an export that has stalled.
    cut: Cut | None = field(default=None, compare=False)


class RecordSource(Protocol):
    """A source of records. It only reads, and is safe to share between threads.

    Each call may raise `SourceUnavailable`.
    """

    def id_shapes(self) -> IdShapes:
        """What its ids look like. It is called every second, so answer from memory."""

    def lookup(self, record_id: str, *, fresh: bool = True) -> list[Record]:
        """Every record whose id, or another number of it, has the same `id_key` just now.

        Without `fresh`, a remote source may answer as it did a little while ago.
        """

    def of_contact(self, address: str, limit: int) -> list[Record]:
        """The newest records that name this very address. Empty if the source cannot tell."""

    def sample(self) -> Iterator[Record]:
        """All records of a source that is read whole, else some of the newest."""

    def extent(self) -> Extent | None:
        """Its size and age. None unless the source is read whole."""


def why_hidden(source: RecordSource, record_id: str) -> str | None:
    """Why a source that found no such record may have it all the same.

    A source that is shown only some of its system's records has a method of this name.
    """
    ask = getattr(source, "why_hidden", None)
    return ask(record_id) if ask else None


def all_of(source: RecordSource, address: str, *, fresh: bool = True) -> list[Record] | None:
    """Every record that has the address as a contact, or None if some may be missing.

    A source that can tell has a method of this name. `of_contact` promises no whole list.
    """
    ask = getattr(source, "all_of", None)
    records = ask(address, fresh=fresh) if ask else None
    return None if records is None or len(records) > MAX_OF_ONE else list(records)
