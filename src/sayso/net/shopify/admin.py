"""How Shopify's GraphQL Admin API is reached, signed in to, and understood when it says no."""

import re
import threading
from collections.abc import Callable
from typing import Annotated, Any

import httpx2
from pydantic import AfterValidator, BaseModel, Field, SecretStr

API_VERSION = "2026-10"
SCOPES_QUERY = "query Scopes { currentAppInstallation { accessScopes { handle } } }"
EITHER_CREDENTIAL = "set either `token`, or `client_id` and `client_secret`."

_RENEW_EARLY_SECONDS = 300


def _shop_name(shop: str) -> str:
    match = re.fullmatch(r"(?:https://)?([a-z0-9][a-z0-9-]{0,62})(?:\.myshopify\.com/?)?", shop)
    if not match:
        raise ValueError("write the name that stands before .myshopify.com, not your own domain")
    return match[1]


ShopName = Annotated[str, AfterValidator(_shop_name)]


def is_one_credential(token: object, client_id: object, client_secret: object) -> bool:
    given = (bool(token), bool(client_id), bool(client_secret))
    return given in ((True, False, False), (False, True, True))


class Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]{1,2000}$", repr=False)
    expires_in: float


class SignIn:
    """An app's access to a shop: a fixed token, or one that is granted for a day.

    `get_grant` makes the request that it is given, and raises unless a token is granted.
    """

    def __init__(
        self,
        url: str,
        token: SecretStr | None,
        client: tuple[str | None, SecretStr | None],
        get_grant: Callable[[httpx2.Request], Grant],
        now: Callable[[], float],
    ) -> None:
        self._url = url
        self._token = token
        self._client = client
        self._get_grant = get_grant
        self._now = now
        self._granted: tuple[str, float] | None = None  # A token, and when to renew it.
        self._granting = threading.Lock()
        keys = "`token`" if token else "`client_id` and `client_secret`"
        self.fix = f"Check {keys}, and that the app is installed in the shop."

    def request(self, version: str, query: str, variables: dict[str, Any]) -> httpx2.Request:
        """Build the request for a query or a mutation, after signing in if need be."""
        return httpx2.Request(
            "POST",
            f"{self._url}/admin/api/{version}/graphql.json",
            headers={"X-Shopify-Access-Token": self._current_token()},
            json={"query": query, "variables": variables},
        )

    def forget(self) -> None:
        """Drop a granted token, which may be revoked before its time."""
        self._granted = None

    def why_no_grant(self, response: httpx2.Response) -> str:
        if b"shop_not_permitted" in response.content:
            return (
                "Shopify grants no token, since the app and the shop belong to different "
                "organisations. Make the app in the shop's own Dev Dashboard, not in an agency's."
            )
        return f"Shopify grants no token. {self.fix}"

    def _current_token(self) -> str:
        if self._token:
            return self._token.get_secret_value()
        with self._granting:
            granted = self._granted
            if granted is None or self._now() >= granted[1]:
                granted = self._granted = self._new_token()
            return granted[0]

    def _new_token(self) -> tuple[str, float]:
        client_id, secret = self._client
        assert secret is not None
        form = {
            "grant_type": "client_credentials",
            "client_id": client_id,
            "client_secret": secret.get_secret_value(),
        }
        url = f"{self._url}/admin/oauth/access_token"
        grant = self._get_grant(httpx2.Request("POST", url, data=form))
        return grant.access_token, self._now() + grant.expires_in - _RENEW_EARLY_SECONDS


def at(value: Any, *names: str) -> Any:
    """Follow keys into a JSON value. None where one is missing."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def errors_in(body: Any) -> list[Any]:
    """List an answer's errors. They come with HTTP 200, perhaps beside half an answer."""
    errors = at(body, "errors")
    return errors if type(errors) is list else [errors] if errors else []


def codes_in(body: Any) -> list[Any]:
    return [at(each, "extensions", "code") for each in errors_in(body)]


def is_denial(error: Any) -> bool:
    # The refusal of a protected field does not always have a code.
    is_protected = "not approved to" in str(at(error, "message"))
    return is_protected or at(error, "extensions", "code") == "ACCESS_DENIED"


def is_whole_but_for_addresses(body: Any) -> bool:
    """Tell whether nothing is missing from an answer, or only what an app may not be shown."""
    return all(
        "shippingAddress" in str(at(each, "path")) and is_denial(each) for each in errors_in(body)
    )


def scopes_in(data: Any) -> list[Any]:
    """List the app's scopes, from the answer to `SCOPES_QUERY`."""
    scopes = at(data, "currentAppInstallation", "accessScopes")
    return [at(each, "handle") for each in scopes] if type(scopes) is list else []


def seconds_to_refill(body: Any) -> float:
    """Return how long a throttled query has to wait."""
    try:
        cost = body["extensions"]["cost"]
        bucket = cost["throttleStatus"]
        missing = cost["requestedQueryCost"] - bucket["currentlyAvailable"]
        return float(missing / bucket["restoreRate"])
    except (KeyError, TypeError, ArithmeticError):
        return 1
