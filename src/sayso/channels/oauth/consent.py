"""Asks a person for a grant, and refuses one that is not exactly what was asked for."""

import re
import secrets
import time
from collections.abc import Callable
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, Field

from sayso.channels.oauth import endpoint
from sayso.channels.oauth.app import OAuthApp
from sayso.channels.oauth.endpoint import Tokens
from sayso.errors import SaysoError
from sayso.text import visible

_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
# These name the person and reach no mail. A new Microsoft app starts out with User.Read.
_HARMLESS = frozenset(("openid", "email", "profile", "offline_access", "user.read")) | frozenset(
    ("userinfo.email", "userinfo.profile")
)


class CodeFlow:
    """The authorization code grant with PKCE."""

    def __init__(self, app: OAuthApp, port: int, state: str = "", verifier: str = "") -> None:
        """Give `state` and `verifier` to finish in another request than the one that began."""
        self._app = app
        self._redirect_uri = f"http://{app.redirect_host}:{port}"
        self._state = state or secrets.token_urlsafe(16)
        self._verifier = verifier or secrets.token_urlsafe(48)

    @property
    def url(self) -> str:
        app = self._app
        with endpoint.new_client(app, code_challenge_method="S256") as client:
            url, _ = client.create_authorization_url(
                app.authorize_url,
                self._state,
                self._verifier,
                redirect_uri=self._redirect_uri,
                scope=app.scope,
                login_hint=app.account,
                **app.authorize_params,
            )
        return url

    def is_answer(self, address: str) -> bool:
        return _query(address).get("state") == self._state

    def finish(self, address: str) -> Tokens:
        """`address` is where the provider sent the browser."""
        if not self.is_answer(address):
            fix = "Connect again, and paste the whole address that the browser ends on."
            raise SaysoError(f"That address is no answer to this sign-in. {fix}")
        answer = _query(address)
        if "code" not in answer:
            code = re.sub(r"[^a-z_]", "", answer.get("error", ""))[:40]
            raise _not_granted(self._app, code or "no code")
        tokens = endpoint.request_tokens(
            self._app,
            grant_type="authorization_code",
            code=answer["code"],
            redirect_uri=self._redirect_uri,
            code_verifier=self._verifier,
        )
        return checked(self._app, tokens)


class _DeviceCode(BaseModel):
    device_code: str = Field(repr=False)
    user_code: str
    verification_uri: str
    expires_in: float = Field(le=3600)
    interval: float = Field(default=5, ge=0, le=60)


def by_device_code(app: OAuthApp, tell: Callable[[str], None]) -> Tokens:
    """RFC 8628: the person types a short code into a browser anywhere."""
    if app.device_url is None:
        raise SaysoError(f"{app.provider} has no device codes for mail. Use --no-browser.")
    with endpoint.safe_errors(app), endpoint.new_client(app) as client:
        form = {"client_id": app.client_id, "scope": app.scope}
        answer = client.request("POST", app.device_url, withhold_token=True, data=form)
        code = _DeviceCode.model_validate(client.parse_response_token(answer))
    tell(visible(f"Open {code.verification_uri} and enter {code.user_code}"))
    deadline, interval = time.monotonic() + code.expires_in, code.interval
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            form = {"grant_type": _DEVICE_GRANT, "device_code": code.device_code}
            return checked(app, endpoint.request_tokens(app, **form))
        except endpoint.Denied as denial:
            if denial.code == "slow_down":
                interval += 5
            elif denial.code in ("authorization_declined", "access_denied", "expired_token"):
                raise _not_granted(app, denial.code) from None
            elif denial.code != "authorization_pending":
                raise
    raise _not_granted(app, "expired_token")


def checked(app: OAuthApp, tokens: Tokens) -> Tokens:
    accounts = tokens.accounts()
    if app.account not in accounts:
        who = visible(accounts[0][:200]) if accounts else "an unnamed account"
        fix = f"Sign in as {app.account}, or name a mailbox's user with `username`."
        raise SaysoError(f"That grant is for {who}, and was not kept. {fix}")
    wanted = set(map(_short, app.scopes))
    given = set(map(_short, (app.scope if tokens.scope is None else tokens.scope).split()))
    if missing := wanted - given:
        fix = "Connect again, and leave every box ticked."
        raise SaysoError(f"That grant lacks {_names(missing)}, and was not kept. {fix}")
    # Microsoft's .Shared permissions include the plain ones anyway.
    if wider := given - wanted - _HARMLESS - {name.removesuffix(".shared") for name in wanted}:
        problem = f"That grant to {app.purpose} also allows {_names(wider)}, and was not kept."
        raise SaysoError(f"{problem} {app.narrowing}, then connect again.")
    if not tokens.refresh_token:
        fix = "Allow offline access, then connect again."
        raise SaysoError(f"That grant would end within hours, and was not kept. {fix}")
    return tokens


def _query(address: str) -> dict[str, str]:
    try:
        return dict(parse_qsl(urlsplit(address.strip()).query, max_num_fields=50))
    except ValueError:
        return {}


def _short(scope: str) -> str:
    """Microsoft answers with or without the resource's address, and in any case."""
    return scope.rstrip("/").rpartition("/")[2].lower()


def _names(scopes: set[str]) -> str:
    return visible(", ".join(sorted(scopes))[:300])


def _not_granted(app: OAuthApp, code: str) -> SaysoError:
    fix = "Connect again and accept, or ask an administrator to consent."
    return SaysoError(f"{app.provider} gave no grant ({code}). {fix}")
