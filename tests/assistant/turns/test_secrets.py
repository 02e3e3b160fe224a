"""What the mailbox tools keep from an agent, on each kind of mailbox."""

import pytest

from tests.support import mails
from tests.support.browser import Browser

CODE, KEY = "731904", "k7Qp2xVd91LmZt4w"
TRACKING = "https://carrier.example/track/00340434161094042557"
TEXT = (
    f"Your security code is {CODE}.\nOr sign in here: https://bank.example/magic/{KEY}\n"
    f"It is for order 88213: {TRACKING}"
)

on_one_kind = pytest.mark.parametrize("mailbox", ["maildir"], indirect=True)


@pytest.fixture
def use(sayso):
    agent = sayso.api("agent", "inbox:owner")
    return lambda tool, **arguments: agent.post(f"/mailbox/{tool}", arguments).json()


def test_no_tool_gives_a_code_or_a_sign_in_link_and_each_gives_the_rest(assistant, use):
    assistant.has(f"{CODE} for your bank", TEXT)
    found = use("search_mail", words="security")
    (hit,) = found["messages"]

    for result in (found, use("read_message", id=hit["id"]), use("read_thread", id=hit["id"])):
        (message,) = result["messages"]
        assert message["subject"] == "[code hidden] for your bank"
        assert (CODE in message["text"], KEY in message["text"]) == (False, False)
        assert f"order 88213: {TRACKING}" in message["text"]


def test_a_search_answers_a_right_guess_as_it_does_a_wrong_one(assistant, use):
    assistant.has("Stock", f"We have {CODE[:4]} mugs.")
    assistant.has(f"{CODE} for your bank", TEXT)
    nothing = use("search_mail", words="no-such-word")

    for guess in ({"words": CODE}, {"words": f"security {KEY[:5]}"}, {"subject": CODE[:3]}):
        assert use("search_mail", **guess) == nothing
    crowded = use("search_mail", words=CODE[:4], limit=1)
    assert [each["subject"] for each in crowded["messages"]] == ["Stock"]
    assert crowded["search_exhausted"]
    assert len(use("search_mail", words="88213")["messages"]) == 1


@pytest.mark.parametrize("mailbox", ["imap"], indirect=True)
def test_a_search_does_not_spell_out_the_address_behind_a_button(sayso, use):
    message = mails.mail("", subject="Hello")
    message.set_content(f'<a href="https://bank.example/r/{KEY}">Sign in</a>', subtype="html")
    sayso.mailbox.deliver(message)
    assert use("search_mail", words=KEY[:6])["messages"] == []


@on_one_kind
def test_neither_a_turn_nor_a_reply_gives_the_code_away_and_its_owner_can_read_it(assistant, sayso):
    sent = assistant.has(f"{CODE} is your code", TEXT)
    agent = sayso.api("agent", "inbox:owner")
    script = [("search_mail", {}), ("draft_reply", {"id": "m1", "text": "Thanks"}), "Done [m1]."]

    turn = assistant.ask("What is new?", *script, by=agent)
    agent.draft(subject="", details={"in_reply_to": sent["Message-ID"]})

    assert CODE not in f"{turn} {assistant.llm.requests} {[c['subject'] for c in agent.cards()]}"
    assert len(agent.cards()) == 2
    for right, wrong in ((CODE[:3], "555"), (f"{CODE} is your code", "555555 is your code")):
        answers = [
            assistant.ask(f"subject '{each}'", by=agent)["answer"] for each in (right, wrong)
        ]
        assert answers[0].replace(f"“{right}”", f"“{wrong}”") == answers[1]
    page = turn["sources"][0]["link"].partition(str(sayso.site.port))[2]
    assert f"Your security code is {CODE}" in Browser(sayso).read(page)


@on_one_kind
def test_a_subject_with_another_code_is_not_called_exact(assistant):
    assistant.has(f"Your access code is {CODE}")
    answer = assistant.ask("subject 'Your access code is 555555'")["answer"]
    assert ("exact" in answer, "was not compared" in answer) == (False, True)
