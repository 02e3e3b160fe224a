"""The keys that every record source has. Each kind adds its own."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from sayso import plugins
from sayso.config.section import (
    EmailAddress,
    EmailAddresses,
    LocalPath,
    Section,
    Texts,
    validate_by_kind,
)
from sayso.mail.addresses import is_public

BUILT_IN_FACTS = ("name", "request_id", "status")

FactType = Literal["auto", "text", "date", "number", "amount"]
DateOrder = Literal["day_first", "month_first"]
DecimalMark = Literal["point", "comma"]


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    return pattern


def _not_built_in(name: str) -> str:
    if name in BUILT_IN_FACTS:
        raise ValueError("every record has this fact already. Name its column under `columns`")
    return name


def _of_one_company(domain: str) -> str:
    domain = domain.lower().removeprefix("*").removeprefix("@")
    if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain):
        raise ValueError("write a domain, such as customer.example")
    if is_public(domain):
        raise ValueError(f"anyone can have an address at {domain}. Use `second_addresses`")
    return domain


def _column_alone(given: Any) -> Any:
    return {"column": given} if isinstance(given, str) else given


class Columns(Section):
    id: str
    """The number that customers cite."""
    status: str
    """What a reply reports."""
    contacts: Texts = Field(min_length=1)
    """The addresses that may ask about a record: one column or several."""
    name: str | None = None
    """The customer's name, for the greeting."""
    date: str | None = None
    """When the record was made. It orders a contact's records."""
    cancelled: str | None = None
    """Whether or when the record was cancelled. In a file or a sheet, its header tells."""
    payment: str | None = None
    """The state of its payment, which shows a refund. In a file or a sheet, its header tells."""
    shipped_on: str | None = None
    """The day on which the order left."""
    delivered_on: str | None = None
    """The day on which it arrived. Never a planned day."""
    estimated_on: str | None = None
    """The day by which it should arrive."""
    cancelled_on: str | None = None
    """The day on which it was cancelled."""
    refunded_on: str | None = None
    """The day on which money was paid back."""
    carrier: str | None = None
    """Who carries the parcel."""
    tracking_number: str | None = None
    """One tracking number or several."""
    tracking_url: str | None = None
    """One tracking link or several."""
    items: str | None = None
    """What was ordered: a list such as `2 x Mug; 1 x Bowl`, or one name beside a `quantity`."""
    quantity: str | None = None
    """How many of the row's item were ordered."""
    item_status: str | None = None
    """Whether the row's item has left."""
    total: str | None = None
    """What the whole order cost."""
    refunded: str | None = None
    """How much was paid back in all."""
    currency: str | None = None
    """The currency of both amounts."""
    address: Texts = ()
    """The delivery address: one column, or its parts in order."""
    invoice: str | None = None
    """The invoice's link, or the path of its PDF."""

    def of_details(self) -> dict[str, tuple[str, ...]]:
        """The columns of each detail that has any."""
        named = {key: getattr(self, key) for key in DETAIL_KEYS}
        return {key: (v,) if isinstance(v, str) else v for key, v in named.items() if v}


_KEYS = tuple(Columns.model_fields)
DETAIL_KEYS = _KEYS[_KEYS.index("shipped_on") :]


class FactSettings(Section):
    column: str
    """Where the fact stands."""
    type: FactType = "auto"
    """How it is read, and written in a reply."""


FactName = Annotated[
    str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$"), AfterValidator(_not_built_in)
]
_COLUMN_ALONE = BeforeValidator(_column_alone, json_schema_input_type=str | FactSettings)
Facts = dict[FactName, Annotated[FactSettings, _COLUMN_ALONE]]


class RecordSettings(Section):
    kind: str
    """What holds the records."""
    columns: Columns
    """The columns that hold a record's parts."""
    facts: Facts = Field(default={}, max_length=30)
    """Further columns, each under the name that templates use."""
    ignored_columns: Texts = ()
    """Columns that seem to tell of a cancellation or a refund, and do not."""
    id_pattern: Annotated[str, AfterValidator(_compiles)] | None = None
    """A regular expression for ids in mail. By default, the shapes of the source's own ids."""
    line_items: bool = False
    """Whether rows with one id are one record."""
    date_order: DateOrder | None = None
    """How to read a date such as 03/04/2026. By default, as the column shows."""
    decimal_mark: DecimalMark | None = None
    """How to read a number such as 1,234. By default, as the column shows."""
    company_domains: Annotated[
        Texts, AfterValidator(lambda domains: tuple(map(_of_one_company, domains)))
    ] = ()
    """Anyone at one of these may ask about a record that has a contact there."""
    second_addresses: dict[EmailAddress, EmailAddresses] = {}
    """For an address on a record, the others that count as it."""
    may_shrink: bool = False
    """Whether losing most rows is normal, as for an export of open orders."""
    invoices: LocalPath | None = None
    """The folder that invoices' PDFs must be in. For a file on disk, by default its own."""

    def invoice_folder(self) -> Path | None:
        return self.invoices

    def is_status_code(self, status: str) -> bool:
        """Whether this kind of source words the status itself, and the business does not."""
        return False


AnyRecords = Annotated[RecordSettings, validate_by_kind(plugins.RECORDS)]
