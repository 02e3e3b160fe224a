import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from sayso.gate.outcome import Unknown
from tests.support.browser import Browser, words_of
from tests.support.composer import Form
from tests.support.mails import ADA, QUESTION, bounce_of
from tests.support.site import WAITING


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


def test_a_sign_in_link_survives_scanners_and_works_once(sayso):
    link = sayso.services.sign_in_link("owner")
    scanner, person = TestClient(sayso.app), TestClient(sayso.app)
    assert [scanner.head(link).status_code, scanner.get(link).status_code] == [200, 200]
    assert not scanner.cookies

    signed_in = person.post(link, follow_redirects=False)

    assert re.search("HttpOnly.*SameSite=lax", signed_in.headers["set-cookie"])
    assert person.get(sayso.services.config.server.url).status_code == 200
    assert scanner.post(link).status_code == 401


def test_links_and_sessions_end(sayso, browser):
    link = sayso.services.sign_in_link("owner")
    sayso.clock.advance(minutes=15)
    assert sayso.client.post(link).status_code == 401

    cookies = dict(browser.client.cookies)
    browser.submit("/signout")
    assert TestClient(sayso.app, cookies=cookies).get("/").status_code == 401


def test_each_kind_of_token_opens_only_its_own_door(sayso, browser):
    (name, session) = next(iter(browser.client.cookies.items()))
    assert browser.client.get("/approvals").status_code == 401
    assert (
        sayso.client.get("/approvals", headers={"Authorization": f"Bearer {session}"}).status_code
        == 401
    )
    assert TestClient(sayso.app, cookies={name: sayso.bot.token}).get("/").status_code == 401
    assert sayso.client.post(f"/signin/{sayso.bot.token}").status_code == 401


def test_a_card_shows_all_that_a_reviewer_needs(sayso, browser):
    sayso.restart(mailbox={"bcc_self": True})
    question = sayso.receive()
    card = sayso.card()
    page = Browser(sayso).read(f"/cards/{card['id']}")

    shown = [QUESTION, "Authenticated Not verified", f"1042 {WAITING}", f"To {ADA}"]
    shown += [
        "Account support",
        "Bcc help@shop.example",
        question["Message-ID"],
        "Attachments None",
    ]
    shown += [card["message_text"], "Created", "Expires", "Send", "Add Cc", "Reject"]
    assert [each for each in shown if " ".join(each.split()) not in page] == []


def test_other_peoples_text_stays_text_and_nothing_is_cut_or_unseen(sayso, browser):
    text = (
        "<script>alert(1)</script> * 2 mugs <blue> [gift \u202eevil\u200b " + "🎁 & " * 1500 + "end"
    )
    card = sayso.bot.draft(
        recipient_id="mara_k@home.example", subject="<img src=x>", message_text=text
    )
    sayso.receive(text, subject="<img src=x>")

    for path in (
        "/",
        "/mail",
        "/cards",
        f"/cards/{card['id']}",
        f"/mail/{sayso.last_mail()['id']}",
    ):
        page = browser.client.get(path)
        assert not re.search("<script>|<img src=x|<blue", page.text)
        assert "default-src 'none'" in page.headers["content-security-policy"]
    spelled_out = text.replace("\u202e", "⟦U+202E⟧").replace("\u200b", "⟦U+200B⟧")
    assert spelled_out in browser.read(f"/cards/{card['id']}")


def test_a_scanner_that_follows_every_link_and_form_decides_nothing(sayso, browser):
    sayso.receive()
    sayso.receive("Where is my order?")
    before = (sayso.owner.cards(""), sayso.owner.mails())
    waiting, visited = {"/"}, set()
    while waiting:
        visited.add(path := waiting.pop())
        browser.client.head(path)
        waiting |= (
            set(re.findall(r'(?:href|action)="(/[^"]*)"', browser.client.get(path).text)) - visited
        )

    assert any(path.endswith("/send") for path in visited)
    assert (sayso.owner.cards(""), sayso.owner.mails()) == before


def test_every_form_needs_its_own_sessions_csrf_value(sayso, browser):
    sayso.receive()
    card = sayso.card()
    routes = iter_route_contexts(sayso.app.routes)
    actions = {
        re.sub(r"{\w+}", "1", route.path.replace("{id}", card["id"]))
        for route in routes
        if "POST" in (route.methods or ()) and "web" in route.endpoint.__module__.split(".")
    } - {"/signin", "/signin/1", "/signin/challenge", "/signin/passkey"}
    fields = {"message_hash": card["message_hash"], "message_text": "Hi", "outcome": "sent"}
    anothers = Browser(sayso).csrf

    statuses = {
        browser.submit(action, headers, **fields | forged).status_code
        for action in actions
        for forged, headers in (
            ({"csrf": ""}, None),
            ({"csrf": anothers}, None),
            ({}, {"Sec-Fetch-Site": "same-site"}),
        )
    }

    assert {f"/cards/{card['id']}/approve", "/queue/handled", "/me/away"} < actions
    assert (statuses, sayso.owner.status(card)) == ({403}, "pending")


def test_a_stop_notice_gives_reasons_in_plain_words_and_no_codes(sayso, browser):
    sayso.classifier.says("status", "complaint", words="The invoice is wrong.")
    sayso.receive("Where is my order? The invoice is wrong.")
    page = browser.read(f"/mail/{sayso.last_mail()['id']}")

    assert "A complaint “The invoice is wrong.”" in page
    assert "It also raises something that no playbook here answers." in page
    assert "It names no order or request number." in page
    assert "second_issue" not in page
    assert "missing_request_id" not in page
    assert "It only asks for the status" not in page


