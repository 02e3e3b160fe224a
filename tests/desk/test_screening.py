"""Which mail is ignored, which is a person's, and which automated mail a person must see."""

import pytest

from sayso.config.sources import MailboxSettings
from sayso.desk.case import screen
from sayso.desk.reasons import Reason
from tests.mail.samples import SHOP, file, mail, multipart, part, plain, read

MAILBOX = MailboxSettings.model_construct(address=SHOP)
ADA = "ada@home.example"
NO_REPLY = "no-reply@service.example"
UNSUBSCRIBE = {"List_Unsubscribe": "<https://relay.example/off>"}


def screened(body, **headers):
    return screen(mail(body, **headers), MAILBOX)


def is_a_persons(reading):
    return (reading.ignore, reading.mail.robot, reading.mail.bounce) == (None, None, None)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ("The lid is missing.", {"From": "noreply@shop.example", "Reply_To": ADA}),
        ("Hi", {"From": SHOP, "To": "office@shop.example", "Reply_To": ADA}),
        ("I never got it.", {"From": NO_REPLY, "Reply_To": ADA, "Subject": "Re: 1042 delivered"}),
        ("Is the red one in stock?", {"From": NO_REPLY, "Reply_To": f"Lind, Ada <{ADA}>"}),
        (f"Name: Ada\nE-Mail: {ADA}\nNachricht: Der Deckel fehlt.", {"From": NO_REPLY}),
        (f"Nom :\nAda\n\nE-mail :\n{ADA}\n\nMessage :\nBonjour", {"From": SHOP}),
        (
            "Hola",
            {"From": NO_REPLY, "Reply_To": ADA, "Subject": "Formulario de contacto"} | UNSUBSCRIBE,
        ),
        ("Hi", {"From": "www@host.example", "Reply_To": ADA, "Auto_Submitted": "auto-generated"}),
        (f"Email: {ADA}\nMessage: ten mugs", {"From": NO_REPLY, "Subject": "New order"}),
    ],
)
def test_a_form_that_is_not_listed_is_a_persons_mail_but_is_not_trusted(body, headers):
    reading = screened(body, **headers)
    assert is_a_persons(reading)
    assert (reading.is_form, reading.is_trusted_form, reading.author) == (True, False, ADA)
    assert reading.customer == headers["From"]


@pytest.mark.parametrize(
    "headers",
    [
        {"X_MS_Exchange_Inbox_Rules_Loop": "office@shop.example"},
        {"X_MS_Exchange_Inbox_Rules_Loop": "bo@old-brand.example"},
        {"X_MS_Exchange_ForwardingLoop": "office@shop.example;7f3a"},
        {"X_MS_Exchange_Generated_Message_Source": "Transport Rule Agent"},
    ],
    ids=str,
)
def test_mail_that_exchange_redirects_is_judged_as_it_was_sent(headers):
    marks = {"Auto_Submitted": "auto-generated"} | headers
    assert is_a_persons(screened("Any news?", **marks))
    assert screened("All done.", From=NO_REPLY, **marks).ignore is Reason.AUTOMATED


@pytest.mark.parametrize(
    ("sender", "body"),
    [
        (ADA, "Any news on 1042?"),
        (ADA, "Der Henkel hat einen Sprung."),
        (ADA, "Do you offer a discount to schools?"),
        ("info@firm.example", "When does 1042 leave?"),
        (ADA, "Mi pedido no ha llegado.\n\nUnsubscribe from this alias"),
    ],
)
def test_a_customer_whose_provider_adds_list_unsubscribe_is_a_person(sender, body):
    assert is_a_persons(screened(body, From=sender, **UNSUBSCRIBE))


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("Delivery failed", "The app says user unknown. Where did it go?"),
        ("Delivery problem", f"Logging in as {ADA} gives 'unknown user'. Send it again please."),
        ("Undeliverable", "Your form said 550 5.1.1 user unknown. The mug has no handle."),
        ("Unzustellbar", "An bo@shop.example kam 550 5.1.1 zurück. Ich möchte stornieren."),
        ("Out of office: 1042", "I am on holiday from Monday, so use 5 Elm Street, York."),
        ("On vacation: 1042", "I am on vacation. The people at number nine will take it in."),
        ("Abwesenheit: 1042", "Ich bin im Urlaub, schicken Sie es erst danach."),
        ("Returned mail", "Hi, bo@shop.example gives unknown user. 1042 should go to Bath."),
        ("Absence : 1042", "Je suis absente en mai. Nouvelle adresse : 3 rue Haute, Lille."),
        ("Ausente: 1042", "Estoy de vacaciones. Entréguenlo a mi vecina."),
        ("Assente: 1042", "Sono in ferie, spedite tutto a Bari."),
        ("De férias: 1042", "Estou de férias. A nova morada é no Porto."),
        ("Afwezig: 1042", "Ik ben afwezig, graag een week later."),
        ("Out of office: please cancel 1042", "I am on holiday."),
        ("Automatic reply: Order 1042", "That was no answer. I want my money back."),
        ("Order 1042", "This is an automated message, you say. Kindly look at 1042."),
    ],
)
def test_words_alone_never_ignore_a_mail_that_asks_for_something(subject, body):
    assert is_a_persons(screened(body, Subject=subject))


