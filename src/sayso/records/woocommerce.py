"""`kind: woocommerce`: orders, through the REST API."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Self

import httpx2
from pydantic import BaseModel, Field, RootModel, model_validator

from sayso.config.records import Columns, Facts
from sayso.desk.ids import id_key
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.remote import TRACKING, RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import require_expressions, rows_of
from sayso.records.remote.retries import all_pages
from sayso.records.rows.layout import Row
from sayso.records.web import ApiAddress, Credential, Web

_SHOP = "WooCommerce"
_PAGE_SIZE = 100
_COLUMNS = Columns(
    id="number",
    status="status_text",
    contacts=("billing.email",),
    name="customer_name",
    date="date_created",
)
_STATUSES = {"pending": "awaiting payment", "processing": "being prepared"}
_STATUSES |= {"failed": "payment failed"}
_NEVER_PLACED = ("checkout-draft", "auto-draft", "trash")
_TRACKING_KEY = "_wc_shipment_tracking_items"

Order = dict[str, Any]


class Settings(RemoteSettings):
    url: ApiAddress
    """The site, without /wp-json."""
    consumer_key: Credential
    """The REST API's key."""
    consumer_secret: Credential
    """Its secret."""
    search_parameter: str = Field(default="search", pattern=r"^\w{1,50}$")
    """The query parameter that finds an order number."""
    columns: Annotated[Columns, on_top_of(_COLUMNS)] = _COLUMNS
    """The fields that hold a record's parts. Name only those that differ from the usual."""
    facts: Facts = Field(default=TRACKING, max_length=30)
    """Further fields for templates. Yours replace the three about tracking."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        require_expressions(self)
        return self


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        super().__init__(settings, _Shop(settings, clock), clock)


class _Billing(BaseModel):
    first_name: str
    last_name: str


class _Meta(BaseModel):
    key: str
    value: Any


class _Order(BaseModel):
    id: int
    status: str
    billing: _Billing
    refunds: list[object]
    meta_data: list[_Meta]


class _Shop:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        pair = (settings.consumer_key, settings.consumer_secret)
        basic = b64encode(":".join(each.get_secret_value() for each in pair).encode()).decode()
        self._headers = {"Authorization": f"Basic {basic}"}
        fix = (
            "Check `consumer_key` and `consumer_secret`, and that the web server passes the "
            "Authorization header on."
        )
        self._web = Web(
            _SHOP, settings.timeout_seconds, clock, address_key="url", credential_fix=fix
        )
        self._numbers_are_ids = False

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        # As a filter, an unknown id gives an empty list, not a 404 that anything might have sent.
        internal = _internal_id(spellings[0])
        orders = self._page({"include": internal}, None)[0] if internal else []
        # The search also reads addresses and phone numbers, so it is slow and finds far too much.
        for spelling in () if self._numbers_are_ids else spellings:
            search = {self._settings.search_parameter: spelling}
            orders += all_pages(_SHOP, partial(self._page, search))
        return self._rows(orders)

    def with_contact(self, address: str) -> list[Row]:
        return self._rows(self._page({"search": address}, None)[0])

    def newest(self) -> list[Row]:
        orders = self._page({}, None)[0]
        rows = self._rows(orders)
        self._numbers_are_ids = bool(rows) and all(
            _internal_id(str(row[0])) == str(order["id"])
            for row, order in zip(rows, _each_once(orders), strict=True)
        )
        return rows

    def _page(self, query: dict[str, str], number: int | None) -> tuple[list[Order], int | None]:
        number = number or 1
        url = f"{self._settings.url}/wp-json/wc/v3/orders"
        params = query | {"per_page": str(_PAGE_SIZE), "page": str(number)}
        request = partial(httpx2.Request, "GET", url, params=params, headers=self._headers)
        answer = self._web.ask(request)
        found = self._web.read(RootModel[list[Order]], answer.body).root
        orders = [each | _derived(self._web.read(_Order, each)) for each in found]
        pages = answer.response.headers.get("X-WP-TotalPages", "")
        is_counted = re.fullmatch(r"[0-9]{1,9}", pages)
        has_more = number < int(pages) if is_counted else len(found) >= _PAGE_SIZE
        placed = [each for each in orders if each["status"] not in _NEVER_PLACED]
        return placed, number + 1 if has_more else None

    def _rows(self, orders: list[Order]) -> list[Row]:
        return rows_of(_SHOP, self._settings, _each_once(orders))


def _each_once(orders: list[Order]) -> list[Order]:
    return list({each["id"]: each for each in orders}.values())


def _internal_id(number: str) -> str | None:
    """Some shops only put a prefix or zeros before it."""
    match = re.fullmatch(r"[^0-9]*0*([1-9][0-9]{0,17})[^0-9]*", id_key(number))
    return match[1] if match else None


def _derived(order: _Order) -> Order:
    lists = (x.value for x in order.meta_data if x.key == _TRACKING_KEY)
    parcels = [x for each in lists for x in _as_list(each) if isinstance(x, dict)]
    return {
        "status_text": _status(order),
        "customer_name": f"{order.billing.first_name} {order.billing.last_name}",
        "tracking_number": [each.get("tracking_number") for each in parcels],
        "tracking_url": [each.get("custom_tracking_link") for each in parcels],
        "carrier": [
            each.get("custom_tracking_provider") or each.get("tracking_provider")
            for each in parcels
        ],
    }


def _as_list(value: Any) -> list[Any]:
    """PHP writes a list as an object once an item has been taken out of it."""
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _status(order: _Order) -> str:
    """A refund of a part leaves the status as it was."""
    words = _STATUSES.get(order.status) or order.status.replace("-", " ")
    is_partly_refunded = order.refunds and order.status not in ("refunded", "cancelled")
    return f"{words}, partly refunded" if is_partly_refunded else words
