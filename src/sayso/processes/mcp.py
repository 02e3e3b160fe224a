"""The MCP server. Its tools call the HTTP API with the caller's token; none approves or sends."""

import json
from abc import abstractmethod
from importlib.metadata import version
from typing import Annotated, Any, ClassVar

import httpx2
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from sayso.assistant import mail_tools
from sayso.client import calls
from sayso.client.calls import Call, Refused, Unavailable
from sayso.client.transport import AsyncTransport
from sayso.gate.refusal import Refusal
from sayso.gate.status import STILL_WAITING, Until
from sayso.gate.validation import validated

Result = dict[str, Any]

_SHORTCUTS = ("cc", "bcc", "in_reply_to")
_Addresses = Annotated[list[str], BeforeValidator(lambda to: [to] if isinstance(to, str) else to)]
_MAILBOX_WAIT_SECONDS = 120  # A search reads each message that it finds.
_VERSION = version("sayso")
_INSTRUCTIONS = (
    "Sayso sends messages for you, each only after its owner has approved it. Propose one with "
    "create_message_draft, and learn the outcome with get_draft_status. You cannot approve or send."
)


class Tool(BaseModel):
    """The arguments of one call. A subclass's docstring and fields are what the model reads."""

    model_config = ConfigDict(extra="forbid")

    name: ClassVar[str]
    only_reads: ClassVar[bool] = False

    @abstractmethod
    async def run(self, api: AsyncTransport) -> Result: ...


class CreateMessageDraft(Tool):
    """Propose a message for a person to approve. This tool does not send it: Sayso does, once it
    is approved. Never say that it was sent unless a result has the status "sent"."""

    name = "create_message_draft"

    recipient_id: str = Field(description="One mail address, or the chat or channel to write to")
    message_text: str = Field(description="The whole message, exactly as it should be sent")
    subject: str = Field(default="", description="Leave it out of a reply to get the thread's own")
    account: str | None = Field(default=None, description="Needed only if you have several")
    channel: str | None = Field(default=None, description="Such as email; seldom needed")
    cc: _Addresses = Field(default=[], description="For email")
    bcc: _Addresses = Field(default=[], description="For email")
    in_reply_to: str | None = Field(default=None, description="The Message-ID of a mail to answer")
    attachments: list[str] = Field(
        default=[], description="Digests that `sayso attach FILE` printed; never a path or a URL"
    )
    details: dict[str, Any] = Field(
        default={}, description="The channel's own fields; see details_schema in list_accounts"
    )
    callback_url: str | None = Field(
        default=None, description="Told the outcome, if the owner has allowed this address"
    )
    idempotency_key: str | None = Field(
        default=None,
        description="The same call again gives the first draft. Never reuse it for another",
    )

    async def run(self, api: AsyncTransport) -> Result:
        draft = dict(self)
        shortcuts = {name: draft.pop(name) for name in _SHORTCUTS}
        key = draft.pop("idempotency_key")
        record = await api.send(calls.propose(draft, shortcuts, key))
        if record["superseded_by"]:  # A repeat, of a draft that has been edited since.
            record = await api.send(calls.newest(record["id"]))
        return _with_summary(record)


class GetDraftStatus(Tool):
    """What became of a draft, with the reviewer's note if they rejected it. If they edited it,
    this gives the new version, with its own id and text. It can wait for the decision."""

    name = "get_draft_status"
    only_reads = True

    id: str = Field(description="From create_message_draft")
    wait_seconds: float = Field(
        default=0,
        ge=0,
        le=calls.MAX_WAIT_SECONDS,
        description="Wait up to this long. Many clients give up at 60, so prefer 50 and call again",
    )
    until: Until = Field(
        default="decided", description='"finished" also waits for the send after an approval'
    )

    async def run(self, api: AsyncTransport) -> Result:
        return _with_summary(await api.send(calls.newest(self.id, self.wait_seconds, self.until)))


class CancelDraft(Tool):
    """Take back one of your drafts, or its edited version. It is too late once the send began."""

    name = "cancel_draft"

    id: str = Field(description="From create_message_draft")

    async def run(self, api: AsyncTransport) -> Result:
        newest = await api.send(calls.newest(self.id))
        return _with_summary(await api.send(calls.cancel(newest["id"])))


