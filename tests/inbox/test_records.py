"""The desk and its sources: declared facts, several sources, and a source that breaks."""

import os
import time

import pytest

from sayso.desk.sources import MAX_LOOKUPS, Sources
from sayso.gate import queries
from sayso.review.card import card_of
from tests.support.commands import sayso_command
from tests.support.mails import ADA, text_of
from tests.support.site import WAITING

LINK = "https://track.example/{name}?a=1"
WORDING = {"en": "due {due}, {total}: {tracking}", "de": "fällig am {due}, {total}"}


@pytest.fixture
def with_facts(sayso):
    for row in sayso.site.rows:
        row.update(link=LINK, due="25.03.2027", total="1234.5")
    sayso.site.save_records()
    facts = {"tracking": "link", "due": "due", "total": {"column": "total", "type": "amount"}}
    sayso.site.settings["records"]["requests"]["facts"] = facts
    sayso.restart(desk={"status_wording": {WAITING: WORDING}, "manual_statuses": "On Hold"})
    return sayso


def verified(sayso):
    with sayso.services.database.read() as connection:
        approval = queries.get(connection, sayso.card()["id"])
    return dict(card_of(sayso.services, approval).verified)


def save_archive(sayso, *ids):
    path = sayso.site.folder / "archive.csv"
    path.write_text("id,status,email\n" + "".join(f"{each},archived,{ADA}\n" for each in ids))
    os.utime(path, (time.time() - 1,) * 2)


@pytest.fixture
def two_sources(sayso):
    save_archive(sayso, "SO-20417")
    columns = {"id": "id", "status": "status", "contacts": "email"}
    archive = {"kind": "file", "path": "archive.csv", "columns": columns}
    sayso.site.settings["records"]["archive"] = archive
    sayso.restart(desk={"records": ["requests", "archive"]})
    return sayso


@pytest.mark.parametrize(
    ("language", "words"),
    [("en", f"due March 25, 2027, 1,234.50: {LINK}"), ("de", "fällig am 25. März 2027, 1.234,50")],
)
def test_facts_are_written_for_the_replys_language(with_facts, language, words):
    with_facts.classifier.says(language=language)
    with_facts.receive()
    assert words in with_facts.card()["message_text"]


def test_a_declared_fact_is_shown_and_rechecked_and_no_other_column_is(with_facts):
    sayso = with_facts
    sayso.receive()
    card = sayso.card()
    assert (verified(sayso)["Tracking"], verified(sayso)["Due"]) == (LINK, "2027-03-25")
    assert "internal" not in f"{verified(sayso)} {card} {sayso.classifier.questions}"

    sayso.site.change_record("1042", due="2027-03-25", total="1.234,50", notes="rang twice")
    sayso.run_desk()
    assert sayso.card()["id"] == card["id"]

    sayso.owner.approve(card)
    sayso.site.change_record("1042", due="2027-04-01")
    sayso.post.send_next()
    assert (sayso.owner.status(card), sayso.sent()) == ("superseded", [])


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"link": ""}, "missing_fact"),
        ({"due": "03/04/2027"}, "missing_fact"),
        ({"status": "on hold"}, "manual_status"),
    ],
)
def test_a_record_that_the_wording_cannot_serve_stops(with_facts, cells, reason):
    with_facts.site.change_record("1042", **cells)
    with_facts.receive()
    assert (with_facts.last_mail()["reasons"], with_facts.owner.cards()) == ([reason], [])


def test_a_card_shows_the_files_age(sayso):
    os.utime(sayso.site.records_file, (time.time() - 3 * 3600,) * 2)
    sayso.receive()
    assert verified(sayso)["Source"] == "requests, saved 3 hours before this card"


def test_a_colleague_of_the_contact_is_answered_where_the_record_names_the_company(sayso):
    sayso.site.change_record("1042", email="*@customer.example")
    question = sayso.receive()
    card = sayso.card()
    assert card["recipient_id"] == ADA
    sayso.receive("Any news?", sender="ben@customer.example", replying_to=question)
    assert sayso.owner.now(card)["reason"] == "newer_mail"


