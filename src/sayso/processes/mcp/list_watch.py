"""Tells a client of `sayso mcp` when its tools have changed, since a client keeps its list."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from sayso.client.calls import Refused, Unavailable

LOOK_SECONDS = 10


class ListWatch:
    def __init__(self) -> None:
        self._bus = InMemorySubscriptionBus()
        self._given: tuple[ServerRequestContext[Any], list[types.Tool]] | None = None
        self.on_listen = ListenHandler(self._bus)

    def note(self, request: ServerRequestContext[Any], tools: list[types.Tool]) -> None:
        """Remember the list that the client is given."""
        self._given = request, tools

    async def run(self, offered: Callable[[], Awaitable[list[types.Tool]]]) -> None:
        """Compare that list with the present one, until cancelled. An outage changes nothing."""
        while True:
            await anyio.sleep(LOOK_SECONDS)
            with suppress(Refused, Unavailable):
                if self._given and (tools := await offered()) != self._given[1]:
                    request = self._given[0]
                    self.note(request, tools)
                    await self._announce(request)

    async def _announce(self, request: ServerRequestContext[Any]) -> None:
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:  # It hears only if it listens.
            await self._bus.publish(ToolsListChanged())
        else:
            await request.session.send_tool_list_changed()
