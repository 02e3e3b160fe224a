"""`kind: shopify`: orders, through the GraphQL Admin API."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

import httpx2
import structlog
from pydantic import Field, model_validator

from sayso.config.records import Columns, Facts
from sayso.config.section import config_error, did_you_mean
from sayso.desk.ids import IdShapes, id_key
from sayso.desk.record import Sale, SourceMisconfigured, SourceUnavailable
from sayso.net.http import JsonResponse
from sayso.net.shopify import admin
from sayso.net.shopify.admin import at
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Transient
from sayso.records.remote import TRACKING, RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import key_naming
from sayso.records.remote.retries import all_pages, with_retries
from sayso.records.remote.spellings import LONGEST_ID
from sayso.records.rows import cells
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.shopify.orders import FIELDS, NEWEST, ONE_SALE, ORDERS, OneSale, Page
from sayso.records.web import ApiAddress, Credential, Web

_SHOPIFY = "Shopify"
_COLUMNS = Columns(id="number", status="status", contacts=("email",), name="name", date="created")
_VERSION = r"\d{4}-\d\d"
_CONFIRMATION_NUMBER = re.compile(r"(?!\d+$)[A-Z\d]{6,12}")
_CONFIRMATION_WITHOUT_DIGITS = re.compile(r"[A-Z]{9}")
_PLAN = "query Plan { shop { plan { publicDisplayName } } }"
_PLANS_BELOW_GROW = ("Basic", "Starter", "Lite")
_USE_AN_EXPORT = "export the orders as CSV and read them with `kind: file`"
_ONLY_60_DAYS = "Shopify shows this app only the orders of the last 60 days."
_ALL_ORDERS_FIX = "Give the app `read_all_orders`."

log = structlog.get_logger()


class Settings(RemoteSettings):
    shop: admin.ShopName
    """The name before .myshopify.com."""
    token: Credential | None = None
    """The fixed token of an app made before 2026, in place of `client_id` and `client_secret`."""
    client_id: str | None = Field(default=None, min_length=1, max_length=200)
    """The app's id, with which Sayso gets and renews a token."""
    client_secret: Credential | None = None
    """The app's secret."""
    api_version: str = Field(default=admin.API_VERSION, pattern=f"^{_VERSION}$")
    """Of the GraphQL Admin API."""
    api_url: ApiAddress | None = None
    """Where that API is. By default at the shop."""
    columns: Annotated[Columns, on_top_of(_COLUMNS)] = _COLUMNS
    """The fields that hold a record's parts. Name only those that differ from the usual."""
    facts: Facts = Field(default=TRACKING, max_length=30)
    """Further fields for templates. Yours replace the three about tracking."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not admin.is_one_credential(self.token, self.client_id, self.client_secret):
            raise config_error(admin.EITHER_CREDENTIAL, "token")
        if self.columns.id != "number":
            raise config_error("orders are found by `number`. Leave this out.", "columns", "id")
        for column in declared_columns(self):
            if column not in FIELDS:
                problem = f"an order has no '{column}'.{did_you_mean(column, FIELDS)}"
                raise config_error(problem, *key_naming(self, column))
        return self

    def is_status_code(self, status: str) -> bool:
        return True


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        self._shop = _Shop(settings, clock)
        super().__init__(settings, self._shop, clock)

    def read_sales(self) -> None:
        self._shop.reads_sales = True

    def id_shapes(self) -> IdShapes:
        return replace(super().id_shapes(), lettered=_CONFIRMATION_WITHOUT_DIGITS)

    def why_hidden(self, record_id: str) -> str | None:
        """Say why an order that was not found may be hidden from this app by its age.

        Numbers count up, so one that follows that of a visible order is not too old.
        """
        form, number = _counted(record_id)
        in_sight = (_counted(str(row[0])) for row in self._current().rows)
        if any(form == other_form and number >= other for other_form, other in in_sight):
            return None
        if not self._shop.hides_old_orders():
            return None
        return f"{_ONLY_60_DAYS} This one may be older, so look it up there. {_ALL_ORDERS_FIX}"

    def warnings(self) -> list[str]:
        hidden = f"{_ONLY_60_DAYS} Mail about an older one stops. {_ALL_ORDERS_FIX}"
        found = [hidden] if self._shop.hides_old_orders() else []
        return [*found, self._shop.retired] if self._shop.retired else found

    def _is_found_by(self, row: Row, key: str) -> bool:
        return _is_found_by(row, key)


class _Shop:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        url = settings.api_url or f"https://{settings.shop}.myshopify.com"
        client = settings.client_id, settings.client_secret
        self._sign_in = admin.SignIn(url, settings.token, client, self._get_grant, clock.now)
        timeout, fix = settings.timeout_seconds, self._sign_in.fix
        self._web = Web(_SHOPIFY, timeout, clock, address_key="shop", credential_fix=fix)
        self.reads_sales = False
        self.retired = ""  # What to tell the owner once Shopify no longer serves `api_version`.

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        search = " OR ".join(f"name:{_phrase(each)}" for each in spellings)
        if _CONFIRMATION_NUMBER.fullmatch(key := id_key(spellings[0])):
            search += f" OR confirmation_number:{_phrase(key)}"
        return [
            [*row[:-2], self._sale(gid), *row[-2:]]
            if self.reads_sales and _is_found_by(row, key)
            else row
            for gid, row in self._all(search).items()
        ]

    def with_contact(self, address: str) -> list[Row]:
        return [row for _, row in self._page(ORDERS, f"email:{_phrase(address)}", None)[0]]

    def all_with_contact(self, address: str) -> list[Row]:
        """List a person's orders. One that is hidden by its age is seldom what a mail means."""
        return list(self._all(f"email:{_phrase(address)}").values())

    def newest(self) -> list[Row]:
        return [row for _, row in self._page(NEWEST, None, None)[0]]

    def hides_old_orders(self) -> bool:
        data = with_retries(lambda: self._query(admin.SCOPES_QUERY, {}))
        return "read_all_orders" not in admin.scopes_in(data)

    def _all(self, search: str) -> dict[str, Row]:
        return dict(all_pages(_SHOPIFY, partial(self._page, ORDERS, search)))

    def _sale(self, gid: str) -> Sale | None:
        """Read an order's prices, which would make a search for several cost too much."""
        data = with_retries(lambda: self._query(ONE_SALE, {"id": gid}))
        order = self._web.read(OneSale, data).order
        return order.sale if order else None

    def _page(
        self, query: str, search: str | None, after: str | None
    ) -> tuple[list[tuple[str, Row]], str | None]:
        """Fetch a page of orders. Each row ends with the confirmation number and the details."""
        data = with_retries(lambda: self._query(query, {"search": search, "after": after}))
        page = self._web.read(Page, data)
        columns = (*declared_columns(self._settings), "confirmation_number", "details")
        orders = page.fields_by_order()
        return [(gid, [orders[gid][name] for name in columns]) for gid in orders], page.next_cursor

    def _query(self, query: str, variables: dict[str, str | None]) -> Any:
        request = self._sign_in.request(self._settings.api_version, query, variables)
        answer = self._web.ask_once(request, also=() if self._settings.token else (401,))
        if answer.status == 401:
            self._sign_in.forget()
            raise Transient(*self._web.refusal(answer).args)
        self._note_version(answer.response.headers.get("X-Shopify-API-Version", ""))
        if not admin.is_whole_but_for_addresses(answer.body):
            raise self._failure(answer, query)
        return at(answer.body, "data")

    def _note_version(self, served: str) -> None:
        """Warn if Shopify answers with another version, as it does for one that it has retired."""
        asked, retired = self._settings.api_version, ""
        if served != asked and re.fullmatch(_VERSION, served):
            retired = (
                f"Shopify does not serve version {asked} of its API, and answers with {served}. "
                "Update Sayso, or set `api_version`."
            )
        if retired and retired != self.retired:
            log.warning(retired)
        self.retired = retired

    def _failure(self, answer: JsonResponse, query: str) -> SourceUnavailable:
        errors, codes = admin.errors_in(answer.body), admin.codes_in(answer.body)
        if "THROTTLED" in codes:
            self._web.rate_limiter.pause(admin.seconds_to_refill(answer.body))
            return self._web.rate_limiter.throttled()
        if "INTERNAL_SERVER_ERROR" in codes:
            return Transient("Shopify has an internal error. Sayso keeps asking until it is back.")
        if query in (ORDERS, NEWEST, ONE_SALE) and any(map(admin.is_denial, errors)):
            return SourceMisconfigured(f"Shopify denies access to the orders. {self._access_fix()}")
        fix = self.retired or "Check `api_version`."
        return SourceMisconfigured(f"Shopify refused the query. {fix}")

    def _access_fix(self) -> str:
        plan = None
        with suppress(SourceUnavailable):
            plan = at(self._query(_PLAN, {}), "shop", "plan", "publicDisplayName")
        if plan in _PLANS_BELOW_GROW:
            return (
                f"On the {plan} plan, a shop's own app may not read customers' names and email "
                "addresses. If the app has `read_orders`, move up to the Grow plan, or "
                f"{_USE_AN_EXPORT}."
            )
        return (
            "Give the app `read_orders`, and access to customers' names and email addresses. "
            f"That takes the Grow plan or higher. On Basic or Starter, {_USE_AN_EXPORT}."
        )

    def _get_grant(self, request: httpx2.Request) -> admin.Grant:
        answer = self._web.ask_once(request, also=(400,))
        if answer.status == 400:
            raise SourceMisconfigured(self._sign_in.why_no_grant(answer.response))
        return self._web.read(admin.Grant, answer.body)


def _is_found_by(row: Row, key: str) -> bool:
    """Match the confirmation number too, which customers often see in place of the order's."""
    return key in (id_key(cells.record_id(row[0])), row[-2])


def _counted(number: str) -> tuple[str, int]:
    """Split an order's number into its form and its count: EN1042 into EN0 and 1042."""
    key = id_key(number)[:LONGEST_ID]
    return re.sub(r"\d+", "0", key), int(re.sub(r"\D", "", key) or 0)


def _phrase(text: str) -> str:
    """Quote text, so that the search syntax reads none of it as an operator."""
    return '"' + re.sub(r"""[\\"':()*]""", r"\\\g<0>", text) + '"'
