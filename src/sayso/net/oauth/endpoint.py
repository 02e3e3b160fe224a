"""Gets tokens from a token endpoint. Nothing that it sends or receives appears in an error."""

import base64
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from authlib.integrations.httpx_client import AssertionClient, OAuth2Client, OAuthError
from cryptography.exceptions import UnsupportedAlgorithm
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey
from pydantic import BaseModel, Field

from sayso.net import http
from sayso.net.http import Pause, ProviderDown, asks_for_a_pause
from sayso.net.oauth.app import OAuthApp

TIMEOUT_SECONDS = 10

_TEMPORARY_ERRORS = ("temporarily_unavailable", "server_error", "internal_failure", "slow_down")

_GOOGLE_AUDIENCE = "https://oauth2.googleapis.com/token"
_MAX_KEY_BYTES = 100_000
_RENEW_EARLY_SECONDS = 120


class Denied(ProviderDown):
    """The endpoint's own refusal, with its code from RFC 6749 §5.2."""

    def __init__(self, app: OAuthApp, code: str, detail: str = "") -> None:
        self.code, self.is_final = code, code not in _TEMPORARY_ERRORS
        fix = "Check `client_id`, any `client_secret` or `tenant`, and how the app is registered."
        advice = fix if self.is_final else "That usually passes by itself."
        super().__init__(f"{app.provider} refused the sign-in ({code}{detail}). {advice}")


class Tokens(BaseModel):
    access_token: str = Field(repr=False, pattern=r"^[!-~]+$")
    refresh_token: str | None = Field(default=None, repr=False)
    id_token: str = Field(default="", repr=False)
    expires_in: int = Field(default=3600, ge=0, le=10**9)
    refresh_token_expires_in: int | None = None
    scope: str | None = None  # Left out when it is what was asked for.

    def accounts(self) -> list[str]:
        """Return the names of whoever signed in.

        The ID token came straight from the endpoint, so its signature needs no check.
        """
        try:
            claims = json.loads(base64.urlsafe_b64decode(self.id_token.split(".")[1] + "=="))
            names = (claims.get("preferred_username"), claims.get("email"))
        except (ValueError, IndexError, AttributeError):
            return []
        return [name.lower() for name in names if isinstance(name, str)]


def new_client(app: OAuthApp, **options: Any) -> OAuth2Client:
    method = "client_secret_post" if app.client_secret else "none"
    return OAuth2Client(app.client_id, app.client_secret, method, **client_options(app), **options)


def client_options(app: OAuthApp) -> dict[str, Any]:
    hooks = {"response": [_raise_unless_yes_or_no]}
    return http.client_options(app.token_url, TIMEOUT_SECONDS) | {"event_hooks": hooks}


def request_tokens(app: OAuthApp, **form: Any) -> Tokens:
    with safe_errors(app), new_client(app) as client:
        return Tokens.model_validate(client.fetch_token(app.token_url, **form))


def refresh(app: OAuthApp, refresh_token: str) -> Tokens:
    """Get new tokens. Microsoft replaces the refresh token too, and Google does not."""
    tokens = request_tokens(app, grant_type="refresh_token", refresh_token=refresh_token)
    tokens.refresh_token = tokens.refresh_token or refresh_token
    return tokens


@contextmanager
def safe_errors(app: OAuthApp) -> Iterator[None]:
    """Replace Authlib's errors with ours. They quote the endpoint, which may quote a token."""
    cause = "an unreadable answer"
    try:
        yield
        return
    except OAuthError as error:
        if isinstance(error.error, str) and re.fullmatch(r"[a-z_]{1,40}", error.error):
            # Microsoft's help is indexed by this number.
            number = re.search(r"AADSTS\d{1,9}", str(error.description))
            raise Denied(app, error.error, f", {number[0]}" if number else "") from None
    except httpx2.HTTPStatusError as error:
        cause = f"HTTP {error.response.status_code}"
    except httpx2.HTTPError as error:
        problem = http.cannot_talk(app.provider, error, "token_url")
        raise ProviderDown(f"Cannot sign in. {problem}") from None
    except (ValueError, TypeError, OverflowError, RecursionError):
        pass
    fix = "Check the network and `token_url`."
    raise ProviderDown(f"Cannot sign in at {app.provider} ({cause}). {fix}")


class ServiceAccount:
    """A `TokenStore` for a Google service account, whose key needs no consent (RFC 7523)."""

    def __init__(self, key_file: Path, now: Callable[[], float] = time.monotonic) -> None:
        self._key_file = key_file
        self._pause = Pause(now)
        self._token = ""
        self._good_until = 0.0

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        self._pause.check(ProviderDown)
        if self._token == rejected or time.time() >= self._good_until:
            try:
                tokens = self._request_tokens(app)
            except Denied as denial:
                if not denial.is_final:
                    raise
                fix = "Check this machine's clock, or make the service account a new key."
                reason = f"Google refused the key in {self._key_file} ({denial.code}). {fix}"
                raise ProviderDown(self._pause.back_off(reason)) from None
            self._token = tokens.access_token
            self._good_until = time.time() + tokens.expires_in - _RENEW_EARLY_SECONDS
        return self._token

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        self._pause.extend(seconds, f"{asks_for_a_pause(app.provider)} Sayso tries again later.")

    def _request_tokens(self, app: OAuthApp) -> Tokens:
        (issuer, key), claims = self._read_key(), {"scope": " ".join(app.scopes)}
        options = client_options(app)
        client = AssertionClient(
            app.token_url,
            issuer,
            None,
            _GOOGLE_AUDIENCE,
            claims=claims,
            key=key,
            alg="RS256",
            **options,
        )
        with safe_errors(app), client:
            return Tokens.model_validate(client.refresh_token())

    def _read_key(self) -> tuple[str, RSAKey]:
        """Read the key file. It is not cached, so that a replaced key needs no restart."""
        try:
            with self._key_file.open("rb") as file:
                fields = json.loads(file.read(_MAX_KEY_BYTES))
            key = RSAKey.import_key(fields["private_key"].encode())
            if key.is_private:
                return fields["client_email"], key
        except OSError as error:
            problem = f"Cannot read {self._key_file}: {error.strerror}."
            raise ProviderDown(f"{problem} Check `service_account_file`.") from None
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            JoseError,
            UnsupportedAlgorithm,
        ):
            pass
        fix = "Download one as JSON from the account's Keys tab."
        raise ProviderDown(f"{self._key_file} is no service account's key. {fix}")


def _raise_unless_yes_or_no(response: httpx2.Response) -> None:
    """Raise for a status that Authlib would mistake for a refused grant, such as 404 or 429."""
    if response.status_code not in (400, 401, 403):
        response.raise_for_status()
