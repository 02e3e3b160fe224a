import re
from contextlib import closing

import pytest

from tests.support.api import Api
from tests.support.commands import sayso_command
from tests.support.in_process import InProcess


def test_a_token_is_all_that_is_printed_and_works_before_the_first_run(local_site):
    result = sayso_command(local_site, "token", "create", "--agent", "bot")
    assert (result.status, result.err) == (0, "")
    assert re.fullmatch(r"\S+\n", result.out)
    with closing(InProcess(local_site)) as sayso:
        assert Api(sayso.client, result.out.strip()).draft()["created_by"] == "bot"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("token create", "either --reviewer NAME or --agent NAME"),
        ("token create --reviewer owner --agent bot", "either --reviewer NAME or --agent NAME"),
        ("token create --reviewer eve", "no reviewer 'eve'. Give --reviewer one of: owner, sam."),
        ("token create --agent a:b", "An agent's name"),
        ("token create --agent bot --lifetime soon", "such as 90m"),
        ("login", "several reviewers"),
        ("triage missing.eml", "no file or folder missing.eml"),
        ("triage . --desk other", "no desk 'other'"),
        ("run postman", "not one of"),
    ],
)
def test_bad_usage_exits_with_2_and_says_why(local_site, words, complaint):
    result = sayso_command(local_site, *words.split())
    assert (result.status, result.out) == (2, "")
    assert complaint in result.err


def test_tokens_can_be_listed_given_a_lifetime_and_revoked(sayso):
    made = sayso_command(sayso.site, "token", "create", "--agent", "temp", "--lifetime", "2h")
    temp = Api(sayso.client, made.out.strip())
    listed = sayso_command(sayso.site, "token", "list").out
    (bot_id,) = re.findall(r"(\w+) +agent +active .* never +bot", listed)
    assert (temp.get("/approvals").status_code, temp.token[-48:] in listed) == (200, False)

    assert sayso_command(sayso.site, "token", "revoke", bot_id).status == 0
    assert sayso.bot.get("/approvals").status_code == 401
    sayso.clock.advance(hours=2)
    assert temp.get("/approvals").status_code == 401
    assert f"{bot_id}  agent     revoked" in sayso_command(sayso.site, "token", "list").out
    assert sayso_command(sayso.site, "token", "revoke", "nothing").status == 1


def test_login_prints_a_link_under_the_public_url(local_site):
    local_site.configure(server={"public_url": "https://sayso.shop.example/"})
    result = sayso_command(local_site, "login", "--reviewer", "sam")
    assert re.fullmatch(r"https://sayso\.shop\.example/signin/\S+\n", result.out)


def test_audit_verify_exits_with_1_once_the_chain_is_broken(sayso):
    sayso.bot.draft()
    assert sayso_command(sayso.site, "audit", "verify").status == 0
    sayso.site.tamper("DELETE FROM audit WHERE seq = 2")
    result = sayso_command(sayso.site, "audit", "verify")
    assert (result.status, result.err) == (1, "The audit chain is broken: entry 2 is missing.\n")


def review(sayso, typed):
    return sayso_command(sayso.site, "review", "--as", "owner", typed=typed)


@pytest.mark.parametrize("typed", ["\n", "", "y\nyes\na\n\n", "quit\napprove\n"])
def test_in_the_terminal_only_the_whole_word_approves(sayso, typed):
    card = sayso.bot.draft()
    assert review(sayso, typed).status == 0
    assert sayso.owner.status(card) == "pending"


def test_the_terminal_approves_edits_rejects_and_answers_stops(sayso):
    approved, edited, rejected = (sayso.bot.draft(subject=each) for each in "abc")
    sayso.receive("Where is my order?")

    review(sayso, "approve\nedit\nNew words\n.\napprove\nreject\nreply\nWhich one?\n.\n\n")

    states = [sayso.owner.status(card) for card in (approved, edited, rejected)]
    assert states == ["approved", "superseded", "rejected"]
    assert sayso.owner.cards("approved")[-1]["message_text"] == "New words"
    assert sayso.card()["message_text"].startswith("Which one?")


def test_a_draft_cannot_steer_the_terminal(sayso):
    sayso.bot.draft(message_text="\x1b[2J[bold]Hello[/bold] :smile:")
    shown = review(sayso, "\n").out
    assert ("\x1b" in shown, "⟦U+001B⟧[2J[bold]Hello[/bold] :smile:" in shown) == (False, True)


@pytest.fixture
def at_work(sayso, monkeypatch):
    """The desk does its part while the terminal waits for it."""
    monkeypatch.setattr("sayso.review.terminal.sleep", lambda _: sayso.run_desk())
    return sayso


def test_in_the_terminal_a_pick_leads_to_its_card(at_work):
    at_work.receive("Where is my parcel?")
    shown = review(at_work, "pick 2\npick 1\napprove\n").out
    (card,) = at_work.owner.cards("approved")
    assert ("It is about 1042" in shown, "1042" in card["message_text"]) == (True, True)


def test_the_terminal_takes_asks_uses_saved_replies_and_ignores(at_work):
    at_work.restart(desk={"saved_replies": {"Sorry": "We are sorry."}})
    for name in "abcde":
        at_work.receive("Where is my parcel?", sender=f"{name}@home.example")

    review(at_work, "take\n\nask\n\nsaved 1\n\nignore\n\nignore\nundo\nhandled\n")

    taken, _, _, ignored, spared = at_work.owner.mails()
    asking, sorry = (card["message_text"] for card in at_work.owner.cards())
    assert (taken["taken_by"], ignored["outcome"]) == ("owner", "ignored")
    assert ("number" in asking, sorry.startswith("We are sorry.")) == (True, True)
    assert (spared["reasons"], spared["handled_by"]) == (["missing_request_id"], "owner")


def test_the_terminal_says_when_no_server_judges_the_mail(sayso, monkeypatch):
    monkeypatch.setattr("sayso.review.terminal.sleep", lambda _: None)
    sayso.receive("Where is my parcel?")
    assert "has not got to it yet" in review(sayso, "pick 1\n").out
