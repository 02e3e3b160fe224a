from dataclasses import replace

import pytest

from sayso.desk.reasons import Reason
from tests.support.playbooks import (
    CANCELLED,
    DELIVERED,
    POLICIES,
    REFUNDED,
    SHIPPED,
    WAITING,
    ShopDesk,
    ago,
    changed,
    order,
)


def delivered(days_ago):
    return changed(DELIVERED, shipped_on=ago(days_ago + 9), delivered_on=ago(days_ago))


def test_the_window_counts_from_delivery_and_includes_its_last_day(shop):
    reply = shop.answer("return", delivered(30))
    assert "return it until March 20, 2026" in reply.text
    assert POLICIES["return"].text in reply.text
    assert (reply.passages, reply.tasks) == ((POLICIES["return"],), ())


def test_outside_the_window_the_no_has_both_dates_and_no_instructions(shop):
    reply = shop.answer("return", delivered(31))
    assert all(each in reply.text for each in ("February 17, 2026", "March 19, 2026", "sorry"))
    assert ("Kiln Road" in reply.text, reply.passages) == (False, ())


def test_an_exchange_has_its_own_window_and_promises_no_stock(shop):
    assert "until March 24, 2026, subject to availability" in shop.text("exchange", DELIVERED)
    assert "no longer exchange" in shop.text("exchange", delivered(15))


def test_a_mail_that_came_in_time_is_never_refused_because_it_waited(shop):
    stop = shop.answer("return", delivered(31), received_on=ago(2))
    assert stop.reason is Reason.NEEDS_JUDGEMENT


def test_a_parcel_that_left_within_the_window_gets_no_invented_last_day(shop):
    text = shop.text("return", SHIPPED)
    assert ("within 30 days of delivery" in text, "2026" in text) == (True, False)


@pytest.mark.parametrize(
    ("record", "reason", "note"),
    [
        (changed(SHIPPED, shipped_on=ago(31)), Reason.MISSING_FACT, "day of delivery"),
        (order("delivered"), Reason.MISSING_FACT, "day of delivery"),
        (order("at the engraver"), Reason.MISSING_FACT, "`stages`"),
        (WAITING, Reason.NEEDS_JUDGEMENT, "2143 is not shipped"),
        (CANCELLED, Reason.NEEDS_JUDGEMENT, "2143 is cancelled"),
        (REFUNDED, Reason.NEEDS_JUDGEMENT, "2143 is refunded"),
        (replace(DELIVERED, status="retourniert"), Reason.NEEDS_JUDGEMENT, "2143 is returned"),
    ],
)
def test_a_return_that_the_record_does_not_settle_stops(shop, record, reason, note):
    stop = shop.answer("return", record)
    assert (stop.reason, note in stop.note) == (reason, True)


def test_no_window_and_no_instructions_are_invented(shop):
    no_window = ShopDesk({"return": {}}).answer("return", DELIVERED)
    no_words = shop.answer("return", DELIVERED, policies={})
    assert {no_window.reason, no_words.reason} == {Reason.MISSING_POLICY}
    assert "`within_days`" in no_window.note
    assert "`instructions`" in no_words.note


def test_the_owners_instructions_come_before_the_help_pages():
    words = {"en": "Write {request_id} on the box.", "de": "Bitte an uns senden."}
    desk = ShopDesk({"return": {"within_days": 30, "instructions": words}})
    reply = desk.answer("return", DELIVERED)
    assert ("Write 2143 on the box." in reply.text, reply.passages) == (True, ())
    assert words["de"] in desk.text("return", DELIVERED, language="de")


def test_the_reply_and_the_card_say_when_the_words_are_in_another_language(shop):
    reply = shop.answer("return", DELIVERED, language="de")
    assert "nur auf Englisch" in reply.text
    assert reply.notes == ("It quotes your words in English, since there are none in German.",)


def test_the_card_warns_of_help_pages_that_state_another_window():
    reply = ShopDesk({"return": {"within_days": 14}}).answer("return", DELIVERED)
    assert reply.notes == ("Your words speak of 30 days, and `within_days` is 14.",)
