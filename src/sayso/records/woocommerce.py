"""`kind: woocommerce`: orders, through the REST API."""

import re
from base64 import b64encode
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

import httpx2
from authlib.oauth1 import SIGNATURE_TYPE_QUERY, ClientAuth
from pydantic import BaseModel, Field, RootModel, model_validator

from sayso.config.records import Columns, Facts
from sayso.desk.ids import id_key
from sayso.desk.statuses import PARTLY_REFUNDED
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.remote import TRACKING, RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import evaluate, require_expressions, rows_of
from sayso.records.remote.retries import all_pages
from sayso.records.rows.cells import record_id
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.web import ApiAddress, Credential, JsonResponse, Web

_SHOP = "WooCommerce"
_PAGE_SIZE = 100
_COLUMNS = Columns(
    id="number",
    status="status_text",
    contacts=("billing.email",),
    name="customer_name",
    date="date_created",
)
_STATUSES = {"pending": "awaiting payment", "failed": "payment failed"}
# With WooCommerce's own fulfilments, an order stays `processing` when it has been shipped.
_FULFILMENT = {
    **dict.fromkeys(("no_fulfillments", "unfulfilled", "preparing"), "being prepared"),
    "partially_fulfilled": "partly shipped",
    "fulfilled": "shipped",
    "ready_for_pickup": "ready for pickup",
    "picked_up": "picked up",
}
_NEVER_PLACED = ("checkout-draft", "auto-draft", "trash")
_TRACKING_KEY = "_wc_shipment_tracking_items"
_KEY_UNSEEN = "woocommerce_rest_cannot_view"
_CARRIER_WORDS = {
    word.lower(): word
    for word in (
        *("BRT", "CTT", "DHL", "DPD", "EMS", "GLS", "MRW", "SDA", "SEUR", "TNT", "UPS", "USPS"),
        *("FedEx", "InPost", "PostNL", "PostNord", "UK", "US"),
    )
}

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

    def is_status_code(self, status: str) -> bool:
        return self.columns.status in ("status", "status_text")


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        super().__init__(settings, _Shop(settings, clock), clock)


class _Billing(BaseModel):
    first_name: str
    last_name: str


class _Meta(BaseModel):
    key: str
    value: Any


class _WithMeta(BaseModel):
    meta_data: list[_Meta]

    def meta(self, key: str) -> Any:
        return next((each.value for each in self.meta_data if each.key == key), None)


class _Refund(BaseModel):
    total: Decimal  # Below zero.


class _Order(_WithMeta):
    id: int
    status: str
    billing: _Billing
    total: Decimal
    refunds: list[_Refund]
    date_paid: str | None = None
    payment_method: str | None = None
    transaction_id: str | None = None


class _Fulfilment(_WithMeta):
    is_fulfilled: bool
    date_deleted: str | None = None


class _Parcel(NamedTuple):
    number: Any
    url: Any
    carrier: Any


class _Site:
    """Asks the REST API, and finds out in which way the site takes its key.

    WooCommerce reads Basic authentication only where PHP itself sees HTTPS and the header. It
    checks an OAuth 1.0a signature anywhere, against its address with the scheme that PHP sees.
    """

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._url = settings.url
        self._key = settings.consumer_key.get_secret_value()
        self._secret = settings.consumer_secret.get_secret_value()
        self._ways = ["basic", "http", "https"]  # The one that last worked comes first.
        fix = (
            "Check `consumer_key` and `consumer_secret`, and that the key's user may read orders. "
            "If they are right, WordPress does not see HTTPS, as behind a proxy, or the web server "
            "drops the Authorization header: ask the host to pass both on."
        )
        self.web = Web(
            _SHOP, settings.timeout_seconds, clock, address_key="url", credential_fix=fix
        )

    def get(self, path: str, query: dict[str, str], also: Collection[int] = ()) -> JsonResponse:
        url = httpx2.URL(f"{self._url}/wp-json/wc/v3/{path}", params=query)
        for way in (ways := self._ways):
            answer = self.web.ask(partial(self._request, url, way), (401, *also))
            if answer.status != 401:
                self._ways = [way, *(each for each in ways if each != way)]
                return answer
            if way == "basic" and evaluate("code", answer.body) != _KEY_UNSEEN:
                break
        raise self.web.refusal(answer)

    def _request(self, url: httpx2.URL, way: str) -> httpx2.Request:
        if way == "basic":
            basic = b64encode(f"{self._key}:{self._secret}".encode()).decode()
            return httpx2.Request("GET", url, headers={"Authorization": f"Basic {basic}"})
        # The address carries the key and a signature that works once, but never the secret.
        signer = ClientAuth(self._key, self._secret, signature_type=SIGNATURE_TYPE_QUERY)
        signed, _, _ = signer.prepare("GET", str(url.copy_with(scheme=way)), {}, b"")
        return httpx2.Request("GET", url.copy_with(query=httpx2.URL(signed).query))


