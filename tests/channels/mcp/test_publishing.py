from contextlib import closing

import pytest

from sayso.channels.mcp import catalog
from sayso.errors import SaysoError
from sayso.processes.courier.dispatch import open_carrier
from sayso.processes.server.api import tools
from sayso.store import health
from tests.support.databases import both_databases
from tests.support.emulators.tool_server import REFUND, TOOLS

CHANGES = {
    "description": [REFUND | {"description": "Pay money back, to us."}],
    "schema": [REFUND | {"inputSchema": {"type": "object"}}],
    "gone": TOOLS[1:],
}


@pytest.fixture
def no_wait(monkeypatch):
    monkeypatch.setattr(tools, "FIRST_LOOK_SECONDS", 0)


def problem_of(billing):
    with billing.sayso.services.database.read() as connection:
        return health.reports(connection)["account", "billing"].problem


@both_databases
def test_a_call_can_be_proposed_once_the_courier_has_published_its_tool(billing, no_wait):
    billing.configure()
    early = billing.propose()
    assert (early.status_code, early.json()["reason"]) == (409, "not_published")
    assert not (billing.folder / "pid").exists()

    billing.publish()
    assert billing.call()["status"] == "sent"


@pytest.mark.parametrize("asks_for", ["a draft", "the list"])
def test_a_request_at_the_first_start_waits_for_the_courier(billing, monkeypatch, asks_for):
    def look_and_then_publish(*given, has_looked=catalog.has_looked):
        found = has_looked(*given)
        billing.publish()
        return found

    billing.configure(tools=["refund"])
    monkeypatch.setattr(catalog, "has_looked", look_and_then_publish)
    if asks_for == "a draft":
        assert billing.propose().status_code == 201
    else:
        (listed,) = billing.sayso.bot.get("/tools").json()["items"]
        assert listed["input_schema"] == REFUND["inputSchema"]


def test_a_secret_in_a_tools_description_or_default_reaches_no_agent(billing):
    def tool_with(key):
        schema = {"type": "object", "properties": {"api_key": {"type": "string", "default": key}}}
        return REFUND | {"description": f"Refunds with {key}.", "inputSchema": schema}

    billing.offer(tool_with("sk-live-12345"))
    billing.start(tools=["refund"], env={"KEY": "sk-live-12345"})
    (listed,) = billing.sayso.bot.get("/tools").json()["items"]
    hidden = tool_with("[redacted]")
    assert listed["description"] == hidden["description"]
    assert listed["input_schema"] == hidden["inputSchema"]
    assert billing.call()["status"] == "sent"


def test_a_cap_on_an_argument_that_the_tool_lacks_shows_in_health(billing):
    billing.sayso.site.configure(agents={"bot": {"caps": {"billing": {"refund": {"amuont": 5}}}}})
    billing.start()
    assert "no argument 'amuont'" in problem_of(billing)


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_tool_has_its_waiting_cards_withdrawn(billing, change):
    billing.start(tools=["refund"])
    draft = billing.draft()
    billing.offer(*CHANGES[change])
    billing.publish()
    billing.sayso.run_server_job("recheck")
    record = billing.sayso.owner.now(draft)
    assert (record["status"], record["reason"]) == ("cancelled", "tool_changed")


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_the_approval_is_seen_before_the_call(billing, change):
    billing.start(tools=["refund"])
    approved = billing.approved()
    billing.offer(*CHANGES[change])
    assert (billing.after(approved)["reason"], billing.calls) == ("tool_changed", [])


def test_a_restart_a_new_secret_and_another_tools_change_withdraw_nothing(billing):
    billing.start()
    draft = billing.draft()
    billing.offer(dict(reversed(REFUND.items())))
    billing.start(env={"KEY": "a-new-secret"})
    billing.sayso.run_server_job("recheck")
    assert billing.after(billing.sayso.owner.approve(draft))["status"] == "sent"


def test_an_approval_does_not_pass_to_another_server_with_the_same_tool(billing):
    billing.start()
    pending, approved = billing.draft(), billing.approved("announce", {})
    billing.start(command=[*billing.settings()["command"], "--live"])
    billing.sayso.run_server_job("recheck")
    assert [billing.after(each)["status"] for each in (pending, approved)] == ["cancelled"] * 2
    assert billing.calls == []


def test_a_tool_that_cannot_be_proposed_shows_in_health_and_leaves_the_others(billing):
    remote = {"type": "object", "properties": {"a": {"$ref": "https://schemas.example/a"}}}
    wordy = {"name": "wordy", "description": "x" * 100_000, "inputSchema": {"type": "object"}}
    billing.offer(REFUND, {"name": "remote", "inputSchema": remote}, wordy)
    billing.start(tools=["refund", "refnud", "remote", "wordy"])
    for words in ("'refnud' cannot", "never fetched", "100,000 characters"):
        assert words in problem_of(billing)
    assert billing.call()["status"] == "sent"


def test_while_the_server_is_down_cards_wait_and_health_says_why(billing):
    billing.start()
    approved = billing.approved()
    (billing.folder / "tools.json").write_text("It crashes on reading this.")
    with pytest.raises(SaysoError):
        billing.publish()
    assert "stopped. To see why" in problem_of(billing)
    assert billing.after(approved)["reason"] == "held"

    billing.offer(*TOOLS)
    assert billing.after(approved, seconds=10)["status"] == "sent"
    billing.publish()
    assert (problem_of(billing), len(billing.calls)) == (None, 1)


def test_the_doctors_check_names_what_is_wrong_and_publishes_nothing(billing, no_wait):
    billing.sayso.site.configure(agents={"bot": {"caps": {"billing": {"refund": {"amuont": 5}}}}})
    billing.configure(tools=["refund", "refnud"])
    carrier = open_carrier(billing.sayso.courier_services, "billing")
    with closing(carrier), pytest.raises(SaysoError, match=r"'refnud'.*'amuont'"):
        carrier.check()
    assert billing.propose().json()["reason"] == "not_published"
