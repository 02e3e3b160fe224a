"""The shapes that outside programs rely on."""

import re

import pytest

from tests.support.api import Api
from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import ADA

RECORD_FIELDS = {
    *("id", "status", "channel", "account", "recipient_id", "recipient_label", "subject"),
    *("message_text", "attachments", "message_hash", "created_at", "expires_at", "created_by"),
    *("approved_by", "approved_at", "sent_at", "provider_message_id"),
}
REFUSAL_FIELDS = {"code", "message", "field", "reason", "required_action", "upstream_status"}


def assert_refusal(response, status, **expected):
    body = response.json()
    assert response.status_code == status
    assert {"code", "message"} <= set(body) <= REFUSAL_FIELDS
    assert all(body.values())
    assert {key: body[key] for key in expected} == expected


def test_a_record_has_its_fields_its_etag_and_times_in_utc(sayso):
    card = sayso.bot.draft()
    response = sayso.bot.get(f"/approvals/{card['id']}")

    assert set(response.json()) >= RECORD_FIELDS
    assert (response.json(), card["created_by"]) == (card, "bot")
    assert response.headers["ETag"] == f'"{card["message_hash"]}"'
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", card["created_at"])


def test_an_agent_sees_only_its_own_drafts_and_no_mail(sayso):
    sayso.receive()
    own, other = sayso.bot.draft(), sayso.api("agent", "other").draft()

    assert (sayso.bot.cards(), len(sayso.owner.cards())) == ([own], 3)
    assert_refusal(sayso.bot.get(f"/approvals/{other['id']}"), 404)
    for refused in (
        sayso.bot.get("/inbound"),
        sayso.bot.get("/alerts"),
        sayso.bot.post("/jobs/lease"),
    ):
        assert_refusal(refused, 403)


@pytest.mark.parametrize("path", ["/approvals", "/inbound"])
def test_paging_gives_each_item_once_though_more_arrive(sayso, path):
    def ask():  # One sender's mails about one record would be one item.
        sayso.site.add_record(number := str(2000 + len(sayso.site.rows)), ADA)
        sayso.receive(f"Where is order {number}?")

    for _ in range(5):
        ask()
    seen, cursor = [], ""
    while cursor is not None:
        page = sayso.owner.get(path, limit=2, cursor=cursor).json()
        seen += [conversation["id"] for conversation in page["items"]]
        cursor = page["next_cursor"]
        ask()
    assert len(seen) == len(set(seen)) == 5


def test_lists_can_be_filtered(sayso):
    sayso.receive()
    sayso.receive("Where is my order?")
    stops = sayso.owner.get("/inbound", outcome="manual_review").json()["items"]
    assert [conversation["reasons"] for conversation in stops] == [["missing_request_id"]]
    assert (len(sayso.owner.cards("pending")), sayso.owner.cards("sent")) == (1, [])


def test_a_bad_draft_is_refused_with_its_field_and_nothing_is_stored(sayso):
    bad = {
        "channel": ["pigeon", 7],
        "account": ["sales", "\0"],
        "recipient_id": ["", "a@b.example, c@d.example", "a@b.example\r\nBcc: e@x.example", 7],
        "subject": ["Hi\r\nBcc: eve@elsewhere.example", "\u2028"],
        "message_text": ["", " ", "a\0b", None],
        "cc": ["eve@elsewhere.example"],
    }
    for field, values in bad.items():
        for value in values:
            assert_refusal(sayso.bot.propose(**{field: value}), 400, field=field)
    assert sayso.owner.cards("") == []


def test_a_missing_field_is_named(sayso):
    response = sayso.bot.post("/approvals", {"account": "support", "message_text": "Hi"})
    assert_refusal(
        response,
        400,
        code="malformed_request",
        field="recipient_id",
        reason="required_field_missing",
    )


def test_a_body_that_is_no_usable_json_is_malformed(sayso):
    half_a_pair = b'{"account":"support","recipient_id":"a@b.example","message_text":"\\ud800"}'
    for body in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000, half_a_pair, b'{"\\ud800": 1}'):
        headers = {"Content-Type": "application/json"}
        assert_refusal(sayso.bot.request("POST", "/approvals", headers, content=body), 400)


def test_bad_parameters_and_paths_are_refusals_too(sayso):
    for query in ({"limit": 501}, {"limit": 0}, {"status": "done"}, {"cursor": "9" * 30}):
        assert_refusal(sayso.owner.get("/approvals", **query), 400)
    for path in ("/approvals/none", "/approvals/%00", "/inbound/%00", "/nothing"):
        assert_refusal(sayso.owner.get(path), 404)
    assert_refusal(sayso.owner.request("DELETE", "/approvals"), 405)
    assert_refusal(Api(sayso.client, "nonsense").get("/approvals"), 401)


def test_what_is_too_large_is_413(sayso):
    assert_refusal(sayso.bot.propose(message_text="x" * 100_001), 413, field="message_text")
    chunks = (b" " * 100_000 for _ in range(30))
    assert_refusal(sayso.bot.request("POST", "/approvals", content=chunks), 413)


def test_by_default_an_agent_can_propose_a_hundred_drafts_at_once(sayso):
    assert {sayso.bot.propose(subject=str(n)).status_code for n in range(100)} == {201}


def test_only_health_and_the_description_are_open_to_anyone(sayso):
    paths = sayso.client.get("/openapi.json").json()["paths"]
    open_routes = [
        path
        for path, methods in paths.items()
        for method in methods
        if sayso.client.request(method, re.sub(r"{\w+}", "1", path)).status_code != 401
    ]
    assert ("/approvals/{id}/approve" in paths, open_routes) == (True, ["/healthz"])