class _Shop:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._site = _Site(settings, clock)
        self._web = self._site.web
        self._paging = {"per_page": str(_PAGE_SIZE)} | _only_needed_fields(settings)
        self._numbers_are_ids = False

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        # As a filter, an unknown id gives an empty list, not a 404 that anything might have sent.
        internal = _internal_id(spellings[0])
        orders = self._page({"include": internal}, None)[0] if internal else []
        # The search also reads addresses and phone numbers, so it is slow and finds far too much.
        for spelling in () if self._numbers_are_ids else spellings:
            search = {self._settings.search_parameter: spelling}
            orders += all_pages(_SHOP, partial(self._page, search))
        key, column = id_key(spellings[0]), self._settings.columns.id
        return self._rows(
            [
                self._with_fulfilments(x) if id_key(record_id(evaluate(column, x))) == key else x
                for x in _each_once(orders)
            ]
        )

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
        answer = self._site.get("orders", query | self._paging | {"page": str(number)})
        found = self._web.read(RootModel[list[Order]], answer.body).root
        orders = [each | _derived(self._web.read(_Order, each)) for each in found]
        pages = answer.response.headers.get("X-WP-TotalPages", "")
        is_counted = re.fullmatch(r"[0-9]{1,9}", pages)
        has_more = number < int(pages) if is_counted else len(found) >= _PAGE_SIZE
        placed = [each for each in orders if each["status"] not in _NEVER_PLACED]
        return placed, number + 1 if has_more else None

    def _with_fulfilments(self, order: Order) -> Order:
        """Add the tracking of WooCommerce's own fulfilments, which costs a request per order."""
        known = self._web.read(_Order, order)
        if _fulfilment_status(known) == "no_fulfillments":
            return order
        answer = self._site.get(f"orders/{known.id}/fulfillments", {}, also=(404,))
        if answer.status == 404 and evaluate("code", answer.body) == "rest_no_route":
            return order  # The feature has been switched off since.
        if answer.status == 404:
            raise self._web.refusal(answer)
        parcels = [
            _Parcel(
                each.meta("_tracking_number"),
                each.meta("_tracking_url"),
                each.meta("_provider_name") or _carrier(each.meta("_shipment_provider")),
            )
            for each in self._web.read(RootModel[list[_Fulfilment]], answer.body).root
            if each.is_fulfilled and not each.date_deleted
        ]
        return order | _tracking([*_parcels_of_plugins(known), *parcels])

    def _rows(self, orders: list[Order]) -> list[Row]:
        return rows_of(_SHOP, self._settings, _each_once(orders))


def _only_needed_fields(settings: Settings) -> dict[str, str]:
    """Return the query that asks for only the fields in use.

    A whole order is nine times the size. A word that names no field does no harm.
    """
    expressions = " ".join(declared_columns(settings))
    if re.search(r"(?<!\[)[*@]", expressions):  # These may read fields that they do not name.
        return {}
    names = {*_Order.model_fields, *re.findall(r"[\w-]+", expressions)}
    return {"_fields": ",".join(sorted(names))}


def _each_once(orders: list[Order]) -> list[Order]:
    return list({each["id"]: each for each in orders}.values())


def _internal_id(number: str) -> str | None:
    """Guess an order's id from its number, which in some shops only adds a prefix or zeros."""
    match = re.fullmatch(r"[^0-9]*0*([1-9][0-9]{0,17})[^0-9]*", id_key(number))
    return match[1] if match else None


def _derived(order: _Order) -> Order:
    name = f"{order.billing.first_name} {order.billing.last_name}"
    fields = {"status_text": _status(order), "customer_name": name}
    return fields | _tracking(_parcels_of_plugins(order))


def _tracking(parcels: list[_Parcel]) -> Order:
    return {
        "tracking_number": [each.number for each in parcels],
        "tracking_url": [each.url for each in parcels],
        "carrier": [each.carrier for each in parcels],
    }


def _parcels_of_plugins(order: _Order) -> list[_Parcel]:
    lists = (each.value for each in order.meta_data if each.key == _TRACKING_KEY)
    return [
        _Parcel(
            item.get("tracking_number"),
            item.get("custom_tracking_link"),
            item.get("custom_tracking_provider") or _carrier(item.get("tracking_provider")),
        )
        for each in lists
        for item in _as_list(each)
        if isinstance(item, dict)
    ]


def _carrier(stored: Any) -> Any:
    """Turn a carrier's slug, such as royal-mail, into its name."""
    if not (isinstance(stored, str) and re.fullmatch(r"[a-z0-9_-]+", stored)):
        return stored
    words = () if stored == "other" else re.findall(r"[a-z0-9]+", stored)
    return " ".join(_CARRIER_WORDS.get(word) or word.capitalize() for word in words)


def _as_list(value: Any) -> list[Any]:
    """Read a PHP list, which is written as an object once an item has been taken out of it."""
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _fulfilment_status(order: _Order) -> str:
    return str(order.meta("_fulfillment_status") or "no_fulfillments")


def _status(order: _Order) -> str:
    """Return the status with any refund, which WooCommerce's own status need not show.

    A refund that only restocks is of 0.00.
    """
    refunded = sum(abs(each.total) for each in order.refunds)
    if not refunded or order.status in ("refunded", "cancelled"):
        return _progress(order)
    return "refunded" if refunded >= order.total else _progress(order) + PARTLY_REFUNDED


def _progress(order: _Order) -> str:
    if order.status == "processing":
        fulfilment = _fulfilment_status(order)
        return _FULFILMENT.get(fulfilment) or f"fulfilment {fulfilment}"
    # A card that is only authorised has a transaction, and cash is not due before delivery.
    is_due = not (order.date_paid or order.transaction_id or order.payment_method == "cod")
    if order.status == "on-hold" and is_due and order.total:
        return "awaiting payment"
    return _STATUSES.get(order.status) or order.status.replace("-", " ")
