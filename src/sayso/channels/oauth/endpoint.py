"""Talks to a token endpoint. Nothing that it sends or gets appears in an error."""

import base64
import json
import re
from typing import TypeVar

import httpx2
from pydantic import BaseModel, Field, ValidationError

from sayso.channels import http
from sayso.channels.mailbox import MailboxDown
from sayso.channels.oauth.app import OAuthApp

TIMEOUT_SECONDS = 10

_ShapeT = TypeVar("_ShapeT", bound=BaseModel)


class Denied(MailboxDown):
    """The endpoint's own no, with its code from RFC 6749 §5.2."""

    def __init__(self, app: OAuthApp, code: str, detail: str = "") -> None:
        fix = "Check `client_id`, any `client_secret` or `tenant`, and how the app is registered."
        super().__init__(f"{app.provider} refused the sign-in ({code}{detail}). {fix}")
        self.code = code


class Tokens(BaseModel):
    access_token: str = Field(repr=False, pattern=r"^[!-~]+$")
    refresh_token: str | None = Field(default=None, repr=False)
    id_token: str = Field(default="", repr=False)
    expires_in: int = Field(default=3600, ge=0, le=10**9)
    scope: str | None = None  # Left out when it is what was asked for.

    def accounts(self) -> list[str]:
        """Who signed in. It came straight from the endpoint, so its signature adds nothing."""
        try:
            claims = json.loads(base64.urlsafe_b64decode(self.id_token.split(".")[1] + "=="))
            names = (claims.get("preferred_username"), claims.get("email"))
        except (ValueError, IndexError, AttributeError):
            return []
        return [name.lower() for name in names if isinstance(name, str)]


def request_tokens(app: OAuthApp, **form: str) -> Tokens:
    return post_form(app, app.token_url, Tokens, form)


def post_form(app: OAuthApp, url: str, shape: type[_ShapeT], form: dict[str, str]) -> _ShapeT:
    client_keys = {"client_id": app.client_id, "client_secret": app.client_secret}
    given = {name: value for name, value in client_keys.items() if value}
    try:
        with http.new_client(url, TIMEOUT_SECONDS) as client:
            response = client.post(url, data=given | form)
        if response.is_success:
            return shape.model_validate_json(response.content)
        cause = f"HTTP {response.status_code}"
        if response.status_code in (400, 401, 403) and (denial := _denial(app, response)):
            raise denial
    except httpx2.HTTPError as error:
        raise MailboxDown(
            f"Cannot sign in. {http.cannot_talk(app.provider, error, 'token_url')}"
        ) from None
    except ValidationError:
        cause = "an unreadable answer"
    fix = "Check the network and `token_url`."
    raise MailboxDown(f"Cannot sign in at {app.provider} ({cause}). {fix}")


def _denial(app: OAuthApp, response: httpx2.Response) -> Denied | None:
    try:
        code = response.json()["error"]
    except (ValueError, LookupError, TypeError):
        return None
    if not isinstance(code, str) or not re.fullmatch(r"[a-z_]{1,40}", code):
        return None
    number = re.search(r"AADSTS\d{1,9}", response.text)  # What Microsoft's help is indexed by.
    return Denied(app, code, f", {number[0]}" if number else "")
