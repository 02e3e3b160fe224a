"""A record carries over from a thread, a subject or a quote only while the mail is about it."""

import pytest

from sayso.gate.actor import Actor
from tests.support.mails import ADA, text_of

BEN = "ben@customer.example"
HR = "Maria Lopez <maria@firm.example>"
FIRST = "Hello, where is order 1042 with the green teapots?\n\nAda"
CONFIRMATION = """{}

On Mon, 7 Dec 2026 at 09:15, The Shop <help@shop.example> wrote:
> Hi Ada, we have your order #1042.
> 2 x Green teapot, 38.00
> The Shop, 1043 Harbour Road, tel. 0113 496 0100
"""


@pytest.fixture
def answered(sayso):
    """Our reply about one of Ada's two orders."""
    sayso.site.add_record("1077", ADA, "shipped")
    return sayso.sent_reply(text=FIRST, subject="Teapots")


@pytest.fixture
def two_orders(local_site):
    local_site.add_record("1077", ADA, "shipped")


def assert_offers(sayso, *ids):
    item = sayso.last_mail()
    assert (item["outcome"], item["request_id"], sayso.owner.cards()) == ("manual_review", None, [])
    assert sorted(each["id"] for each in item["choices"]) == list(ids)


PLAIN = [
    ("en", "Any news?"),
    ("en", "Thanks for the quick reply, Jonas! Has it shipped yet?\n\nAda"),
    ("en", "Hi Oluwaseun,\n\nIt has been a week. Is there an update on my order?\n\nBest,\nAda"),
    ("en", "Has the teapot left the warehouse?\n\nAda\nSent from my iPhone"),
    ("en", "Hope you had a lovely weekend. Do you have a delivery date for the parcel now?"),
    ("en", "It still hasn't come. When will it be in Leeds?"),
    ("en", "Is it on its way? Will the order arrive this week? Have a nice day."),
    ("en", "Any new information on this, Priya?"),
    ("en", "Was it shipped separately? I ordered online before Christmas."),
    ("de", "Frohes neues Jahr! Ist die Sendung schon raus?"),
    ("de", "Schöne Feiertage! Gibt es schon Neuigkeiten?"),
    ("de", "Guten Tag Frau Wójcik,\n\ngibt es inzwischen Neuigkeiten zu meiner Bestellung?"),
    ("de", "Danke für die Auskunft. Ist das Paket schon unterwegs?\n\nViele Grüße\nAda"),
    ("fr", "Bonjour, avez-vous des nouvelles de ma commande ? L'avez-vous expédiée ?"),
    ("es", "Gracias por la respuesta. ¿Hay alguna novedad sobre el envío?"),
    ("it", "Buongiorno, ci sono novità sulla spedizione del mio ordine?"),
    ("pt", "Olá, já há novidades sobre a minha encomenda?"),
    ("nl", "Is er al nieuws over mijn pakket?"),
]
ANOTHER = [
    ("en", "Has the wool blanket shipped yet?"),
    ("en", "Blanket shipped yet?"),
    ("en", "Did you send Christmas lights yet?"),
    ("en", "I also bought headphones. Have they shipped?"),
    ("es", "¿Ya enviaron velas?"),
    ("nl", "Hebben jullie kaarsen al verstuurd?"),
    ("en", "Next, Priya. Any news?"),
    ("de", "Wolldecke schon unterwegs?"),
    ("en", "Great. Now the rug. Has it shipped?"),
    ("en", "What about the order I placed yesterday?"),
    ("fr", "Et ma commande d'hier ?"),
    ("en", "any news on wool blanket"),
    ("en", "I ordered a blanket too. Where is it?"),
    ("en", "Thanks. And the red teapots?"),
    ("en", "That one came. Where is my other order?"),
    ("en", "What is the status of my new order?"),
    ("en", "And how is Priya Nair getting on?"),
    ("en", "Any news on my husband's application?"),
    ("en", "And what about mine?"),
    ("en", "Any news?\n\nThanks,\nAda\n\nP.S. Has the blanket shipped?"),
    ("de", "Ist die Wolldecke schon verschickt?"),
    ("de", "Und wie steht es bei Herrn Okafor?"),
    ("fr", "Et la couverture, est-elle partie ?"),
    ("es", "¿Han enviado ya la manta?"),
    ("es", "¿Cómo va mi pedido anterior?"),
    ("it", "Avete spedito la mia coperta?"),
    ("pt", "Já enviaram o meu cobertor?"),
    ("nl", "Is de deken al verzonden?"),
]


