"""One session with an MCP server, through the official SDK, for the courier's threads.

The client offers no sampling, elicitation or roots, so a server can ask it for nothing.
"""

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
from anyio.abc import TaskStatus
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from sayso.channels.mcp import Settings
from sayso.channels.mcp.transports import Address, Program
from sayso.errors import SaysoError
from sayso.net.http import BEFORE_THE_REQUEST, cannot_talk

START_SECONDS = 30  # Or `timeout_seconds`, if that is more.
MAX_PAGES = 100

_US = types.Implementation(name="sayso", version=version("sayso"))

# The SDK's errors may quote a server, and it logs one for each stray line that a program prints.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class NeverCalled(SaysoError):
    """The call surely did not reach the server."""


class Unanswered(SaysoError):
    """The call may have reached the server, and no result came back."""


class Session:
    """A connection, with an event loop on a thread of its own. Make one request at a time.

    Errors quote nothing that the server said, since that may hold a secret.
    """

    def __init__(self, settings: Settings, on_list_changed: Callable[[], None]) -> None:
        """Start or reach the server. Raises SaysoError."""
        self._timeout = settings.timeout_seconds
        self._on_list_changed = on_list_changed
        self._transport = Program(settings) if settings.command else Address(settings)
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal(name="mcp"))
            try:
                holding, client = self._portal.start_task(self._hold)
            except Exception as error:
                raise SaysoError(self._explain(error)) from None
            stack.callback(holding.cancel)
            self._client: Client = client
            self._stack = stack.pop_all()

    def list_tools(self) -> list[types.Tool]:
        """Ask the server for its tools. Raises SaysoError."""
        try:
            return self._portal.call(self._list_tools)
        except Exception as error:
            raise SaysoError(self._explain(error)) from None

    def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult | types.ErrorData:
        """Call a tool once, and return its result or the error. Raises NeverCalled, Unanswered."""
        try:
            answer = self._portal.call(self._call, name, arguments)
        except Exception as error:
            cause = error.__cause__
            # A GET that fails is a try to resume the answer to a call that was made.
            if isinstance(cause, BEFORE_THE_REQUEST) and cause.request.method == "POST":
                raise NeverCalled(self._explain(error)) from None
            if type(error) is MCPError:  # Its subclasses are for timeouts and lost connections.
                return error.error
            raise Unanswered(self._explain(error)) from None
        if not isinstance(answer, types.CallToolResult):
            raise Unanswered("The tool asked for more input, which no approval covers.")
        return answer

    def close(self) -> None:
        """End the session, and with it a server that was started for it."""
        self._stack.close()

    async def _hold(self, *, task_status: TaskStatus[Client]) -> None:
        """Connect, hand the client over, and keep it open until this task is cancelled."""
        with anyio.fail_after(max(self._timeout, START_SECONDS)) as starting:
            async with Client(
                self._transport.open(),
                client_info=_US,
                message_handler=self._receive,
                cache=None,
                validate_tool_results=False,  # A result of the wrong shape is still the answer.
            ) as client:
                starting.deadline = math.inf
                task_status.started(client)
                # Since 2026-07-28, a server tells of changes only if asked. Many cannot at all.
                with suppress(Exception):
                    async with client.listen(tools_list_changed=True) as changes:
                        async for _ in changes:
                            self._on_list_changed()
                await anyio.sleep_forever()

    async def _receive(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_list_changed()

    async def _list_tools(self) -> list[types.Tool]:
        tools, cursor = [], None
        with anyio.fail_after(self._timeout):
            for _ in range(MAX_PAGES):
                page = await self._client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    return tools
        raise SaysoError(f"The MCP server lists more than {MAX_PAGES} pages of tools.")

    async def _call(self, name: str, arguments: dict[str, Any]) -> object:
        # Not `Client.call_tool`, which calls again after some errors and to answer a question.
        with anyio.fail_after(self._timeout):
            return await self._client.session.call_tool(name, arguments, allow_input_required=True)

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, SaysoError):
            return str(error)
        if isinstance(error, TimeoutError | RequestTimeoutError):
            return "The MCP server did not answer in time. If it is slow, raise `timeout_seconds`."
        if isinstance(error.__cause__, httpx2.HTTPError):
            return cannot_talk("the MCP server", error.__cause__, "url")
        fault = "stopped" if isinstance(error, ConnectionClosedError) else "gave no usable answer"
        return f"The MCP server {fault}. {self._transport.advice()}"
