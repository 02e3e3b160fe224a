"""Working through the queue, in the browser and by the API."""

import json
import re
from datetime import timedelta

import pytest

from sayso.gate.actor import Actor
from sayso.inbox import waiting
from tests.support.browser import Browser, words_of
from tests.support.composer import Form
from tests.support.databases import both_databases
from tests.support.site import WAITING

OWNER = Actor("reviewer", "owner")
EVE = "eve@elsewhere.example"
BEN = {"text": "Where is order 1043?", "sender": "ben@customer.example"}
SAVED = {"Sorry <b>": "We are sorry.", "Status": "{request_id} is {status}."}


@pytest.fixture
def site(site):
    site.configure(desk={"saved_replies": SAVED}, policy={"approvers": ["owner", "sam"]})
    site.configure(reviewers={"owner": {}, "sam": {}, "guest": {}})
    return site


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


def stop(sayso, text="Where is my parcel?", **fields):
    sayso.receive(text, **fields)
    return sayso.last_mail()["id"]


def day(sayso, ahead):
    return str(sayso.clock().date() + timedelta(days=ahead))


def test_a_pick_lands_on_the_card_and_its_approval_leads_on(sayso, browser):
    first, second = stop(sayso), stop(sayso, sender=EVE)
    assert f"1042 {WAITING}" in browser.read(f"/mail/{first}")

    page = browser.press(f"/mail/{first}/pick", request_id="1042")

    card = sayso.card()
    assert page.url.path == f"/cards/{card['id']}"
    Form(sayso, browser, page).send()
    assert browser.client.get("/next").url.path == f"/mail/{second}"
    assert "That was the last one" in words_of(browser.press(f"/mail/{second}/handled"))


