"""Damaged goods, refunds and invoices."""

from dataclasses import replace

import pytest

from sayso.desk.playbooks.invoice import MAX_INVOICE_BYTES
from sayso.desk.playbooks.request import File, Task
from sayso.desk.reasons import Reason
from tests.support.playbooks import (
    CANCELLED,
    DELIVERED,
    POLICIES,
    REFUNDED,
    WAITING,
    ShopDesk,
    ago,
    changed,
    passage,
)


class TestDamaged:
    def test_it_apologises_gives_the_next_step_and_opens_a_task(self, shop):
        reply = shop.answer("damaged", DELIVERED, item="the vase")
        assert all(each in reply.text for each in ("very sorry", "We replace", "with a photo"))
        assert reply.tasks == (Task("damaged", "the vase"),)

    @pytest.mark.parametrize(
        ("words", "left"),
        [
            ("Send us a picture and we will replace it.", "We will replace it."),
            ("Send photos within\n7 days and we will replace it. Keep the box.", "Keep the box."),
            ("1. Take a photo.\n2. Keep the box.", "- Keep the box."),
            ("Envíenos una foto y le mandamos otro.", "Le mandamos otro."),
        ],
    )
    def test_it_asks_for_photos_once_and_only_if_none_came(self, words, left):
        desk = ShopDesk({"damaged": {"instructions": words}})
        without = desk.text("damaged", DELIVERED)
        assert (words in without, "Could you" in without) == (True, False)
        with_photos = desk.text("damaged", DELIVERED, has_photos=True)
        assert f"Thank you for the photos.\n\nHere is how we handle this:\n{left}\n" in with_photos

    def test_nobody_is_asked_for_a_photo_of_what_never_came(self, shop):
        text = shop.text("damaged", DELIVERED, is_missing=True)
        assert all(each in text for each in ("March 10, 2026", "JD0042", "we trace it"))
        assert not any(each in text for each in ("photo", "broken"))

    @pytest.mark.parametrize("record", [WAITING, CANCELLED, REFUNDED])
    def test_it_stops_where_the_customer_should_have_no_goods(self, shop, record):
        assert shop.answer("damaged", record).reason is Reason.NEEDS_JUDGEMENT

    def test_a_passage_on_returns_gives_only_its_words_on_damage(self, shop):
        both = passage("Returns", "You pay the postage. Faulty goods go back at our cost.")
        text = shop.text("damaged", DELIVERED, policies=dict.fromkeys(POLICIES, both))
        assert ("at our cost" in text, "You pay" in text) == (True, False)

    def test_it_invents_no_next_step(self, shop):
        assert shop.answer("damaged", DELIVERED, policies={}).reason is Reason.MISSING_POLICY

    def test_only_a_full_refund_shows_that_it_is_settled(self, shop):
        in_part = replace(REFUNDED, status="delivered, partly refunded")
        shown = [shop.is_shown_done(Task("damaged"), each) for each in (in_part, REFUNDED)]
        assert shown == [False, True]


class TestRefund:
    def test_it_gives_the_amount_the_day_and_only_the_time_to_show(self, shop):
        reply = shop.answer("refund_status", REFUNDED)
        assert "€1,234.50 to you on March 19, 2026.\n\nBanks take 5 days to show it." in reply.text
        assert (reply.tasks, reply.passages) == ((), (POLICIES["refund_status"],))

    def test_the_window_for_returns_is_not_taken_for_that_time(self, shop):
        both = passage("Returns", "Send it within 30 days for a refund. Refunds take a week.")
        text = shop.text("refund_status", REFUNDED, policies=dict.fromkeys(POLICIES, both))
        assert ("Refunds take a week." in text, "30 days" in text) == (True, False)

    def test_it_invents_no_time(self, shop):
        assert "`time_to_show`" in shop.answer("refund_status", REFUNDED, policies={}).note

    @pytest.mark.parametrize(
        "record",
        [
            DELIVERED,
            CANCELLED,
            replace(DELIVERED, status="returned"),
            replace(changed(REFUNDED, refunded_on=ago(-3)), status="delivered"),
        ],
    )
    def test_where_none_is_recorded_it_says_so_and_opens_a_task(self, shop, record):
        reply, task = shop.answer("refund_status", record), Task("refund_status")
        assert ("no refund on record yet" in reply.text, reply.tasks) == (True, (task,))
        assert not shop.is_shown_done(task, record)

    def test_the_confirmation_has_the_amount(self, shop):
        assert shop.is_shown_done(Task("refund_status"), REFUNDED)
        assert "€1,234.50" in shop.confirm(Task("refund_status"), REFUNDED).text

    def test_an_unreadable_refund_is_not_told_as_none(self, shop):
        record = changed(DELIVERED, unreadable={"refunded": "is not an amount"})
        assert "is not an amount" in shop.answer("refund_status", record).note


class TestInvoice:
    def test_a_link_stands_on_a_line_of_its_own(self, shop):
        assert "here:\nhttps://shop.example/i/7\n" in shop.text("invoice", DELIVERED)

    def test_a_pdf_is_attached(self, shop, tmp_path):
        (path := tmp_path / "2143.pdf").write_bytes(b"%PDF-1.7")
        reply = shop.answer("invoice", changed(DELIVERED, invoice=str(path)))
        assert reply.files == (File("2143.pdf", "application/pdf", b"%PDF-1.7", str(path)),)
        assert str(tmp_path) not in reply.text

    @pytest.mark.parametrize(
        ("content", "note"),
        [(None, "There is no file"), (b"secret", "is no PDF"), (MAX_INVOICE_BYTES + 1, "is over")],
    )
    def test_any_other_file_stops(self, shop, tmp_path, content, note):
        path = tmp_path / "2143.pdf"
        if content:
            path.write_bytes(bytes(content))
        assert note in shop.answer("invoice", changed(DELIVERED, invoice=str(path))).note

    def test_a_record_without_one_stops(self, shop):
        assert shop.answer("invoice", WAITING).reason is Reason.MISSING_FACT
