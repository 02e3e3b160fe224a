"""Grants, arguments and the audit log, and the two operations that only read."""

from typing import get_args

from sayso.assistant.operations import OPERATIONS
from sayso.config.policy import OperationName
from sayso.gate import audit
from tests.assistant.operations.calls import call, refusal, result


def audited(sayso, name):
    with sayso.services.database.read() as connection:
        return [(each.action, each.actor, each.data) for each in audit.history(connection, [name])]


def test_the_config_can_grant_every_operation():
    assert set(OPERATIONS) == set(get_args(OperationName))


def test_an_operation_takes_an_agents_token_and_its_own_grant(sayso):
    sayso.restart(agents={"inbox": {"operations": ["read_statistics"]}})
    agent = sayso.api("agent", "inbox:owner")

    assert [name for name in OPERATIONS if refusal(agent, name) != (403, "not_granted")] == [
        "read_statistics"
    ]
    assert refusal(sayso.bot, "read_statistics") == (403, "not_granted")
    assert call(sayso.owner, "read_statistics").status_code == 403
    assert call(agent, "approve").status_code == 404


def test_a_mistake_names_its_field_and_repeats_no_id_or_token(sayso):
    agent = sayso.api("agent", "inbox")
    for body in (None, {}, {"correlation_id": None}):
        missing = agent.post("/operations/create_token", body)
        assert missing.status_code == 400
        assert missing.json() == {
            "code": "malformed_request",
            "message": "correlation_id is missing.",
            "field": "correlation_id",
            "reason": "required_field_missing",
            "required_action": "Send correlation_id: an id of your choice for this call, "
            "of 1 to 64 letters, digits and . _ : - (such as call-1).",
            "upstream_status": "400",
        }
    for bad in ("", "x" * 65, "two words", "line\n", 7, agent.token):
        assert refusal(agent, "create_token", correlation_id=bad) == (400, "invalid_value")
    assert refusal(agent, "create_token", agent="shop") == (400, "unknown_field")
    assert call(agent, "list_approvals", limit=101).json()["field"] == "limit"

    careless = call(agent, "create_token", correlation_id="mine-42", **{agent.token: 1}).text
    assert ("mine-42" in careless, agent.token in careless) == (False, False)
    assert agent.token not in str(audited(sayso, "create_token"))


def test_each_call_is_audited_with_its_correlation_id_also_when_refused(sayso):
    result(sayso.api("agent", "inbox:sam"), "read_statistics", correlation_id="a")
    call(sayso.bot, "read_statistics", correlation_id="b")

    why = {"code": "forbidden", "reason": "not_granted"}
    assert audited(sayso, "read_statistics") == [
        ("operation.called", "agent:inbox", {"correlation_id": "a", "person": "sam"}),
        ("operation.called", "agent:bot", {"correlation_id": "b"}),
        ("operation.refused", "agent:bot", {"correlation_id": "b"} | why),
    ]


def test_an_agent_lists_and_counts_its_own_drafts_for_one_person_at_a_time(sayso):
    agent, for_owner = sayso.api("agent", "inbox"), sayso.api("agent", "inbox:owner")
    shared, private = agent.draft(), agent.draft(account="private")
    sayso.bot.draft(subject="Another agent's")
    sayso.owner.approve(shared)

    def listed(api, **arguments):
        page = result(api, "list_approvals", **arguments)
        return [item["id"] for item in page["items"]], page["has_more"]

    assert listed(agent) == ([private["id"], shared["id"]], False)
    assert listed(agent, limit=1) == ([private["id"]], True)
    assert listed(agent, status="approved") == ([shared["id"]], False)
    assert listed(for_owner) == ([], False)
    for_them = for_owner.draft(subject="For the owner")
    assert listed(for_owner) == ([for_them["id"]], False)
    assert result(agent, "read_statistics")["by_status"] == {"approved": 1, "pending": 1}
    assert result(for_owner, "read_statistics")["by_account"] == {"support": 1}
    sayso.clock.advance(days=2)
    assert result(agent, "read_statistics", days=1)["drafts"] == 0
