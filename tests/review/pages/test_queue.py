"""The queue's order and filters, what Next leads to, spam, and cards that are made on opening."""

import lxml.html
import pytest

from sayso.inbox import known_recipients
from tests.support.browser import Browser, words_of
from tests.support.databases import both_databases
from tests.support.mails import ADA
from tests.support.shop import asks, open_shop, send_card

BEN, EVE = "ben@customer.example", "eve@elsewhere.example"
BENS = {"text": "Where is order 1043?", "sender": BEN}


@pytest.fixture
def site(site):
    site.configure(reviewers={"owner": {}, "sam": {}, "guest": {}})
    site.configure(policy={"approvers": ["owner", "sam"]})
    return open_shop(site)


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


def arrives(sayso, request, **fields):
    asks(sayso, request, **fields)
    return sayso.last_mail()


def pitch(sayso, sender):
    return arrives(sayso, "other", text="Buy our SEO.", found={"is_spam": True}, sender=sender)


def path_of(mail):
    return f"/cards/{mail['approval_id']}" if mail["outcome"] == "draft" else f"/mail/{mail['id']}"


def found_on(browser, path, xpath):
    return lxml.html.fromstring(browser.client.get(path).text).xpath(xpath)


def listed(browser, path="/"):
    return found_on(browser, path, "//a[@class='row']/@href")


def led_to(browser, query=""):
    response = browser.client.get(f"/next{query}", follow_redirects=False)
    return response.headers["location"]


def test_the_list_and_next_go_by_urgency_and_then_by_the_wait(sayso, browser):
    spam = pitch(sayso, "seo@pitch.example")
    stop = arrives(sayso, "complaint", text="I am cross.", sender=EVE)
    card = arrives(sayso, "status", **BENS)
    urgent = arrives(sayso, "cancel")
    in_order = [path_of(each) for each in (urgent, stop, card, spam)]

    assert listed(browser) == in_order
    skips = ("", *(f"?skip={path.rpartition('/')[2]}" for path in in_order[:3]))
    assert [led_to(browser, each) for each in skips] == [*in_order[:3], "/?done=skipped"]


def test_a_row_tells_who_asks_what_and_for_how_long(sayso, browser):
    arrives(sayso, "cancel", sender=f"Ada Example <{ADA}>", subject="Oops")
    sayso.pass_time(minutes=12)

    row = f"Ada Example {ADA} 12 min Oops Please cancel order 1042. Reply ready Cancellation Task"
    assert row in browser.read("/")


@both_databases
def test_writing_again_keeps_a_customers_place(sayso, browser):
    first = asks(sayso, "status", text="Where is order 1042?")
    bens = arrives(sayso, "status", **BENS)
    again = arrives(sayso, "status", text="Any news of 1042?", replying_to=first)

    assert listed(browser) == [path_of(again), path_of(bens)]


def test_a_customer_who_was_asked_for_the_number_waits_since_their_answer(sayso, browser):
    asked = arrives(sayso, "status", text="Where is my parcel?")
    sayso.owner.post(f"/inbound/{asked['id']}/ask-for-number")
    send_card(sayso)
    bens = arrives(sayso, "status", **BENS)
    answer = arrives(sayso, "status", text="It is 1042.", replying_to=sayso.sent()[-1])

    assert listed(browser) == [path_of(bens), path_of(answer)]


def test_an_answered_mail_says_so_under_mail(sayso, browser):
    arrives(sayso, "status", **BENS)
    send_card(sayso)

    assert "Answered" in browser.read("/mail")
    assert "Nothing is waiting" in browser.read("/")


def test_a_handled_mail_that_gets_a_reply_after_all_reads_as_answered(sayso, browser):
    here = f"/inbound/{arrives(sayso, 'complaint', text='No.')['id']}"
    sayso.owner.post(f"{here}/handled")
    sayso.owner.post(f"{here}/reply", {"message_text": "Sorry."})
    send_card(sayso)

    assert found_on(browser, "/mail", "//*[@class='marks']/span/text()") == ["Answered"]


def test_a_reply_does_not_lead_to_its_own_task(sayso, browser):
    cancel = arrives(sayso, "cancel")
    send_card(sayso)
    bens = arrives(sayso, "status", **BENS)

    assert led_to(browser, f"?after={cancel['approval_id']}") == path_of(bens)
    assert led_to(browser) == f"/mail/{cancel['id']}"


def test_a_filter_narrows_the_list_and_carries_on_through_next(sayso, browser):
    stop = arrives(sayso, "complaint", text="I am cross.", sender=EVE)
    bens, cancel = arrives(sayso, "status", **BENS), arrives(sayso, "cancel")
    sayso.owner.post(f"/inbound/{stop['id']}/assign", {"assignee": "sam"})
    filters = {
        "assignee=sam": [stop],
        "assignee=-": [cancel, bens],
        "task=any": [cancel],
        "task=damaged": [],
        "request=status": [bens],
    }

    for terms, mails in filters.items():
        assert listed(browser, f"/?{terms}") == list(map(path_of, mails))
    assert led_to(browser) == path_of(bens)
    assert led_to(browser, f"?after={bens['id']}") == "/?request=status&done=all"
    browser.read("/")
    assert led_to(browser) == path_of(cancel)
    assert browser.client.get("/?request=nonsense").status_code == 400


