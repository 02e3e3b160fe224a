"""`kind: woocommerce`: orders, through the REST API."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, RootModel, model_validator

from sayso.config.records import Columns, Facts
from sayso.desk.ids import id_key
from sayso.net.http import JsonResponse
from sayso.net.woocommerce.key import HIDDEN_KEY_FIX, Key
from sayso.net.woocommerce.sale import ALL_REFUNDS, Refund
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Unanswered
from sayso.records.remote import TRACKING, RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import evaluate, require_expressions, rows_of
from sayso.records.remote.retries import all_pages
from sayso.records.rows.cells import record_id
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.web import ApiAddress, Credential, Web
from sayso.records.woocommerce.orders import Fulfilment, Order, derived_fields

_SHOP = "WooCommerce"
_PAGE_SIZE = 100
_COLUMNS = Columns(
    id="number",
    status="status_text",
    contacts=("billing.email",),
    name="customer_name",
    date="date_created",
)
_NEVER_PLACED = ("checkout-draft", "auto-draft", "trash")

Fields = dict[str, Any]  # Of an order.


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


class _Shop:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._key = Key(settings.url, settings.consumer_key, settings.consumer_secret)
        fix = (
            "Check `consumer_key` and `consumer_secret`, and that the key's user may read orders. "
            + HIDDEN_KEY_FIX
        )
        self._web = Web(
            _SHOP, settings.timeout_seconds, clock, address_key="url", credential_fix=fix
        )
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
                self._in_full(x) if id_key(record_id(evaluate(column, x))) == key else x
                for x in _each_once(orders)
            ]
        )

    def with_contact(self, address: str) -> list[Row]:
        return self._rows(self._page({"search": address}, None)[0])

    def all_with_contact(self, address: str) -> list[Row]:
        if self._settings.columns.contacts != _COLUMNS.contacts:
            raise Unanswered("The search finds only the billing address.")
        return self._rows(all_pages(_SHOP, partial(self._page, {"search": address})))

    def newest(self) -> list[Row]:
        # The items are most of an order's size, and the sample does without them.
        orders = self._page(_only_needed_fields(self._settings, without="line_items"), None)[0]
        rows = self._rows(orders)
        self._numbers_are_ids = bool(rows) and all(
            _internal_id(str(row[0])) == str(order["id"])
            for row, order in zip(rows, _each_once(orders), strict=True)
        )
        return rows

    def _get(self, path: str, query: dict[str, str], also: Collection[int] = ()) -> JsonResponse:
        answer = self._key.get(path, query, partial(self._web.ask, also=(401, *also)))
        if answer.status == 401:
            raise self._web.refusal(answer)
        return answer

    def _page(self, query: dict[str, str], number: int | None) -> tuple[list[Fields], int | None]:
        number = number or 1
        answer = self._get("orders", self._paging | query | {"page": str(number)})
        found = self._web.read(RootModel[list[Fields]], answer.body).root
        orders = [each | derived_fields(self._web.read(Order, each)) for each in found]
        pages = answer.response.headers.get("X-WP-TotalPages", "")
        is_counted = re.fullmatch(r"[0-9]{1,9}", pages)
        has_more = number < int(pages) if is_counted else len(found) >= _PAGE_SIZE
        placed = [each for each in orders if each["status"] not in _NEVER_PLACED]
        return placed, number + 1 if has_more else None

    def _in_full(self, fields: Fields) -> Fields:
        """Add WooCommerce's own fulfilments and the refunds, at a request each, and the sale."""
        order = self._web.read(Order, fields)
        has_fulfilments = order.fulfilment_status != "no_fulfillments"
        listed = self._list_of(order, "fulfillments", {}) if has_fulfilments else []
        fulfilments = self._web.read(RootModel[list[Fulfilment]], listed).root
        listed = self._list_of(order, "refunds", ALL_REFUNDS) if order.refunded else []
        refunds = self._web.read(RootModel[list[Refund]], listed).root
        return fields | derived_fields(order, fulfilments, refunds) | {"sale": order.sale(refunds)}

    def _list_of(self, order: Order, name: str, query: dict[str, str]) -> Any:
        answer = self._get(f"orders/{order.id}/{name}", query, also=(404,))
        if answer.status == 404 and evaluate("code", answer.body) != "rest_no_route":
            raise self._web.refusal(answer)
        return [] if answer.status == 404 else answer.body  # The feature has been switched off.

    def _rows(self, orders: list[Fields]) -> list[Row]:
        orders = _each_once(orders)
        rows = rows_of(_SHOP, self._settings, orders)
        return [[*row, x.get("sale"), x["details"]] for row, x in zip(rows, orders, strict=True)]


def _only_needed_fields(settings: Settings, without: str = "") -> dict[str, str]:
    """Return the query that asks for only the fields in use.

    A whole order is nine times the size. A word that names no field does no harm.
    """
    expressions = " ".join(declared_columns(settings))
    if re.search(r"(?<!\[)[*@]", expressions):  # These may read fields that they do not name.
        return {}
    names = {*Order.model_fields.keys() - {without}, *re.findall(r"[\w-]+", expressions)}
    return {"_fields": ",".join(sorted(names))}


def _each_once(orders: list[Fields]) -> list[Fields]:
    return list({each["id"]: each for each in orders}.values())


def _internal_id(number: str) -> str | None:
    """Guess an order's id from its number, which in some shops only adds a prefix or zeros."""
    match = re.fullmatch(r"[^0-9]*0*([1-9][0-9]{0,17})[^0-9]*", id_key(number))
    return match[1] if match else None
