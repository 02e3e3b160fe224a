"""The same tools over standard input and output, and over streamable HTTP."""

from typing import Any

import httpx2
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from sayso.client.wire import AsyncWire
from sayso.mcp.server import server_for


async def serve_stdio(connection_settings: dict[str, Any]) -> None:
    async with httpx2.AsyncClient(**connection_settings) as http, stdio_server() as streams:
        server, (incoming, outgoing) = server_for(AsyncWire(http)), streams
        await server.run(incoming, outgoing, server.create_initialization_options())


async def serve_request(scope: Scope, receive: Receive, send: Send) -> None:
    """One request of a known caller. Nothing outlives it, so no caller can meet another's token."""
    # The API is called in this process and on this event loop: no address, and no thread.
    transport = httpx2.ASGITransport(scope["app"], raise_app_exceptions=False)
    bearer = {"Authorization": Headers(scope=scope)["authorization"]}
    async with httpx2.AsyncClient(
        transport=transport, base_url="http://localhost", headers=bearer, trust_env=False
    ) as http:
        # The SDK need not check the Host: the server has, as for every request.
        manager = StreamableHTTPSessionManager(
            server_for(AsyncWire(http)),
            stateless=True,
            json_response=True,
            json_cancel_on_disconnect=True,
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)
