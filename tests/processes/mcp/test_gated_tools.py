from base64 import b64encode
from contextlib import asynccontextmanager, nullcontext

import anyio
import httpx2
import pytest
from mcp import Client, MCPError, types
from mcp.shared.memory import create_client_server_memory_streams

from sayso.client.transport import AsyncTransport, connection_settings
from sayso.processes.mcp import TOOLS, serve_streams
from tests.support.billing import ORDER
from tests.support.emulators.tool_server import REFUND
from tests.support.mails import ADA
from tests.support.mcp_clients import call, over_http


def offered(served, mode="auto"):
    """The tools that are not Sayso's own, by name."""

    async def session():
        async with over_http(served.url, served.bot.token, mode) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    ours = {tool.name for tool in TOOLS}
    return {name: tool for name, tool in anyio.run(session).items() if name not in ours}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_listed_tool_is_offered_as_its_server_describes_it(served, billing, mode):
    billing.start(tools=["refund"])
    (tool,) = offered(served, mode).values()
    described = tool.model_dump(by_alias=True, exclude_none=True)
    assert described == {key: REFUND[key] for key in ("name", "description", "inputSchema")}


def test_a_call_makes_a_draft_and_its_status_gives_the_result(served, billing):
    billing.start()
    draft = call(served, "refund", **ORDER, note=None).structured_content
    assert draft["summary"].startswith("Nothing has happened yet.")
    assert (billing.after(draft)["status"], billing.calls) == ("pending", [])

    billing.after(served.owner.approve(served.card()))

    status = call(served, "get_draft_status", id=draft["id"]).structured_content
    assert status["result"]["structuredContent"] == {"refunded": 12.5}
    assert billing.calls == [{"tool": "refund", "arguments": ORDER | {"note": None}}]


def test_wrong_arguments_and_an_early_call_are_errors_that_a_model_can_read(served, billing):
    billing.configure()
    assert offered(served) == {}
    assert call(served, "refund", **ORDER).structured_content["reason"] == "not_published"
    billing.publish()
    wrong = call(served, "refund", order="1042")
    assert wrong.is_error
    assert "'amount' is a required property" in wrong.structured_content["message"]


@pytest.mark.parametrize(
    ("grant", "names"),
    [({"recipients": ["fail"]}, {"fail"}), ({"accounts": ["support"]}, set())],
)
def test_only_granted_tools_are_offered(served, billing, grant, names):
    served.site.configure(agents={"bot": grant})
    billing.start()
    assert offered(served).keys() == names
    with pytest.raises(ExceptionGroup) as raised:
        call(served, "refund", **ORDER)
    assert raised.group_contains(MCPError, match="no such tool")


def test_a_name_that_is_taken_gets_its_accounts_name_before_it(served, billing):
    names = ["refund", "cancel_draft", "eu_shop_refund"]
    billing.offer(*(REFUND | {"name": name} for name in names))
    accounts = {"billing": names, "eu shop": names[:1]}
    served.restart(accounts={name: billing.settings(tools=its) for name, its in accounts.items()})
    for name in accounts:
        served.run_courier_job(f"publish {name}")

    drafts = {name: call(served, name, **ORDER).structured_content for name in offered(served)}

    assert {name: (each["account"], each["recipient_id"]) for name, each in drafts.items()} == {
        "billing_refund": ("billing", "refund"),
        "billing_cancel_draft": ("billing", "cancel_draft"),
        "eu_shop_refund": ("billing", "eu_shop_refund"),
        "eu_shop_eu_shop_refund": ("eu shop", "refund"),
    }


def test_a_reason_rides_beside_the_arguments(served, billing):
    billing.start()

    async def session():
        async with over_http(served.url, served.bot.token) as client:
            await client.call_tool("refund", ORDER, meta={"sayso/agent_reason": "It came broken."})

    anyio.run(session)
    assert served.card()["agent_reason"] == "It came broken."


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_that_started_before_the_courier_hears_of_the_tools(billing, monkeypatch, mode):
    monkeypatch.setattr("sayso.processes.mcp.list_watch.LOOK_SECONDS", 0.05)
    billing.configure(tools=["refund"])

    @asynccontextmanager
    async def sayso_mcp():
        async with (
            httpx2.AsyncClient(**connection_settings(None, billing.sayso.bot.token)) as http,
            create_client_server_memory_streams() as (theirs, ours),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(serve_streams, AsyncTransport(http), *ours)
            yield theirs
            tasks.cancel_scope.cancel()

    async def session():
        told = anyio.Event()

        async def hear(message):
            if isinstance(message, types.ToolListChangedNotification):
                told.set()

        async with Client(sayso_mcp(), mode=mode, message_handler=hear) as client:
            async with client.listen(tools_list_changed=True) if mode == "auto" else nullcontext():
                before = await client.list_tools()
                billing.publish()
                with anyio.fail_after(60):
                    await told.wait()
            return before.tools, (await client.list_tools()).tools

    before, after = anyio.run(session)
    assert [tool.name for tool in after if tool not in before] == ["refund"]


@pytest.mark.parametrize(
    ("given", "content"),
    [
        ({"text": "Grüße\n"}, "Grüße\n".encode()),
        ({"content_base64": b64encode(bytes(range(256))).decode()}, bytes(range(256))),
    ],
    ids=["text", "base64"],
)
def test_an_agent_attaches_a_file(served, given, content):
    file = call(served, "attach_file", filename="terms.bin", **given).structured_content
    mail = {"recipient_id": ADA, "message_text": "Here", "attachments": [file["sha256"]]}
    call(served, "create_message_draft", **mail)
    served.owner.approve(served.card())
    served.run_until_idle()
    (attachment,) = served.sent()[0].iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ("terms.bin", content)


@pytest.mark.parametrize(
    "given", [{}, {"text": "a", "content_base64": "YQ=="}, {"content_base64": "terms.pdf"}]
)
def test_a_file_without_one_clear_content_is_refused(served, given):
    refusal = call(served, "attach_file", filename="terms.pdf", **given).structured_content
    assert refusal["field"] == "content_base64"
