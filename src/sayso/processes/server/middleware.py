"""What holds for every request: limits and a host check going in, strict headers going out."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import accumulate, islice, takewhile

from anyio import to_thread
from sqlalchemy.exc import OperationalError
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.config.server import ServerSettings, is_ip_address, is_this_machine
from sayso.gate.refusal import Refusal, malformed
from sayso.processes.server import errors
from sayso.processes.server.api import telegram
from sayso.processes.server.api.auth import caller_of
from sayso.processes.server.context import services_of
from sayso.processes.server.rate_limits import MAX_BYTES_IN_FLIGHT, ConcurrencyLimit

MAX_BODY_BYTES = 2 * 1024 * 1024
# Well over what a mail may hold, so that files which are too large cost nobody their typed words.
MAX_COMPOSER_BYTES = 48_000_000
MAX_STRANGER_BYTES = 128 * 1024  # Enough for any update from Telegram.
MAX_JSON_DEPTH = 32
MAX_JSON_VALUES = 50_000
MAX_HEAD_BYTES = 64 * 1024
HEAD_TOO_LARGE = Refusal(
    431,
    "too_large",
    f"A request's address and headers may hold {MAX_HEAD_BYTES:,} bytes at most.",
    required_action="Send less, or clear this site's cookies.",
)

_DRAIN_BYTES = 64 * 1024 * 1024
_TAKES_FILES = re.compile(r"/(?:cards|mail)/\w+/send(?:/insert)?|/settings/help/upload")
_JSON_START = re.compile(r"\s*[\[{]")
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_BRACKET = re.compile(r"[\[\]{}]")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?", re.ASCII)
# No public DNS serves these, such as a container's name.
_THIS_NETWORK = re.compile(r"[^.]+|.+\.(?:local|internal|lan|home\.arpa)")
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "font-src 'self'; connect-src 'self'; manifest-src 'self'; worker-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]


class Body:
    """Reads a request's body within its limits.

    A large body is accepted only from a known caller, and counts against their bytes in flight.
    """

    def __init__(
        self, receive: Receive, identify: Callable[[], Awaitable[str]], in_flight: ConcurrencyLimit
    ) -> None:
        self._receive = receive
        self._identify = identify
        self._in_flight = in_flight
        self._caller = ""
        self._size = self._charged = 0
        self._has_more = True

    async def receive(self) -> Message:
        """Return the next chunk, counted against the caller's limit."""
        message = await self._next()
        if self._size > MAX_STRANGER_BYTES:
            try:
                self._caller = self._caller or await self._identify()
                self._in_flight.take(self._caller, self._size - self._charged)
            except Refusal:
                await self._drain()
                raise
            self._charged = self._size
        return message

    async def read(self, declared_length: str, limit: int = MAX_BODY_BYTES) -> bytes:
        """Return the whole body, or refuse it as too large."""
        if not re.fullmatch(r"[0-9]{1,20}", declared_length) or int(declared_length) > _DRAIN_BYTES:
            raise _too_large(f"{limit:,} bytes")
        content = bytearray()
        while max(self._size, int(declared_length)) <= limit:
            if not self._has_more:
                return bytes(content)
            content += (await self.receive()).get("body", b"")
        content.clear()
        await self._drain()
        raise _too_large(f"{limit:,} bytes")

    def release(self) -> None:
        self._in_flight.release(self._caller, self._charged)

    async def _next(self) -> Message:
        message = await self._receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        self._size += len(message.get("body", b""))
        self._has_more = message.get("more_body", False)
        return message

    async def _drain(self) -> None:
        """Read and drop the rest, since a client that is still writing would miss the answer."""
        with suppress(ClientDisconnect):
            while self._has_more and self._size <= _DRAIN_BYTES:
                await self._next()