@pytest.mark.parametrize(
    "headers",
    [{"Auto_Submitted": "auto-generated"}, {"Subject": "Invitation: Out of office: talk"}],
    ids=str,
)
def test_a_persons_calendar_invitation_is_a_persons_mail_with_an_attachment(headers):
    event = part("BEGIN:VCALENDAR\nMETHOD:REQUEST\nEND:VCALENDAR", Content_Type="text/calendar")
    reading = screen(multipart("alternative", plain("On holiday"), event, **headers), MAILBOX)
    assert is_a_persons(reading)
    assert reading.mail.attachments


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("A payment of 40 EUR is disputed", "See your dashboard."),
        ("Case 77", "The cardholder's bank has started a chargeback."),
        ("Rücklastschrift zu 1042", "Der Betrag wurde abgezogen."),
        ("Dossier 77", "Un acheteur a ouvert un litige."),
        ("Shipment 77", "We were unable to deliver the parcel.\n\nIt waits at the depot."),
        ("Ihre Sendung", "Das Paket konnte nicht\nzugestellt werden."),
        ("Envío 77", "No hemos podido entregar el paquete."),
        ("Spedizione 77", "Il pacco è in giacenza."),
        ("Objeto 77", "Não foi possível entregar a encomenda."),
        ("Zending 77", "We konden het pakket niet bezorgen."),
        ("Case 77", "Submit the passport copy no later than 14 January 2027."),
        ("Case 77", "If you do not respond within 14 days, the file is closed."),
        ("Az. 77", "Bitte reichen Sie die Unterlagen bis zum 14. Januar ein."),
        ("Dossier 77", "Vous devez fournir la pièce avant le 14 janvier."),
        ("Zaak 77", "Reageer uiterlijk 14 januari."),
        ("Parcel 77", "The driver found nobody at home."),
        ("Expediente 77", "Dispone de diez días para contestar."),
        ("Pago 77", "Se ha abierto una disputa."),
        ("Az. 77", "Wenn Sie nicht bis zum 14. Januar antworten, entscheiden wir nach Aktenlage."),
        ("Parcel 77", "This is an automated message to say that delivery failed."),
        ("Application received", "Upload the contract within ten days."),
        ("Dispute opened", "Our newsletter has tips on evidence."),
        ("Your payout failed", "The bank sent it back."),
        ("Order 1042", "The buyer has requested a refund."),
    ],
)
@pytest.mark.parametrize(
    "marks", [{"From": NO_REPLY}, {"Precedence": "bulk"} | UNSUBSCRIBE], ids=["no-reply", "bulk"]
)
def test_automated_mail_on_which_the_business_must_act_is_not_ignored(subject, body, marks):
    reading = screened(body, Subject=subject, **marks)
    assert reading.ignore is None
    assert reading.mail.robot
    assert reading.mail.action_needed


def test_a_carriers_failed_delivery_is_no_bounce():
    body = "Nobody was in, so the parcel is at the depot."
    reading = screened(body, Subject="Delivery failed", From=NO_REPLY, Return_Path="<>")
    assert (reading.ignore, reading.mail.bounce) == (None, None)


