"""Which record and which playbooks answer a mail, and what a stop offers instead."""

import csv
from datetime import datetime, timedelta

import pytest

from sayso.cli.backtest.dry_run import DryRun
from sayso.desk.case import Case, screen
from sayso.desk.classification import ModelResult
from tests.support.mails import ADA, mail, raw_of
from tests.support.playbooks import EVERY_PLAYBOOK, NEW_ADDRESS

TODAY = datetime.now().astimezone().date()
EVE = "eve@elsewhere.example"
COLUMNS = ("id", "contacts", "name", "status", "shipped_on", "delivered_on", "items")
HELP = """\
## Shipping abroad
We ship to every country in Europe for 12 euros.

## Gift wrap
We wrap any order for 3 euros.

## Care
Wash all of our pottery by hand.

## Returns
You can return anything within 30 days of delivery. Post it to 2 Kiln Road.

## Damaged items
If something arrives broken, we replace it.
"""


def waiting(number, items="1 x Lamp"):
    return number, "unfulfilled", None, None, items


def shipped(number, days_ago, items="1 x Rug"):
    return number, "fulfilled", days_ago, None, items


def delivered(number, days_ago, items="1 x Blue mug"):
    return number, "delivered", days_ago + 2, days_ago, items


class Shop:
    """A desk on Ada's orders, with a classifier that says what the test tells it."""

    def __init__(self, site, *orders, **settings):
        def day(days_ago):
            return "" if days_ago is None else TODAY - timedelta(days_ago)

        rows = [(n, ADA, "Ada Example", s, day(a), day(b), items) for n, s, a, b, items in orders]
        with site.records_file.open("w", newline="") as file:
            others = ("2000", "ben@customer.example", "Ben Sample", "unfulfilled", "", "", "Vase")
            csv.writer(file).writerows([COLUMNS, others, *rows])
        (site.folder / "help.md").write_text(HELP)
        site.settings["records"]["requests"]["columns"] = {each: each for each in COLUMNS}
        usual = {"playbooks": EVERY_PLAYBOOK, "answers": "help.md", "find_by_sender": True}
        site.configure(desk=usual | settings)
        self.desk = DryRun(site.config_file, "main").desk_on()

    def decide(self, message, *requests, picks=(), **fields):
        message = mail(message, subject="Hello") if isinstance(message, str) else message
        case = Case((screen(raw_of(message), self.desk.mailbox),))
        found = [{"type": each, "words": case.text.split("\n")[-1]} for each in requests]
        classification = {"found": found, "is_sure": True, "language": "en"} | fields
        return self.desk.decide(case, ModelResult(classification=classification, picks=picks))

    def pick(self, *headings, is_sure=False):
        keys = {each.heading: each.key for each in self.desk.help_pages.passages().values()}
        return {"nearest": [keys[each] for each in headings], "is_sure": is_sure}


@pytest.fixture
def shop(local_site):
    return lambda *orders, **settings: Shop(local_site, *orders, **settings)


def offers(decision):
    return [(*each.requests, each.request_id, *each.headings) for each in decision.guesses]


@pytest.mark.parametrize(
    ("orders", "request_type", "text", "meant"),
    [
        ([waiting("2101")], "status", "Where is my order?", "2101"),
        ([waiting("2102"), delivered("2101", 20)], "status", "Where is my order?", "2102"),
        ([waiting("2102"), shipped("2101", 80)], "cancel", "Please cancel it.", "2102"),
        ([waiting("2102"), delivered("2101", 3)], "return", "How do I send it back?", "2101"),
        ([delivered("2102", 3), delivered("2101", 200)], "damaged", "It is cracked.", "2102"),
        ([waiting("2102"), shipped("2101", 2)], "status", "Where are the rugs?", "2101"),
        (
            [delivered("2102", 3, "Green mug"), delivered("2101", 9)],
            "return",
            "I want to return the blue mug.",
            "2101",
        ),
    ],
)
def test_a_mail_with_no_number_gets_the_one_order_that_it_can_mean(
    shop, orders, request_type, text, meant
):
    decision = shop(*orders).decide(text, request_type)
    assert (decision.reasons, decision.request_id) == ((), meant)
    assert decision.found_among == tuple(sorted(each[0] for each in orders))


