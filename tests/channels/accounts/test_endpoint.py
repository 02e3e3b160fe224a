import pytest

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.roles import Role
from tests.support.accounts import installed
from tests.support.emulators.endpoint import TOKEN
from tests.support.emulators.google_and_microsoft import Reply


@pytest.fixture
def http(request):
    yield from installed("http", request)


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
    assert http.shown(record)["Body, with \\u read"] == r'["eve", "\\u0065", "👋"]'


def test_no_answer_but_a_listed_one_proves_a_refusal_and_no_redirect_is_followed(http, sayso):
    for status in (307, 400, 409, 503):
        http.provider.fail(http.SEND, Reply(status, headers={"Location": "/orders"}))
        record = http.after(http.send(), minutes=1)
        assert record["status"] == "send_unknown"
        sayso.owner.decide("resolve", record, {"was_sent": True})
    assert http.send_requests == 4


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