def test_a_slow_desk_leaves_the_person_on_a_page_that_follows_it(sayso, browser, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.mail.SETTLE_SECONDS", 0)
    page = browser.submit(f"/mail/{stop(sayso)}/pick", request_id="1042")
    assert "The desk is reading it." in words_of(page)
    sayso.run_desk()
    followed = browser.client.get(re.search(r'data-live="([^"]+)"', page.text)[1])
    assert followed.url.path == f"/cards/{sayso.card()['id']}"


def test_a_pick_that_leaves_a_second_issue_shows_the_facts_and_what_can_be_said(sayso, browser):
    sayso.classifier.says("status", "complaint")
    here = f"/mail/{stop(sayso)}"
    assert "Sorry <b> We are sorry." in browser.read(here)
    assert "1042 is" not in browser.read(here)
    assert browser.submit(f"{here}/pick", request_id="1043").status_code == 409

    page = words_of(browser.press(f"{here}/pick", request_id="1042"))

    shown = ["still needs a person", "Sorry <b> We are sorry.", f"Status 1042 is {WAITING}."]
    assert [each for each in shown if each not in page] == []
    assert f"1042 is {WAITING}." in words_of(browser.press(f"{here}/saved-reply", name="Status"))


def test_a_taken_stop_says_who_has_it_and_is_passed_over_by_others(sayso, browser):
    taken, free, sam = stop(sayso), stop(sayso, sender=EVE), Browser(sayso, "sam")
    browser.press(f"/mail/{taken}/take")
    assert "Assigned to owner" in sam.read("/")
    assert sam.client.get("/next").url.path == f"/mail/{free}"
    browser.press(f"/mail/{taken}/release")
    sayso.clock.advance(minutes=10)  # Nobody has it open any more.
    assert sam.client.get("/next").url.path == f"/mail/{taken}"


def test_ignoring_is_undone_on_the_mail_or_on_ones_own_page(sayso, browser):
    here = f"/mail/{stop(sayso, sender=EVE)}"
    assert f"{EVE} is ignored. Undo" in words_of(browser.press(f"{here}/ignore-sender"))
    assert "Ignore this sender" in words_of(browser.press(f"{here}/unignore"))
    browser.press(f"{here}/ignore-sender")
    assert EVE in browser.read("/me")

    page = browser.press("/me/unignore", mailbox="support", address=EVE)

    assert (EVE in page.text, sayso.last_mail()["outcome"]) == (False, "manual_review")


def test_a_second_issue_is_told_on_the_card_or_afterwards_and_can_be_downloaded(sayso, browser):
    sayso.receive()
    page = browser.press(f"/cards/{sayso.card()['id']}/second-issue", note="She also moved.")
    assert "Note on the rejection: She also moved." in words_of(page)
    assert "There was a second issue" not in words_of(page)
    here = f"/mail/{stop(sayso, **BEN)}"
    browser.press(f"/cards/{sayso.card()['id']}/reject")
    assert "There was a second issue" in browser.read(here)
    browser.press(f"{here}/second-issue")

    assert "There was a second issue 2" in browser.read("/me")
    lines = browser.client.get("/me/corrections.jsonl").text.splitlines()
    assert [json.loads(line)["reasons"] for line in lines] == [["second_issue"]] * 2


def test_a_refused_rejection_keeps_its_note_and_the_card(sayso, browser):
    card = sayso.bot.draft()
    page = browser.submit(f"/cards/{card['id']}/second-issue", note="My reasons")
    assert (page.status_code, "My reasons" in page.text) == (409, True)
    assert sayso.owner.status(card) == "pending"


def test_outside_working_hours_the_queue_says_so_and_makes_a_card_on_opening(sayso):
    sayso.restart(working_hours={"closed_on": [day(sayso, 0), day(sayso, 1)]})
    browser, here = Browser(sayso), f"/mail/{stop(sayso, **BEN)}"
    assert f"outside working hours, until {day(sayso, 2)} 00:00" in browser.read("/")
    assert sayso.owner.cards() == []

    result = browser.client.get(here, follow_redirects=False).headers["location"]
    sayso.run_desk()

    assert browser.client.get(result).url.path == f"/cards/{sayso.card()['id']}"


def test_after_time_away_all_cards_can_be_made_at_once(sayso, browser):
    sayso.receive()
    browser.press("/me/away", until=day(sayso, 15), deputy="sam")
    assert re.search("owner is away until .*, and sam stands in", Browser(sayso, "sam").read("/me"))
    alone = Browser(sayso, "sam").press("/me/away", until=day(sayso, 15))
    assert "Nobody is left at the desk main" in words_of(alone)
    sayso.pass_time(days=13)
    sayso.receive(**BEN)
    assert (browser.read("/").count("Reply ready"), sayso.owner.cards()) == (2, [])

    browser.press("/queue/draft-again")

    assert (len(sayso.owner.cards()), sayso.sent()) == (2, [])
    assert "You are away" not in words_of(browser.press("/me/back"))


def test_a_bad_absence_is_refused_with_what_was_chosen(sayso, browser):
    for until in ("soon", "0001-01-01", "9999-12-31", day(sayso, -1)):
        page = browser.submit("/me/away", until=until, deputy="sam")
        kept = (f'value="{until}"' in page.text, "selected>sam" in page.text)
        assert (page.status_code, kept) == (400, (True, True))
    assert browser.submit("/me/away", until=day(sayso, 2), deputy="guest").status_code == 400
    assert sayso.owner.get("/absences").json() == {"items": []}


@pytest.mark.parametrize(("reviewer", "end"), [("owner", "expired"), ("guest", "superseded")])
def test_a_held_card_counts_as_shown_once_an_approver_opens_it(sayso, reviewer, end):
    conversation = sayso.services.stops.get(stop(sayso, **BEN), OWNER)
    with sayso.services.database.write() as transaction:
        waiting.note_held(transaction, conversation)
    card = sayso.card()
    Browser(sayso, reviewer).read(f"/cards/{card['id']}")
    sayso.pass_time(hours=1)
    assert sayso.owner.status(card) == end


def test_one_who_is_no_approver_gets_no_button_and_changes_nothing(sayso):
    conversation_id, guest = stop(sayso), Browser(sayso, "guest")
    before = sayso.owner.mails()
    assert "checkbox" not in guest.client.get("/").text
    assert re.findall(r'action="([^"]+)"', guest.client.get(f"/mail/{conversation_id}").text) == [
        "/signout"
    ]
    paths = [
        f"/mail/{conversation_id}/{each}" for each in ("pick", "take", "ignore-sender", "unignore")
    ]
    for path in (*paths, "/queue/handled"):
        assert guest.submit(path, request_id="1042", ticked=conversation_id).status_code == 403
    assert sayso.owner.mails() == before


def test_the_api_picks_takes_and_counts_a_second_issue(sayso):
    here, api = f"/inbound/{stop(sayso)}", sayso.owner
    assert sayso.last_mail()["choices"] == [{"id": "1042", "status": WAITING, "made_on": None}]
    taken_by = [api.post(f"{here}/{each}").json()["taken_by"] for each in ("take", "release")]
    assert taken_by == ["owner", None]
    assert api.post(f"{here}/pick", {"request_id": "1042"}).json()["outcome"] is None
    sayso.run_desk()
    assert api.get(here, timeout=30).json()["approval_id"] == sayso.card()["id"]

    assert api.post(f"{here}/second-issue").status_code == 409
    api.decide("reject", sayso.card())
    api.post(f"{here}/second-issue")
    assert api.get("/corrections").json() == {"status_only": 0, "second_issue": 1}
    assert api.get("/corrections/examples").json()["kind"] == "second_issue"


@both_databases
def test_the_api_replies_ignores_and_handles_several(sayso):
    api = sayso.owner
    asked, saved, ignored, done = (stop(sayso, sender=f"{n}@home.example") for n in "abcd")
    assert api.get(f"/inbound/{saved}/saved-replies").json() == {"items": list(SAVED)}
    assert api.post(f"/inbound/{asked}/ask-for-number").status_code == 201
    assert api.post(f"/inbound/{saved}/saved-reply", {"name": "Status"}).status_code == 409
    card = api.post(f"/inbound/{saved}/saved-reply", {"name": "Sorry <b>"}).json()
    assert (card["status"], card["message_text"][:13]) == ("pending", "We are sorry.")

    assert api.post(f"/inbound/{ignored}/ignore-sender").json()["outcome"] == "ignored"
    (sender,) = api.get("/ignored-senders").json()["items"]
    undo = {"mailbox": sender["mailbox"], "address": sender["address"]}
    assert api.post("/ignored-senders/undo", undo | {"address": "\0"}).status_code == 400
    assert api.post("/ignored-senders/undo", undo).json() == {"count": 1}

    assert api.post("/inbound/handled", {"ids": [done, "none"]}).status_code == 404
    assert api.post("/inbound/handled", {"ids": [done, asked]}).json() == {"count": 1}


def test_the_api_knows_absences_and_mail_that_waits(sayso):
    api, back = sayso.owner, {"until": day(sayso, 3)}
    sayso.api("reviewer", "sam").request("PUT", "/absences/mine", json=back)
    assert api.request("PUT", "/absences/mine", json=back).json() == {"desks_with_nobody": ["main"]}
    sayso.receive()
    sayso.receive(**BEN)
    assert [each["waiting"] for each in api.mails()] == [True, True]

    api.post(f"/inbound/{sayso.last_mail()['id']}/make-card")
    assert api.post("/inbound/draft-again").json() == {"count": 1}
    sayso.run_desk()

    assert len(api.cards()) == 2
    assert api.request("DELETE", "/absences/mine").status_code == 204
    sams = {"reviewer": "sam", "until": f"{back['until']}T00:00:00Z", "deputy": None}
    assert api.get("/absences").json() == {"items": [sams]}