@pytest.mark.parametrize("typed", ["SO-20417", "so 20417", "order 20417"])
def test_an_id_is_found_in_whichever_source_has_it(two_sources, typed):
    two_sources.receive(f"What is the status of {typed}?")
    assert "archived" in two_sources.card()["message_text"]


def test_an_id_in_two_sources_is_several_matches_also_at_the_last_check(two_sources):
    sayso = two_sources
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    save_archive(sayso, "SO-20417", "1042")

    sayso.post.send_next()
    sayso.run_until_idle()

    assert (sayso.owner.status(card), sayso.sent()) == ("superseded", [])
    assert sayso.last_mail()["reasons"] == ["multiple_matching_records"]


def test_one_source_that_is_down_stops_a_mail_that_the_other_could_answer(two_sources):
    (two_sources.site.folder / "archive.csv").unlink()
    fail_a_lookup(two_sources)


def test_a_mail_full_of_numbers_makes_a_bounded_number_of_lookups(sayso):
    source, asked = sayso.services.sources["requests"], []
    source.lookup = lambda key, **_: asked.append(key) or []
    text = " ".join(f"order {number}." for number in range(3000, 3500))
    assert len(Sources({"requests": source}).ids_in("", text)) > 1
    assert len(asked) == MAX_LOOKUPS


def fail_a_lookup(sayso):
    sayso.receive(subject="Meanwhile")
    for _ in range(4):
        sayso.pass_time(seconds=2)
    assert sayso.last_mail()["reasons"] == ["lookup_failed"]


def lose_rows(site):
    del site.rows[1:]
    site.save_records()


def rename_a_column(site):
    site.rows = [{k.replace("status", "state"): v for k, v in row.items()} for row in site.rows]
    site.save_records()


@pytest.fixture
def ten_rows(sayso):
    sayso.site.rows += [sayso.site.rows[1] | {"request_id": str(n)} for n in range(1050, 1058)]
    sayso.site.save_records()
    sayso.run_desk()
    return list(sayso.site.rows)


@pytest.mark.parametrize("damage", [lose_rows, rename_a_column])
def test_a_damaged_export_holds_sends_with_one_alert_until_it_is_mended(sayso, ten_rows, damage):
    sayso.receive()
    card = sayso.card()
    damage(sayso.site)
    sayso.restart()
    sayso.owner.approve(card)
    fail_a_lookup(sayso)
    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("held", [])
    assert sayso.owner.alerts() == ["records_unusable"]

    sayso.site.rows = ten_rows
    sayso.site.save_records()
    sayso.pass_time(seconds=2)

    assert WAITING in text_of(*sayso.sent())
    assert (sayso.card()["subject"], sayso.owner.alerts()) == ("Re: Meanwhile", [])


def test_a_file_that_is_away_alerts_only_after_a_while(sayso):
    sayso.run_desk()
    sayso.site.records_file.unlink()
    sayso.pass_time(seconds=1)
    assert sayso.owner.alerts() == []
    sayso.pass_time(minutes=1)
    assert sayso.owner.alerts() == ["records_unusable"]


def test_a_stop_that_a_person_has_answered_is_not_run_again(sayso):
    sayso.site.records_file.unlink()
    fail_a_lookup(sayso)
    owner = sayso.services.identify(sayso.owner.token, ["reviewer"]).actor
    sayso.services.stops.write_reply(sayso.last_mail()["id"], owner, "We are looking into it.")
    sayso.owner.decide("reject", sayso.card())
    sayso.site.save_records()
    sayso.pass_time(minutes=2)
    assert sayso.owner.cards() == []


def test_rows_that_were_deleted_on_purpose_can_be_accepted(sayso, ten_rows):
    lose_rows(sayso.site)
    fail_a_lookup(sayso)
    assert "with 1 rows" in sayso_command(sayso.site, "records", "accept").out
    sayso.pass_time(seconds=1)
    assert (len(sayso.owner.cards()), sayso.owner.alerts()) == (1, [])


def test_a_source_that_may_shrink_is_not_held(sayso, ten_rows):
    sayso.site.settings["records"]["requests"]["may_shrink"] = True
    sayso.restart()
    lose_rows(sayso.site)
    sayso.receive()
    assert (len(sayso.owner.cards()), sayso.owner.alerts()) == (1, [])
