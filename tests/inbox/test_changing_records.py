"""Mail that stopped only because its record was missing is judged again when that comes."""

import pytest

from sayso.processes.server.jobs.records import MissingRecords
from sayso.records.file.disk import STALL_SECONDS
from tests.support.commands import sayso_command
from tests.support.mails import ADA, text_of
from tests.support.record_files import save
from tests.support.site import WAITING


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
    sayso.classifier.says("status", "refund_status")
    sayso.receive("Where is order 1077? Or refund it.")
    before = sayso.owner.mails()
    sayso.site.add_record("1077", ADA)
    sayso.run_desk()
    assert sayso.owner.mails() == before


def test_a_source_that_cannot_tell_of_changes_is_asked_ever_less_often(sayso, monkeypatch):
    sayso.receive("Where is order 1077?")
    source, asked = sayso.services.sources["requests"], []
    monkeypatch.setattr(source, "extent", lambda: None)
    monkeypatch.setattr(source, "lookup", lambda key, fresh=True: asked.append((key, fresh)) or [])
    missing = MissingRecords(sayso.services, "support")
    for _ in range(24 * 12):
        sayso.clock.advance(minutes=5)
        missing.look_again()
    assert 10 < asked.count(("1077", True)) < 30


@pytest.fixture
def lines(sayso):
    """Of an export of ten records. The one that has a card is the last but one."""
    ours, other, *_ = sayso.site.rows
    others = [other | {"request_id": str(number)} for number in range(1050, 1059)]
    sayso.site.rows = [*others[:8], ours, others[8]]
    sayso.site.save_records()
    sayso.receive()
    return sayso.site.records_file.read_bytes().splitlines(keepends=True)


def write(sayso, lines, age=60):
    save(sayso.site.records_file, b"".join(lines), age)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("more", [0, 2, -5], ids=["at a row's end", "in an id", "in a last cell"])
def test_a_stalled_export_holds_a_send_and_withdraws_no_card(sayso, lines, more, restarts):
    card = sayso.card()
    for kept in (7, 8):  # It goes on a little, and stalls again.
        write(sayso, [*lines[:kept], lines[kept][:more]])
        for _ in range(2):
            if restarts:
                sayso.restart()
            sayso.pass_time(seconds=30)
    sayso.owner.approve(card)
    sayso.run_until_idle()
    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("held", [])

    write(sayso, lines)
    sayso.pass_time(minutes=1)
    assert WAITING in text_of(*sayso.sent())


def test_the_records_that_a_stalled_export_has_written_are_answered(sayso, lines):
    write(sayso, lines[:8])
    sayso.receive("Where is request 1050?", sender=sayso.site.rows[0]["email"], subject="Mine")
    assert len(sayso.owner.cards()) == 2


def test_rows_that_stay_away_from_the_end_were_deleted(sayso, lines):
    card = sayso.card()
    write(sayso, lines[:8], age=STALL_SECONDS + 1)
    sayso.run_desk()
    assert sayso.owner.now(card)["status"] == "superseded"


def test_the_owner_can_say_that_the_last_rows_were_deleted(sayso, lines):
    card = sayso.card()
    write(sayso, lines[:8])
    sayso_command(sayso.site, "records", "accept")
    sayso.run_desk()
    assert sayso.owner.now(card)["status"] == "superseded"


def test_rows_that_go_from_the_middle_were_deleted(sayso, lines):
    card = sayso.card()
    write(sayso, [*lines[:8], lines[-1]])
    sayso.run_desk()
    assert sayso.owner.now(card)["status"] == "superseded"
