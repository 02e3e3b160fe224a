import pytest

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import edits
from sayso.roles import Role
from tests.support.accounts import installed
from tests.support.emulators.endpoint import TOKEN
from tests.support.emulators.google_and_microsoft import Reply

OWNER = Actor("reviewer", "owner")
SCHEMA = {
    "type": "object",
    "properties": {
        "amount": {"type": "number", "minimum": 0.5},
        "code": {"type": "string", "enum": ["1", "2"]},
        "days": {"type": "integer", "enum": [1, 2]},
    },
    "additionalProperties": False,
}


@pytest.fixture
def http(request):
    yield from installed("http", request)


def form_of(http, record):
    services = http.sayso.services
    approval = services.decisions.get(record["id"], OWNER)
    return {each.name: each.value for each in edits.form_of(services, approval)}


def edit(http, record, change):
    decisions = http.sayso.services.decisions
    new = decisions.edit(record["id"], OWNER, record["message_hash"], change)
    return http.sayso.owner.now({"id": new.id})


def test_the_request_is_the_one_on_the_card(http):
    http.configure(**http.endpoints(method="PUT", headers={"Shop": "north"}))
    body = '{ "price": 1.10,\n  "for": "Zoë" }'
    record = http.send(message_text=body)
    shown, (request,) = http.shown(record), http.provider.acted_on

    assert shown["Request"] == f"PUT {http.provider.url}/orders?shop=1"
    assert (str(request), request.query) == ("PUT /orders", {"shop": "1"})
    assert request.body == body.encode()
    assert shown["Content type"] == request.headers["Content-Type"] == "application/json"
    assert (shown["Header"], request.headers["Shop"]) == ("Shop: north", "north")
    assert request.headers["Idempotency-Key"] == record["id"]
    assert TOKEN not in f"{record}{shown}"


def test_a_secret_in_the_address_is_sent_and_shown_to_nobody(http):
    http.configure(**http.endpoints(url=f"{http.provider.url}/orders?key=${{SHOP_TOKEN}}"))
    record = http.send()
    assert http.provider.acted_on[0].query == {"key": TOKEN}
    assert http.shown(record)["Request"].startswith(f"POST {http.provider.url}/[secret ")
    assert TOKEN not in f"{record}{http.shown(record)}"

    approved = http.approved(message_text="[2]")
    http.configure(**http.endpoints(url=f"{http.provider.url}/other?key=${{SHOP_TOKEN}}"))
    assert http.after(approved)["status"] == "cancelled"


def test_an_agent_chooses_nothing_but_the_endpoint_and_the_body(http, sayso):
    file = sayso.bot.upload(b"terms").json()["sha256"]
    mistakes = {
        "recipient_id": {"recipient_id": f"{http.provider.url}/orders"},
        "details.url": {"details": {"url": f"{http.provider.url}/other"}},
        "subject": {"subject": "Hello"},
        "attachments": {"attachments": [file]},
    }
    for field, mistake in mistakes.items():
        assert http.propose(**mistake).json()["field"] == field


def test_json_must_have_one_reading_also_after_an_edit(http, sayso):
    record = http.draft()
    for text in ("Two, please", '{"n": 1, "\\u006e": 900}', "[NaN]", "[" * 50_000):
        assert http.propose(message_text=text).json()["reason"] == "invalid_json"
        edit = sayso.owner.decide("edit", record, {"message_text": text})
        assert edit.json()["reason"] == "invalid_json"
    assert sayso.owner.status(record) == "pending"

    http.configure(**http.endpoints(content_type="text/plain; charset=utf-8"))
    assert http.send(message_text="Two, please")["status"] == "sent"


def test_the_card_reads_escapes_out(http):
    record = http.draft(message_text=r'["\u0065ve", "\\u0065", "\ud83d\udc4b"]')
    assert list(form_of(http, record).values()) == ["eve", r"\u0065", "👋"]


