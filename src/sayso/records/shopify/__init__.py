"""`kind: shopify`: orders, through the GraphQL Admin API."""

import re
import threading
from collections.abc import Sequence
from typing import Annotated, Any, Self

import httpx2
from pydantic import AfterValidator, BaseModel, Field, model_validator

from sayso.config.records import Columns, Facts
from sayso.config.section import mistake, nearest
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.failures import Transient
from sayso.records.remote import TRACKING, RemoteSettings, RemoteSource, on_top_of
from sayso.records.remote.json_fields import key_naming
from sayso.records.remote.retries import all_pages, with_retries
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.shopify.orders import FIELDS, QUERY, Page
from sayso.records.web import Answer, ApiAddress, Credential, Web

_SHOPIFY = "Shopify"
_COLUMNS = Columns(id="number", status="status", contacts=("email",), name="name", date="created")
_RENEW_EARLY_SECONDS = 300
_SCOPE_FIX = "Give the app `read_orders`, and access to customers' names and addresses."


def _shop_name(shop: str) -> str:
    match = re.fullmatch(r"(?:https://)?([a-z0-9][a-z0-9-]{0,62})(?:\.myshopify\.com/?)?", shop)
    if not match:
        raise ValueError("write the name that stands before .myshopify.com, not your own domain")
    return match[1]


class Settings(RemoteSettings):
    shop: Annotated[str, AfterValidator(_shop_name)]
    """The name before .myshopify.com."""
    token: Credential | None = None
    """A token that does not expire, in place of `client_id` and `client_secret`."""
    client_id: str | None = Field(default=None, min_length=1, max_length=200)
    """The app's id, with which Sayso gets and renews a token."""
    client_secret: Credential | None = None
    """The app's secret."""
    api_version: str = Field(default="2026-10", pattern=r"^\d{4}-\d\d$")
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
            raise mistake("set either `token`, or `client_id` and `client_secret`.", "token")
        if self.columns.id != "number":
            raise mistake("orders are found by `number`. Leave this out.", "columns", "id")
        for column in declared_columns(self):
            if column not in FIELDS:
                problem = f"an order has no '{column}'.{nearest(column, FIELDS)}"
                raise mistake(problem, *key_naming(self, column))
        return self


class Source(RemoteSource):
    def __init__(self, settings: Settings, *, clock: Clock = SYSTEM_CLOCK) -> None:
        super().__init__(settings, _Shop(settings, clock), clock)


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

    def with_id(self, spellings: Sequence[str]) -> list[Row]:
        search = " OR ".join(f"name:{_phrase(each)}" for each in spellings)
        pages = all_pages(_SHOPIFY, lambda after: self._page(search, after))
        return list(dict(pages).values())

    def with_contact(self, address: str) -> list[Row]:
        return [row for _, row in self._page(f"email:{_phrase(address)}", None)[0]]

    def newest(self) -> list[Row]:
        return [row for _, row in self._page(None, None)[0]]

    def _page(
        self, search: str | None, after: str | None
    ) -> tuple[list[tuple[str, Row]], str | None]:
        page = with_retries(lambda: self._query({"search": search, "after": after}))
        columns, orders = declared_columns(self._settings), page.fields_by_order()
        return [(gid, [orders[gid][name] for name in columns]) for gid in orders], page.next_cursor

    def _query(self, variables: dict[str, str | None]) -> Page:
        request = httpx2.Request(
            "POST",
            f"{self._base}/admin/api/{self._settings.api_version}/graphql.json",
            headers={"X-Shopify-Access-Token": self._token()},
            json={"query": QUERY, "variables": variables},
        )
        answer = self._web.ask_once(request, also=() if self._settings.token else (401,))
        if answer.status == 401:  # A token may be revoked before its time.
            self._granted = None
            raise Transient(*self._web.refusal(answer).args)
        body = answer.body if isinstance(answer.body, dict) else {}
        if body.get("errors"):  # They come with HTTP 200, perhaps beside half an answer.
            raise self._failure(answer)
        return self._web.read(Page, body.get("data"))

    def _failure(self, answer: Answer) -> SourceUnavailable:
        errors = answer.body["errors"]
        codes = [_at(each, "extensions", "code") for each in errors] if type(errors) is list else []
        if "THROTTLED" in codes:
            self._web.pace.pause(_seconds_to_refill(_at(answer.body, "extensions", "cost")))
            return self._web.pace.throttled()
        if "INTERNAL_SERVER_ERROR" in codes:
            return Transient("Shopify has an internal error. Sayso keeps asking until it is back.")
        if "ACCESS_DENIED" in codes:
            return SourceMisconfigured(f"Shopify denies access to the orders. {_SCOPE_FIX}")
        return SourceMisconfigured("Shopify refused the query. Check `api_version`.")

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
        if answer.status == 400:
            raise SourceMisconfigured(f"Shopify grants no token. {self._credential_fix}")
        grant = self._web.read(_Grant, answer.body)
        renew_at = self._clock.now() + grant.expires_in - _RENEW_EARLY_SECONDS
        return grant.access_token.get_secret_value(), renew_at


def _phrase(text: str) -> str:
    """So that the search syntax reads none of it as an operator."""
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
