"""Outages delay cards and lose none."""

import threading
from contextlib import closing

import pytest
from sqlalchemy import event

from sayso.cli.checks import check_bot
from sayso.review.chat.bot import open_adapters
from tests.support.chats import KINDS, Chat, on_one_surface
from tests.support.installation import Installation
from tests.support.waiting import eventually

LONG = "A line of the message.\n" * 400


def fails_its_check(sayso):
    (adapter,) = open_adapters(sayso.services.config)
    return any(finding.has_failed for finding in check_bot(adapter))


@pytest.mark.parametrize("fault", ["outage", "revoked", "blocked"])
def test_a_fault_shows_on_the_queue_page_and_only_delays_a_card(
    sayso, chat, health_problems, fault, capsys
):
    chat.service.fail(fault)
    sayso.bot.draft()
    chat.bot.listen()
    assert chat.messages() == []
    assert [each.has_failed for each in health_problems()] == [False, False]
    written = str(health_problems()) + "".join(capsys.readouterr())
    assert not any(secret in written for secret in chat.secrets.values())
    assert fails_its_check(sayso)

    chat.service.recover()
    chat.pass_time(minutes=1)
    chat.bot.listen()
    assert not fails_its_check(sayso)
    assert (len(chat.messages()), health_problems()) == (1, [])


def test_a_rate_limit_is_waited_out(sayso, chat, health_problems):
    chat.service.fail("throttled", times=1)
    sayso.bot.draft()
    chat.settle()
    chat.pass_time(seconds=10)
    assert (len(chat.service.requests), health_problems()) == (1, [])
    chat.pass_time(seconds=21)
    assert len(chat.messages()) == 1


def test_a_burst_of_cards_all_arrive_in_order(sayso, chat):
    chat.start(summary_above=30)
    texts = [sayso.bot.draft(message_text=f"Number {n}")["message_text"] for n in range(23)]
    chat.settle()
    chat.pass_time(seconds=31)
    assert [card.blocks[0] for card in chat.messages()] == texts


def test_approve_waits_for_every_part_also_across_a_restart(sayso, chat):
    chat.service.fail("outage", after=2)
    text = sayso.bot.draft(message_text=LONG)["message_text"]
    assert [each.buttons for each in chat.messages()] == [{}, {}]
    chat.service.recover()
    chat.start()
    assert "".join(block for each in chat.messages() for block in each.blocks) == text
    assert "Approve" in chat.message().buttons


@on_one_surface
def test_a_waiting_card_keeps_approve_when_the_servers_address_changes(sayso, chat):
    sayso.bot.draft()
    card = chat.message()
    sayso.site.settings["server"]["public_url"] = "https://sayso.shop.example"
    chat.start()
    assert "Approve" in card.buttons


def test_a_card_that_came_twice_sends_once(sayso, chat):
    chat.service.fail("accept_then_drop", times=1)
    sayso.bot.draft()
    chat.settle()
    chat.pass_time(seconds=2)
    presses = [(card.buttons["Approve"], card) for card in chat.messages()]
    assert len(presses) == 2
    for token, card in presses:
        chat.press_token(token, card)
        sayso.run_until_idle()
    assert len(sayso.sent()) == 1


@on_one_surface
def test_a_draft_that_expired_during_an_outage_still_comes(sayso, chat):
    sayso.bot.draft()
    chat.press("Reject")
    chat.service.fail("outage")
    sayso.bot.draft(message_text="The missed one")
    chat.pass_time(minutes=31)
    chat.service.recover()
    chat.start()
    chat.pass_time(minutes=30)
    chat.press("Show 1", "1 draft that expired unseen")
    assert list(chat.message("The missed one").buttons) == ["Renew"]


def test_a_refused_card_holds_up_no_other_and_is_tried_again(sayso, chat, health_problems):
    chat.service.fail("refused", times=1)
    sayso.bot.draft(message_text="First")
    sayso.bot.draft(message_text="Second")
    assert (len(chat.messages()), len(health_problems())) == (1, 1)
    chat.pass_time(minutes=2)
    assert (len(chat.messages()), health_problems()) == (2, [])


def test_a_deleted_card_is_no_fault(sayso, chat, health_problems):
    draft = sayso.bot.draft()
    chat.service.messages.remove(chat.message())
    sayso.owner.approve(draft)
    assert (chat.messages(), health_problems()) == ([], [])


@on_one_surface
def test_a_hanging_chat_holds_up_neither_another_nor_the_database(sayso, chat):
    chat.start(group=True)
    owner, _, group = chat.bot.workers
    chat.service.fail("hang", chat=chat.id_of("owner"))
    sayso.bot.draft()
    hanging = threading.Thread(target=owner.step)
    hanging.start()
    assert chat.service.is_hanging.wait(60)
    group.step()
    assert [each.chat for each in chat.service.messages] == [chat.id_of("group")]
    chat.service.recover()
    hanging.join()


@on_one_surface
def test_switching_a_bot_on_shows_only_what_still_waits(sayso, chat):
    sayso.sent_reply()
    sayso.bot.draft(message_text="Long expired")
    sayso.pass_time(hours=1)
    sayso.bot.draft(message_text="Still waiting")
    sayso.receive("Where is my order?", sender="ben@customer.example")
    shown = chat.start(group=True).messages(chat="group")
    assert [each.text.split(":")[0] for each in shown] == ["Stopped", "For approval"]
    assert "Still waiting" in shown[1].text


@on_one_surface
def test_an_idle_chat_runs_one_statement_a_round_however_much_waits(sayso, chat):
    chat.customers_write(range(2001, 2009))
    sayso.run_desk()
    chat.pass_time(minutes=1)
    statements = []

    def trace(connection, *_):  # The driver also sees what bypasses SQLAlchemy.
        connection.set_trace_callback(statements.append)

    event.listen(sayso.services.database.engine, "checkout", trace)
    chat.settle()
    assert len(statements) == len(chat.bot.workers)


@pytest.mark.parametrize("kind", KINDS)
def test_a_real_server_posts_a_card_takes_its_press_and_logs_no_token(local_site, kind):
    with closing(Chat(kind).join(local_site)) as chat, closing(Installation(local_site)) as sayso:
        chat.service.fail("outage", times=2)
        eventually(sayso.start("server").health)
        draft = sayso.bot.draft()
        chat.press("Approve", on_card_containing="It leaves today.")
        assert chat.message("Approved by owner").buttons == {}
        assert sayso.owner.status(draft) == "approved"
        assert sayso.stop() == [0]
        assert "cannot be reached" in sayso.log()
        assert not any(secret in sayso.log() for secret in chat.secrets.values())
