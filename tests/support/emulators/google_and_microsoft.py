"""What the two mail providers' emulators share: a server on loopback, faults, and OAuth."""

import base64
import hashlib
import json
import re
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

from tests.support.mails import parse

DROP = "drop"  # The connection closes without an answer.
HANG = "hang"  # No answer comes, until the client gives up.


@dataclass
class Request:
    method: str
    path: str
    lists: dict
    headers: object
    body: bytes

    @property
    def query(self):
        return {name: values[-1] for name, values in self.lists.items()}

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    pattern: str
    answer: object
    times: int
    after_accepting: bool


@dataclass(frozen=True)
class Grant:
    account: str
    client_id: str
    scopes: frozenset


class Provider:
    """A subclass gives `api(request)`, `client_is_valid(form)` and `tokens_for(grant, ...)`."""

    def __init__(self, account):
        self.signed_in_as = account
        self.also_grants, self.unticked, self.declines = set(), set(), False
        self.next_access_token = None
        self.requests, self.faults, self.delivered, self.issued = [], [], [], []
        self.access_tokens, self.refresh_tokens, self._codes = {}, {}, {}
        self.page_size = 1000
        self.empty_pages = False  # Whether each listing starts with one.
        self.lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, pattern, answer, times=1, *, after_accepting=False):
        """`answer` is a Reply, DROP or HANG, or a callable that returns one of those or None."""
        self.faults.append(Fault(pattern, answer, times, after_accepting))

    def count(self, pattern):
        return sum(bool(re.search(pattern, str(each))) for each in list(self.requests))

    def revoke(self, scope=""):
        """Ends every grant that has a scope with this in its name."""
        with self.lock:
            for tokens in (self.access_tokens, self.refresh_tokens):
                for token, grant in list(tokens.items()):
                    if any(scope in each for each in grant.scopes):
                        del tokens[token]

    def received_by(self, address):
        return [parse(raw) for recipients, raw in list(self.delivered) if address in recipients]

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            due = (each for each in self.faults if each.times)
            fault = next((each for each in due if re.search(each.pattern, str(request))), None)
            if fault:
                fault.times -= 1
                if fault.after_accepting:
                    self._route(request)
        injected = fault and (fault.answer() if callable(fault.answer) else fault.answer)
        with self.lock:
            return injected or self._route(request)

    def grant_of(self, request):
        return self.access_tokens.get(request.headers["Authorization"].removeprefix("Bearer "))

    def page_of(self, items, token, size):
        """Some items, and the token for the rest."""
        if token is None and self.empty_pages:
            return [], "0"
        first = int(token or 0)
        last = first + min(size, self.page_size)
        return items[first:last], str(last) if last < len(items) else None

    def new_token(self, store, grant, token=None):
        token = token or f"token-{secrets.token_hex(12)}"
        store[token] = grant
        self.issued.append(token)
        return token

    def _route(self, request):
        form = dict(parse_qsl(request.body.decode(errors="replace")))
        if str(request) == "GET /authorize":
            return self._authorize(request.query)
        if str(request) == "POST /devicecode":
            return self._device_code(form)
        return self._token(form) if str(request) == "POST /token" else self.api(request)

    def _consent(self, asked):
        scopes = frozenset(asked["scope"].split()) - self.unticked | self.also_grants
        code = secrets.token_hex(12)
        self._codes[code] = Grant(self.signed_in_as, asked["client_id"], scopes), asked
        self.issued.append(code)
        return code

    def _authorize(self, query):
        is_local = urlsplit(query["redirect_uri"]).hostname in ("127.0.0.1", "localhost")
        if not is_local or query["code_challenge_method"] != "S256":
            return Reply(400, b"invalid_request")
        outcome = {"error": "access_denied"} if self.declines else {"code": self._consent(query)}
        back = f"{query['redirect_uri']}/?{urlencode(outcome | {'state': query['state']})}"
        return Reply(302, headers={"Location": back})

    def _device_code(self, form):
        code = {"device_code": self._consent(form | {"pending": True}), "user_code": "WXYZ-1234"}
        return Reply(200, code | {"verification_uri": self.url, "expires_in": 900, "interval": 0})

    def _token(self, form):
        if not self.client_is_valid(form):
            return Reply(401, {"error": "invalid_client"})
        if form["grant_type"] == "refresh_token":
            grant, asked = self.refresh_tokens.get(form["refresh_token"]), None
        else:
            code = form.get("code") or form["device_code"]
            grant, asked = self._codes.get(code, (None, {}))
            if asked.pop("pending", False):
                return Reply(400, {"error": "authorization_pending"})
            if self.declines:
                return Reply(400, {"error": "authorization_declined"})
            self._codes.pop(code, None)
            if "code" in form and not _proves(form, asked):
                grant = None
        if grant is None or grant.client_id != form["client_id"]:
            return Reply(400, {"error": "invalid_grant", "error_description": str(form)})
        grant, tokens = self.tokens_for(grant, asked, form.get("refresh_token"))
        access, self.next_access_token = self.next_access_token, None
        tokens["access_token"] = self.new_token(self.access_tokens, grant, access)
        if "openid" in grant.scopes:
            tokens["id_token"] = f"e30.{unpadded(json.dumps({'email': grant.account}).encode())}."
        return Reply(200, tokens | {"token_type": "Bearer", "expires_in": 3599})


def unpadded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def without_headers(raw, *names):
    head, gap, body = raw.partition(b"\r\n\r\n")
    lines = re.split(rb"\r\n(?![ \t])", head)
    unwanted = tuple(f"{name.lower()}:".encode() for name in names)
    return b"\r\n".join(x for x in lines if not x.lower().startswith(unwanted)) + gap + body


def with_header(raw, name, value):
    return f"{name}: {value}\r\n".encode() + without_headers(raw, name)


def addresses(message, *names):
    fields = (message[name] for name in names if message[name])
    return [each.addr_spec.lower() for field in fields for each in field.addresses]


def has_term(message, field_name, term):
    body = message.get_body(("plain",))
    fields = {name: str(message[name] or "") for name in ("subject", "from", "to")}
    anywhere = " ".join((*fields.values(), body.get_content() if body else ""))
    return term.casefold() in fields.get(field_name, anywhere).casefold()


def _proves(form, asked):
    challenge = unpadded(hashlib.sha256(form["code_verifier"].encode()).digest())
    given = (challenge, form["redirect_uri"])
    return given == (asked.get("code_challenge"), asked.get("redirect_uri"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        length, parts = int(self.headers.get("Content-Length", 0)), urlsplit(self.path)
        body = self.rfile.read(length)
        request = Request(self.command, parts.path, parse_qs(parts.query), self.headers, body)
        reply = self.server.provider.answer(request) if len(body) == length else DROP
        if reply == HANG:
            self.rfile.read(1)
        if reply in (DROP, HANG):
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        pass
