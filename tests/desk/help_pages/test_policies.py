"""The policies and windows that help pages state."""

import pytest

from sayso.desk.help_pages.policies import Policies
from sayso.desk.help_pages.reading import passages_in
from sayso.desk.help_pages.windows import windows_in

TOPICS = ("return", "exchange", "damaged", "refund_status")
PAGES = {
    "en": """
## Changed your mind?
Post it back to us within 30 days, with the form from the parcel.
## Need a different size?
Email us, send the pair back, and we post the other.
## Something is not right
If it came damaged, email us a photo and we replace it.
## When do I get my money?
Refunds take 5 working days to show.
""",
    "de": """
## Widerruf
Schicken Sie die Ware innerhalb von 14 Tagen an Farn GmbH, 10115 Berlin.
## Umtausch
Schreiben Sie uns, welche Größe Sie möchten.
## Transportschäden
Bitte senden Sie uns ein Foto.
## Erstattung
Das Geld ist nach 5 Werktagen auf Ihrem Konto.
""",
    "fr": """
## Retours
Renvoyez-nous le colis sous 14 jours, avec le formulaire.
## Échanges
Écrivez-nous pour une autre taille.
## Article abîmé
Envoyez-nous une photo de l'article.
## Remboursements
Nous vous remboursons sous 10 jours.
""",
    "es": """
## Devoluciones
Envía el paquete con la etiqueta en un plazo de 30 días.
## Cambios
Escríbenos y te enviamos otra talla.
## Productos dañados
Mándanos una foto del producto.
## Reembolsos
El dinero tarda 5 días en llegar.
""",
    "it": """
## Resi
Spedisci il pacco entro 30 giorni con il modulo.
## Cambio taglia
Scrivici la taglia che vuoi.
## Prodotti danneggiati
Inviaci una foto del prodotto.
## Rimborsi
Il rimborso arriva entro 10 giorni.
""",
    "pt": """
## Devoluções
Envie o artigo até 30 dias após a entrega.
## Trocas
Escreva-nos com o tamanho que pretende.
## Artigos danificados
Envie-nos uma foto do artigo.
## Reembolsos
O reembolso demora até 10 dias.
""",
    "nl": """
## Retourneren
Stuur het pakket binnen 30 dagen naar ons op.
## Ruilen
Mail ons welke maat je wilt.
## Beschadigd artikel
Stuur ons een foto van het artikel.
## Terugbetaling
Je hebt het geld binnen 5 dagen.
""",
}


def policies(page, language="en"):
    found = Policies(passages_in(page.encode(), "a.md")).for_language(language)
    return {topic: passage.heading for topic, passage in found.items()}


def windows(page):
    found = windows_in(passages_in(page.encode(), "a.md"))
    return {topic: window.days for topic, window in found.items()}


@pytest.mark.parametrize("language", PAGES)
def test_each_policy_is_found_in_the_customers_language(language):
    headings = [line[3:] for line in PAGES[language].splitlines() if line.startswith("##")]
    assert policies("".join(PAGES.values()), language) == dict(zip(TOPICS, headings, strict=True))


def test_a_policy_in_another_language_is_better_than_none():
    assert policies(PAGES["de"], "fr")["return"] == "Widerruf"


def test_one_passage_may_state_several_policies():
    page = """## Returns, exchanges and refunds
Send it back within 30 days, or email us to exchange it. We refund within 5 days."""
    assert policies(page).keys() == {"return", "exchange", "refund_status"}


def test_a_policy_is_known_by_its_text_where_the_heading_does_not_tell():
    page = """## Not for you?
You have 21 days. Send it back to Leeds LS1 4AB. We cannot accept returns after that.
## Oh no!
Plants can suffer in the post. Email us a photo, and we replace yours.
## What happens next
We refund your card within 5 days.
## Too small?
Email us and we swap it for the next size.
"""
    headings = ("Not for you?", "Too small?", "Oh no!", "What happens next")
    assert policies(page) == dict(zip(TOPICS, headings, strict=True))


def test_of_several_passages_on_returns_the_one_that_says_how_is_taken():
    page = """## Returns
### Can I return sale items?
Yes, send them back within 7 days.
### Who pays for a return?
You do. Email us for a label within 3 days.
### How long do I have?
30 days.
### What do I do?
Wrap it and post it to Fern Ltd, Leeds LS1 4AB.
"""
    assert policies(page) == {"return": "What do I do?"}


