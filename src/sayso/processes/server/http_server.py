"""Limits below HTTP: how many connections are held, and how long a request's head may be."""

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

_DESCRIPTORS = 8_192  # A burst is accepted before any connection can make room.
_NOT_HTTP = Refusal(400, "malformed_request", "This is not a valid HTTP/1.1 request.")
_FULL = Refusal(
    503,
    "unavailable",
    f"All {MAX_CONNECTIONS:,} connections are at work.",
    required_action="Try again in a moment.",
)


def uvicorn_config(app: ASGIApp, **options: Any) -> uvicorn.Config:
    _allow_descriptors()
    return uvicorn.Config(
        app, http=_Connection, ws="none", h11_max_incomplete_event_size=MAX_HEAD_BYTES, **options
    )


class QuietServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """Uvicorn's own wakes ten times a second, to renew the Date header and look for a stop."""
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


class _Connection(H11Protocol):
    """At the limit, the connection that has been silent longest makes room. Turning newcomers
    away instead would let anyone shut reviewers out with idle connections."""

    _heard_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._heard_at = self.loop.time()
        if len(self.connections) <= MAX_CONNECTIONS:
            return
        others = (each for each in self.connections if isinstance(each, _Connection))
        idle = [each for each in others if each is not self and each._waits_for_its_client()]
        if quietest := min(idle, key=lambda each: each._heard_at, default=None):
            self.connections.discard(quietest)
            quietest.transport.abort()
        else:
            self.connections.discard(self)
            self._refuse(_FULL)

    def data_received(self, data: bytes) -> None:
        self._heard_at = self.loop.time()
        super().data_received(data)

    def send_400_response(self, msg: str) -> None:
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


def _allow_descriptors() -> None:
    """The usual 1,024 would run out first, and the database could then not be opened."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
