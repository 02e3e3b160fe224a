"""`kind: shopify`: orders, through the GraphQL Admin API."""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

import httpx2
import structlog
from pydantic import AfterValidator, BaseModel, Field, model_validator

from sayso.config.records import Columns, Facts
from sayso.config.section import config_error, did_you_mean
from sayso.desk.ids import IdShapes, id_key
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.errors import Transient
from sayso.records.remote import TRACKING, RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import key_naming
from sayso.records.remote.retries import all_pages, with_retries
from sayso.records.remote.spellings import LONGEST_ID
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.shopify.orders import FIELDS, NEWEST, ORDERS, Page
from sayso.records.web import ApiAddress, Credential, JsonResponse, Web

_SHOPIFY = "Shopify"
_COLUMNS = Columns(id="number", status="status", contacts=("email",), name="name", date="created")
_VERSION = r"\d{4}-\d\d"
_RENEW_EARLY_SECONDS = 300
_CONFIRMATION_NUMBER = re.compile(r"(?!\d+$)[A-Z\d]{6,12}")
_CONFIRMATION_WITHOUT_DIGITS = re.compile(r"[A-Z]{9}")
_PLAN = "query Plan { shop { plan { publicDisplayName } } }"
_SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"
_PLANS_BELOW_GROW = ("Basic", "Starter", "Lite")
_USE_AN_EXPORT = "export the orders as CSV and read them with `kind: file`"
_ONLY_60_DAYS = "Shopify shows this app only the orders of the last 60 days."
_ALL_ORDERS_FIX = "Give the app `read_all_orders`."

log = structlog.get_logger()


def _shop_name(shop: str) -> str:
    match = re.fullmatch(r"(?:https://)?([a-z0-9][a-z0-9-]{0,62})(?:\.myshopify\.com/?)?", shop)
    if not match:
        raise ValueError("write the name that stands before .myshopify.com, not your own domain")
    return match[1]


class Settings(RemoteSettings):
    shop: Annotated[str, AfterValidator(_shop_name)]
    """The name before .myshopify.com."""
    token: Credential | None = None
    """The fixed token of an app made before 2026, in place of `client_id` and `client_secret`."""
    client_id: str | None = Field(default=None, min_length=1, max_length=200)
    """The app's id, with which Sayso gets and renews a token."""
    client_secret: Credential | None = None
    """The app's secret."""
    api_version: str = Field(default="2026-10", pattern=f"^{_VERSION}$")
    """Of the GraphQL Admin API."""
    api_url: ApiAddress | None = None
    """Where that API is. By default at the shop."""
    columns: Annotated[Columns, on_top_of(_COLUMNS)] = _COLUMNS
    """The fields that hold a record's parts. Name only those that differ from the usual."""
    facts: Facts = Field(default=TRACKING, max_length=30)
    """Further fields for templates. Yours replace the three about tracking."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        given = (bool(self.token), bool(self.client_id), bool(self.client_secret))
        if given not in ((True, False, False), (False, True, True)):
            raise config_error("set either `token`, or `client_id` and `client_secret`.", "token")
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
        """Match the confirmation number too, which customers often see in place of the order's."""
        return super()._is_found_by(row, key) or row[-2] == key


class _Grant(BaseModel):
    access_token: Credential
    expires_in: float


