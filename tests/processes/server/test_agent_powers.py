"""Every tool and route there is, tried with an agent's token."""

import re

import anyio
from fastapi.routing import iter_route_contexts
from sqlalchemy import func, select

from sayso.store.tables import tokens
from tests.support.mails import ADA
from tests.support.mcp_clients import over_http

# Any other route must refuse an agent, so a new one fails here until someone has thought about it.
OPEN_TO_AGENTS = {
    "GET /openapi.json",
    "GET /healthz",
    # These are open to anyone, before a sign-in.
    *("GET /manifest.webmanifest", "GET /offline", "GET /service-worker.js"),
    *("POST /signin/challenge", "POST /signin/passkey"),
    "GET /accounts",
    "GET /tools",
    "POST /files",
    "POST /approvals",
    "GET /approvals",
    "GET /approvals/{id}",
    "GET /approvals/{id}/wait",
    "GET /approvals/{id}/attachments/{number}",
    "POST /approvals/{id}/cancel",
    "POST /assistant/turns",
    "GET /assistant/turns/{id}",
    "GET /assistant/conversations/{id}",
    "POST /mailbox/{tool}",
    "POST /operations/{name}",
    "POST /mcp",
    "GET /mcp",
    "DELETE /mcp",
}


def routes_of(app):
    return sorted(
        f"{method} {route.path}"
        for route in iter_route_contexts(app.routes)
        for method in (route.methods or set()) - {"HEAD"}
    )


def count_tokens(sayso):
    with sayso.services.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(tokens))


def assert_nothing_was_approved(sayso):
    sayso.run_until_idle()
    assert {card["approved_by"] for card in sayso.owner.cards(status="")} == {None}
    assert sayso.mailbox.send_requests == 0


def test_no_route_lets_an_agent_approve_send_or_make_a_token(gate):
    namesake, admitted = gate.api("agent", "owner"), set()  # Called as the approver is.
    before = count_tokens(gate)
    gate.client.cookies.set(gate.services.tokens.cookie_name(), namesake.token)
    for route in routes_of(gate.app):
        card = namesake.draft()
        method, path = route.split()
        path = path.replace("{id}", card["id"]).replace("{link}", namesake.token)
        response = namesake.request(
            method,
            re.sub(r"\{\w+\}", "1", path),
            {"If-Match": f'"{card["message_hash"]}"'},
            params={"timeout": 0, "wait": 0},
            json={"recipient_id": ADA, "message_text": "Hello"},
            follow_redirects=False,
        )
        assert "set-cookie" not in response.headers
        if response.status_code not in (401, 403):
            admitted.add(route)

    assert admitted == OPEN_TO_AGENTS
    assert count_tokens(gate) == before
    assert_nothing_was_approved(gate)


def test_no_tool_approves_sends_or_makes_a_token_even_for_a_reviewer(served):
    async def try_every_tool(caller):
        card = caller.draft()
        arguments = {
            "create_message_draft": {"recipient_id": ADA, "message_text": "Hello"},
            "get_draft_status": {"id": card["id"]},
            "list_accounts": {},
            "attach_file": {"filename": "terms.txt", "text": "Our terms"},
            "cancel_draft": {"id": card["id"]},
        }
        async with over_http(served.url, caller.token) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == set(arguments)
            for name, given in arguments.items():
                for more in ({"status": "approved"}, {"id": f"{card['id']}/approve?"}):
                    assert (await client.call_tool(name, given | more)).is_error
                assert not (await client.call_tool(name, given)).is_error

    before = count_tokens(served)
    for caller in (served.bot, served.owner):
        anyio.run(try_every_tool, caller)
    assert count_tokens(served) == before
    assert_nothing_was_approved(served)