@pytest.mark.parametrize(
    ("subject", "body", "headers"),
    [
        ("New order #1043", f"Email: {ADA}\nComment: a gift", {"From": NO_REPLY, "Reply_To": ADA}),
        ("Neue Bestellung 1043", "Bitte versenden Sie bald.", {"From": NO_REPLY, "Reply_To": ADA}),
        ("Payment received", "If you wish to dispute it, see our help.", {"From": NO_REPLY}),
        ("Your receipt", "You have 180 days to open a dispute.", {"From": NO_REPLY}),
        ("Pickup booked", "A driver comes tomorrow. Please do not reply.", {"From": NO_REPLY}),
        ("On its way", "It will be delivered by 5 January.\nTrack my order", {"From": NO_REPLY}),
        ("Update", "Delivery failed today. No action is needed.", {"From": NO_REPLY}),
        (
            "Hello",
            "All is set up.",
            {"From": "noreply@m.tool.example", "Reply_To": "a@tool.example"},
        ),
        ("Webinar: win every chargeback", "The deadline is Friday.", {"From": NO_REPLY}),
        ("Ready for spring?", "20% off all tape. Deadline: Friday! Unsubscribe", UNSUBSCRIBE),
        (
            "Nouveautés",
            "Nos cartons sont là. Se désabonner",
            {"From": "hello@box.example"} | UNSUBSCRIBE,
        ),
        ("Re: 1042", "Away until the deadline. Can you wait?", {"Auto_Submitted": "auto-replied"}),
        ("Automatic reply: 1042", "I am away. For urgent matters please contact Bo.", {}),
        (
            "Abwesenheit: 1042",
            "Hallo,\n\nich bin bis 4. Mai abwesend. Bitte wenden Sie sich an Bo."
            "\n\nViele Grüße\nAda\nUlmenstraße 3",
            {},
        ),
        (
            "Re: 1042",
            "Got it.",
            {"Auto_Submitted": "auto-generated", "X_MS_Exchange_Inbox_Rules_Loop": ADA},
        ),
        ("3 stops", "A payment is disputed", {"From": SHOP, "Auto_Submitted": "auto-generated"}),
    ],
)
def test_routine_notices_marketing_and_absence_notices_stay_ignored(subject, body, headers):
    assert screened(body, Subject=subject, **headers).ignore is Reason.AUTOMATED


WITH_A_FILE = multipart("mixed", plain("Where is 1042?"), file(b"%PDF", "application/pdf"))


@pytest.mark.parametrize(
    "raw",
    [
        b"From: ada@home.example\nbroken fold\nReply-To: bo@work.example\n\nWhere is 1042?",
        b"From: ada@home.example\nfrom : bo@work.example\n\nWhere is 1042?",
        WITH_A_FILE.replace(b'boundary="=_mixed"', b"boundary=wrong"),
        WITH_A_FILE.replace(b"1042?\r\n--=_mixed", b"1042?\r\n--=_mixed--\r\n--=_mixed"),
        mail("V2hlcmUgaXMgMTA0Mj8=\nQ2FuY2VsIGl0", Content_Transfer_Encoding="base64"),
    ],
    ids=["broken line", "second sender", "wrong boundary", "part after the end", "base64"],
)
def test_a_mail_whose_structure_is_broken_goes_to_a_person_with_its_text(raw):
    reading = screen(raw, MAILBOX)
    assert (reading.ignore, reading.problem) == (None, Reason.UNREADABLE)
    assert "Where is 1042?" in reading.mail.text


def test_a_customer_who_mentions_the_contact_form_is_no_form():
    reading = screened("Your contact form is down.\nQuestion: where is 1042?")
    assert (reading.is_form, reading.author) == (False, ADA)


@pytest.mark.parametrize("sender", ["noreply@shop.example", "web@shop.example"])
@pytest.mark.parametrize(
    "body",
    [
        "Name: Jo\nTelefon: 0171 223344\nWunschzeit: vormittags",
        "Naam: Piet\nE-mailadres: piet@home.example\nAantal: 200 mokken",
        "Ada\nada@home.example\nDo these go in the dishwasher?",
    ],
)
def test_a_form_is_known_without_a_field_called_message(sender, body):
    result = read(mail(body, From=sender, Subject="Website"), own_addresses=frozenset({SHOP}))
    assert result.is_form