def test_no_answer_but_a_listed_one_proves_a_refusal_and_no_redirect_is_followed(http, sayso):
    for status in (307, 400, 409, 503):
        http.provider.fail(http.SEND, Reply(status, headers={"Location": "/orders"}))
        record = http.after(http.send(), minutes=1)
        assert record["status"] == "send_unknown"
        sayso.owner.decide("resolve", record, {"was_sent": True})
    assert http.send_requests == 4


def test_the_answer_is_the_result_without_the_credential(http):
    assert http.send()["result"] == {"order": 1}
    http.provider.fail(http.SEND, Reply(500, f"No stock for Bearer {TOKEN}".encode()))
    record = http.send()
    assert (record["status"], record["result"]) == ("send_unknown", "No stock for [redacted]")


def test_a_plain_refusal_fails_keeps_its_body_and_holds_nothing_back(http):
    http.configure(**http.endpoints(refusal_statuses=None))
    for status in (400, 404, 422, 429):
        http.provider.fail(http.SEND, Reply(status, {"error": "Sold out"}))
        record = http.send()
        assert (record["status"], record["result"]) == ("failed", {"error": "Sold out"})
    http.provider.fail(http.SEND, Reply(409))
    assert (http.send()["status"], http.send_requests) == ("send_unknown", 5)


def test_a_draft_without_parameters_has_the_details_that_stored_ones_have(http):
    assert http.draft()["details"].keys() == {"method", "url", "content_type", "headers"}


@pytest.fixture
def refunds(http, sayso):
    url = f"{http.provider.url}/orders/{{id}}/refund?note={{note}}"
    sayso.site.configure(agents={"bot": {"caps": {"out": {"order": {"amount": 50}}}}})
    http.configure(**http.endpoints(url=url, body_schema=SCHEMA))
    http.DRAFT = http.DRAFT | {
        "message_text": '{"amount": 5, "code": "1", "days": 2}',
        "details": {"parameters": {"id": 7, "note": "late"}},
    }
    return http


def test_a_parameter_is_shown_and_stays_in_its_place(refunds):
    record = refunds.send(details={"parameters": {"id": "#7?{note}", "note": "../a&b=c#d"}})
    path = "/orders/%237%3F%7Bnote%7D/refund"
    assert refunds.shown(record)["Request"].endswith(f"{path}?note=..%2Fa%26b%3Dc%23d")
    assert refunds.provider.acted_on[0].query == {"note": "../a&b=c#d"}


def test_a_parameter_of_a_secret_address_is_shown_and_hashed_all_the_same(http):
    url = f"{http.provider.url}/orders/{{id}}?key=${{SHOP_TOKEN}}"
    http.configure(**http.endpoints(url=url, secret_headers=None))
    seven, eight = (http.draft(details={"parameters": {"id": id}}) for id in "78")
    assert seven["message_hash"] != eight["message_hash"]
    assert form_of(http, seven)["{id}"] == "7"

    http.provider.fail(http.SEND, Reply(422, f"No /orders/7?key={TOKEN}".encode()))
    assert http.after(http.sayso.owner.approve(seven))["result"] == "No /orders/7?key=[redacted]"


def test_a_draft_outside_the_bounds_makes_no_card(refunds, sayso):
    for id in ("..", ".", "7/../8", "7\\8", "", "7\n", "7" * 501, None, 1.5, ["7"]):
        answer = refunds.propose(details={"parameters": {"id": id, "note": "late"}})
        assert answer.json()["field"].startswith("details.parameters.id")
    for text, status in {'{"amount": 0.1}': 400, '{"amount": 50.01}': 403, "{}": 403}.items():
        answer = refunds.propose(message_text=text)
        assert (answer.status_code, "amount" in answer.json()["message"]) == (status, True)
    assert sayso.owner.cards() == []


