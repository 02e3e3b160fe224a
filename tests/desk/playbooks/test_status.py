import re
from dataclasses import replace

import pytest

from sayso.config.schema import LANGUAGES
from sayso.desk.playbooks.request import Stop, Task
from sayso.desk.reasons import Reason
from sayso.desk.record import Details, Item, Parcel, Record
from tests.support.playbooks import (
    CANCELLED,
    DELIVERED,
    PARCEL,
    PARTLY,
    REFUNDED,
    SHIPPED,
    WAITING,
    ShopDesk,
    ago,
    changed,
    order,
)

LATE = changed(SHIPPED, estimated_on=ago(1))
ORDER = re.compile(r"order|bestell|commande|pedido|ordine|encomenda", re.IGNORECASE)


def test_a_shipped_order_is_told_with_its_day_carrier_tracking_and_estimate(shop):
    assert shop.text("status", changed(SHIPPED, estimated_on=ago(-2))) == (
        "Hello Ada,\n\n"
        "Thank you for your message about your order 2143 – 2 × Mug and Vase.\n\n"
        "Your order was shipped on March 17, 2026 with DHL.\n\n"
        "The tracking number is JD0042. You can follow it here:\nhttps://track.example/JD0042\n\n"
        "It should reach you by March 22, 2026.\n\n"
        "If you have any other questions, just reply to this email."
    )


@pytest.mark.parametrize(
    ("record", "language", "says"),
    [
        (WAITING, "en", "Your order has not shipped yet."),
        (order("wc-pending"), "en", "We are still awaiting payment"),
        (order("dispatched"), "de", "Ihre Bestellung wurde bereits versandt."),
        (order("On the way"), "fr", "« en cours d’acheminement »"),
        (order("at the engraver"), "en", "marked as “at the engraver”"),
        (PARTLY, "en", "we have sent:\n- 2 × Mug\nStill to be sent:\n- Vase"),
        (DELIVERED, "en", "delivered on March 10, 2026"),
        (changed(DELIVERED, delivered_on=ago(9)), "it", "consegnato l’11 marzo 2026"),
        (changed(SHIPPED, shipped_on=ago(19)), "fr", "le 1er mars 2026"),
        (CANCELLED, "nl", "is op 18 maart 2026 geannuleerd"),
        (REFUNDED, "de", "1.234,50\xa0€"),
        (changed(SHIPPED, parcels=(PARCEL, Parcel("UPS", "1Z9"))), "en", "JD0042\n- UPS 1Z9"),
    ],
)
def test_each_stage_has_its_sentence(shop, record, language, says):
    assert says in shop.text("status", record, language=language)


def test_a_day_that_is_still_to_come_is_not_told_as_past(shop):
    assert "deliver" not in shop.text("status", changed(SHIPPED, delivered_on=ago(-2)))
    assert "not shipped yet" in shop.text("status", changed(WAITING, shipped_on=ago(-2)))


def test_a_record_that_contradicts_itself_stops(shop):
    stop = shop.answer("status", changed(WAITING, shipped_on=ago(2)))
    assert stop.reason is Reason.UNKNOWN_STATUS
    assert "something has left" in stop.note


@pytest.mark.parametrize(
    ("record", "is_late"),
    [
        (LATE, True),
        (changed(WAITING, estimated_on=ago(1)), True),
        (changed(SHIPPED, shipped_on=ago(15)), True),
        (order("delayed"), True),
        (changed(SHIPPED, estimated_on=ago(0)), False),
        (changed(SHIPPED, shipped_on=ago(14)), False),
        (changed(SHIPPED, shipped_on=ago(30), estimated_on=ago(-1)), False),
        (changed(DELIVERED, estimated_on=ago(11)), False),
        (changed(CANCELLED, estimated_on=ago(1)), False),
        (replace(LATE, status="ready for pickup"), False),
        (replace(LATE, status="left with a neighbour"), False),
        (order("awaiting payment", estimated_on=ago(1)), False),
    ],
)
def test_only_an_overdue_parcel_is_called_late_and_opens_a_task(shop, record, is_late):
    reply = shop.answer("status", record)
    assert (" late" in reply.text, reply.tasks) == (is_late, (Task("status"),) * is_late)


