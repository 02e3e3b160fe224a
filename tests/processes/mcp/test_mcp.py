import json
import subprocess
import sys
from itertools import product

import anyio
import httpx2
import pytest
from mcp import Client, MCPError

from sayso.client.calls import MAX_WAIT_SECONDS
from sayso.client.transport import AsyncTransport
from sayso.processes.mcp import server_for
from sayso.processes.mcp.tools import CreateMessageDraft
from sayso.processes.server.api.schemas import NewDraft
from tests.support.mails import ADA
from tests.support.mcp_clients import call, over_http
from tests.support.waiting import free_port

HELLO = {"recipient_id": ADA, "message_text": "Hello"}


def draft(served, **arguments):
    return call(served, "create_message_draft", **HELLO | arguments).structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_two_arguments_make_a_card_also_behind_a_proxy(served, mode):
    public = {"public_url": "https://sayso.shop.example"}
    served.restart(server=served.site.settings["server"] | public)

    async def session():
        proxied = {"Host": "sayso.shop.example"}
        async with over_http(served.url, served.bot.token, mode, proxied) as client:
            return await client.call_tool("create_message_draft", HELLO)

    result = anyio.run(session)
    served.run_until_idle()
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.structured_content["summary"].startswith("Nothing was sent.")
    assert (served.card()["id"], served.sent()) == (result.structured_content["id"], [])


def test_a_draft_takes_all_that_the_api_takes_and_plain_copies(served):
    assert set(NewDraft.model_fields) <= set(CreateMessageDraft.model_fields)
    assert CreateMessageDraft.model_json_schema()["required"] == list(HELLO)
    made = draft(served, cc="ben@customer.example", bcc=None, in_reply_to="<1@customer.example>")
    assert made["details"]["cc"] == ["ben@customer.example"]
    assert made["details"]["in_reply_to"] == "<1@customer.example>"


def test_the_result_tells_of_a_standing_rule_and_of_a_repeat_that_was_sent(served):
    rule = {"agent": "bot", "channel": "email", "recipient": ADA, "max_per_hour": 1}
    served.restart(policy={"auto_send": {"enabled": True, "rules": [rule]}})
    first = draft(served, idempotency_key="one")["summary"]
    served.run_until_idle()
    again = draft(served, idempotency_key="one")["summary"]
    assert "standing rule" in first
    assert again.startswith("Sent.")
    assert "Nothing" not in first + again


def test_the_status_follows_an_edit_and_gives_the_reviewers_words(served):
    made = draft(served)
    served.owner.decide("edit", made, {"message_text": "Good morning"})
    served.owner.decide("reject", served.card(), {"note": "She has been told"})
    longest = {"wait_seconds": MAX_WAIT_SECONDS}
    status = call(served, "get_draft_status", id=made["id"], **longest).structured_content
    assert (status["status"], status["message_text"]) == ("rejected", "Good morning")
    assert "owner edited it" in status["summary"]
    assert "She has been told" in status["summary"]


def test_cancelling_takes_back_the_edited_version(served):
    made = draft(served)
    served.owner.decide("edit", made, {"message_text": "Good morning"})
    assert call(served, "cancel_draft", id=made["id"]).structured_content["status"] == "cancelled"
    assert served.owner.cards() == []


def test_grants_and_refusals_are_those_of_the_api(served):
    served.restart(agents={"bot": {"recipients": ["*@partner.example"]}})
    refused = call(served, "create_message_draft", **HELLO)

    def as_relayed(response):
        return response.json() | {"upstream_status": str(response.status_code)}

    assert refused.is_error
    assert refused.structured_content == as_relayed(served.bot.propose())
    for wrong in (
        {"colour": "red"},
        {"subject": 7},
        {"attachments": [str(served.site.config_file)]},
    ):
        assert draft(served, **wrong) == as_relayed(served.bot.propose(**wrong))
    (account,) = call(served, "list_accounts").structured_content["items"]
    assert account["recipients"] == ["*@partner.example"]


def test_an_agent_reaches_only_its_own_drafts(served):
    card = served.api("agent", "other").draft()
    for tool in ("get_draft_status", "cancel_draft"):
        assert call(served, tool, id=card["id"]).structured_content["code"] == "not_found"
    assert served.owner.status(card) == "pending"


def test_without_a_valid_token_there_is_only_a_refusal(gate):
    for method, headers in product(("POST", "GET"), ({}, {"Authorization": "Bearer sayso_no"})):
        response = gate.client.request(method, "/mcp", headers=headers, json={})
        assert (response.status_code, response.json()["code"]) == (401, "unauthenticated")
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_an_unknown_tool_is_answered_with_the_known_ones(served):
    async def session():
        async with over_http(served.url, served.bot.token) as client:
            with pytest.raises(MCPError, match="create_message_draft"):
                await client.call_tool("approve", {})

    anyio.run(session)


def test_more_calls_can_wait_than_the_server_has_threads(gate):
    card, statuses, waiting = gate.bot.draft(), [], []
    params = {"name": "get_draft_status", "arguments": {"id": card["id"], "wait_seconds": 60}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"Authorization": f"Bearer {gate.bot.token}", "Accept": "application/json"}
    get = gate.services.decisions.get
    gate.services.decisions.get = lambda *arguments: waiting.append(1) or get(*arguments)

    async def wait(http):
        result = (await http.post("/mcp", json=request)).json()["result"]
        statuses.append(result["structuredContent"]["status"])

    async def session():
        anyio.to_thread.current_default_thread_limiter().total_tokens = 2
        transport = httpx2.ASGITransport(gate.app)
        async with (
            httpx2.AsyncClient(transport=transport, base_url="http://x", headers=headers) as http,
            anyio.create_task_group() as calls,
        ):
            for _ in range(8):
                calls.start_soon(wait, http)
            while len(waiting) < 8:
                await anyio.sleep(0.01)
            await http.post(f"/approvals/{card['id']}/cancel")

    anyio.run(session)
    assert statuses == ["cancelled"] * 8


def test_an_outage_tells_the_model_how_to_repeat_safely(receiver):
    async def session():
        async with (
            httpx2.AsyncClient(base_url=receiver.url, trust_env=False) as http,
            Client(server_for(AsyncTransport(http))) as client,
        ):
            return await client.call_tool("create_message_draft", HELLO)

    receiver.answers = [502]
    result = anyio.run(session)
    assert (result.is_error, result.structured_content["reason"]) == (True, "may_have_happened")
    assert receiver.posts[0].headers["idempotency-key"] in result.structured_content["message"]


def test_a_client_that_starts_before_sayso_is_not_left_without_the_mailbox_tools():
    async def session():
        async with (
            httpx2.AsyncClient(base_url=f"http://127.0.0.1:{free_port()}", trust_env=False) as http,
            Client(server_for(AsyncTransport(http))) as client,
        ):
            return {tool.name for tool in (await client.list_tools()).tools}

    assert {"create_message_draft", "search_mail"} <= anyio.run(session)


def test_the_server_starts_without_the_sdk():
    script = (
        "import sys; from sayso.processes.server.app import create_app; "
        "create_app(None); print('mcp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