def test_an_edit_is_held_to_the_same_bounds_and_is_what_is_sent(refunds, sayso):
    record = refunds.draft()
    for change in ({"amount": "51"}, '{"amount": 51}', {"code": "3"}, {"{id}": ".."}):
        with pytest.raises(Refusal):
            edit(refunds, record, change)
    edited = edit(refunds, record, {"{id}": "8", "amount": "12.50"})
    assert refunds.after(sayso.owner.approve(edited))["status"] == "sent"
    (request,) = refunds.provider.acted_on
    assert str(request) == "POST /orders/8/refund"
    assert request.body == b'{"amount": 12.50, "code": "1", "days": 2}'


def test_an_agent_can_read_its_bounds(refunds, sayso):
    account = sayso.bot.get("/accounts").json()["items"][-1]
    order = account["endpoints"][0]
    assert (order["parameters"], order["body_schema"]) == (["id", "note"], SCHEMA)
    assert account["caps"] == {"order": {"amount": 50}}


def test_an_endpoint_that_has_left_the_config_is_not_called(http):
    record = http.approved()
    http.configure(endpoints={"renamed": http.settings["endpoints"]["order"]})
    assert http.after(record)["status"] == "cancelled"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"url": "https://me:hunter2@shop.example/"}, "no password"),
        ({"url": "https://shop.example:port/"}, "host and port"),
        ({"url": "http://shop.example/", "secret_headers": {"Key": "hunter2"}}, "https://"),
        ({"url": "https://{shop}.example/orders"}, "host"),
        ({"url": "https://shop.example{path}"}, "host"),
        ({"body_schema": {"maximun": 5}}, "Did you mean 'maximum'"),
        ({"body_schema": {"maximum": "many"}}, "no JSON schema"),
        ({"body_schema": {"enum": [1]}}, "add `type`"),
        ({"body_schema": {"$ref": "https://shop.example/s"}}, "never fetched"),
        ({"body_schema": {"$ref": "#/$defs/order"}}, "names no part"),
        ({"body_schema": {"$schema": ["7"]}}, "no JSON schema"),
        ({"body_schema": SCHEMA, "content_type": "text/plain"}, "JSON"),
        ({"method": "GET"}, "POST"),
        ({"headers": {"Authorization": "hunter2"}}, "secret_headers"),
        ({"headers": {"X-API-Key": "hunter2"}}, "Move X-API-Key to 'secret_headers'"),
        ({"headers": {"X-Auth-Token": "hunter2"}}, "secret_headers"),
        ({"headers": {"Key": "1"}, "secret_headers": {"key": "hunter2"}}, "twice"),
        ({"secret_headers": {"Host": "hunter2"}}, "sets this header itself"),
        ({"secret_headers": {"Key": "hunter2\nMore: 1"}}, "ASCII"),
        ({"secret_headers": {"Key": "${UNSET_KEY}"}}, "UNSET_KEY is not set"),
        ({"refusal_statuses": [500]}, "proves no refusal"),
    ],
)
def test_a_mistake_in_an_endpoint_is_named_without_its_secret(local_site, keys, problem):
    endpoints = {"order": {"url": "https://shop.example/orders"} | keys}
    local_site.configure(accounts={"out": {"kind": "http", "endpoints": endpoints}})
    with pytest.raises(ConfigError, match=problem) as raised:
        load_config(local_site.config_file, Role.COURIER)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("caps", "problem"),
    [
        ({"shop": {"order": {"amount": 5}}}, "'shop' is not under 'accounts'"),
        ({"out": {"orders": {"amount": 5}}}, "Did you mean 'order'"),
        ({"out": {"order": {"total": 5}}}, "no argument total"),
        ({"out": {"order": {"{amount}": 5}}}, "no parameter"),
        ({"out": {"order": {"amount": -5}}}, "greater than or equal to 0"),
    ],
)
def test_a_cap_that_would_cap_nothing_is_a_mistake(local_site, caps, problem):
    endpoints = {"order": {"url": "https://shop.example/orders", "body_schema": SCHEMA}}
    accounts = {"out": {"kind": "http", "endpoints": endpoints}}
    local_site.configure(accounts=accounts, agents={"bot": {"caps": caps}})
    with pytest.raises(ConfigError, match=problem):
        load_config(local_site.config_file, Role.SERVER)