@pytest.mark.parametrize(("language", "text"), PLAIN)
def test_a_plain_follow_up_is_answered_about_the_threads_record(sayso, answered, language, text):
    sayso.classifier.says(language=language)
    sayso.receive(text, replying_to=answered)
    assert "1042" in sayso.card()["message_text"]


@pytest.mark.parametrize(("language", "text"), ANOTHER)
def test_a_follow_up_about_something_else_stops_and_offers_the_senders_orders(
    sayso, answered, language, text
):
    sayso.classifier.says(language=language)
    sayso.receive(text, replying_to=answered)
    assert_offers(sayso, "1042", "1077")


@pytest.mark.parametrize(
    "subject", ["Wool blanket", "Re: Blanket order", "Second order", "[Blanket] status"]
)
def test_a_subject_changed_to_something_else_ends_the_carry_over(sayso, answered, subject):
    sayso.receive("Any news?", replying_to=answered, Subject=subject)
    assert_offers(sayso, "1042", "1077")


@pytest.mark.parametrize(
    "subject", ["AW: [EXTERNAL] Teapots", "Any update?", "[#5531] Re: Teapots"]
)
def test_a_subject_that_brings_up_nothing_new_does_not(sayso, answered, subject):
    sayso.receive("Any news?", replying_to=answered, Subject=subject)
    assert "1042" in sayso.card()["message_text"]


def test_the_stop_says_which_words_it_doubts(sayso, answered):
    sayso.receive("Has the wool blanket shipped?", replying_to=answered)
    item = sayso.services.stops.get(sayso.last_mail()["id"], Actor("reviewer", "owner"))
    assert item.note == "It follows a mail about 1042, but says: “wool, blanket”"


def test_the_thread_goes_on_with_the_record_that_a_reviewer_picked(sayso, answered):
    sayso.receive("Has the blanket shipped?", replying_to=answered)
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/pick", {"request_id": "1077"})
    sayso.run_desk()
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    second = sayso.sent()[-1]
    assert "1077" in text_of(sayso.sent_reply(text="Any news on the blanket?", replying_to=second))
    sayso.receive("Any news on the teapots?", replying_to=second)
    assert_offers(sayso, "1042", "1077")


@pytest.mark.parametrize(
    "text", ["Has the blanket shipped?", "And orders 1077 and 1078?", "Where is order 1077?"]
)
def test_a_thread_that_a_person_took_elsewhere_does_not_return_to_its_record(sayso, answered, text):
    sayso.classifier.says(is_sure=False)
    other = sayso.receive(text, replying_to=answered)
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/handled")
    sayso.classifier.says()
    sayso.receive("Any news?", replying_to=other)
    assert_offers(sayso, "1042", "1077")


def test_a_thank_you_in_between_leaves_the_thread_its_record(sayso, answered):
    sayso.classifier.says("thanks")
    thanks = sayso.receive("Thanks a million!", replying_to=answered)
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/handled")
    sayso.classifier.says()
    sayso.receive("Any news?", replying_to=thanks)
    assert "1042" in sayso.card()["message_text"]


def test_a_second_question_while_the_card_waits_is_not_dropped(sayso):
    sayso.site.add_record("1077", ADA, "shipped")
    first = sayso.receive(FIRST)
    sayso.receive("Has the blanket shipped?", replying_to=first)
    assert_offers(sayso, "1042", "1077")


