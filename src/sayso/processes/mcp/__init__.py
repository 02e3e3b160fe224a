"""The MCP server. Its tools call the HTTP API with the caller's token; none approves or sends."""

import json
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from sayso.client import calls
from sayso.client.calls import Refused, Unavailable
from sayso.client.transport import AsyncTransport
from sayso.gate.refusal import Refusal
from sayso.gate.validation import validated
from sayso.processes.mcp import gated
from sayso.processes.mcp.list_watch import ListWatch
from sayso.processes.mcp.tools import MAILBOX_TOOLS, TOOLS, CreateMessageDraft, Result, Tool

_VERSION = version("sayso")
_INSTRUCTIONS = (
    "Sayso sends messages and calls tools for you, each only after its owner has approved it. "
    "Propose a message with create_message_draft. A tool of another system makes a draft too, and "
    "nothing has happened when it returns. Learn the outcome and the tool's result with "
    "get_draft_status. You cannot approve or send."
)


def server_for(api: AsyncTransport, watch: ListWatch | None = None) -> Server[Any]:
    """Return the SDK's low-level server, which lets us refuse bad arguments as the API does."""

    async def list_tools(
        request: ServerRequestContext[Any], _: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        try:
            tools = await _offered(api)
        except Refused:  # A call of any tool will tell the model why.
            tools = _DESCRIBED
        except Unavailable:  # A client may start before Sayso does, and keep this list.
            tools = _DESCRIBED + _DESCRIBED_MAILBOX_TOOLS
        if watch:
            watch.note(request, tools)
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        _: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """Run a tool, and turn any failure into a result that a model can read."""
        try:
            return _result(await _run(params, api), is_error=False)
        except Refusal as refusal:
            return _result(refusal.relayed)
        except Refused as error:
            return _result(error.refusal | {"upstream_status": str(error.status)})
        except Unavailable as error:
            reason = "may_have_happened" if error.may_have_happened else "did_not_happen"
            return _result({"code": "unavailable", "message": str(error), "reason": reason})

    return Server(
        "sayso",
        version=_VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=watch.on_listen if watch else None,
    )


async def serve_stdio(connection_settings: dict[str, Any]) -> None:
    """Serve one client over standard input and output."""
    async with httpx2.AsyncClient(**connection_settings) as http, stdio_server() as streams:
        await serve_streams(AsyncTransport(http), *streams)


async def serve_streams(api: AsyncTransport, incoming: Any, outgoing: Any) -> None:
    """Serve one client until it leaves, and tell it when its tools change."""
    watch = ListWatch()
    server = server_for(api, watch)
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch.run, partial(_offered, api))
        await server.run(incoming, outgoing, options)
        tasks.cancel_scope.cancel()


async def serve_request(scope: Scope, receive: Receive, send: Send) -> None:
    """Serve one HTTP request of a known caller. Nothing outlives it, so no token can leak."""
    # The API is called in this process and on this event loop: no address, and no thread.
    transport = httpx2.ASGITransport(scope["app"], raise_app_exceptions=False)
    bearer = {"Authorization": Headers(scope=scope)["authorization"]}
    async with httpx2.AsyncClient(
        transport=transport, base_url="http://localhost", headers=bearer, trust_env=False
    ) as http:
        # The SDK need not check the Host: the server has, as for every request.
        manager = StreamableHTTPSessionManager(
            server_for(AsyncTransport(http)),
            stateless=True,
            json_response=True,
            json_cancel_on_disconnect=True,
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)


async def _offered(api: AsyncTransport) -> list[types.Tool]:
    reads_mail = (await api.send(calls.accounts()))["reads_mail"]
    granted = await gated.granted(api, _BY_NAME)
    others = filter(None, (tool.described(name) for name, tool in granted.items()))
    return [*_DESCRIBED, *(_DESCRIBED_MAILBOX_TOOLS if reads_mail else []), *others]


async def _run(call: types.CallToolRequestParams, api: AsyncTransport) -> Result:
    if call.name in _BY_NAME:
        return await validated(_BY_NAME[call.name], call.arguments or {}).run(api)
    granted = await gated.granted(api, _BY_NAME)
    if call.name not in granted:
        problem = f"There is no such tool. Use one of: {', '.join([*_BY_NAME, *granted])}."
        raise MCPError(types.INVALID_PARAMS, problem)
    return await validated(CreateMessageDraft, granted[call.name].draft_of(call)).run(api)


def _describe(tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    description = " ".join(schema.pop("description").split())
    hints = types.ToolAnnotations(read_only_hint=tool.only_reads, destructive_hint=False)
    return types.Tool(
        name=tool.name, description=description, input_schema=schema, annotations=hints
    )


def _result(content: Result, *, is_error: bool = True) -> types.CallToolResult:
    text = types.TextContent(text=json.dumps(content, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=content, is_error=is_error)


# Built once, since a server is created for each request over HTTP.
_BY_NAME = {tool.name: tool for tool in (*TOOLS, *MAILBOX_TOOLS)}
_DESCRIBED = [_describe(tool) for tool in TOOLS]
_DESCRIBED_MAILBOX_TOOLS = [_describe(tool) for tool in MAILBOX_TOOLS]
