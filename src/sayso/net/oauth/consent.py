"""Asks a person for a grant, and refuses one that is not exactly what was asked for."""

import queue
import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, Field

from sayso.errors import SaysoError
from sayso.net.oauth import endpoint
from sayso.net.oauth.app import OAuthApp
from sayso.net.oauth.endpoint import Tokens
from sayso.text import visible

_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
# These name the person and reach no mail. A new Microsoft app starts out with User.Read.
_HARMLESS_SCOPES = frozenset(
    ("openid", "email", "profile", "offline_access", "user.read")
) | frozenset(("userinfo.email", "userinfo.profile"))

WAIT_MINUTES = 10

_POLL_SECONDS = 0.5
_LOCAL_HOSTS = ("127.0.0.1", "localhost")
_PAGE = b"Sayso has the answer. Close this tab and go back to the terminal.\n"


class CodeFlow:
    """The authorization code grant with PKCE."""

    def __init__(self, app: OAuthApp, port: int, state: str = "", verifier: str = "") -> None:
        """Start a flow. Give `state` and `verifier` to go on with one that began elsewhere."""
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
        """Tell whether an address is the provider's redirect for this flow."""
        return _query(address).get("state") == self._state

    def finish(self, address: str) -> Tokens:
        """Get the tokens, given the address to which the provider sent the browser."""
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
    """Get tokens by a short code that the person types into a browser anywhere (RFC 8628)."""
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
    """Return the tokens if they are for the right account, have just its scopes, and last."""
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
    if (
        wider := given
        - wanted
        - _HARMLESS_SCOPES
        - {name.removesuffix(".shared") for name in wanted}
    ):
        problem = f"That grant to {app.purpose} also allows {_names(wider)}, and was not kept."
        raise SaysoError(f"{problem} {app.narrowing}, then connect again.")
    if not tokens.refresh_token:
        fix = "Allow offline access, then connect again."
        raise SaysoError(f"That grant would end within hours, and was not kept. {fix}")
    return tokens


class Loopback:
    """A local server that receives the browser when the provider redirects it."""

    def __init__(self) -> None:
        self._visits: queue.Queue[str] = queue.Queue()
        visits = self._visits

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                # Under another name, a web page could reach this by DNS rebinding.
                if self.headers.get("Host", "").partition(":")[0].lower() not in _LOCAL_HOSTS:
                    self.send_error(421)
                    return
                self.send_response(200)
                self.send_header("Content-Type", "text/plain")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(_PAGE)
                visits.put(self.path)

            def log_message(self, *_: object, **__: object) -> None:
                """Log nothing, since the address holds the authorization code."""

        # HTTPServer would look this machine's name up, which can take half a minute on macOS.
        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def wait_for(self, is_answer: Callable[[str], bool]) -> str:
        """Return the first visited address that `is_answer` accepts."""
        deadline = time.monotonic() + WAIT_MINUTES * 60
        while time.monotonic() < deadline:
            # In short waits, since on Windows Ctrl-C does not end a wait.
            with suppress(queue.Empty):
                address = self._visits.get(timeout=_POLL_SECONDS)
                if is_answer(address):  # The browser also asks for an icon.
                    return address
        fix = "Connect again, with --no-browser if the browser is on another machine."
        raise SaysoError(f"No answer came in {WAIT_MINUTES} minutes. {fix}")

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _query(address: str) -> dict[str, str]:
    try:
        return dict(parse_qsl(urlsplit(address.strip()).query, max_num_fields=50))
    except ValueError:
        return {}


def _short(scope: str) -> str:
    """Normalise a scope, which Microsoft gives in any case, with or without its resource."""
    return scope.rstrip("/").rpartition("/")[2].lower()


def _names(scopes: set[str]) -> str:
    return visible(", ".join(sorted(scopes))[:300])


def _not_granted(app: OAuthApp, code: str) -> SaysoError:
    fix = "Connect again and accept, or ask an administrator to consent."
    return SaysoError(f"{app.provider} gave no grant ({code}). {fix}")