def test_a_pronoun_is_plain_if_the_sender_writes_for_one_person(sayso, answered):
    sayso.receive("Any news on her order?", replying_to=answered)
    assert "1042" in sayso.card()["message_text"]


def test_a_threads_record_does_not_pass_to_someone_else(sayso, answered):
    sayso.receive("Any news?", sender=BEN, replying_to=answered)
    assert_offers(sayso, "1043")
    assert not sayso.last_mail()["facts"]


def test_a_stranger_in_the_thread_is_not_tied_to_its_record(sayso, answered):
    sayso.receive("Any news?", sender="eve@elsewhere.example", replying_to=answered)
    item = sayso.last_mail()
    assert (item["reasons"], item["request_id"]) == (["sender_not_authorized"], None)


def test_each_customer_in_a_shared_thread_keeps_their_own_record(sayso, answered):
    sayso.receive("Where is order 1043?", sender=BEN, replying_to=answered)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    sayso.receive("Any news?", replying_to=answered)
    assert "1042" in sayso.card()["message_text"]


@pytest.mark.parametrize(
    ("text", "is_answered"),
    [
        ("Is there any news on Raj's application?", True),
        ("Thanks. Any progress for Mr Patel?", True),
        ("And where do we stand with Priya Patel?", False),
        ("How is the application of our new hire going?", False),
        ("Wei Chen: any decision yet?", False),
        ("Any news on her application?", False),
    ],
)
def test_a_number_in_an_inherited_subject_holds_only_for_its_own_person(sayso, text, is_answered):
    for number, name in (("2201", "Raj Patel"), ("2202", "Priya Patel")):
        sayso.site.add_record(number, "maria@firm.example", customer=name)
    sayso.receive("How does it stand?", sender=HR, subject="Case 2201")
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    sayso.receive(text, sender=HR, replying_to=sayso.sent("maria@firm.example")[-1])

    if is_answered:
        assert "2201" in sayso.card()["message_text"]
    else:
        assert_offers(sayso, "2201", "2202")


@pytest.mark.parametrize(
    "text", ["Where is my order?", "Have the teapots been sent?", "Any news?\n\nAda"]
)
def test_a_number_in_the_quoted_confirmation_counts(by_rules, two_orders, text):
    result = by_rules(CONFIRMATION.format(text), subject="Re: Thanks for shopping at Pot & Pan")
    assert (result.outcome, result.request_id) == ("draft", "1042")


@pytest.mark.parametrize(
    "fields",
    [
        {"text": CONFIRMATION.format("Where is the blanket?")},
        {"text": CONFIRMATION.format("This one is here. And the other one?")},
        {"text": CONFIRMATION.format("Any news?"), "subject": "Re: Blanket"},
        {"text": CONFIRMATION.format("Any news?") + "> See also order #1077.\n"},
        {"text": CONFIRMATION.format("Any news?"), "sender": BEN},
        {"text": f"Any news?\n\nOn 7 Dec 2026, Ada <{ADA}> wrote:\n> Please refund order 1042."},
    ],
)
def test_a_quoted_number_does_not_count_in_doubt(by_rules, two_orders, fields):
    result = by_rules(**{"subject": "Re: Your order"} | fields)
    assert (result.reasons, result.request_id) == (("missing_request_id",), None)


def test_the_only_order_of_a_sender_holds_whatever_they_ask_about(by_rules, local_site):
    mail = {"text": "Has my blanket shipped?", "subject": "Re: Order 1042 confirmed"}
    assert by_rules(**mail).outcome == "draft"
    local_site.add_record("1077", ADA)
    assert by_rules(**mail).reasons == ("missing_request_id",)


def test_a_cancellation_stays_tied_to_the_number_in_its_subject(sayso):
    sayso.site.add_record("1077", ADA)
    sayso.receive()
    sayso.classifier.says("cancel")
    sayso.receive("Cancel the blanket I ordered.", subject="Re: Order 1042 confirmed")
    assert (sayso.last_mail()["request_id"], sayso.owner.cards()) == ("1042", [])
