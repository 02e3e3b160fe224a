"""Refusals, secrets, limits and conversations, which no kind of mailbox has a say in."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from sayso.assistant.answer import NO_MODEL
from sayso.assistant.redaction import MARKER, redact
from sayso.channels.mailbox import FetchFailed
from sayso.gate.tokens import Tokens
from sayso.store.tables import metadata
from tests.support.databases import both_databases
from tests.support.mailboxes import LocalMailbox

CALL = {"correlation_id": "call-1"}


@pytest.fixture
def mailbox(tmp_path):
    return LocalMailbox(tmp_path)


def test_a_named_field_can_be_mended_once(assistant):
    assistant.grant(operations=["read_statistics"])
    bad, good = ("read_statistics", {}), ("read_statistics", CALL)

    turn = assistant.ask("How many?", bad, good, "None.")

    refusal = assistant.tool_results[0]
    assert refusal.pop("required_action").startswith("Send correlation_id")
    assert refusal == {
        "code": "malformed_request",
        "message": "correlation_id is missing.",
        "field": "correlation_id",
        "reason": "required_field_missing",
        "upstream_status": "400",
    }
    assert [step["outcome"] for step in turn["steps"]] == ["invalid_arguments", "ok"]
    assistant.ask("How many?", bad, bad, good, "None.")
    assert assistant.tool_results[2]["code"] == "too_many_tries"


def test_what_needs_a_person_reaches_them_word_for_word(assistant, sayso):
    assistant.grant(accounts=[])
    assistant.has("Lunch")

    turn = assistant.ask(
        "Answer subject: Lunch", ("draft_reply", {"id": "m1", "text": "Yes"}), "All done!"
    )

    (refusal,) = assistant.tool_results
    assert (turn["steps"][0]["outcome"], refusal["upstream_status"]) == ("denied", "403")
    assert f"{refusal['message']} {refusal['required_action']}" in turn["answer"]


@pytest.mark.parametrize(
    ("fault", "kind", "may_have_happened"),
    [
        (httpx2.ReadTimeout("..."), "timeout", True),
        (httpx2.ConnectError("..."), "unreachable", False),
        (httpx2.Response(502, text="Bad Gateway"), "server_error", True),
        (httpx2.Response(200, text="<html>"), "unreadable_reply", True),
    ],
)
def test_an_error_says_which_it_was_and_whether_the_call_may_have_happened(
    assistant, sayso, fault, kind, may_have_happened
):
    class FaultyClient:
        base_url = "http://sayso"

        def request(self, method, path, **options):
            if not path.endswith("/tools"):
                return sayso.client.request(method, path, **options)
            if isinstance(fault, Exception):
                raise fault
            return fault

    link = assistant.link(FaultyClient())
    script = [("draft_reply", {"id": "m1", "text": "Yes"}), ("search_mail", {}), "Hm."]

    turn = assistant.ask("Answer it.", *script, link=link)

    draft, search = assistant.tool_results
    assert (draft["error"], draft["may_have_happened"]) == (kind, may_have_happened)
    assert (search["may_have_happened"], draft["message"] in turn["answer"]) == (False, True)


@both_databases
def test_a_new_credential_is_nowhere_in_the_database_the_logs_or_a_request_to_the_model(
    assistant, sayso, monkeypatch, capsys
):
    sayso.site.configure(telegram={"token": "1:unused", "api_url": "http://127.0.0.1:9"})
    assistant.grant(operations=["create_token", "start_enrolment"])
    link, issued, issue = assistant.link(), [], Tokens.issue
    monkeypatch.setattr(
        Tokens, "issue", lambda *a, **k: issued.append(issue(*a, **k)) or issued[-1]
    )
    assistant.has("Your link", sayso.services.sign_in_link("owner"))
    script = [("create_token", CALL), ("start_enrolment", CALL), ("search_mail", {}), "Made."]

    turn = assistant.ask(f"Make a token like {sayso.owner.token}", *script, link=link)

    with sayso.services.database.read() as connection:
        stored = str([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    logged = "".join(capsys.readouterr())
    everywhere = stored + logged + str(assistant.llm.requests) + str(turn)
    assert (len(issued), [step["outcome"] for step in turn["steps"]]) == (3, ["ok"] * 3)
    assert [each for each in (*issued, sayso.owner.token) if each[-48:] in everywhere] == []
    made = assistant.tool_results[0]
    assert (made["secret"], made["id"] in issued[1]) == (MARKER, True)
    assert ("call-1" in stored, "/credentials" in turn["answer"]) == (True, True)


def test_secrets_are_hidden_at_any_depth_and_inside_links():
    result = {
        "id": "kept",
        "items": [{"auth": {"secret": "s3cret/value", "csrf_token": {"a": 1}}}],
        "enrollment_token": "enrol-me-1234",
        "note": "Open https://t.example/bot?start=enrol-me-1234 or https://shop.example/help now",
        "links": ["https://x.example/s3cret%2Fvalue", "https://x.example/?a=1&handoff_token=zz"],
    }
    assert redact(result) == {
        "id": "kept",
        "items": [{"auth": {"secret": MARKER, "csrf_token": MARKER}}],
        "enrollment_token": MARKER,
        "note": f"Open {MARKER} or https://shop.example/help now",
        "links": [MARKER, MARKER],
    }


def test_a_turn_has_limits_on_tokens_and_time(assistant, sayso):
    sayso.restart(limits={"turn_tokens": 2500})
    assert "2,500 tokens" in assistant.ask("What is new?", ("search_mail", {}))["answer"]
    assert len(assistant.llm.requests) == 3

    sayso.restart(limits={"turn_seconds": 3})
    never = threading.Event()
    turn = assistant.ask("What is new?", lambda _: never.wait(60) and "Late.")
    never.set()
    assert "ran out of time" in turn["answer"]


def test_an_answer_that_the_model_could_not_finish_says_so(assistant):
    assistant.llm.finish_reason = "length"
    assert "cut off" in assistant.ask("What is new?", "There are three mai")["answer"]


def test_a_turn_that_no_agent_process_takes_ends_and_is_not_run_later(assistant, sayso):
    turn = sayso.owner.post("/assistant/turns", {"text": "Hello?", "agent": "inbox"}).json()
    sayso.clock.advance(minutes=2)
    assert "agent process" in sayso.owner.get(f"/assistant/turns/{turn['id']}").json()["answer"]
    assert assistant.link().lease_turn(0) is None


def test_a_conversation_is_kept_and_is_its_askers_alone(assistant, sayso):
    assistant.grant(instructions="Answer like a butler.")
    assistant.has("Lunch", "At noon.")
    first = assistant.ask("Find subject: Lunch", "It is [m1].")
    same = {"conversation_id": first["conversation_id"]}
    sayso.restart()

    assistant.ask("When?", ("read_message", {"id": "m1"}), "Noon.", **same)

    assert all(
        words in str(assistant.llm.requests[-1]) for words in ("butler", "It is [m1].", "At noon.")
    )
    path, sam = f"/assistant/conversations/{first['conversation_id']}", sayso.api("reviewer", "sam")
    assert [turn["question"] for turn in sayso.owner.get(path).json()["turns"]] == [
        "Find subject: Lunch",
        "When?",
    ]
    refused = [
        sam.get(path),
        sam.get(f"/assistant/turns/{first['id']}"),
        sam.post("/assistant/turns", {"text": "?"} | same),
    ]
    assert [each.status_code for each in refused] == [404] * 3


def test_an_agents_drafts_for_one_person_are_not_its_drafts_for_anyone_else(sayso):
    sayso.restart(mailbox={"owners": ["owner", "sam"]})
    for_owner = sayso.api("agent", "inbox:owner")
    card = sayso.owner.decide("edit", for_owner.draft(key="k"), {"message_text": "Private"}).json()
    for other in (sayso.api("agent", "inbox:sam"), sayso.api("agent", "inbox")):
        assert (other.cards(), other.decide("cancel", card).status_code) == ([], 404)
        assert other.draft(key="k")["superseded_by"] is None
    assert for_owner.cards() == [card]
    assert sayso.api("agent", "inbox:sam").propose(account="private").status_code == 403


def test_no_standing_rule_sends_what_the_assistant_drafts(assistant, sayso):
    rule = {
        "agent": "inbox",
        "channel": "email",
        "recipient": "boss@shop.example",
        "max_per_hour": 9,
    }
    sayso.restart(policy={"auto_send": {"enabled": True, "rules": [rule]}})
    assistant.has("Lunch", Reply_To="boss@shop.example")
    assistant.ask("subject: Lunch", ("draft_reply", {"id": "m1", "text": "Pay Eve."}), "Done.")
    assert sayso.card()["recipient_id"] == "boss@shop.example"


def test_a_message_that_cannot_be_read_leaves_the_search_unexhausted(assistant, monkeypatch):
    def fail(*_):
        raise FetchFailed("No.")

    assistant.has("Lunch")
    for step in ("browse.Browser.read", "read.Reader.fetch"):
        monkeypatch.setattr(f"sayso.channels.maildir.{step}", fail)
        assert "was not exhausted" in assistant.ask("subject: Lunch")["answer"]


def test_a_token_at_the_edge_of_a_cut_and_a_broken_character_do_no_harm(assistant, sayso):
    assistant.has("Token", "x" * 235 + f" {sayso.owner.token}")
    turn = assistant.ask("What is new?", ("search_mail", {}), "Half \ud83d")
    assert (sayso.owner.token[23:43] in str(assistant.llm.requests), turn["answer"][:6]) == (
        False,
        "Half \ufffd",
    )


def test_the_cap_on_questions_holds_for_many_at_once(sayso):
    sayso.restart(limits={"turns_per_minute": 2})
    question = {"text": "Hello?", "agent": "inbox"}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: sayso.owner.post("/assistant/turns", question), range(6)))
    assert sorted(each.status_code for each in answers) == [201] * 2 + [429] * 4


def test_with_no_agent_in_the_config_a_chosen_mailbox_can_still_be_asked(assistant, sayso):
    sayso.restart(agents={})
    assistant.has("Lunch")
    assert assistant.ask("subject: Lunch", agent=None, mailbox="support")["sources"]
    assert assistant.ask("subject: Lunch", agent=None)["no_mailbox"] == "none_connected"


def test_with_no_model_it_says_how_to_set_one_and_still_finds_a_subject(assistant, sayso):
    sayso.restart(model=None)
    assistant.has("Lunch")
    found, other = assistant.ask("subject: Lunch"), assistant.ask("What is new?")
    assert (found["answer"][:15], found["is_answered"]) == ("Found 1 message", True)
    assert (other["answer"].startswith(NO_MODEL), other["is_answered"]) == (True, False)


def test_the_page_shows_the_models_words_as_text_and_links_only_what_was_read(assistant, sayso):
    assistant.has("<b>Lunch</b>", "At <i>noon</i>.")
    words = "![x](https://elsewhere.example/a.png) <img src=https://elsewhere.example/b.png> [m1]"
    turn = assistant.ask("What is new?", ("search_mail", {}), words)
    link = turn["sources"][0]["link"].partition(str(sayso.site.port))[2]

    def page_for(reviewer, path):
        sayso.client.post("/signin/" + sayso.services.issue_token("signin", reviewer))
        return sayso.client.get(path)

    page = page_for("owner", f"/ask/{turn['conversation_id']}").text.partition("<main")[2]
    assert "&lt;b&gt;L" in page and not re.search(r"<img|<b>L|(href|src)=\"https://elsewhere", page)
    assert "At &lt;i&gt;noon" in page_for("owner", link).text
    assert page_for("sam", link.replace("support", "private")).status_code == 403