@pytest.mark.parametrize(
    "page",
    [
        "## Cancelling\nEmail us within 2 hours. After that you may return it.",
        "## Delivery\nParcels that nobody collects in 7 days are returned, so email us.",
        "## Exchanges\nWe do not offer exchanges. Email us if you have questions.",
        "## Umtausch\nEin Umtausch ist leider nicht möglich. Schreiben Sie uns gern.",
        "## Care\nHeat damages the glaze, as the picture shows. Email us for advice.",
        "## Warranty\nEmail us a photo of a fault within 2 years and we replace it.",
        "## Sharpening\nWe send you a mailer, and return your knives within 7 days.",
        "## Samples\nYou can send them back within 30 days.",
        "## Opened bags\nWe cannot take back opened coffee, but you can tell us within 21 days.",
        "## Changing an order\nEmail us to swap items before they leave.",
        "## Gift cards\nWe refund them within 14 days.",
    ],
)
def test_a_passage_that_only_touches_a_topic_is_not_its_policy(page):
    assert (policies(page), windows(page)) == ({}, {})


def test_the_window_of_a_return_is_no_time_to_refund():
    page = "## Refund policy\nYou have 30 days to send it back for a refund."
    assert policies(page).keys() == {"return"}


def test_of_a_passage_on_something_else_only_the_policy_is_quoted():
    damage = "If it arrives broken, email us a photo. We replace it."
    [passage] = passages_in(
        f"## Delivery\nIt takes 3 days. {damage}\n\nIt is free.".encode(), "a.md"
    )
    policy = Policies([passage]).for_language("en")["damaged"]
    assert (policy.key, policy.text) == (passage.key, damage)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("You can return anything within 30 days of delivery for a full refund.", 30),
        ("You can return it within 30 days and we will refund you within 5 days.", 30),
        ("We have a 60-day return policy.", 60),
        ("Returns are accepted within twenty-eight (28) calendar days.", 28),
        ("You have two weeks to send it back. Refunds take 10 days.", 14),
        ("Changed your mind? You have thirty days from delivery to return it.", 30),
        ("Return it within 45 days. Report a damaged return within 2 days.", 45),
        ("Sie haben das Recht, binnen vierzehn Tagen diesen Vertrag zu widerrufen.", 14),
        ("Es gilt ein 30-tägiges Rückgaberecht. Wir erstatten innerhalb von 14 Tagen.", 30),
        ("Vous disposez de trente jours pour nous retourner un article.", 30),
        ("Tienes 15 días naturales para devolver tu pedido.", 15),
        ("Puoi restituire un articolo entro due settimane dalla consegna.", 14),
        ("Pode devolver o artigo no prazo de trinta dias.", 30),
        ("Je hebt veertien dagen bedenktijd.", 14),
        ("Within 21 days of receiving your purchase, send it back and we refund you.", 21),
        ("We refund unused items sent back within 30 days of delivery.", 30),
        ("Unless it is faulty, an item must be returned within 30 days.", 30),
        ("Within 5 days of receiving your return, we pay the price back.", None),
        ("You can cancel within 2 days, or else return it.", None),
        ("You can return it for 28 days, or 14 for sale items.", None),
        ("Return it within 14 working days.", None),
        ("Vous avez 14 jours ouvrés pour un retour.", None),
        ("Return it within one month.", None),
        ("Return it within 30 days of purchase.", None),
        ("Return it within 30 days. Sale items can be returned for 14 days.", None),
        ("Return it within thirty five days.", None),
        ("Returns are processed within 5 days.", None),
        ("Once your return is here, we pay you within 14 days.", None),
        ("A return takes 3 to 5 days to reach us.", None),
        ("Return it under our 90 day warranty.", None),
        ("Parcels that nobody collects within 7 days are returned to us.", None),
        ("Innerhalb von 14 Tagen nach der Rücksendung erstatten wir den Betrag.", None),
        ("Te devolvemos el dinero en 14 días.", None),
        ("Delivery is within 3 days.", None),
    ],
)
def test_only_a_plainly_stated_return_window_is_taken(text, days):
    assert windows(f"## Good to know\n{text}").get("return") == days


def test_a_heading_tells_which_window_a_bare_span_is():
    page = "## Returns\n### How long do I have?\n30 days.\n## Exchanges\nReturn it within 60 days."
    assert windows(page) == {"return": 30, "exchange": 60}


def test_one_sentence_may_give_both_windows():
    page = "## Good to know\nWe accept exchanges and returns within 20 days of delivery."
    assert windows(page) == {"return": 20, "exchange": 20}


def test_the_shops_own_times_in_the_passage_on_returns_are_no_window():
    page = """## Returns and refunds
Not for you? Tell us within 21 days of delivery and we will refund you. We email a label within
2 working days. The courier comes within 3 days, or within 24 hours in town. Your bank may need 10
days."""
    assert windows(page) == {"return": 21}


def test_delivery_times_beside_the_returns_are_no_window():
    page = "## Shipping and returns\nOrders arrive in 3 days. You can return them within 30 days."
    assert windows(page) == {"return": 30}
