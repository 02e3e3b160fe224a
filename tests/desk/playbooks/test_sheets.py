"""Sheets as shops keep them, from the guessed columns to the reply. All rows are invented."""

import csv

import pytest

from sayso.desk.playbooks.request import Stop
from sayso.records.column_guessing import REQUIRED, Sheet, guess_columns
from sayso.records.detail_guessing import guess_details
from tests.support.playbooks import ago
from tests.support.record_files import as_csv, source_of

LEFT, SOON = ago(3), ago(-3)
NOT_SHIPPED, TOO_LATE = "has not shipped yet", "can no longer cancel"


@pytest.fixture
def reply(shop, tmp_path):
    """The reply or the stop's reason for order 101. Each row starts with its order's number."""

    def to(request_type, header, *lines):
        rows = list(csv.reader([f"Email,Order,{header}", *(f"a@x.example,{x}" for x in lines)]))
        sheet = Sheet.of("", rows)
        parts = guess_columns(sheet)
        details = guess_details(sheet, {key: parts[key] for key in REQUIRED}).columns
        columns = {key: each.name for key, each in parts.items()}
        columns |= {key: each[0].name for key, each in details.items()}
        source = source_of(tmp_path / "orders.csv", as_csv(rows), columns=columns, line_items=True)
        records = source.lookup("101")
        if len(records) > 1:
            return "several"
        answer = shop.answer(request_type, records[0])
        return answer.reason if isinstance(answer, Stop) else answer.text

    return to


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        ("Paid,,", NOT_SHIPPED),
        ("offen,,", NOT_SHIPPED),
        ("Awaiting pick,,", NOT_SHIPPED),
        (f"Paid,{SOON},", NOT_SHIPPED),
        (f"Paid,{LEFT},", TOO_LATE),
        (f"Processing,{LEFT},", TOO_LATE),
        ("Paid,,JD0001234567", "missing_fact"),
        ("Completed,,", "missing_fact"),
        ("Sent by Kim,,", "missing_fact"),
        (f"Returned to sender,{LEFT},", "needs_judgement"),
        (f"Unfulfilled,{LEFT},", "unknown_status"),
        (f"Shipped,{SOON},", "unknown_status"),
    ],
)
def test_the_day_of_dispatch_settles_what_the_status_leaves_open(reply, cells, says):
    assert says in reply(
        "cancel", "Status,Dispatched,Tracking", f"101,{cells}", f"102,Paid,{LEFT},"
    )


def test_a_column_that_nobody_fills_in_settles_nothing(reply):
    assert reply("cancel", "Status,Dispatched", "101,Paid,", "102,Paid,") == "missing_fact"


def test_a_ship_date_that_is_filled_in_advance_is_no_dispatch(reply):
    rows = f"101,Processing,{LEFT}", f"102,Shipped,{LEFT}"
    assert NOT_SHIPPED in reply("status", "Status,Ship date", *rows)


def test_a_completed_order_has_left_but_is_not_called_shipped(reply):
    sheet = "Status,Order date,Item", f"101,Completed,{ago(9)},Mug"
    assert TOO_LATE in reply("cancel", *sheet)
    assert "within 30 days of delivery" in reply("return", *sheet)
    assert "shipped" not in reply("status", *sheet)


@pytest.mark.parametrize(("days", "says"), [(9, "within 30 days of"), (31, "missing_fact")])
def test_a_delivery_with_no_day_is_returned_only_if_it_is_surely_in_time(reply, days, says):
    assert says in reply("return", "Status,Order date", f"101,Delivered,{ago(days)}")


@pytest.mark.parametrize(
    ("header", "cells", "says"),
    [
        ("Order status,Payment status,Fulfillment status", "Open,Paid,Unfulfilled", NOT_SHIPPED),
        ("Item,Shipped", "Mug,-", NOT_SHIPPED),
        ("Item,Shipped", f"Mug,{LEFT}", "shipped on March 17"),
        ("Status,Shipped", "paid,no", NOT_SHIPPED),
        ("Status,Shipped", "paid,yes", "has been shipped"),
    ],
)
def test_the_status_is_the_column_that_tells_whether_it_has_left(reply, header, cells, says):
    assert says in reply("status", header, f"101,{cells}")


@pytest.mark.parametrize(
    ("mug", "jug", "says"),
    [
        (f"shipped,{LEFT}", "Jug,backordered,", "sent:\n- Mug\nStill to be sent:\n- Jug"),
        (f"partly shipped,{LEFT}", "Jug,partly shipped,", "- Mug\nStill to be sent:\n- Jug"),
        (f"shipped,{LEFT}", "Jug,shipped,", "Your order was shipped on"),
        (f"delivered,{ago(9)}", f"Jug,shipped,{LEFT}", "Your order was shipped on"),
        (f"shipped,{LEFT}", "Jug,on hold,", "several"),
        (f"shipped,{LEFT}", "Mug,pending,", "several"),
    ],
)
def test_each_items_row_may_have_its_own_status(reply, mug, jug, says):
    assert says in reply("status", "Item,Status,Shipped on", f"101,Mug,{mug}", f"101,{jug}")


def test_an_item_that_was_refunded_instead_of_sent_is_not_still_to_come(reply):
    header = "Financial Status,Fulfillment Status,Lineitem name,Lineitem fulfillment status"
    rows = "101,partially_refunded,fulfilled,Mug,fulfilled", "101,,,Jug,pending"
    assert "has been shipped. Your payment has been partly" in reply("status", header, *rows)


@pytest.mark.parametrize(
    ("header", "cells", "says"),
    [
        ("Payment status", "Cancelled,Refunded", "Your payment has been refunded"),
        ("Payment status", "Cancelled,Partially refunded", "has been partly refunded"),
        ("Payment status", "Cancelled,Paid", "no refund on record"),
        ("Refunded", "Cancelled,yes", "Your payment has been refunded"),
        ("Refund notes", "Cancelled,see Kim", "missing_fact"),
        ("Refund date", f"Delivered,{LEFT}", "your refund on March 17"),
        ("Refund date", f"Refunded,{SOON}", "no refund on record"),
        ("Refund amount,Refund status", "Returned,€8,pending", "no refund on record"),
        ("Refund amount,Refund reason", "Returned,€8,customer request", "refunded €8.00"),
        ("Refund amount", "Refund requested,€8", "no refund on record"),
    ],
)
def test_a_refund_is_told_if_any_column_shows_that_it_was_made(reply, header, cells, says):
    assert says in reply("refund_status", f"Status,{header}", f"101,{cells}")