class GuardMiddleware:
    """Refuses oversized and misaddressed requests, and adds security headers to responses."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_flight = ConcurrencyLimit(
            MAX_BYTES_IN_FLIGHT, "bytes in one caller's open requests"
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message["headers"],
                    *_HEADERS,
                    _cache_control(scope, message),
                ]
            await send(message)

        request = Request(scope)
        body = Body(receive, partial(to_thread.run_sync, caller_of, request), self._in_flight)
        try:
            with suppress(ClientDisconnect):
                await self._serve(request, body, receive, send_with_headers)
        finally:
            body.release()

    async def _serve(self, request: Request, body: Body, receive: Receive, send: Send) -> None:
        try:
            admitted = await _admit(request, body, receive)
        except (Refusal, OperationalError) as error:
            response = await errors.respond(request, error)
            await response(request.scope, receive, send)
        else:
            await self._app(request.scope, admitted, send)


def check_json(content: bytes) -> None:
    """Refuse JSON that is too deep or has too many values, without parsing it.

    Parsed values take thirty times the memory of their text, and depth uses up the stack.
    """
    text = content.decode(json.detect_encoding(content), "replace")
    if not _JSON_START.match(text):
        return
    outline = _JSON_STRING.sub("", text)
    brackets = islice(_BRACKET.finditer(outline), 2 * MAX_JSON_VALUES)
    steps = (1 if bracket[0] in "[{" else -1 for bracket in brackets)
    # A parser stops where the outermost bracket closes, so only the depths until then count.
    if max(takewhile(lambda depth: depth != 0, accumulate(steps))) > MAX_JSON_DEPTH:
        problem = f"JSON may be nested {MAX_JSON_DEPTH} deep at most."
        raise malformed("body", "nested_too_deeply", problem, "Flatten it.")
    if sum(map(outline.count, ",[{")) > MAX_JSON_VALUES:
        raise _too_large(f"{MAX_JSON_VALUES:,} JSON values")


async def _admit(request: Request, body: Body, receive: Receive) -> Receive:
    """Check the request, and return the channel from which the application reads its body."""
    scope = request.scope
    headers = sum(len(name) + len(value) + len(": \r\n") for name, value in scope["headers"])
    if len(scope["path"]) + len(scope["query_string"]) + headers > MAX_HEAD_BYTES:
        raise HEAD_TOO_LARGE.with_traceback(None)
    if scope["path"] != telegram.PATH:  # It has its own address, and its own secret.
        _require_own_host(request, (await services_of(request)).config.server)
    if scope["path"] == "/files":  # It has its own limit, and reads only once it knows who sends.
        return body.receive
    limit = MAX_COMPOSER_BYTES if _TAKES_FILES.fullmatch(scope["path"]) else MAX_BODY_BYTES
    content = await body.read(request.headers.get("content-length", "0"), limit)
    check_json(content)
    unread = [{"type": "http.request", "body": content}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _cache_control(scope: Scope, response: Message) -> tuple[bytes, bytes]:
    """Return the header that lets browsers keep only static files with a version in their URL."""
    is_versioned = scope["path"].startswith("/static/") and scope["query_string"].startswith(b"v=")
    may_keep = is_versioned and response["status"] in (200, 304)
    return b"cache-control", b"max-age=86400" if may_keep else b"no-store"


def _too_large(limit: str) -> Refusal:
    problem = f"A request may hold {limit} at most."
    return Refusal(413, "too_large", problem, required_action="Send less.")


def _require_own_host(request: Request, server: ServerSettings) -> None:
    """Refuse a request whose `Host` is not one of this server's names.

    A web page can point its own name at this machine and then read from it (DNS rebinding), but its
    requests still carry that name. Any port will do, since a tunnel may change it.
    """
    arrived_at, _ = request.scope.get("server") or (None, None)
    for header in request.headers.getlist("host"):
        match = _HOST.fullmatch(header.lower())
        name = match and (match[1] or match[2])
        if not name or not (name == arrived_at or _is_own(name, server)):
            problem = "Sayso does not answer under this name."
            fix = "If it is yours, write its address under `server.public_url`, and restart."
            raise Refusal(421, "unknown_host", problem, field="Host", required_action=fix)


def _is_own(name: str, server: ServerSettings) -> bool:
    if is_this_machine(name) or name in (server.host.lower(), server.public_host):
        return True
    is_local = is_ip_address(name) or _THIS_NETWORK.fullmatch(name) is not None
    return is_local and not is_this_machine(server.host.lower())
