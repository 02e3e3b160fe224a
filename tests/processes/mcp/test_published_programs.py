"""Sayso with programs that others wrote: a reference server, and the conformance suite."""

import re
import subprocess
from contextlib import closing

import anyio
from mcp import Client, StdioServerParameters

from tests.support.emulators.tool_server import REFUND
from tests.support.installation import Installation
from tests.support.mcp_clients import over_stdio
from tests.support.waiting import eventually

# The others test what we do not serve: resources, prompts, logs, sessions, or a set result.
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "json-schema-2020-12",
    "dns-rebinding-protection",
)
# What the scenarios ask a server to have.
SUITES_TOOLS = (
    {"name": "test_simple_text", "inputSchema": {"type": "object"}},
    REFUND | {"name": "test_error_handling"},
    {
        "name": "json_schema_2020_12_tool",
        "inputSchema": {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": {"address": {"type": "object"}},
            "properties": {"address": {"$ref": "#/$defs/address"}},
            "additionalProperties": False,
        },
    },
)


def test_the_reference_filesystem_server_runs_behind_the_gate(local_site, programs):
    note = local_site.folder / "documents" / "note.txt"
    note.parent.mkdir()
    program, names = str(programs / "mcp-server-filesystem"), ["read_text_file", "write_file"]
    files = {"kind": "mcp", "command": [program, "documents"], "tools": names}
    local_site.configure(desks={}, accounts={"files": files})
    ungated = StdioServerParameters(command=program, args=[str(note.parent)])

    async def described(client):
        tools = (await client.list_tools()).tools
        return {each.name: (each.description, each.input_schema) for each in tools}

    async def once_approved(client, draft):
        sayso.owner.approve(draft)
        waiting = {"id": draft["id"], "wait_seconds": 50, "until": "finished"}
        return (await client.call_tool("get_draft_status", waiting)).structured_content

    async def session():
        async with Client(ungated) as direct, over_stdio(sayso.url, sayso.bot.token) as client:
            theirs, ours = await described(direct), await described(client)
            assert {name: ours[name] for name in ours.keys() & theirs} == {
                name: theirs[name] for name in names
            }

            write = await client.call_tool("write_file", {"path": str(note), "content": "Grüße"})
            assert write.structured_content["summary"].startswith("Nothing has happened yet.")
            read = await client.call_tool("read_text_file", {"path": str(note)})
            too_early = await once_approved(client, read.structured_content)
            assert (too_early["status"], note.exists()) == ("send_unknown", False)
            assert "ENOENT" in too_early["result"]["content"][0]["text"]

            assert (await once_approved(client, write.structured_content))["status"] == "sent"
            read = await client.call_tool("read_text_file", {"path": str(note), "head": 1})
            return await once_approved(client, read.structured_content)

    with closing(Installation(local_site).start("server", "courier")) as sayso:
        eventually(sayso.health)
        eventually(
            lambda: all(each["input_schema"] for each in sayso.bot.get("/tools").json()["items"])
        )
        outcome = anyio.run(session)

    assert outcome["result"]["content"][0]["text"] == note.read_text() == "Grüße"


def test_the_official_conformance_suite_passes_for_what_we_serve(
    served, billing, programs, monkeypatch
):
    billing.offer(*SUITES_TOOLS)
    billing.start(tools=[each["name"] for each in SUITES_TOOLS])
    app, bearer = served.app, (b"authorization", f"Bearer {served.bot.token}".encode())

    async def with_token(scope, receive, send):  # The suite cannot send one.
        await app(scope | {"headers": [*scope["headers"], bearer]}, receive, send)

    monkeypatch.setattr(served, "app", with_token)
    suite = [programs / "conformance", "server", "--url", f"{served.url}/mcp", "--scenario"]
    for scenario in SCENARIOS:
        run = subprocess.run([*suite, scenario], cwd=billing.folder, capture_output=True, text=True)
        assert re.search(r"Passed: ([1-9])/\1, 0 failed", run.stdout), run.stdout + run.stderr
