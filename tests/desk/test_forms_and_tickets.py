"""What a form, a shop or a help desk writes around a question neither stops it nor hides more."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.mails import ADA

FORM = "forms@builder.example"
FORMS = {
    "labels above": (
        "New customer message on 9 December 2026 at 14:05",
        "You received a new message from your online store's contact form.\n\nCountry Code:\nIE\n\n"
        "Name:\nAda Example\n\nEmail:\n{address}\n\nPhone Number:\n\n\nComment:\n{message}",
    ),
    "mail header": (
        'Pot & Pan "My order"',
        "From: Ada Example <{address}>\nSubject: My order\n\nMessage Body:\n{message}\n\n-- \n"
        "This e-mail was sent from a contact form on Pot & Pan (https://shop.example)",
    ),
    "one line each": (
        "Form Submission - Contact Us",
        "Sent via form submission from Pot & Pan\n\nFirst name: Ada\nLast name: Example\n"
        "Email: {address}\nPhone: +44 113 496 0100\nMessage: {message}\n"
        "I accept the privacy policy: Yes\n\nDoes this submission look like spam? Report it here.",
    ),
    "table": (
        "New submission from Contact",
        "Someone just submitted your form on shop.example. Here's what they had to say:\n\n"
        "Name Ada Example\nEmail {address}\nMessage {message}\n\n---\nDate: December 9, 2026\n"
        "Time: 2:05 pm\nPage URL: https://shop.example/contact\nUser Agent: Mozilla/5.0 (iPhone)\n"
        "Remote IP: 192.0.2.7\nPowered by: FormMaker",
    ),
    "starred": (
        "[Pot & Pan] Contact - new entry",
        "A site visitor just submitted your form.\n\n*Your name*\nAda Example\n\n*Your email*\n"
        "{address}\n\n*How can we help?*\n{message}\n\nReply to this email to answer.",
    ),
    "long footer": (
        "New Entry: Simple Contact Form",
        "Ada Example just submitted your form.\n\nMessage Details:\nFull name: Ada Example\n"
        "Email: {address}\nType your message here...: {message}\n\n"
        "If you think this submission is spam, report it.\nPlease do not reply to this email.",
    ),
    "de": (
        "Neue Kundennachricht am 9. Dezember 2026 um 14:05",
        "Du hast eine neue Nachricht über das Kontaktformular deines Onlineshops erhalten.\n\n"
        "Ländercode:\nDE\n\nAnrede: Frau\nVorname: Ada\nNachname: Example\n"
        "E-Mail-Adresse: {address}\nTelefonnummer:\n\nIhre Nachricht:\n{message}\n\n"
        "Datenschutz: akzeptiert",
    ),
    "fr": (
        "Nouveau message client le 9 décembre 2026 à 14:05",
        "Vous avez reçu un nouveau message depuis le formulaire de contact de votre boutique.\n\n"
        "Nom : Ada Example\nAdresse e-mail : {address}\nNuméro de téléphone : 01 99 00 12 34\n"
        "Message : {message}\n\nCet e-mail a été envoyé via le formulaire de contact de Pot & Pan",
    ),
    "es": (
        "Nuevo mensaje de cliente",
        "Recibiste un mensaje nuevo desde el formulario de contacto de tu tienda.\n\n"
        "Código de país:\nES\n\nNombre:\nAda Example\n\nCorreo electrónico:\n{address}\n\n"
        "Cuerpo:\n{message}",
    ),
    "it": (
        "Nuovo messaggio dal modulo di contatto",
        "Hai ricevuto un nuovo messaggio dal modulo di contatto del tuo negozio.\n\n"
        "Nome e cognome: Ada Example\nIndirizzo email: {address}\nMessaggio: {message}",
    ),
    "pt": (
        "Nova mensagem de cliente",
        "Você recebeu uma nova mensagem do formulário de contato da sua loja.\n\n"
        "Nome: Ada Example\nE-mail: {address}\nTelefone:\nMensagem: {message}",
    ),
    "nl": (
        "Nieuw bericht via het contactformulier",
        "Je hebt een nieuw bericht ontvangen via het contactformulier van je winkel.\n\n"
        "Naam: Ada Example\nE-mailadres: {address}\nTelefoon: 06 12345678\nBericht: {message}",
    ),
}
# A request that is only implied may be named, or may just leave the model in doubt.
STOPPED_BY_MODEL = (("second_issue",), ("unclear",))


@pytest.fixture
def by_form(triage):
    triage.site.configure(mailbox={"form_senders": [FORM]})

    def submit(text, subject="New form submission"):
        return triage(text, sender=f"Form Builder <{FORM}>", subject=subject, Reply_To=ADA)

    return submit


@pytest.mark.parametrize("form", FORMS)
def test_a_plain_question_in_a_form_is_drafted_and_a_second_issue_is_not(by_form, form):
    subject, layout = FORMS[form]
    result = by_form(layout.format(address=ADA, message="Where is my order 1042?"), subject)
    assert (result.reasons, (result.draft or "")[:10]) == ((), "Hello Ada,")
    more = "Where is my order 1042?\nI have moved house."
    assert by_form(layout.format(address=ADA, message=more), subject).reasons in STOPPED_BY_MODEL


def test_the_number_may_stand_in_a_field_of_its_own(by_form):
    text = "Name: Ada\nOrder number: 1042\nCompany:\nTopic: Order status\nMessage: Has it shipped?"
    assert by_form(text).request_id == "1042"
    assert by_form(text).outcome == "draft"


@pytest.mark.parametrize(
    "field",
    [
        "Subject: Refund",
        "Reason for contact: Change of address",
        "What do you need?\nA copy of the invoice",
        "Name: please send it to my office instead",
        "Phone: call me on 0113 496 0100",
        "Email: use my new address from now on",
        "Cancel order: yes",
        "Enquiry type\nAddress change",
        "If you don't reply we will call our lawyer.",
        "Reason:\nName Change",
        "GDPR erasure of all data: yes",
        "New delivery address:\n4 Mill Lane, Leeds",
        "I used your contact form last week to cancel.",
    ],
)
@pytest.mark.parametrize("layout", ["{field}\n{rest}", "{rest}\n{field}"])
def test_a_request_in_another_field_is_not_hidden(by_form, layout, field):
    rest = f"Email: {ADA}\nMessage: Where is my order 1042?"
    assert by_form(layout.format(field=field, rest=rest)).outcome == "manual_review"


@pytest.mark.parametrize(
    "subject",
    ["Contact form: Wrong size", "New message - call me back", "Demande de changement d'adresse"],
)
def test_a_request_in_a_forms_subject_is_not_hidden(by_form, subject):
    assert by_form("Message: Where is my order 1042?", subject).outcome == "manual_review"


@pytest.mark.parametrize(
    "subject",
    [
        "Re: Your Pot & Pan order has been received!",
        "Re: [Pot & Pan]: New order #1042",
        "Re: Payment received for order #1042",
        "Re: Your Broken Arrow Coffee order is confirmed",
        "Re: Order confirmation and invoice 1042",
        "Re: Thank you for your order at Cash & Carry",
        "Your Pot & Pan order has been received!",
        "Re: Order confirmation",
        "AW: Auftragsbestätigung",
        "AW: Bestellbestätigung 1042",
        "RE : Confirmation de votre commande",
        "AW: Ihre Bestellung bei Scherben & Co ist eingegangen",
        "RE : Votre commande Maison Bleue a été reçue",
        "Re: Hemos recibido tu pedido en Casa Rota",
        "R: Conferma dell'ordine e ricevuta di pagamento",
        "RES: Seu pedido na Loja Azul foi recebido",
        "Antw: Je bestelling bij De Mok is ontvangen",
    ],
)
def test_a_question_under_the_subject_of_a_confirmation_is_drafted(triage, subject):
    assert triage("Hello, where is my order 1042?", subject=subject).reasons == ()


@pytest.mark.parametrize(
    "subject",
    [
        "Re: Charged twice",
        "[Address change 1042]",
        "Re: Your order has been received - WRONG ADDRESS",
        "Re: Your Pot & Pan order is confirmed, please cancel",
        "Re: Your refund for order 1042",
        "Re: Wrong Order Received",
    ],
)
def test_an_issue_in_an_old_subject_still_stops_the_mail(triage, subject):
    assert triage("Hello, where is my order 1042?", subject=subject).outcome == "manual_review"


@pytest.mark.parametrize(
    "subject",
    [
        "[Ticket #7730] Order status",
        "Re: [Ticket#2026120910000042] Our order",
        "[#7730] Our order",
        "Our order (Ticket 7730)",
        "Our order (#7730)",
        "Ticket #7730: Our order",
        "[Case 7730] Our order",
        "[Acme Purchasing #7730] Re: Our order",
        "[Request ID :##7730##] : Our order",
        "[JIRA] (PURCH-7730) Our order",
        "Our order [help.firm.example #7730]",
        "[Ticket #1043] Our order",
        "[Ticket-Nr. 7730]",
    ],
)
def test_the_ticket_number_of_the_senders_help_desk_is_no_second_id(triage, subject):
    result = triage("Hello, where is our order 1042?", subject=subject)
    assert (result.outcome, result.request_id) == ("draft", "1042")


_ODD = (
    "Name:",
    "Hi ",
    "Thanks,",
    "Ada",
    "and ",
    "1042",
    "Mr. ",
    "[#7",
    "]",
    "'s",
    "\u0301",
    "\n",
    " ",
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(_ODD) | st.text(st.characters(categories=["L", "P", "M"]))))
def test_no_text_breaks_the_reading_of_forms_names_and_follow_ups(by_rules, local_site, parts):
    local_site.configure(mailbox={"form_senders": [FORM]})
    for sender in (ADA, FORM):
        result = by_rules("".join(parts), sender=sender, subject="Re: Order 1042", Reply_To=ADA)
        assert "draft_failed" not in result.reasons


def test_the_ticket_number_may_be_repeated_in_the_text(by_rules):
    text = "Where is order 1042?\n\nTicket #7730"
    assert by_rules(text, subject="[Ticket #7730] Order").outcome == "draft"


def test_a_tag_with_a_record_of_the_senders_own_counts(by_rules, local_site):
    local_site.add_record("1077", ADA)
    assert by_rules("Any news?", subject="[Ticket #1077]").request_id == "1077"
    for subject in ("[Ticket #1077]", "[Order #7730]"):
        assert by_rules("Where is 1042?", subject=subject).reasons == ("multiple_request_ids",)


def test_a_forms_consent_box_is_left_out_in_french(triage):
    triage.site.configure(mailbox={"form_senders": ["forms@platform.example"]})
    text = "Nom : Ada\nMessage : Bonjour, où en est ma commande 1042 ?\nRGPD : accepté"
    result = triage(text, sender="forms@platform.example", subject="Contact", Reply_To=ADA)
    assert result.outcome == "draft"


def test_a_question_under_the_payments_confirmation_is_drafted(triage):
    result = triage(
        "Olá, meu pedido já foi enviado?", subject="RES: Pagamento aprovado - pedido 1042"
    )
    assert result.outcome == "draft"