def test_further_pages_miss_nothing_while_the_first_is_worked_off(sayso, browser, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.queue.FIRST_ROWS", 2)
    stops = [arrives(sayso, "complaint", sender=f"{n}@home.example", text="No.") for n in "abc"]
    (more,) = found_on(browser, "/", "//a[.='Show more']/@href")

    browser.press("/queue/handled", ticked=[each["id"] for each in stops[:2]])

    assert listed(browser, more) == [path_of(stops[2])]
    assert "Nothing was marked" in words_of(browser.press("/queue/handled"))
    assert browser.submit("/queue/handled", ticked=[stops[2]["id"]] * 501).status_code == 400


def test_two_reviewers_are_led_to_different_items_until_a_hold_lapses(sayso, browser):
    adas, bens = arrives(sayso, "status", text="Where is 1042?"), arrives(sayso, "status", **BENS)
    sam = Browser(sayso, "sam")

    assert (led_to(browser), led_to(sam)) == (path_of(adas), path_of(bens))
    assert "owner has it open" in sam.read("/")
    sayso.pass_time(minutes=3)
    assert led_to(sam) == path_of(adas)


def test_one_who_opens_a_held_item_sees_who_is_there(sayso, browser):
    here = path_of(arrives(sayso, "status", **BENS))
    browser.read(here)
    Browser(sayso, "guest").read(here)  # Who cannot decide holds nothing up.

    page = Browser(sayso, "sam").read(here)

    assert ("owner has this open" in page, "guest" in page) == (True, False)


def test_a_page_on_a_screen_keeps_its_hold_but_not_for_ever(sayso, browser):
    here, sam = path_of(arrives(sayso, "status", **BENS)), Browser(sayso, "sam")
    browser.read(here)

    is_held = []
    for _ in range(12):
        sayso.clock.advance(seconds=90)
        browser.client.get(here, headers={"X-Sayso-Live": "1"})
        is_held.append("has it open" in sam.read("/"))

    assert (all(is_held[:9]), is_held[-1]) == (True, False)


@both_databases
def test_spam_that_was_shown_is_cleared_in_one_tap_and_brought_back_in_another(sayso, browser):
    cleared, befriended = pitch(sayso, "a@pitch.example"), pitch(sayso, "b@pitch.example")
    assert led_to(browser) == "/?done=only-spam"
    shown = found_on(browser, "/", "//input[@name='shown']/@value")
    unseen, customer = pitch(sayso, "c@pitch.example"), pitch(sayso, ADA)
    with sayso.services.database.write() as transaction:
        known_recipients.remember(transaction, "email", ["b@pitch.example"], "support")

    for _ in range(2):
        page = browser.press("/queue/spam/clear", shown=[*shown, customer["id"]])

    assert "Cleared 1 mail." in words_of(page)
    assert listed(browser) == [path_of(each) for each in (befriended, customer, unseen)]
    browser.tap("/?done=cleared", "Undo")
    assert listed(browser)[2:] == [path_of(cleared), path_of(unseen)]
    assert Browser(sayso, "guest").submit("/queue/spam/clear", shown=shown).status_code == 403


def opened(sayso, browser, path, **headers):
    """Ask for a page, give the desk its moment, and return the cards that then wait."""
    browser.client.get(path, headers=headers, follow_redirects=False)
    sayso.run_desk()
    return sayso.owner.cards()


@pytest.mark.parametrize("page", ["/mail/{id}", "/cards/{approval_id}"])
@pytest.mark.parametrize("is_swept", [True, False])
def test_an_expired_card_is_made_afresh_once_on_opening(sayso, browser, page, is_swept):
    mail = arrives(sayso, "status", **BENS)
    (sayso.pass_time if is_swept else sayso.clock.advance)(hours=14)
    assert "14 h My request Where is order 1043? Reply ready" in browser.read("/")

    (card,) = opened(sayso, browser, page.format(**mail))

    assert card["id"] != mail["approval_id"]
    assert opened(sayso, browser, page.format(**mail)) == [card]
    assert sayso.sent(BEN) == []


def test_the_fresh_card_keeps_an_edit(sayso, browser):
    mail = arrives(sayso, "status", **BENS)
    edited = sayso.owner.decide("edit", sayso.card(), {"message_text": "My own words"}).json()
    sayso.pass_time(hours=14)

    (card,) = opened(sayso, browser, f"/mail/{mail['id']}")

    assert card["message_text"] == edited["message_text"]


def test_only_an_approvers_own_visit_makes_a_card(sayso, browser):
    here = f"/mail/{arrives(sayso, 'status', **BENS)['id']}"
    sayso.pass_time(hours=14)
    unattended = {"Sec-Purpose": "prefetch", "X-Sayso-Live": "1", "Sec-Fetch-Mode": "cors"}

    for name, value in unattended.items():
        assert opened(sayso, browser, here, **{name: value}) == []
    assert opened(sayso, Browser(sayso, "guest"), here) == []
