"""Tasks through a restore, retention and forgetting."""

import pytest

from sayso.processes.server.jobs import retention
from tests.cli.maintenance.steps import back_up, go_back_to, is_warned, still_stored, succeeds
from tests.support.databases import both_databases
from tests.support.mails import ADA
from tests.support.shop import (
    asks,
    finish_task,
    open_shop,
    open_tasks,
    promised_a_cancellation,
    send_card,
)

ADDRESS = "7 Quince Row, Bath"


@pytest.fixture
def site(site):
    return open_shop(site)


def asks_twice_for_a_new_address(sayso):
    """The two mails are merged, and their reply is sent."""
    text, found = f"Send order 1042 to {ADDRESS}", {"address": ADDRESS}
    first = asks(sayso, "address_change", text=text, found=found)
    asks(sayso, "address_change", text="Medlar!", found=found, replying_to=first)
    send_card(sayso)


def erase_old_text(sayso):
    sayso.clock.advance(days=31)
    retention.erase_old_text(sayso.services)


@both_databases
def test_retention_keeps_the_mails_of_a_task_until_it_is_confirmed(sayso):
    sayso.restart(retention={"erase_after_days": 30})
    asks_twice_for_a_new_address(sayso)
    erase_old_text(sayso)
    assert all(each["sender"] == ADA for each in sayso.owner.mails())

    finish_task(sayso)
    assert ADDRESS in send_card(sayso)
    erase_old_text(sayso)
    assert still_stored(sayso.site, "Quince", "Medlar") == []


@both_databases
def test_forgetting_a_person_erases_their_open_task(sayso):
    asks_twice_for_a_new_address(sayso)
    succeeds(sayso.site, "forget", ADA)
    sayso.site.change_record("1042", address=ADDRESS)
    sayso.run_desk()

    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])
    assert still_stored(sayso.site, ADA, "Quince", "Medlar") == []


def test_a_promise_that_left_before_a_restore_is_still_confirmed(sayso):
    asks(sayso, "cancel")
    backup = back_up(sayso)
    send_card(sayso)
    go_back_to(sayso, backup)
    finish_task(sayso)
    sayso.run_until_idle()
    assert "cancelled" in sayso.card()["message_text"]


def test_a_promise_to_a_mail_that_the_backup_does_not_know_has_its_task_again(sayso):
    backup = back_up(sayso)
    promised_a_cancellation(sayso)
    go_back_to(sayso, backup)
    sayso.run_until_idle()
    assert (len(open_tasks(sayso)), sayso.owner.cards()) == (1, [])


@both_databases
def test_a_confirmation_that_left_before_a_restore_is_not_made_again(sayso):
    promised_a_cancellation(sayso)
    finish_task(sayso)
    backup = back_up(sayso)
    send_card(sayso)
    go_back_to(sayso, backup)
    sayso.run_until_idle()

    assert (sayso.owner.cards(), open_tasks(sayso), len(sayso.sent())) == ([], [], 2)
    assert sayso.last_mail()["handled_at"]


def test_a_confirmation_that_the_backup_does_not_know_is_made_again_only_with_a_warning(sayso):
    promised_a_cancellation(sayso)
    backup = back_up(sayso)
    sayso.site.change_record("1042", status="cancelled")
    sayso.run_desk()
    send_card(sayso)
    go_back_to(sayso, backup)
    sayso.run_until_idle()
    assert is_warned(sayso, sayso.card())
