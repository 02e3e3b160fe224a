"""One real server under a memory cap, asked for more than it gives."""

import json
import re
import resource
import selectors
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from sayso.processes.server.http_server import MAX_CONNECTIONS
from sayso.processes.server.middleware import (
    MAX_BODY_BYTES,
    MAX_HEAD_BYTES,
    MAX_JSON_DEPTH,
    MAX_JSON_VALUES,
    MAX_STRANGER_BYTES,
)
from sayso.processes.server.rate_limits import MAX_BYTES_IN_FLIGHT, MAX_OPEN_REQUESTS
from tests.support.installation import Installation
from tests.support.mailboxes import LocalMailbox
from tests.support.site import Site
from tests.support.waiting import eventually

MEMORY_CAP = 1024**3  # Of data, which counts each thread's whole stack.
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def sayso(tmp_path_factory, linux):
    folder = tmp_path_factory.mktemp("limits")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * MAX_CONNECTIONS), hard))
    with closing(Installation(Site(folder, LocalMailbox(folder)))) as running:
        server = running.start("server").processes["server"]
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        eventually(running.health)
        yield running
        print(re.findall(r"VmHWM.*", Path(f"/proc/{server.pid}/status").read_text()))  # With -s.
        assert " error " not in running.log()


@pytest.fixture
def connect(sayso):
    """Sends the start of a request, and leaves its connection open."""

    def open_one(line, token=None, length=0, body=b""):
        connection = socket.create_connection(("127.0.0.1", sayso.site.port), timeout=60)
        headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}"
        stack.enter_context(connection)
        connection.sendall(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
        return connection

    with ExitStack() as stack:
        yield open_one


def post(caller, content, headers=JSON):
    answer = caller.request("POST", "/approvals", headers, content=content)
    return answer.status_code, answer.json().get("reason") or answer.json().get("message")


def count_answered(connections):
    """Counts the connections that the server has answered or closed."""
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ)
        return len(selector.select(0))


def chunks(size):
    return (b" " * 65_536 for _ in range(size // 65_536))


def test_a_long_body_is_refused_with_or_without_its_length(sayso, connect):
    too_long = (413, f"A request may hold {MAX_BODY_BYTES:,} bytes at most.")
    assert post(sayso.bot, b" " * (MAX_BODY_BYTES + 1)) == too_long
    assert post(sayso.bot, chunks(30 * MAX_BODY_BYTES)) == too_long
    assert post(sayso.bot, chunks(MAX_BODY_BYTES)) == (400, "invalid_json")
    assert b" 413 " in connect("POST /approvals", sayso.bot.token, 10**12).recv(100)
    assert sayso.bot.upload(chunks(60_000_000)).status_code == 413


def test_a_long_body_is_held_only_for_a_known_caller(sayso):
    form = {"padding": "x" * MAX_STRANGER_BYTES}
    assert sayso.client.post("/nowhere", data=form).status_code == 401
    sayso.client.post(f"/signin/{sayso.api('signin', 'owner').token}")
    assert sayso.client.post("/nowhere", data=form).status_code == 404
    sayso.client.cookies.clear()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_json_is_refused_before_it_is_parsed_if_deep_or_wide(sayso, encoding):
    def outcome(details):
        draft = f'{{"recipient_id": "a@b.example", "message_text": "Hi", "details": {details}}}'
        return post(sayso.bot, draft.encode(encoding))

    def nested(depth):
        return '{"a":' * depth + "1" + "}" * depth

    assert outcome(nested(MAX_JSON_DEPTH - 1)) == (400, "invalid_value")
    assert outcome(nested(MAX_JSON_DEPTH)) == outcome("[" * 40_000) == (400, "nested_too_deeply")
    assert outcome(json.dumps([[]] * MAX_JSON_VALUES))[0] == 413
    assert outcome("9" * 100_000)[0] == 400
    assert sayso.bot.propose(message_text='"[,' * 30_000).status_code == 201


def test_a_long_head_and_what_is_no_http_get_a_refusal(sayso, connect):
    assert sayso.client.get("/openapi.json", headers={"X": "x" * (MAX_HEAD_BYTES - 999)}).is_success
    assert sayso.client.get("/", headers={"X": "x" * MAX_HEAD_BYTES}).status_code == 431
    assert b'"code": "malformed_request"' in connect("\x16\x03\x01").recv(999)
    with socket.create_connection(("127.0.0.1", sayso.site.port), timeout=60) as endless:
        endless.sendall(b"GET /".ljust(MAX_HEAD_BYTES + 1, b"x"))
        assert b" 431 " in endless.recv(999)


def test_a_hundred_drafts_at_once_pass(sayso):
    with ThreadPoolExecutor(100) as pool:
        answers = pool.map(lambda number: sayso.bot.propose(subject=f"No. {number}"), range(100))
    assert {answer.status_code for answer in answers} == {201}


def test_one_callers_long_polls_hold_up_no_other_and_end_with_their_connections(sayso, connect):
    greedy = sayso.api("agent", "greedy")
    card = greedy.draft()
    wait = f"GET /approvals/{card['id']}/wait?timeout=300"
    polls = [connect(wait, greedy.token) for _ in range(MAX_OPEN_REQUESTS + 20)]
    eventually(lambda: count_answered(polls) == 20)
    assert greedy.get("/accounts").status_code == 429
    assert sayso.owner.status(card) == sayso.bot.draft()["status"] == "pending"
    for poll in polls:
        poll.close()
    assert eventually(lambda: greedy.get("/accounts").status_code == 200)


def test_one_callers_unfinished_bodies_are_bounded(sayso, connect):
    greedy, nearly_all = sayso.api("agent", "hoarder"), bytes(MAX_BODY_BYTES - 1)
    for _ in range(MAX_BYTES_IN_FLIGHT // MAX_BODY_BYTES):
        connect("POST /approvals", greedy.token, MAX_BODY_BYTES, nearly_all)
    assert eventually(lambda: post(greedy, nearly_all)[0] == 429)
    assert post(sayso.bot, nearly_all)[0] == 400


def test_a_strangers_connections_make_room_for_a_reviewer(sayso, connect):
    start = bytes(MAX_STRANGER_BYTES)
    held = [connect("POST /", None, MAX_BODY_BYTES, start) for _ in range(MAX_CONNECTIONS + 50)]
    assert b" 200 " in connect("GET /alerts", sayso.owner.token).recv(100)
    assert eventually(lambda: count_answered(held) >= 50)
