"""Actions on the pages, without JavaScript: calls of tools, and changes to orders."""

from decimal import Decimal

import lxml.html
import pytest

from sayso.gate.tokens import id_of
from tests.support.acting import MappedEndpoint, Shopify
from tests.support.billing import ORDER
from tests.support.browser import Browser, input_of, words_of
from tests.support.commands import sayso_command
from tests.support.composer import Form
from tests.support.emulators.google_and_microsoft import DROP
from tests.support.emulators.tool_server import REFUND
from tests.support.shop import open_shop


@pytest.fixture
def site(site):
    return open_shop(site)


@pytest.fixture
def shop(sayso, request):
    return Shopify(sayso, request)


def page_of(card):
    return f"/cards/{card['id']}"


def refund_page(sayso):
    return f"/mail/{sayso.last_mail()['id']}/refund"


def panel(page, heading):
    has = f"[contains(., '{heading}')]"
    (found,) = lxml.html.fromstring(page.text).xpath(
        f"(//section[h2{has}] | //details[summary/h2{has}])"
    )
    return " ".join(" ".join(found.itertext()).split())


def approve_edited(sayso, card, **typed):
    """Type over the fields of an action, and press Approve."""
    form = Form(sayso, Browser(sayso), page_of(card), "/approve")
    return form.post(**{f"field.{name}": value for name, value in typed.items()})


def review_edited(sayso, card, **typed):
    """Type over the fields of a change to an order, and press Review."""
    browser = Browser(sayso)
    form = Form(sayso, browser, page_of(card), "/approve")
    form.action = f"{page_of(card)}/edit"
    fields = {f"field.{name}": value for name, value in typed.items()}
    return browser.client.get(form.post(**fields).headers["location"])


def typed_in(page, label):
    return input_of(lxml.html.fromstring(page.text), label).value


def test_a_call_shows_each_argument_and_keeps_other_peoples_words_apart(sayso, billing):
    arguments = ORDER | {"note": None, "<b>": {"to": ["ev\u202eil"]}}
    claims = {"agent_reason": "It <i>broke</i>", "agent_mail": "My mug broke"}
    card = billing.propose("refund", arguments, **claims).json()

    page = Browser(sayso).client.get(page_of(card))

    payload = panel(page, "The action")
    assert "order, as text 1042 amount 12.5 note null" in payload
    assert "ev⟦U+202E⟧il" in payload
    assert [each for each in ("{", "broke", "Pay money back") if each in payload] == []
    assert "It <i>broke</i> The mail it acts on My mug broke" in panel(page, "agent claims")
    assert "Pay money back." in panel(page, "tool says of itself")
    assert "<i>" not in page.text
    assert "<b>.to" not in page.text


def test_an_argument_is_edited_and_approved_in_one_tap(sayso, billing):
    card = billing.draft("refund", ORDER | {"note": "one\ntwo"})

    approve_edited(sayso, card, amount="9.5")

    (edited,) = sayso.owner.cards("approved")
    page = Browser(sayso).client.get(page_of(edited))
    assert "earlier card amount [removed: 12.5 ] [added: 9.5 ] Removed" in panel(page, "changed")
    sayso.clock.advance(seconds=5)
    billing.after(edited)
    assert billing.calls[0]["arguments"] == ORDER | {"amount": 9.5, "note": "one\ntwo"}


def test_an_edit_adds_an_optional_argument_and_no_other(sayso, billing):
    optional = {"note": {"type": "string"}, "notify": {"type": "boolean"}, "by": {"enum": ["card"]}}
    billing.offer(REFUND | {"inputSchema": {"type": "object", "properties": optional}})
    billing.publish()
    card, browser = billing.draft(), Browser(sayso)
    assert "note" not in panel(browser.client.get(page_of(card)), "The action")

    approve_edited(sayso, card, note="Broken")

    sayso.clock.advance(seconds=5)
    billing.after(*sayso.owner.cards("approved"))
    assert billing.calls[0]["arguments"] == ORDER | {"note": "Broken"}


def test_a_refused_edit_keeps_all_that_was_typed(sayso, billing):
    card = billing.draft()

    page = approve_edited(sayso, card, amount="lots", order="7")

    assert page.status_code == 400
    assert (typed_in(page, "amount"), typed_in(page, "order")) == ("lots", "7")
    assert sayso.card()["id"] == card["id"]


def test_a_mails_subject_and_recipients_are_edited(sayso):
    old = sayso.bot.draft()

    page = Browser(sayso).submit(
        f"{page_of(old)}/edit",
        message_hash=old["message_hash"],
        **{"field.subject": "Your mug", "field.cc": "sam@shop.example"},
    )

    assert "Cc [added: sam@shop.example ]" in panel(page, "changed")
    assert (sayso.card()["subject"], sayso.card()["message_text"]) == (
        "Your mug",
        old["message_text"],
    )


def test_a_call_that_was_made_is_done_everywhere_and_shows_its_result(sayso, billing):
    card, browser = billing.call(), Browser(sayso)

    assert "Refunded. structuredContent.refunded 12.5" in browser.read(page_of(card))
    for path in (page_of(card), "/cards", "/log"):
        rows = lxml.html.fromstring(browser.client.get(path).text).xpath(
            "//main//li | //*[@id='live']"
        )
        words = " ".join(each.text_content() for each in rows)
        assert ("Done" in words, "Sent" in words) == (True, False), path


