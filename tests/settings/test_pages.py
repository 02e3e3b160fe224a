"""The pages for hours, the digest and the history, in a browser without JavaScript."""

from datetime import timedelta

import lxml.html
import pytest

from sayso.config.live import DIGEST_TIME, HOURS
from tests.settings.steps import GREETING, INVOICE, SAM, STATUS, save
from tests.support.browser import Browser, words_of


@pytest.fixture
def owner(sayso):
    return Browser(sayso)


def send_form(browser, page, **typed):
    """Send a page's first form with these values over its own. None takes a tick off."""
    form = lxml.html.fromstring(page.text).xpath("//main//form")[0]
    values = dict(form.form_values()) | typed
    return browser.client.post(form.action, data={k: v for k, v in values.items() if v is not None})


def set_hours(browser, **typed):
    return send_form(browser, browser.client.get("/settings/hours"), **typed)


def test_hours_are_set_with_breaks_and_closed_days_and_hold_at_once(sayso, owner):
    today = sayso.services.today()
    typed = {
        "wednesday": None,
        "saturday": "on",
        "saturday.0.from": "18:00",
        "saturday.0.until": "00:00",
        "breaks": "on",
        "monday.0.until": "12:00",
        "monday.1.from": "13:00",
        "monday.1.until": "17:00",
        "closed.new.from": str(today - timedelta(days=1)),
        "closed.new.until": str(today + timedelta(days=2)),
    }

    page = set_hours(owner, time_zone="Europe/Berlin", when="set", **typed)
    sayso.receive()

    assert "Saved." in words_of(page)
    assert sayso.services.config.working_hours.days == {
        "mon": "09:00-12:00, 13:00-17:00",
        "tue": "09:00-17:00",
        "thu-fri": "09:00-17:00",
        "sat": "18:00-24:00",
    }
    assert sayso.owner.cards() == []
    set_hours(owner)
    assert sayso.services.settings.current.version == 1  # The form gives back what it showed.

    set_hours(owner, when="any", **{"closed.0": None})
    sayso.run_desk()
    assert len(sayso.owner.cards()) == 1


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"tuesday.0.until": "05:00"}, "Tuesday needs a time to start, and a later one"),
        ({"friday.0.from": ""}, "Friday lacks a time"),
        (dict.fromkeys(("monday", "tuesday", "wednesday", "thursday", "friday")), "No day"),
        ({"closed.new.from": "24.12."}, "is no date"),
        ({"closed.new.from": "2030-01-02", "closed.new.until": "2030-01-01"}, "end before"),
        ({"closed.new.from": "2030-01-02", "closed.new.until": "9999-12-31"}, "1,000 closed"),
        ({"time_zone": "Mars/Olympus"}, "Write a zone such as"),
    ],
)
def test_refused_hours_say_why_and_keep_what_was_typed(sayso, owner, typed, words):
    typed = typed | {"when": "set", "monday.0.from": "07:15"}

    page = set_hours(owner, **typed)

    assert page.status_code == 400 and words in words_of(page)
    shown = dict(lxml.html.fromstring(page.text).xpath("//main//form")[0].form_values())
    assert {name: shown.get(name) for name in typed} == typed
    assert sayso.services.settings.current.version == 0


def test_hours_go_back_to_the_files(sayso, owner):
    save(sayso, {HOURS: {"time_zone": "Asia/Tokyo"}})
    owner.fill_in("/settings/hours", "/reset", {})
    assert "Any time · UTC" in owner.read("/settings")


def test_who_saves_second_is_shown_the_first_and_may_then_save_over_it(sayso, owner):
    page = owner.client.get("/settings/digest")
    save(sayso, {DIGEST_TIME: "9"}, by=SAM)

    refused = send_form(owner, page, at="17:30")

    assert refused.status_code == 409
    assert "sam changed this" in words_of(refused) and "day at 09:00" in words_of(refused)
    send_form(owner, refused)
    assert sayso.services.config.digest.at == "17:30"


def test_the_digest_is_switched_off_and_on_again(sayso, owner):
    send_form(owner, owner.client.get("/settings/digest"), daily=None)
    assert "Daily digest Off" in owner.read("/settings")
    send_form(owner, owner.client.get("/settings/digest"), daily="on")
    assert sayso.services.config.digest.daily


def test_the_history_says_what_changed_and_undoes_a_whole_save(sayso, owner):
    save(sayso, {GREETING: "<b>Ahoy</b>,"}, by=SAM)
    sayso.clock.advance(seconds=1)
    save(sayso, {INVOICE: {}, STATUS: None})

    page = owner.client.get("/settings/history")
    assert "Playbook: invoice Before: Off After: On" in words_of(page)
    assert "Wording: English, letter greeting After: <b>Ahoy</b>, sam" in words_of(page)
    sayso.clock.advance(seconds=1)

    assert "Apply to waiting mail" in words_of(send_form(owner, page))
    assert list(sayso.services.settings.current.values) == [GREETING]


def test_the_history_shows_nothing_of_anothers_desk(sayso):
    sayso.restart(mailbox={"owners": ["owner"]})
    save(sayso, {GREETING: "Ahoy,"})
    sam = Browser(sayso, "sam")
    assert "Ahoy" not in sam.read("/settings/history")
    assert sam.submit("/settings/history/1/undo", seen=1).status_code == 403


def test_the_queue_gives_the_next_opening_in_its_own_zone(sayso, owner):
    today = sayso.services.today()
    closed = [str(today + timedelta(days=n)) for n in (-1, 0, 1)]
    hours = {"time_zone": "Asia/Tokyo", "days": {"mon-sun": "9-17"}, "closed_on": closed}
    save(sayso, {HOURS: hours})
    assert "09:00:00 JST" in owner.read("/")
