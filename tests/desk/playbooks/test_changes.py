"""Cancellations and new addresses."""

import pytest

from sayso.desk.playbooks.request import Task
from sayso.desk.reasons import Reason
from tests.support.playbooks import (
    CANCELLED,
    DELIVERED,
    NEW_ADDRESS,
    PARCEL,
    PARTLY,
    SHIPPED,
    WAITING,
    ShopDesk,
    ago,
    changed,
    order,
)

CANCEL, MOVE = Task("cancel"), Task("address_change", NEW_ADDRESS)
each_change = pytest.mark.parametrize("task", [CANCEL, MOVE], ids=lambda task: task.kind)


@each_change
@pytest.mark.parametrize("record", [WAITING, PARTLY], ids=["waiting", "partly shipped"])
def test_before_dispatch_a_reply_only_promises_to_confirm(shop, task, record):
    reply = shop.answer(task.kind, record)
    assert reply.tasks == (task,)
    assert all(each in reply.text for each in ("your request", "to confirm", task.detail))
    assert not any(each in reply.text for each in ("cancelled", "changed"))


@each_change
def test_after_dispatch_it_tells_the_tracking_and_opens_no_task(shop, task):
    reply = shop.answer(task.kind, SHIPPED)
    assert all(each in reply.text for each in ("already left us", PARCEL.tracking_url))
    assert (reply.tasks, NEW_ADDRESS in reply.text) == ((), False)


@each_change
@pytest.mark.parametrize("status", ["paid", "open", "at the engraver"])
def test_before_dispatch_is_never_guessed(shop, task, status):
    assert "`stages`" in shop.answer(task.kind, order(status)).note


def test_the_owner_says_what_a_status_means():
    desk = ShopDesk(stages={"At the  engraver": "not_shipped"})
    assert desk.answer("cancel", order("at the engraver")).tasks == (CANCEL,)


def test_a_return_is_offered_only_while_the_owners_window_is_open(shop):
    assert "within 30 days of delivery" in shop.text("cancel", SHIPPED)
    assert "until April 9, 2026" in shop.text("cancel", DELIVERED)
    long_ago = changed(DELIVERED, shipped_on=ago(50), delivered_on=ago(40))
    assert "return" not in shop.text("cancel", long_ago)
    assert "return" not in ShopDesk({"cancel": {}}).text("cancel", SHIPPED)


@each_change
def test_the_owner_says_what_to_do_after_dispatch(task):
    desk = ShopDesk({task.kind: {"after_dispatch": "Refuse it at the door."}})
    assert "Refuse it at the door." in desk.text(task.kind, SHIPPED)


def test_an_order_that_is_cancelled_already_needs_no_task_and_no_address(shop):
    reply = shop.answer("cancel", CANCELLED)
    assert ("was cancelled on March 18, 2026" in reply.text, reply.tasks) == (True, ())
    assert shop.answer("address_change", CANCELLED).reason is Reason.NEEDS_JUDGEMENT


def test_a_change_of_address_that_gives_none_asks_for_it_and_opens_its_task(shop):
    reply = shop.answer("address_change", WAITING, address="")
    assert "has not shipped yet" in reply.text
    assert "the complete new address" in reply.text
    assert reply.tasks == (Task("address_change"),)
    assert not shop.is_shown_done(reply.tasks[0], changed(WAITING, address=NEW_ADDRESS))
    assert "as you asked." in shop.confirm(reply.tasks[0], WAITING).text


def test_a_cancellation_is_confirmed_unless_the_order_has_left(shop):
    assert [shop.is_shown_done(CANCEL, each) for each in (WAITING, CANCELLED)] == [False, True]
    assert "Your order has been cancelled." in shop.confirm(CANCEL, WAITING).text
    assert "the part of your order" in shop.confirm(CANCEL, PARTLY).text
    assert shop.confirm(CANCEL, SHIPPED).reason is Reason.NEEDS_JUDGEMENT


@pytest.mark.parametrize(
    ("on_record", "is_done"),
    [
        ("Ada Example, 7 MILL LANE, Leeds, LS1 4AB, United Kingdom", True),
        ("17 Mill Lane, Leeds LS1 4AB", False),
        ("Flat 2, 7 Mill Lane, Leeds LS1 4AB", False),
        ("7 Kiln Lane, Leeds LS1 4AB", False),
        ("7a Mill Lane, Leeds LS1 4AB", False),
        ("7 Old Mill Lane, Leeds LS1 4AB", False),
        ("4 Mill Lane, Leeds LS1 7AB", False),
        ("", False),
    ],
)
def test_the_record_shows_a_new_address_only_if_it_has_all_of_it(shop, on_record, is_done):
    assert shop.is_shown_done(MOVE, changed(WAITING, address=on_record)) == is_done


def test_the_confirmation_repeats_the_new_address(shop):
    assert f"changed the delivery address to:\n{NEW_ADDRESS}" in shop.confirm(MOVE, WAITING).text