@pytest.mark.parametrize(
    ("orders", "text"),
    [
        ([waiting("2102"), shipped("2101", 2)], "Where is my order?"),
        ([waiting("2102"), delivered("2101", 2)], "Where is my order?"),
        ([delivered("2101", 200)], "Where is my order?"),
        ([waiting("2102"), delivered("2101", 200)], "Where is my blue mug?"),
        ([waiting("2102"), shipped("2101", 2)], "The lamp can wait.\nWhere is the rug?"),
        ([waiting("2101")], "Where is my wife's order?"),
        ([waiting("2101")], "Have both orders left?"),
        ([waiting("2101")], "Where is order 2999?"),
        ([waiting("2101")], "Where is 88123456?"),
        ([waiting("2101")], "Where is order 77?"),
        ([waiting("2102"), shipped("2101", 45)], "Where is it, after six weeks?"),
        ([delivered("2101", 20)], "I ordered yesterday. When will it leave?"),
        ([delivered("2101", 20)], "Ich habe gestern Abend bestellt. Wann kommt es?"),
        ([waiting("2101")], "My order number is WEB-88123456.\nWhere is it?"),
        ([waiting("2101")], "Bestellnummer: 88123456\nWo bleibt sie?"),
    ],
)
def test_a_mail_that_may_mean_another_order_stops_and_offers_the_senders(shop, orders, text):
    decision = shop(*orders).decide(text, "status")
    assert decision.draft is None
    assert {each.request_id for each in decision.guesses} & {each[0] for each in orders}


@pytest.mark.parametrize(
    ("request_type", "text"),
    [
        ("damaged", "What I bought last year has cracked."),
        ("damaged", f"What came in {TODAY - timedelta(200):%B} has cracked."),
        ("cancel", "I ordered twice, so please cancel one."),
    ],
)
def test_a_mail_that_points_past_the_latest_order_stops(shop, request_type, text):
    ours = shop(shipped("2102", 3), delivered("2101", 200))
    assert ours.decide(text, request_type).reasons == ("missing_request_id",)


def test_an_amount_is_no_order_number(shop):
    assert shop(waiting("2101")).decide("I paid 120 euros, so where is it?", "status").draft


def test_the_numbers_in_a_new_address_or_a_signature_are_no_order_numbers(shop):
    text = "Phone 0113 496 0000\nPlease send it to 1450 Elm Street, Portland 97205"
    assert shop(waiting("2101")).decide(text, "address_change").draft


def test_no_order_is_found_by_its_sender_unless_the_owner_wants_that(shop):
    decision = shop(waiting("2101"), find_by_sender=False).decide("Where is it?", "status")
    assert (decision.reasons, offers(decision)) == (("missing_request_id",), [("status", "2101")])


def test_no_order_is_found_by_its_sender_from_a_list_that_may_be_cut(shop):
    ours = shop(waiting("2101"))
    ours.desk.sources.all_of = lambda address: None
    assert ours.decide("Where is it?", "status").reasons == ("missing_request_id",)


@pytest.mark.parametrize("text", ["Where is my lamp?", "Where is order 2101?"])
def test_a_stranger_gets_no_card_and_no_guess_about_any_order(shop, text):
    decision = shop(waiting("2101")).decide(mail(text, sender=EVE), "status")
    assert (decision.draft, decision.guesses) == (None, ())


def test_one_request_without_a_playbook_stops_the_whole_mail_and_the_rest_is_offered(shop):
    decision = shop(waiting("2101")).decide("Where is 2101? I paid twice.", "status", "complaint")
    assert (decision.reasons, decision.draft) == (("second_issue",), None)
    assert offers(decision) == [("status", "2101")]


def test_an_unsure_mail_offers_only_the_readings_that_would_give_a_card(shop):
    decision = shop(delivered("2101", 3)).decide(
        "About 2101.", "return", is_sure=False, guesses=["invoice", "thanks", "damaged"]
    )
    assert decision.reasons == ("unclear",)
    assert offers(decision) == [("return", "2101"), ("damaged", "2101")]


def test_a_question_that_no_passage_surely_answers_offers_the_nearest_three(shop):
    ours = shop()
    nearest = ("Gift wrap", "Care", "Returns")
    decision = ours.decide("Can you add a card?", "question", picks=[ours.pick(*nearest)])
    assert decision.reasons == ("no_answer",)
    assert offers(decision) == [("question", None, each) for each in nearest]


def test_each_question_of_a_mail_needs_a_sure_answer(shop):
    ours = shop()
    wrap, care = ours.pick("Gift wrap", is_sure=True), ours.pick("Care", is_sure=True)

    def decide(*picks):
        return ours.decide("Do you wrap? Dishwasher?", "question", "question", picks=picks)

    assert [each.heading for each in decide(wrap, care).passages] == ["Gift wrap", "Care"]
    assert decide(wrap, care | {"is_sure": False}).reasons == ("no_answer",)


