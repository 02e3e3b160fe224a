"""Uvicorn's settings, with limits on open connections and on the size of a request's head."""

import asyncio
import json
import sys
from http import HTTPStatus
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from sayso.gate.refusal import Refusal
from sayso.processes.server.middleware import HEAD_TOO_LARGE, MAX_HEAD_BYTES

MAX_CONNECTIONS = 1_000

_DESCRIPTORS = 8_192  # Well over the limit: a burst is accepted before any connection is closed.
_NOT_HTTP = Refusal(400, "malformed_request", "This is not a valid HTTP/1.1 request.")
_FULL = Refusal(
    503,
    "unavailable",
    f"All {MAX_CONNECTIONS:,} connections are at work.",
    required_action="Try again in a moment.",
)


def uvicorn_config(app: ASGIApp, **options: Any) -> uvicorn.Config:
    """Return uvicorn's config for the app, having made room for its connections."""
    _raise_descriptor_limit()
    return uvicorn.Config(
        app, http=_Connection, ws="none", h11_max_incomplete_event_size=MAX_HEAD_BYTES, **options
    )


class _Connection(H11Protocol):
    """A connection that, at the limit, closes the one which has been idle longest.

    Uvicorn's `limit_concurrency` is no substitute. It counts idle connections and answers newcomers
    with 503, so anyone could lock reviewers out by opening connections and sending nothing. Many
    installations have no proxy in front that would prevent this.
    """

    _active_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._active_at = self.loop.time()
        if len(self.connections) <= MAX_CONNECTIONS:
            return
        others = (each for each in self.connections if isinstance(each, _Connection))
        idle = [each for each in others if each is not self and each._waits_for_its_client()]
        if idlest := min(idle, key=lambda each: each._active_at, default=None):
            self.connections.discard(idlest)
            idlest.transport.abort()
        else:
            self.connections.discard(self)
            self._refuse(_FULL)

    def data_received(self, data: bytes) -> None:
        self._active_at = self.loop.time()
        super().data_received(data)

    def send_400_response(self, msg: str) -> None:
        """Answer an unreadable request with a refusal in the API's format."""
        is_long = len(self.conn.trailing_data[0]) > MAX_HEAD_BYTES
        self._refuse(HEAD_TOO_LARGE if is_long else _NOT_HTTP)

    def _waits_for_its_client(self) -> bool:
        cycle = self.cycle
        return not cycle or cycle.more_body or cycle.response_complete or self.flow.write_paused

    def _refuse(self, refusal: Refusal) -> None:
        body = json.dumps(refusal.body)
        self.transport.write(
            f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n"
            f"connection: close\r\n\r\n{body}".encode()
        )
        self.transport.close()


def _raise_descriptor_limit() -> None:
    """Raise the limit on open files. At the usual 1,024, the database could not be opened."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