class ListAccounts(Tool):
    """The accounts that you may draft from, each with its channel, the recipients that you may
    write to (null means anyone), and the schema of its details."""

    name = "list_accounts"
    only_reads = True

    async def run(self, api: AsyncTransport) -> Result:
        return await api.send(calls.accounts())


TOOLS: tuple[type[Tool], ...] = (CreateMessageDraft, GetDraftStatus, CancelDraft, ListAccounts)


class _MailboxTool(Tool):
    only_reads = True

    mailbox: str | None = Field(default=None, description="Needed only if you have several")

    async def run(self, api: AsyncTransport) -> Result:
        body, as_json = json.dumps(dict(self)).encode(), {"Content-Type": "application/json"}
        return await api.send(
            Call("POST", f"/mailbox/{self.name}", {}, as_json, body, _MAILBOX_WAIT_SECONDS)
        )


def server_for(api: AsyncTransport) -> Server[Any]:
    """Return the SDK's low-level server, which lets us refuse bad arguments as the API does."""

    async def list_tools(
        _: ServerRequestContext[Any], __: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        try:
            reads_mail = (await api.send(calls.accounts()))["reads_mail"]
        except Refused:  # A call of any tool will tell the model why.
            reads_mail = False
        except Unavailable:  # A client may start before Sayso does, and keeps this list.
            reads_mail = True
        return types.ListToolsResult(
            tools=_DESCRIBED + (_DESCRIBED_MAILBOX_TOOLS if reads_mail else [])
        )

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


async def serve_stdio(connection_settings: dict[str, Any]) -> None:
    """Serve one client over standard input and output."""
    async with httpx2.AsyncClient(**connection_settings) as http, stdio_server() as streams:
        server, (incoming, outgoing) = server_for(AsyncTransport(http)), streams
        await server.run(incoming, outgoing, server.create_initialization_options())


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


def _with_summary(record: Result) -> Result:
    """Return the record after a summary that a model can pass on as it stands."""
    sentences = [record["status_text"]]
    if record["status"] == "pending":
        sentences = ["Nothing was sent. This draft is waiting for a person's approval."]
    elif (record["approved_by"] or "").startswith("rule:"):
        sentences.append("A standing rule of the owner approved it, so no person was asked.")
    if record["edited_by"]:
        sentences.append(f"{record['edited_by']} edited it: message_text is their version.")
    if record["status"] == "rejected" and record["note"]:
        sentences.append(f"The reviewer's note: {record['note']}")
    if record["status"] == "send_unknown":
        sentences.append("Do not draft it again: that could deliver it twice.")
    if record["status"] in STILL_WAITING["finished"]:
        sentences.append("get_draft_status can wait for the outcome.")
    return {"summary": " ".join(sentences)} | record


def _as_mcp_tool(tool: type[mail_tools.MailTool]) -> type[Tool]:
    """Return one of the assistant's read-only mailbox tools as a tool that calls the API."""
    fields: dict[str, Any] = {
        name: (each.annotation, each) for name, each in tool.model_fields.items()
    }
    offered = create_model(tool.__name__, __base__=_MailboxTool, __doc__=tool.__doc__, **fields)
    offered.name = tool.name
    return offered


def _describe(tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    description = " ".join(schema.pop("description").split())
    hints = types.ToolAnnotations(read_only_hint=tool.only_reads, destructive_hint=False)
    return types.Tool(
        name=tool.name, description=description, input_schema=schema, annotations=hints
    )


async def _call(tool: type[Tool], arguments: Result, api: AsyncTransport) -> types.CallToolResult:
    """Run a tool, and turn any failure into a result that a model can read."""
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


# Built once, since a server is created for each request over HTTP.
MAILBOX_TOOLS = tuple(map(_as_mcp_tool, mail_tools.MAIL_TOOLS.values()))
_BY_NAME = {tool.name: tool for tool in (*TOOLS, *MAILBOX_TOOLS)}
_DESCRIBED = [_describe(tool) for tool in TOOLS]
_DESCRIBED_MAILBOX_TOOLS = [_describe(tool) for tool in MAILBOX_TOOLS]
