"""A server at a URL: whatever goes wrong on the way, a call is made once at most."""

import json
import socket
import threading
from contextlib import closing

import pytest
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server

from sayso.errors import SaysoError
from tests.support.emulators.google_and_microsoft import DROP, HANG, Provider, Reply
from tests.support.waiting import eventually

TOKEN = "mcp-secret-0123"
EVENTS = {"Content-Type": "text/event-stream"}
JSON = {"Content-Type": "application/json"}


class OverHttp(Provider):
    """Serves a `ToolServer`. `after_a_call` replaces the answer to a call that it has acted on."""

    def __init__(self, tools):
        super().__init__(account=None)
        self._tools = tools
        self.after_a_call = None

    def api(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(401)
        if request.method != "POST":
            return Reply(405)
        message = json.loads(request.body)
        if "id" not in message:
            return Reply(202)
        answer = {"jsonrpc": "2.0", "id": message["id"]} | self._tools.answer(message)
        instead = message["method"] == "tools/call" and self.after_a_call
        return instead or Reply(200, answer, JSON | {"Connection": "close"})


@pytest.fixture
def remote(billing):
    with closing(OverHttp(billing)) as server:
        secret = {"Authorization": f"Bearer {TOKEN}"}
        server.settings = {"command": None, "url": f"{server.url}/mcp", "secret_headers": secret}
        billing.start(**server.settings, errors_are_final=["refund"], timeout_seconds=2)
        yield server


def test_a_call_goes_with_the_secret_headers_which_its_result_does_not_repeat(billing, remote):
    echo = {"content": [{"type": "text", "text": f"Done for {TOKEN}."}]}
    event = json.dumps({"jsonrpc": "2.0", "id": 0, "result": echo})
    remote.after_a_call = Reply(200, f"data: {event}\n\n".encode(), EVENTS)
    record = billing.call()
    assert record["status"] == "sent"
    assert record["result"]["content"] == [{"type": "text", "text": "Done for [redacted]."}]


@pytest.mark.parametrize(
    "answer",
    [
        DROP,
        HANG,
        Reply(502, b"<h1>Bad Gateway</h1>"),
        Reply(307, headers={"Location": "/mcp/"}),
        Reply(200, b"id: 1\nretry: 1\ndata:\n\n", EVENTS),
        Reply(200, b"{", JSON),
        Reply(200, b" " * 32_000_001, JSON),
    ],
    ids=["drop", "hang", "proxy", "redirect", "resumable", "garbled", "too large"],
)
def test_a_lost_answer_is_unknown_and_the_call_is_not_repeated(billing, remote, answer):
    remote.after_a_call = answer
    record = billing.after(billing.call(), minutes=10)
    assert (record["status"], len(billing.calls)) == ("send_unknown", 1)


def test_a_call_that_finds_no_connection_is_tried_again(billing, remote, monkeypatch):
    approved, claim = billing.approved(), billing.sayso.claims.claim
    monkeypatch.setattr(billing.sayso.claims, "claim", lambda it: remote.close() or claim(it))
    record = billing.after(approved)
    assert (record["status"], record["reason"], billing.calls) == ("approved", "not_sent", [])


def test_a_refused_secret_is_named_as_the_cause(billing, remote):
    with pytest.raises(SaysoError, match=r"HTTP 401. Check `secret_headers`"):
        billing.start(**remote.settings | {"secret_headers": {"Authorization": "Bearer old"}})


def test_a_server_of_the_official_sdk_that_asks_for_a_second_round_gets_none(billing):
    rounds = []

    async def list_tools(*_):
        return types.ListToolsResult(
            tools=[types.Tool(name="buy", input_schema={"type": "object"})]
        )

    async def call_tool(_, params):
        rounds.append(params.request_state)
        return types.InputRequiredResult(request_state="more")

    app = Server("shop", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app()
    web = uvicorn.Server(uvicorn.Config(app, log_config=None))
    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=web.run, args=([listener],))
    thread.start()
    try:
        eventually(lambda: web.started)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        billing.start(command=None, url=url, tools=["buy"], errors_are_final=["buy"])
        record = billing.call("buy", {})
    finally:
        web.should_exit = True
        thread.join()
    assert (record["status"], rounds) == ("send_unknown", [None])
    assert "more input" in record["note"]