class _Shop:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._base = settings.api_url or f"https://{settings.shop}.myshopify.com"
        keys = "`token`" if settings.token else "`client_id` and `client_secret`"
        self._credential_fix = fix = f"Check {keys}, and that the app is installed in the shop."
        self._web = Web(
            _SHOPIFY, settings.timeout_seconds, clock, address_key="shop", credential_fix=fix
        )
        self._granted: tuple[str, float] | None = None  # A token, and when to renew it.
        self._granting = threading.Lock()
        self.retired = ""  # What to tell the owner once Shopify no longer serves `api_version`.

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        search = " OR ".join(f"name:{_phrase(each)}" for each in spellings)
        if _CONFIRMATION_NUMBER.fullmatch(key := id_key(spellings[0])):
            search += f" OR confirmation_number:{_phrase(key)}"
        return self._all(search)

    def with_contact(self, address: str) -> list[Row]:
        return [row for _, row in self._page(ORDERS, f"email:{_phrase(address)}", None)[0]]

    def all_with_contact(self, address: str) -> list[Row]:
        """List a person's orders. One that is hidden by its age is seldom what a mail means."""
        return self._all(f"email:{_phrase(address)}")

    def newest(self) -> list[Row]:
        return [row for _, row in self._page(NEWEST, None, None)[0]]

    def hides_old_orders(self) -> bool:
        data = with_retries(lambda: self._query(_SCOPES, {}))
        scopes = _at(data, "currentAppInstallation", "accessScopes")
        return not (type(scopes) is list and {"handle": "read_all_orders"} in scopes)

    def _all(self, search: str) -> list[Row]:
        return list(dict(all_pages(_SHOPIFY, partial(self._page, ORDERS, search))).values())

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
        request = httpx2.Request(
            "POST",
            f"{self._base}/admin/api/{self._settings.api_version}/graphql.json",
            headers={"X-Shopify-Access-Token": self._token()},
            json={"query": query, "variables": variables},
        )
        answer = self._web.ask_once(request, also=() if self._settings.token else (401,))
        if answer.status == 401:  # A token may be revoked before its time.
            self._granted = None
            raise Transient(*self._web.refusal(answer).args)
        self._note_version(answer.response.headers.get("X-Shopify-API-Version", ""))
        errors = _at(
            answer.body, "errors"
        )  # They come with HTTP 200, perhaps beside half an answer.
        if errors and not _withhold_only_addresses(errors):
            raise self._failure(answer, query)
        return _at(answer.body, "data")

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
        errors = answer.body["errors"] if type(answer.body["errors"]) is list else []
        codes = [_at(each, "extensions", "code") for each in errors]
        if "THROTTLED" in codes:
            self._web.rate_limiter.pause(_seconds_to_refill(_at(answer.body, "extensions", "cost")))
            return self._web.rate_limiter.throttled()
        if "INTERNAL_SERVER_ERROR" in codes:
            return Transient("Shopify has an internal error. Sayso keeps asking until it is back.")
        if query in (ORDERS, NEWEST) and any(map(_is_denial, errors)):
            return SourceMisconfigured(f"Shopify denies access to the orders. {self._access_fix()}")
        fix = self.retired or "Check `api_version`."
        return SourceMisconfigured(f"Shopify refused the query. {fix}")

    def _access_fix(self) -> str:
        plan = None
        with suppress(SourceUnavailable):
            plan = _at(self._query(_PLAN, {}), "shop", "plan", "publicDisplayName")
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

    def _token(self) -> str:
        if self._settings.token:
            return self._settings.token.get_secret_value()
        with self._granting:
            granted = self._granted
            if granted is None or self._clock.now() >= granted[1]:
                granted = self._granted = self._new_token()
            return granted[0]

    def _new_token(self) -> tuple[str, float]:
        assert self._settings.client_secret is not None
        form = {
            "grant_type": "client_credentials",
            "client_id": self._settings.client_id,
            "client_secret": self._settings.client_secret.get_secret_value(),
        }
        request = httpx2.Request("POST", f"{self._base}/admin/oauth/access_token", data=form)
        answer = self._web.ask_once(request, also=(400,))
        if answer.status == 400 and b"shop_not_permitted" in answer.response.content:
            raise SourceMisconfigured(
                "Shopify grants no token, since the app and the shop belong to different "
                "organisations. Make the app in the shop's own Dev Dashboard, not in an agency's."
            )
        if answer.status == 400:
            raise SourceMisconfigured(f"Shopify grants no token. {self._credential_fix}")
        grant = self._web.read(_Grant, answer.body)
        renew_at = self._clock.now() + grant.expires_in - _RENEW_EARLY_SECONDS
        return grant.access_token.get_secret_value(), renew_at


def _withhold_only_addresses(errors: Any) -> bool:
    """Tell whether the answer is whole but for addresses, to which an app may have no access."""
    return type(errors) is list and all(
        "shippingAddress" in str(_at(each, "path")) and _is_denial(each) for each in errors
    )


def _is_denial(error: Any) -> bool:
    # The refusal of a protected field does not always have a code.
    is_protected = "not approved to" in str(_at(error, "message"))
    return is_protected or _at(error, "extensions", "code") == "ACCESS_DENIED"


def _counted(number: str) -> tuple[str, int]:
    """Split an order's number into its form and its count: EN1042 into EN0 and 1042."""
    key = id_key(number)[:LONGEST_ID]
    return re.sub(r"\d+", "0", key), int(re.sub(r"\D", "", key) or 0)


def _phrase(text: str) -> str:
    """Quote text, so that the search syntax reads none of it as an operator."""
    return '"' + re.sub(r"""[\\"':()*]""", r"\\\g<0>", text) + '"'


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _seconds_to_refill(cost: Any) -> float:
    try:
        bucket = cost["throttleStatus"]
        missing = cost["requestedQueryCost"] - bucket["currentlyAvailable"]
        return float(missing / bucket["restoreRate"])
    except (KeyError, TypeError, ArithmeticError):
        return 1
