"""A mail about several records never gets a draft about the first alone."""

import pytest

from tests.support.mails import ADA


@pytest.fixture(autouse=True)
def records(local_site):
    for number in ("WP-2026-0311", "WP-2026-0312", "WP-2026-0315", "1044", "1045"):
        local_site.add_record(number, ADA)


@pytest.mark.parametrize(
    "text",
    [
        "Any news on WP-2026-0311, 0312 and 0315?",
        "Any news on WP-2026-0311 and 312?",
        "Any news on WP-2026-0311 & -0312?",
        "Any news on WP-2026-0311/0312?",
        "Any news on WP-2026-0311/12?",
        "Any news on WP-2026-0311 to 0315?",
        "Any news on WP-2026-0311–0315?",
        "Any news on WP-2026-0311 and 2026-0312?",
        "Any news on WP-2026-0311 and 0399?",
        "Any news on WP-2026-0311 (mine)? Has 0312 been decided?",
        "Any news on these?\n\nWP-2026-0311\n0312",
        "Wie steht es um WP-2026-0311 bis 0315?",
        "Où en sont les dossiers WP-2026-0311 à 315 ?",
        "Hoe staat het met WP-2026-0311 t/m 15?",
        "Where is order 1042 and 44?",
        "Where is order 1042, 44, 45?",
        "Where is order 1042 + 4?",
    ],
)
def test_a_shortened_list_or_range_names_several_numbers(by_rules, text):
    assert by_rules(text).reasons == ("multiple_request_ids",)


@pytest.mark.parametrize("text", ["Where are 1042/44?", "Status of 1042-45, please"])
def test_a_shortened_list_is_seen_under_a_subject_with_the_first_number(by_rules, text):
    assert by_rules(text, subject="Order 1042").reasons == ("multiple_request_ids",)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "How is application 1042 going, and my husband's?"),
        ("en", "Any news on 1042? And what about my daughter’s application?"),
        ("en", "Please update me on 1042 as well as the one for my son."),
        ("en", "Status of 1042 and Priya's, please."),
        ("en", "How is case 1042? My partner's too, please."),
        ("en", "Any news on 1042? My wife applied too."),
        ("en", "Any decision on 1042? How is my wife's case going?"),
        ("en", "Any news on my wife's application 1042, and on mine?"),
        ("en", "Any news on 1042? And my son?"),
        ("en", "Where is 1042 and the present for my son?"),
        ("en", "Status of 1042 and Gift's, please."),
        ("en", "Any news on 1042? Same for my wife, please."),
        ("en", "Any news on 1042? I would also like to hear about my husband's application."),
        ("en", "Where is order 1042, and where is the other one?"),
        ("en", "Order 1042 came today. Where is my other order?"),
        ("en", "I placed two orders, one is 1042. Any news?"),
        ("en", "My order is 1042. Have both shipped?"),
        ("en", "Any news on our applications? Mine is 1042."),
        ("en", "Where is order 1042 and the blanket I ordered on Friday?"),
        ("en", "Where is 1042 and the order I placed last week?"),
        ("de", "Wie steht es um Antrag 1042 und den meiner Frau?"),
        ("de", "Gibt es Neues zu 1042? Und zum Antrag von meinem Mann?"),
        ("de", "Wo bleibt Bestellung 1042? Und die andere?"),
        ("de", "Bestellung 1042: Sind beide schon unterwegs?"),
        ("fr", "Où en est le dossier 1042 et celui de mon mari ?"),
        ("fr", "Où en est la commande 1042 ? Et l'autre ?"),
        ("fr", "Commande 1042 : les deux sont parties ?"),
        ("es", "¿Cómo va el expediente 1042 y el de mi esposa?"),
        ("es", "¿Dónde está el pedido 1042? ¿Y el otro?"),
        ("it", "Novità sulla pratica 1042 e su quella di mia moglie?"),
        ("it", "Ordine 1042: sono stati spediti entrambi?"),
        ("pt", "Como está o processo 1042 e o da minha filha?"),
        ("pt", "Onde está a encomenda 1042? E a outra?"),
        ("nl", "Hoe staat het met aanvraag 1042 en die van mijn vrouw?"),
        ("nl", "Bestelling 1042: zijn ze allebei verzonden?"),
    ],
)
def test_a_second_record_without_a_number_stops_the_mail(by_rules, language, text):
    assert by_rules(text, language).reasons == ("unnumbered_record",)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Where is order 1042, 4 mugs and a jug?"),
        ("en", "Where is order 1042, 4 of them in blue?"),
        ("en", "Order 1042 - 44.50 EUR, any news?"),
        ("en", "Any news on WP-2026-0311, 12 December?"),
        ("en", "Any news on WP-2026-0311?\n\nAda\nTel. 0312 496 0100"),
        ("en", "Any news on my wife's application 1042?"),
        ("en", "Any news on 1042? It is my wife's application."),
        ("en", "My wife and I are both waiting for 1042. Any news?"),
        ("en", "Where is 1042? It is a gift, and my wife's birthday is on Friday."),
        ("en", "Where is 1042? I am away and my husband is at home."),
        ("en", "Where is 1042? It is a present for my son and for my daughter."),
        ("de", "Wo bleibt 1042? Es ist ein Geschenk für meinen Sohn und für meine Tochter."),
        ("fr", "Où en est 1042 ? C'est un cadeau pour mon fils et pour ma fille."),
        ("en", "I ordered the other day. Where is 1042?"),
        ("en", "Where is my other order, 1042?"),
        ("en", "This is my second request. Where is 1042?"),
        ("en", "Have both mugs of order 1042 shipped?"),
        ("en", "I placed order 1042 and the order has not come. Any news?"),
        ("en", "What is the status of 1042 and the delivery date?"),
        ("en", "I placed order 1042 and the money has left my account. Any news?"),
        ("en", "Thank you both! Any news on 1042?\n\nAda and Bo"),
        ("de", "Wo bleibt 1042? Meine Frau und ich warten seit zwei Wochen."),
        ("fr", "J'ai commandé l'autre jour. Où en est la commande 1042 ?"),
        ("es", "Hice el pedido 1042 el otro día y mi esposa lo espera. ¿Cómo va?"),
        ("it", "A che punto è l'ordine 1042? È un regalo per mia moglie."),
        ("pt", "Onde está o pedido 1042? É para a minha filha."),
        ("nl", "Waar blijft 1042? Het is een cadeau voor mijn vrouw."),
    ],
)
def test_other_numbers_and_people_in_a_mail_are_no_second_record(by_rules, language, text):
    result = by_rules(text, language)
    assert (result.outcome, result.reasons) == ("draft", ())


def test_the_subject_can_ask_for_the_second_record(by_rules):
    assert by_rules("", subject="Status of 1042 and my son's?").reasons == ("unnumbered_record",)
    assert by_rules("Any news on 1042?", subject="Our applications").outcome == "draft"
