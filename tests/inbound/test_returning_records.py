"""Mail that stopped only because its record was missing is judged again when that comes."""

import pytest

from sayso.routines.missing_records import MissingRecords
from tests.support.mails import ADA


def test_a_card_comes_back_with_its_record(sayso):
    sayso.receive()
    row = sayso.site.rows.pop(0)
    sayso.site.add_record("1044", "cy@customer.example")
    sayso.run_desk()
    assert (sayso.owner.cards(), sayso.last_mail()["reasons"]) == ([], ["no_matching_record"])
    sayso.site.rows.append(row)
    sayso.site.save_records()
    sayso.run_desk()
    assert sayso.card()["recipient_id"] == ADA


@pytest.mark.parametrize("text", ["Where is order 1077?", "1077, any news?"])
def test_an_order_that_reaches_the_export_after_its_mail_gets_a_card(sayso, text):
    sayso.receive(text)
    sayso.site.add_record("1077", ADA, "packed")
    sayso.run_desk()
    assert "packed" in sayso.card()["message_text"]


def test_a_stop_with_another_reason_or_that_was_handled_stays_as_it_is(sayso):
    sayso.receive("Where is order 1077?")
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/handled")
    sayso.classifier.says("mixed_or_unclear", topic="refund")
    sayso.receive("Where is order 1077? Or refund it.")
    before = sayso.owner.mails()
    sayso.site.add_record("1077", ADA)
    sayso.run_desk()
    assert sayso.owner.mails() == before


def test_a_source_that_cannot_tell_of_changes_is_asked_ever_less_often(sayso, monkeypatch):
    sayso.receive("Where is order 1077?")
    source, asked = sayso.office.sources["requests"], []
    monkeypatch.setattr(source, "extent", lambda: None)
    monkeypatch.setattr(source, "lookup", lambda _, fresh=True: asked.append(fresh) or [])
    missing = MissingRecords(sayso.office)
    for _ in range(24 * 12):
        sayso.clock.advance(minutes=5)
        missing.look_again()
    assert 10 < sum(asked) < 30