def test_a_question_is_answered_at_its_from_address_with_no_fact_of_a_record(shop):
    ours = shop(waiting("2101"))
    asked = mail("Like order 2101: do you wrap?", sender=EVE, Reply_To="third@party.example")
    decision = ours.decide(asked, "question", picks=[ours.pick("Gift wrap", is_sure=True)])
    assert (decision.draft.recipient_id, decision.match) == (EVE, None)
    assert "Ada" not in decision.draft.message_text


def test_a_question_from_a_form_that_is_not_trusted_stops(shop):
    ours = shop()
    text = f"Name: Eve\nEmail: {EVE}\nMessage: Do you wrap?"
    form = mail(text, sender="forms@host.example", subject="Contact form", Reply_To=EVE)
    decision = ours.decide(form, "question", picks=[ours.pick("Gift wrap", is_sure=True)])
    assert (decision.reasons, decision.guesses) == (("reply_to_mismatch",), ())


@pytest.mark.parametrize(
    ("sender", "text", "greeting"),
    [
        (f"Eve Novak <{EVE}>", "Do you wrap?\n\nThanks,\nEve", "Hello Eve,"),
        (f"Eve Novak <{EVE}>", "Do you wrap?\n\nThanks,\nPavel", "Hello,"),
        (f"Visit win.example <{EVE}>", "Do you wrap?\n\nThanks,\nVisit", "Hello,"),
    ],
)
def test_someone_on_no_record_is_greeted_only_by_a_name_that_they_sign(
    shop, sender, text, greeting
):
    ours = shop()
    picks = [ours.pick("Gift wrap", is_sure=True)]
    decision = ours.decide(mail(text, sender=sender), "question", picks=picks)
    assert decision.draft.message_text.startswith(greeting)


@pytest.mark.parametrize(
    ("request_type", "kind", "reasons"),
    [
        ("damaged", "image/jpeg", ()),
        ("damaged", "application/pdf", ("has_attachment",)),
        ("return", "image/jpeg", ("has_attachment",)),
    ],
)
def test_only_photos_of_damage_do_not_stop_a_mail(shop, request_type, kind, reasons):
    message = mail("About 2101.")
    message.add_attachment(b"content", *kind.split("/"), filename="file")
    assert shop(delivered("2101", 3)).decide(message, request_type).reasons == reasons


def test_both_and_the_other_one_are_goods_in_a_return_but_orders_are_not(shop):
    ours = shop(delivered("2101", 3))
    assert ours.decide("I keep one mug of 2101, and return the other one.", "return").draft
    assert not ours.decide("I return 2101, and the other order too.", "return").draft


@pytest.mark.parametrize(
    ("text", "request_type", "is_answered_alone", "is_answered_beside_another"),
    [
        ("Please cancel order 2101 and the other thing.", "cancel", False, False),
        ("I paid for order 2101 and the car broke down.", "cancel", True, False),
        ("Please cancel both orders, 2101 first.", "cancel", False, False),
        ("Please cancel 2101 and my wife's order.", "cancel", False, False),
        ("I opened order 2101 and the lamp was dented.", "damaged", True, True),
        ("In 2101 the lamp is dented, and the rug too. Both are.", "damaged", True, False),
    ],
)
def test_a_request_that_may_reach_a_second_order_stops(
    shop, text, request_type, is_answered_alone, is_answered_beside_another
):
    first = waiting("2101") if request_type == "cancel" else delivered("2101", 3, "Lamp")
    assert bool(shop(first).decide(text, request_type).draft) is is_answered_alone
    beside = shop(first, shipped("2102", 2)).decide(text, request_type)
    assert bool(beside.draft) is is_answered_beside_another


def test_a_reply_to_one_orders_mail_that_names_the_goods_of_another_stops(shop):
    ours = shop(delivered("2102", 3, "Rug"), delivered("2101", 9))

    def decide(text):
        return ours.decide(mail(text, subject="Re: Your order 2102 has shipped"), "damaged")

    assert decide("The rug came torn.").request_id == "2102"
    assert offers(decide("The mug came broken.")) == [("damaged", "2101")]


@pytest.mark.parametrize(
    ("order", "request_type", "fields", "is_urgent"),
    [
        (waiting("2101"), "cancel", {}, True),
        (waiting("2101"), "address_change", {"address": NEW_ADDRESS}, True),
        (shipped("2101", 2), "cancel", {}, False),
        (waiting("2101"), "status", {}, False),
        (shipped("2101", 2), "complaint", {"is_pressing": True}, True),
        (waiting("2101"), "other", {"is_pressing": True, "is_spam": True}, False),
    ],
)
def test_a_mail_is_urgent_where_waiting_does_harm(shop, order, request_type, fields, is_urgent):
    assert shop(order).decide("About 2101.", request_type, **fields).is_urgent is is_urgent
