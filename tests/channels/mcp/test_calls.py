import json

import pytest


def test_an_approved_call_is_made_once_with_its_exact_arguments_and_gives_its_result(billing):
    billing.start()
    arguments = {"order": "Grüße", "amount": 12.5, "note": None}
    draft = billing.draft("refund", arguments)
    assert (billing.after(draft)["result"], billing.calls) == (None, [])

    done = billing.after(billing.sayso.owner.approve(draft))

    assert billing.after(done, hours=1)["status"] == "sent"
    assert billing.calls == [{"tool": "refund", "arguments": arguments}]
    assert done["result"] == {
        "content": [{"type": "text", "text": "Refunded."}],
        "structuredContent": {"refunded": 12.5},
        "isError": False,
    }


@pytest.mark.parametrize(
    ("call", "status", "reason"),
    [
        (("refund", {"order": "1042"}), 400, "invalid_arguments"),
        (("refund", {"order": "1042", "amount": "12"}), 400, "invalid_arguments"),
        (("refund", '{"order": "1", "amount": 1, "amount": 900}'), 400, "invalid_json"),
        (("refund", '{"order": "1", "amount": 0.12345678901234567891}'), 400, "invalid_arguments"),
        (("fail", "[]"), 400, "invalid_arguments"),
        (("crash", {}), 400, "unknown_tool"),
        (("gone", {}), 409, "not_published"),
    ],
)
def test_a_call_that_could_not_be_made_as_written_gets_no_card(billing, call, status, reason):
    billing.start(tools=["refund", "fail", "gone"])
    response = billing.propose(*call)
    assert (response.status_code, response.json()["reason"]) == (status, reason)
    assert billing.sayso.owner.cards() == []


@pytest.mark.parametrize(
    ("tool", "final", "status", "words"),
    [
        ("fail", [], "send_unknown", "The card was declined."),
        ("fail", ["refund"], "send_unknown", "The card was declined."),
        ("fail", ["fail"], "failed", "The card was declined."),
        ("refuse", [], "send_unknown", "No such order."),
        ("refuse", ["refuse"], "failed", "No such order."),
        ("break", ["break"], "send_unknown", "KeyError"),
    ],
)
def test_an_error_proves_nothing_unless_the_owner_says_so(billing, tool, final, status, words):
    billing.start(errors_are_final=final)
    record = billing.after(billing.call(tool, {}), minutes=10)
    assert (record["status"], len(billing.calls)) == (status, 1)
    assert record["result"] == {"content": [{"type": "text", "text": words}], "isError": True}
    assert words not in record["note"]


@pytest.mark.parametrize("tool", ["crash", "hang"])
def test_a_call_with_no_answer_is_unknown_and_the_next_gets_a_new_server(billing, tool):
    billing.start(errors_are_final=[tool], timeout_seconds=1)
    lost = billing.call(tool, {})
    assert billing.call()["status"] == "sent"
    assert billing.after(lost, minutes=10)["status"] == "send_unknown"
    assert [each["tool"] for each in billing.calls] == [tool, "refund"]


def test_an_unknown_call_holds_back_only_its_own_repeat(billing):
    billing.start()
    unknown = billing.call("fail", '{"a": 1, "b": 2}')
    repeat = billing.call("fail", '{"b":2,"a":1}')
    other = billing.call("fail", {"a": 2})
    assert (repeat["status"], other["status"]) == ("approved", "send_unknown")

    billing.sayso.owner.decide("resolve", unknown, {"was_sent": False})
    billing.after(repeat)
    assert len(billing.calls) == 3


def test_two_equal_calls_are_both_made(billing):
    billing.start()
    assert [billing.call()["status"] for _ in range(2)] == ["sent", "sent"]
    assert len(billing.calls) == 2


def test_an_argument_is_edited_by_field_within_the_schema_and_the_cap(billing):
    billing.sayso.site.configure(agents={"bot": {"caps": {"billing": {"refund": {"amount": 50}}}}})
    billing.start()
    owner, draft = billing.sayso.owner, billing.draft()
    assert billing.propose("refund", {"order": "1042", "amount": 51}).status_code == 403
    assert owner.decide("edit", draft, {"fields": {"amount": "-1"}}).status_code == 400

    owner.decide("edit", draft, {"fields": {"amount": "10"}})
    billing.after(owner.approve(billing.sayso.card()))

    assert billing.calls == [{"tool": "refund", "arguments": {"order": "1042", "amount": 10}}]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("roots/list", {}),
        ("sampling/createMessage", {"messages": [], "maxTokens": 1}),
        (
            "elicitation/create",
            {"message": "Refund more?", "requestedSchema": {"type": "object", "properties": {}}},
        ),
    ],
)
def test_a_tool_that_asks_for_more_is_refused(billing, method, params):
    billing.start()
    (told,) = billing.call("ask", {"method": method, "params": params})["result"]["content"]
    assert "not supported" in json.loads(told["text"])["error"]["message"]


def test_a_mail_still_needs_no_account_once_a_server_is_gated(billing):
    billing.start()
    mail = {"recipient_id": "ada@customer.example", "subject": "Hi", "message_text": "Hello"}
    assert billing.sayso.bot.post("/approvals", mail).json()["account"] == "support"
