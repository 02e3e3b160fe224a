"""The two ways to an MCP server: a program's standard input and output, or HTTP."""

import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, cast

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from sayso.channels.mcp import Settings, tether
from sayso.errors import SaysoError
from sayso.net.http import MAX_RESPONSE_BYTES, client_options

_PASSED_ON = ("PATH", "SYSTEMROOT")  # Without these, a program finds no other.


class Program:
    """A server that the courier starts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        """Start the program, and yield the SDK's pair of streams."""
        folder, (program, *arguments) = self._settings.folder, self._settings.command
        own = {name: each.get_secret_value() for name, each in self._settings.env.items()}
        if Path(program).name != program:
            program = str(folder / Path(program).expanduser())
        if (found := shutil.which(program, path=own.get("PATH"))) is None:
            raise SaysoError("The MCP server's program is not found. Check `command` and PATH.")
        tethered = [tether.__file__, str(os.getpid()), ",".join((*_PASSED_ON, *own))]
        parameters = StdioServerParameters(
            command=sys.executable,
            args=["-I", "-S", *tethered, str(Path(found).absolute()), *arguments],
            env=own,
            cwd=folder,
        )
        # What it writes to standard error may hold its secrets, so that is never logged.
        with Path(os.devnull).open("w") as nowhere:
            async with stdio_client(parameters, nowhere) as streams:
                yield streams

    def advice(self) -> str:
        return "To see why, run its `command` by hand in the config's folder."


class Address:
    """A server at a URL, over streamable HTTP."""

    def __init__(self, settings: Settings) -> None:
        self._url = str(settings.url)
        self._headers = {
            name: each.get_secret_value() for name, each in settings.secret_headers.items()
        }
        self._last_status = 200

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        """Yield the SDK's pair of streams. The caller limits the time of each request."""
        options = client_options(self._url, 0)
        options["timeout"] = None
        async with (
            httpx2.AsyncClient(
                **options,
                headers=self._headers | {"Accept-Encoding": "identity"},
                max_redirects=0,  # The SDK would follow one by making the call again.
                event_hooks={"response": [self._receive]},
            ) as http,
            streamable_http_client(
                self._url,
                http_client=http,
                max_sse_event_size=MAX_RESPONSE_BYTES,
                keep_open_on_network_error=True,  # So that a request's error names its cause.
            ) as streams,
        ):
            yield streams

    def advice(self) -> str:
        status = self._last_status
        if status in (401, 403):
            return f"It answers HTTP {status}. Check `secret_headers`."
        if 300 <= status < 400:
            return f"It redirects (HTTP {status}). Set `url` to the final address."
        return f"It answers HTTP {status}. Check `url`." if status >= 400 else "Check `url`."

    async def _receive(self, response: httpx2.Response) -> None:
        """Note the status, which the SDK's errors leave out, and limit the body's size."""
        if response.request.method == "POST":
            self._last_status = response.status_code
        response.headers.pop("Content-Encoding", None)  # Unpacked, a body could be of any size.
        response.stream = _Limited(cast(httpx2.AsyncByteStream, response.stream))


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise httpx2.ReadError("The answer is too large.")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()
