"""The official MCP client, over each transport."""

import sys
from contextlib import asynccontextmanager

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def over_http(url, token, mode="auto", headers=None):
    headers = {"Authorization": f"Bearer {token}"} | (headers or {})
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(url, token):
    environment = {"SAYSO_URL": url, "SAYSO_TOKEN": token}
    arguments = ["-m", "sayso", "mcp"]
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=environment))


def call(served, tool, **arguments):
    async def once():
        async with over_http(served.url, served.bot.token) as client:
            return await client.call_tool(tool, arguments)

    return anyio.run(once)
