"""An export that is written in place, and stops before its end."""

import pytest

from sayso.records.file.disk import STALL_SECONDS
from tests.support.commands import sayso_command
from tests.support.mails import text_of
from tests.support.record_files import save
from tests.support.site import WAITING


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
