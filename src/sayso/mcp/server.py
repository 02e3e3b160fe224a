"""Offers the tools through the SDK, and turns each failure into a result that a model can read."""

import json
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from sayso.client import calls
from sayso.client.errors import Refused, Unavailable
from sayso.client.wire import AsyncWire
from sayso.gate.refusal import Refusal
from sayso.gate.validation import validated
from sayso.mcp.mailbox_tools import MAILBOX_TOOLS
from sayso.mcp.tools import TOOLS, Result, Tool

_VERSION = version("sayso")
_INSTRUCTIONS = (
    "Sayso sends messages for you, each only after its owner has approved it. Propose one with "
    "create_message_draft, and learn the outcome with get_draft_status. You cannot approve or send."
)


def _described(tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    description = " ".join(schema.pop("description").split())
    hints = types.ToolAnnotations(read_only_hint=tool.only_reads, destructive_hint=False)
    return types.Tool(
        name=tool.name, description=description, input_schema=schema, annotations=hints
    )


_BY_NAME = {tool.name: tool for tool in (*TOOLS, *MAILBOX_TOOLS)}
_DESCRIBED = [_described(tool) for tool in TOOLS]
_WHERE_GRANTED = [_described(tool) for tool in MAILBOX_TOOLS]


def server_for(api: AsyncWire) -> Server[Any]:
    """The SDK's low-level server, so that a bad argument is refused as the API would refuse it."""

    async def list_tools(
        _: ServerRequestContext[Any], __: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        try:
            reads_mail = (await api.send(calls.accounts()))["reads_mail"]
        except Refused:  # A call of any tool will tell the model why.
            reads_mail = False
        except Unavailable:  # A client may start before Sayso does, and keeps this list.
            reads_mail = True
        return types.ListToolsResult(tools=_DESCRIBED + (_WHERE_GRANTED if reads_mail else []))

    async def call_tool(
        _: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in _BY_NAME:
            problem = f"There is no such tool. Use one of: {', '.join(_BY_NAME)}."
            raise MCPError(types.INVALID_PARAMS, problem)
        return await _call(_BY_NAME[params.name], params.arguments or {}, api)

    return Server(
        "sayso",
        version=_VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call(tool: type[Tool], arguments: Result, api: AsyncWire) -> types.CallToolResult:
    try:
        return _result(await validated(tool, arguments).run(api), is_error=False)
    except Refusal as refusal:
        return _result(refusal.relayed)
    except Refused as error:
        return _result(error.refusal | {"upstream_status": str(error.status)})
    except Unavailable as error:
        reason = "may_have_happened" if error.may_have_happened else "did_not_happen"
        return _result({"code": "unavailable", "message": str(error), "reason": reason})


def _result(content: Result, *, is_error: bool = True) -> types.CallToolResult:
    text = types.TextContent(text=json.dumps(content, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=content, is_error=is_error)
