"""What holds for every request: limits on the way in, strict headers on the way out."""

from contextlib import suppress
from functools import partial

from anyio import to_thread
from sqlalchemy.exc import OperationalError
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.gate.refusal import Refusal
from sayso.server import refusals, telegram_webhook
from sayso.server.allowances import MAX_BYTES_IN_FLIGHT, Allowance
from sayso.server.api.access import caller_of
from sayso.server.bodies import Body, check_json
from sayso.server.context import office_of
from sayso.server.hosts import require_own_host

MAX_HEAD_BYTES = 64 * 1024
HEAD_TOO_LARGE = Refusal(
    431,
    "too_large",
    f"A request's address and headers may hold {MAX_HEAD_BYTES:,} bytes at most.",
    required_action="Send less, or clear this site's cookies.",
)

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]


class Edge:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_flight = Allowance(MAX_BYTES_IN_FLIGHT, "bytes in one caller's open requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, _caching(scope, message)]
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
            response = await refusals.respond(request, error)
            await response(request.scope, receive, send)
        else:
            await self._app(request.scope, admitted, send)


def _caching(scope: Scope, response: Message) -> tuple[bytes, bytes]:
    """Nothing is kept but a static file whose address names its version."""
    is_versioned = scope["path"].startswith("/static/") and scope["query_string"].startswith(b"v=")
    may_keep = is_versioned and response["status"] in (200, 304)
    return b"cache-control", b"max-age=86400" if may_keep else b"no-store"


async def _admit(request: Request, body: Body, receive: Receive) -> Receive:
    """What the application reads the body from."""
    scope = request.scope
    headers = sum(len(name) + len(value) + len(": \r\n") for name, value in scope["headers"])
    if len(scope["path"]) + len(scope["query_string"]) + headers > MAX_HEAD_BYTES:
        raise HEAD_TOO_LARGE.with_traceback(None)
    if scope["path"] != telegram_webhook.PATH:  # It has its own address, and its own secret.
        require_own_host(request, (await office_of(request)).config.server)
    if scope["path"] == "/files":  # It has its own limit, and reads only once it knows who sends.
        return body.receive
    content = await body.read(request.headers.get("content-length", "0"))
    check_json(content)
    unread = [{"type": "http.request", "body": content}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