def test_a_mails_log_tells_the_whole_story(sayso, browser):
    reply = sayso.sent_reply()
    conversation, (card,) = sayso.last_mail(), sayso.owner.cards("sent")
    page = browser.read(f"/mail/{conversation['id']}")

    told = [f"Inbound id {conversation['id']}", "Answered", f"Verified facts 1042: {WAITING}"]
    told += [card["message_text"], f"Approved by owner, {card['approved_at'][:10]}"]
    told += [f"Outbound id {reply['Message-ID']}", "State Sent."]
    assert [each for each in told if " ".join(each.split()) not in page] == []


def test_a_mails_timeline_runs_from_its_arrival_to_its_bounce_and_handling(sayso, browser):
    sayso.receive()
    edited = sayso.owner.decide("edit", sayso.card(), {"message_text": "It waits."}).json()
    sayso.owner.approve(edited)
    sayso.run_until_idle()
    here = f"/mail/{sayso.last_mail()['id']}"
    sayso.mailbox.deliver(bounce_of(sayso.sent()[0]))
    sayso.run_desk()
    browser.submit(f"{here}/handled")

    steps = re.findall(r'<li id="step-.*?</span>', browser.client.get(here).text, re.DOTALL)

    assert [" ".join(re.sub("<.*?>", "", step).split()) for step in steps] == [
        "Arrived in support",
        "Classified as a status question",
        "Found answerable by the desk main",
        "Card made by the desk main",
        "Edited by owner",
        "Card made by owner",
        "Approved by owner",
        "Claimed for sending",
        "Sent",
        "Bounce noted",
        "Returned to the queue",
        "Marked as handled by owner",
    ]


def test_the_timeline_gives_an_ignored_mail_its_arrival_and_a_rerun_its_new_class(sayso, browser):
    sayso.receive(Auto_Submitted="auto-replied", sender="robot@elsewhere.example")
    page = browser.read(f"/mail/{sayso.last_mail()['id']}")
    assert re.search("Arrived in support .* Ignored .* A robot wrote it", page)
    sayso.classifier.says("complaint")
    sayso.receive("Where is my parcel?")
    here = f"/mail/{sayso.last_mail()['id']}"
    assert "Classified as a complaint" in browser.read(here)

    sayso.classifier.says()
    page = words_of(browser.press(f"{here}/rerun"))

    assert re.search("Stopped by .* Run again .* Classified as a status question Stopped", page)


def test_skipped_things_are_passed_over_until_the_end_of_the_queue(sayso, browser):
    first, second = (sayso.bot.draft(subject=each)["id"] for each in "ab")
    sayso.receive("Where is my parcel?")
    stop, get = sayso.last_mail()["id"], browser.client.get

    assert get(f"/next?skip={first}").url.path == get("/next").url.path == f"/cards/{second}"
    assert get(f"/next?skip={second};%00").url.path == f"/mail/{stop}"
    assert "Those that you skipped" in words_of(get(f"/next?skip={stop}"))
    assert get("/next").url.path == f"/cards/{first}"


def test_an_open_page_is_woken_by_news_and_not_by_heartbeats(sayso, browser, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.queue.WAIT_SECONDS", 0)
    sayso.run_until_idle()
    seen = browser.client.get("/live").text
    sayso.run_until_idle()
    assert browser.client.get("/live", params={"seen": seen}).text == seen
    monkeypatch.undo()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(browser.client.get, "/live", params={"seen": seen})
        sayso.bot.draft()
        assert waiting.result().text != seen

    assert sayso.client.get("/live").status_code == 401


def test_a_browser_may_keep_the_versioned_static_files_and_nothing_else(browser):
    page = browser.client.get("/?v=1")
    files = re.findall(r'"(/static/[^"]+)"', page.text)
    caching = [
        browser.client.get(path).headers["cache-control"]
        for path in (*files, "/?v=1", "/static/sayso.css", "/static/none?v=1")
    ]
    assert caching == ["max-age=86400"] * len(files) + ["no-store"] * 3


def test_a_stale_card_is_refused_and_keeps_what_was_typed(sayso, browser):
    sayso.receive()
    card = sayso.card()
    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()

    path, seen = f"/cards/{card['id']}", card["message_hash"]
    page = browser.submit(f"{path}/edit", message_hash=seen, message_text="My careful words")

    assert (page.status_code, "My careful words" in page.text) == (409, True)
    assert f"/cards/{sayso.card()['id']}" in page.text


def test_an_unknown_send_is_put_to_a_person_with_an_alert(sayso, browser):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.claims.record(sayso.claims.claim(*sayso.approved("support")), Unknown("No answer."))
    assert "May have been sent" in browser.read("/")
    sayso.clock.advance(minutes=5)

    browser.submit(f"/cards/{card['id']}/resolve", outcome="unsent")
    assert (sayso.owner.status(card), sayso.owner.alerts()) == ("failed", [])


def test_a_reviewer_who_is_no_approver_sees_no_buttons_and_is_refused(sayso):
    card, sam = sayso.bot.draft(), Browser(sayso, "sam")
    assert "only its approvers" in sam.read(f"/cards/{card['id']}")
    seen = Form(sayso, Browser(sayso), f"/cards/{card['id']}")
    sayso.clock.advance(seconds=1)
    fields = {name: seen[name] for name in seen.values if name != "csrf"}
    for route in ("send", "approve"):
        path = f"/cards/{card['id']}/{route}"
        assert sam.submit(path, message_hash=card["message_hash"], **fields).status_code == 403