def test_the_owner_says_when_a_parcel_is_late():
    assert ShopDesk({"status": {"late_after_days": 2}}).answer("status", SHIPPED).tasks


def test_the_task_ends_with_the_delivery_and_a_person_cannot_claim_one(shop):
    task = Task("status")
    assert (shop.is_shown_done(task, LATE), shop.is_shown_done(task, DELIVERED)) == (False, True)
    assert "delivered on March 10" in shop.confirm(task, DELIVERED).text
    by_a_person = shop.confirm(task, LATE)
    assert "looked into the delay" in by_a_person.text
    assert ("delivered" in by_a_person.text, by_a_person.tasks) == (False, ())


@pytest.mark.parametrize("template", [None, "Hi,\n\n{status}\n\nBye"])
def test_someone_who_keeps_asking_never_gets_a_text_twice(tmp_path, template):
    if template:
        (tmp_path / "en.txt").write_text(template)
    desk, sent = ShopDesk(templates=tmp_path), ()
    while not isinstance(reply := desk.answer("status", SHIPPED, sent_before=sent), Stop):
        sent = (f"{reply.text}\n\nThe Shop", *sent)
        assert len(set(sent)) == len(sent)
    assert (len(sent), reply.reason) == (10, Reason.NEEDS_JUDGEMENT)
    assert "March 21, 2026" in desk.text("status", SHIPPED, sent_before=sent, today=ago(-1))


def test_news_is_not_told_as_no_news(shop):
    before = (shop.text("status", WAITING),)
    assert shop.text("status", SHIPPED, sent_before=before) == shop.text("status", SHIPPED)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_desk_that_is_no_shop_never_says_order(language):
    office = ShopDesk({"status": {}, "question": {}})
    for status, details in [
        ("in review", Details(estimated_on=ago(-5))),
        ("processing", Details(estimated_on=ago(5), items=(Item("Permit"),))),
        ("sent", Details(shipped_on=ago(3), parcels=(PARCEL,))),
        ("in preparation", Details(items=(Item("Permit"),))),
        ("cancelled", Details(cancelled_on=ago(3))),
    ]:
        record = Record("VA-7", status, (), details=details)
        assert not ORDER.search(office.text("status", record, language=language))


def test_an_offices_status_is_translated_if_it_is_known():
    record = Record("VA-7", "in progress", ())
    assert "„in Bearbeitung“" in ShopDesk({"status": {}}).text("status", record, language="de")


def test_a_template_never_states_a_status_that_the_dispatch_has_overtaken(tmp_path):
    (tmp_path / "en.txt").write_text("It is {status}.")
    text = ShopDesk(templates=tmp_path).text("status", replace(SHIPPED, status="processing"))
    assert ("shipped on March 17" in text, "processing" in text) == (True, False)


def test_a_shop_with_only_the_status_playbook_says_order():
    assert "Your order was shipped" in ShopDesk({"status": {}}).text("status", SHIPPED)


def test_a_status_wording_takes_the_place_of_ours():
    text = ShopDesk(status_wording={"fulfilled": {"en": "off it went"}}).text("status", SHIPPED)
    assert "stands: off it went. It was shipped on March 17, 2026 with DHL." in text


def test_a_template_is_the_whole_reply_but_for_a_delay(tmp_path):
    (tmp_path / "en.txt").write_text("Dear {name},\n\nIt is {status}.\n\nYours, Kim")
    desk = ShopDesk(templates=tmp_path)
    assert desk.text("status", SHIPPED) == "Dear Ada Example,\n\nIt is shipped.\n\nYours, Kim"
    late = desk.answer("status", LATE)
    assert re.search(r"shipped\.\n\n.* is late.*\n\nYours, Kim$", late.text)
    assert late.tasks


def test_a_models_wording_gets_the_facts_that_it_cannot_know(shop):
    text = shop.text("status", SHIPPED, wording="Hi, {request_id} is {status}.\n\nThank you!")
    assert text.startswith("Hi, 2143 is shipped.\n\nIt was shipped on March 17")
    assert text.endswith(f"{PARCEL.tracking_url}\n\nThank you!")