def test_a_tools_error_is_put_to_a_person(sayso, billing):
    card, browser = billing.call("fail"), Browser(sayso)
    assert "May have been sent or done 1 C Call tool fail" in browser.read("/")
    assert "The card was declined." in browser.read(page_of(card))

    page = browser.tap(page_of(card), "It was not done")

    assert "Not done, by a reviewer's word." in words_of(page)


def test_a_card_warns_once_its_agent_is_revoked(sayso):
    card, browser = sayso.bot.draft(), Browser(sayso)
    assert "revoked" not in browser.read(page_of(card))
    sayso_command(sayso.site, "token", "revoke", id_of(sayso.bot.token))
    assert "has been revoked" in browser.read(page_of(card))


@pytest.mark.parametrize("where", ["the queue", "its card"])
def test_an_expired_draft_is_renewed_with_one_tap(sayso, where):
    old, browser = sayso.bot.draft(), Browser(sayso)
    sayso.pass_time(minutes=31)

    page = browser.tap("/" if where == "the queue" else page_of(old), "Renew")

    assert page.url.path == page_of(sayso.card())
    assert sayso.card()["message_hash"] == old["message_hash"]
    assert "Expired drafts 0" in browser.read("/")


def test_a_draft_that_was_proposed_again_is_not_offered(sayso):
    old, browser = sayso.bot.draft(), Browser(sayso)
    sayso.pass_time(minutes=31)
    sayso.bot.draft()
    assert "Renew" not in browser.read("/") + browser.read(page_of(old))


def test_a_cancellation_says_what_changes_what_is_refunded_and_who_asked(sayso, shop):
    shop.asks_to_cancel()
    words = Browser(sayso).read(page_of(sayso.card()))

    shown = ["Cancel order 1042", "To Cancelled", "It also refunds 59.90 EUR", "passed DMARC for"]
    assert [each for each in shown if each not in words] == []
    assert "The message" not in words


def test_a_mapped_action_also_shows_its_call(sayso, request):
    MappedEndpoint(sayso, request).asks_to_cancel()
    page = Browser(sayso).client.get(page_of(sayso.card()))
    assert "Cancelled" in panel(page, "What will change")
    assert "order, as text 1042" in panel(page, "The action")


def test_an_address_is_edited_by_its_parts_and_never_as_text(sayso, shop):
    shop.asks_for_address()
    card, browser = sayso.card(), Browser(sayso)
    as_text = {"message_hash": card["message_hash"], "message_text": "Send it to me"}
    assert browser.submit(f"{page_of(card)}/edit", **as_text).status_code == 400

    page = review_edited(sayso, card, line1="8 Elm Row")

    assert "Street [removed: 7 Elm Row ] [added: 8 Elm Row ]" in panel(page, "changed since")
    assert "8 Elm Row" in panel(page, "What will change")


def test_a_cancellation_without_a_refund_leaves_a_task_that_offers_one(sayso, shop):
    shop.asks_to_cancel()
    browser = Browser(sayso)
    page = review_edited(sayso, sayso.card(), refunds="false")
    assert "It refunds nothing" in panel(page, "What will change")

    shop.carry_out()

    page = browser.client.get(f"/mail/{sayso.last_mail()['id']}")
    assert "Start a refund" in panel(page, "cancelled with nothing refunded")


def test_an_unknown_action_names_the_order_that_it_holds_back(sayso, shop):
    shop.asks_to_cancel()
    shop.server.fail(shop.server.WRITES, DROP)
    page = Browser(sayso).client.get(page_of(shop.carry_out()))
    assert "Other actions on order 1042 wait" in panel(page, "Was it done?")


@pytest.mark.parametrize("typed", ["12,50", "12.50", " € 12,5 "])
def test_a_refund_of_an_amount_makes_a_card(sayso, shop, typed):
    shop.asks("status")
    browser = Browser(sayso)
    assert "Start a refund" in browser.read(page_of(sayso.card()))

    page = browser.fill_in(refund_page(sayso), "/refund", {"Amount": typed})

    assert "It refunds 12.50 EUR" in panel(page, "What will change")
    assert "Left to refund 47.40 EUR" in browser.read(refund_page(sayso))
    assert shop.writes == []


def test_a_refund_of_an_item_waits_in_the_queue_even_beside_an_urgent_mail(sayso, shop):
    shop.asks_to_cancel()
    sayso.owner.decide("reject", sayso.card())
    browser = Browser(sayso)
    (item, *_) = sayso.services.sources["requests"].lookup("1042")[0].sale.items

    browser.fill_in(refund_page(sayso), "/refund", {item.name: "1"})

    refund = shop.action_of(sayso.card())
    assert [(each.name, each.quantity) for each in refund.items] == [(item.name, 1)]
    assert Decimal(0) < refund.amount.amount <= item.amount.amount
    assert f"Drafts to approve 1 R Refund {refund.amount}" in browser.read("/")


def test_a_refund_that_is_unclear_or_too_high_is_refused_and_kept(sayso, shop):
    shop.asks("status")
    browser = Browser(sayso)
    for typed in ("1,250", "59.91", "-5", "0", "ten", "5 USD", "1e1", "1.2345", ""):
        page = browser.fill_in(refund_page(sayso), "/refund", {"Amount": typed})
        assert (page.status_code, typed_in(page, "Amount")) == (400, typed)
    assert shop.action_cards() == []


def test_a_desk_without_actions_offers_no_refund(sayso):
    sayso.receive()
    browser = Browser(sayso)
    assert "Start a refund" not in browser.read(page_of(sayso.card()))
    assert browser.client.get(refund_page(sayso)).status_code == 409
