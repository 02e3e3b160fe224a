"""Who counts as a reviewer, and what a write to the database cannot do."""

import re

import pytest
from typer.testing import CliRunner

from sayso.cli import app
from sayso.errors import ConfigError
from tests.support.chats import on_one_surface
from tests.support.databases import both_databases


@pytest.fixture
def enrol(sayso, chat, monkeypatch):
    """Run `sayso enrol`, and return the message that its link or code comes to."""
    monkeypatch.setattr("sayso.log.start_logging", lambda *_: None)
    chat.start(reviewers=["sam"])

    def run(*options):
        config = ["--config", str(sayso.site.config_file)]
        result = CliRunner().invoke(app, ["enrol", "--reviewer", "owner", *options, *config])
        assert result.exit_code == 0, result.exception
        last_line = result.stdout.strip().rpartition("\n")[2]
        return re.sub(r"https://t\.me/shop_review_bot\?start=(\w{1,64})$", r"/start \1", last_line)

    return run


@both_databases
def test_a_code_enrols_one_account_once_and_can_be_undone(sayso, chat, enrol):
    draft, code = sayso.bot.draft(), enrol()
    assert chat.messages() == []
    assert "already that of sam" in chat.say(code, by="sam")
    assert "review as owner" in chat.say(code)
    assert "used or too old" in chat.say(code, by="stranger")
    assert "Reply to this card" in chat.press("Edit")
    enrol("--forget")
    assert "not a reviewer" in chat.press("Approve")
    assert sayso.owner.status(draft) == "pending"


@on_one_surface
def test_an_old_code_enrols_nobody(sayso, chat, enrol):
    code = enrol()
    sayso.clock.advance(minutes=61)
    assert "used or too old" in chat.say(code)


@on_one_surface
def test_a_database_write_makes_nobody_a_reviewer(sayso, chat, enrol):
    chat.say(enrol())
    sayso.site.tamper("UPDATE chat_enrolments SET account = :id", id=chat.id_of("stranger"))
    sayso.bot.draft()
    assert chat.messages(chat="stranger") == []
    assert "not a reviewer" in chat.say("Hello", by="stranger")


@on_one_surface
def test_a_database_write_cannot_repoint_a_button(sayso, chat):
    sayso.bot.draft()
    card = chat.message()
    other = sayso.bot.draft(recipient_id="eve@customer.example")
    repoint = "UPDATE chat_posts SET subject = :id, version = :message_hash"
    sayso.site.tamper(repoint, id=other["id"], message_hash=other["message_hash"])
    assert "does not work" in chat.press_token(card.buttons["Approve"], card)
    assert len(sayso.owner.cards()) == 2


@on_one_surface
def test_a_text_that_was_swapped_while_the_card_was_made_cannot_be_approved(sayso, chat):
    draft = sayso.bot.draft(message_text="What the agent wants")
    sayso.site.tamper("UPDATE approvals SET message_text = 'Harmless'")
    card = chat.message("Harmless")
    sayso.site.tamper("UPDATE approvals SET message_text = 'What the agent wants'")
    assert "not the message that you saw" in chat.press_token(card.buttons["Approve"], card)
    assert sayso.owner.status(draft) == "pending"


@on_one_surface
def test_a_database_write_cannot_skip_a_part_of_a_card(sayso, chat):
    chat.service.fail("outage", after=1)
    sayso.bot.draft(message_text="A line.\n" * 900 + "The end.")
    chat.settle()
    sayso.site.tamper("""UPDATE chat_posts SET refs = '["1", "2", "3", "4"]'""")
    chat.service.recover()
    chat.pass_time(seconds=2)
    assert chat.messages("The end.")


def test_a_token_works_only_as_it_is_and_in_its_own_chat(sayso, chat):
    chat.start(group=True)
    draft = sayso.bot.draft()
    private, shared = chat.message(), chat.message(chat="group")
    for token in (shared.buttons["Approve"], private.buttons["Approve"][:24] + "0" * 32, "é"):
        assert "does not work" in chat.press_token(token, private)
    chat.start(group=False)
    assert "does not work" in chat.press_token(shared.buttons["Approve"], shared)
    assert sayso.owner.status(draft) == "pending"


@on_one_surface
def test_two_reviewers_cannot_share_an_account(chat):
    chat.ids = chat.ids | {"sam": chat.ids["owner"]}
    with pytest.raises(ConfigError, match="Two reviewers"):
        chat.start()


def test_only_a_reviewer_pauses_and_resumes_from_the_chat(sayso, chat):
    sign = "/" if chat.kind == "telegram" else "!"
    sayso.owner.approve(sayso.bot.draft())
    assert "paused for everyone" in chat.say(f"{sign}pause")
    assert "not a reviewer" in chat.say(f"{sign}resume", by="stranger")
    sayso.run_until_idle()
    assert sayso.sent() == []

    assert "goes on" in chat.say(f"{sign}resume", by="sam")
    sayso.run_until_idle()
    assert len(sayso.sent()) == 1
