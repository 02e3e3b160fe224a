import pytest

from sayso.mail.message import Bounce
from tests.mail.samples import SHOP, mail, multipart, part, plain, read

OUR_REPLY = mail(
    "It is delayed. We will keep trying.",
    From=SHOP,
    To="ada@home.example",
    Message_ID="<reply@shop.example>",
    References="<earlier@shop.example>",
)
DAEMON = "Mail Delivery System <MAILER-DAEMON@mx.example>"


def delivery_report(action, status):
    fields = f"Final-Recipient: rfc822; Ada@home.example\nAction: {action}\nStatus: {status}"
    return multipart(
        "report; report-type=delivery-status",
        plain("About your message."),
        part(f"Reporting-MTA: dns; mx.example\n\n{fields}", Content_Type="message/delivery-status"),
        part(OUR_REPLY, Content_Type="message/rfc822"),
        From="relay@mx.example",
    )


@pytest.mark.parametrize(
    ("action", "status", "failed"),
    [("failed", "5.1.1", True), ("delayed", "4.4.1", False), ("relayed", "2.0.0", False)],
)
def test_a_delivery_report_is_tied_to_our_reply(action, status, failed):
    report = read(delivery_report(action, status))
    assert report.bounce == Bounce(failed, ("<reply@shop.example>",), ("ada@home.example",), status)
    assert report.robot
    assert not report.forwarded


@pytest.mark.parametrize(
    ("sender", "subject", "verdict", "failed"),
    [
        (DAEMON, "failure notice", "550 5.1.1 No such user", True),
        ("postmaster@mx.example", "Re: Order 1042", "550 5.1.1 No such user", True),
        ("relay@mx.example", "Unzustellbar: Order 1042", "550 5.1.1 No such user", True),
        (DAEMON, "Undeliverable: Order delayed", "550 5.1.1 No such user", True),
        (DAEMON, "Warning: message delayed 4 hours", "Connection timed out", False),
        (DAEMON, "Delivery Status Notification", "This is a warning message only.", False),
    ],
)
def test_a_bounce_in_plain_text_is_tied_to_our_reply(sender, subject, verdict, failed):
    body = f"<ada@home.example>: {verdict}\n\n--- A copy follows.\n\n".encode() + OUR_REPLY
    bounce = read(mail(body, From=sender, Subject=subject)).bounce
    assert (bounce.failed, bounce.message_ids) == (failed, ("<reply@shop.example>",))
    assert bounce.recipients == ("ada@home.example",)


def test_a_bounce_that_returns_nothing_is_tied_by_its_own_thread_headers():
    raw = mail("No such user.", From=DAEMON, References="<earlier@a> <reply@a>")
    assert read(raw).bounce.message_ids == ("<reply@a>",)


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "auto-replied"},
        {"Auto_Submitted": "Auto-Generated (notice)"},
        {"X_Autoreply": "yes"},
        {"Precedence": "bulk"},
        {"Return_Path": "<>"},
        {"List_Id": "<news.club.example>"},
        {"List_Unsubscribe": "<https://club.example/leave>", "From": "news@club.example"},
        {"From": "no-reply@parcels.example"},
        {"From": "ne-pas-repondre@colis.example"},
        {"From": "news-owner@club.example", "X_List_Administrivia": "yes"},
        {"Subject": "Automatic reply: Order 1041"},
        {"Subject": "Automatische Antwort: Bestellung 1041"},
        {"Subject": "Réponse automatique : commande 1041"},
        {"Subject": "Out of Office: Order 1041", "body": "I am on holiday until Monday."},
        {"Subject": "Out of office Re: Where is 1041?", "In_Reply_To": "<a@b>"},
        {"Subject": "AUTO: Ada Lind is out of the office (returning 4 January)"},
        {"Subject": "Abwesend", "body": "In dringenden Fällen hilft Bo."},
        {"body": "Hello,\nThis is an automated response. We have received the message."},
        {"Content_Type": "multipart/report; report-type=feedback-report"},
        {"Content_Type": "multipart/report; report-type=disposition-notification"},
    ],
    ids=str,
)
def test_automated_mail_is_recognised(headers):
    result = read(mail(**{"body": "Back on Monday."} | headers))
    assert result.robot
    assert result.bounce is None


@pytest.mark.parametrize(
    "headers",
    [
        {"body": "I'm out of office next week, where is 1042?"},
        {"Subject": "Out of office next week", "body": "Hold 1042 until I return."},
        {"Subject": "Out of office: 1042", "body": "Please deliver my order next door."},
        {"Subject": "Out of office", "body": "I have limited access to mail. Please cancel 1042."},
        {"Subject": "Re: Automatic reply: Order 1042"},
        {"Subject": "Auto: Bestellung 1042"},
        {"Subject": "Delivery failed for 1042", "body": "The courier said: 450 euros are due."},
        {"Subject": "Undeliverable parcel 1042"},
        {"Subject": "Fwd: Undeliverable: 1042", "body": "I got 550 5.1.1 user unknown. Why?"},
        {"body": "All I get is 'this is an automated message'. Where is 1042"},
        {"From": "postmaster@small-firm.example"},
        {"From": "bruno.reply@home.example"},
        {"From": "office-admin@firm.example"},
        {"From": "mdaemons@home.example"},
        {"Auto_Submitted": "no"},
        {"Auto_Submitted": "auto-forwarded"},
        {"X_Auto_Response_Suppress": "All"},
        {"List_Unsubscribe": "<https://crm.example/leave>", "In_Reply_To": "<a@b>"},
        {"Auto_Submitted": "auto-generated", "X_MS_Exchange_Inbox_Rules_Loop": SHOP},
    ],
    ids=str,
)
def test_a_person_is_not_taken_for_a_program(headers):
    assert read(mail(**headers), own_addresses=frozenset({SHOP})).robot is None


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("De vacaciones: 1042", "Estoy de vacaciones hasta el 12. Mejor después, gracias."),
        ("Abwesend: 1042", "Bin bis 12.1. im Urlaub. Neu: Packstation 112"),
        ("Out of office: 1042", "I'm away. You can reach me at Rose Cottage, Bath BA1 2AB."),
    ],
)
def test_a_place_or_a_wish_in_few_words_is_a_persons(subject, body):
    assert read(mail(body, Subject=subject, In_Reply_To="<a@b>")).robot is None


@pytest.mark.parametrize(
    ("sender", "subject", "body"),
    [
        ("ada@home.example", "Discount code", "WINTER10 gives an error. Any idea why?"),
        ("ada@home.example", "Delivered next door", "Nobody there has it."),
        ("ada@home.example", "Emails", "Please unsubscribe me and delete all data."),
        ("info@bakery.example", "Tassen", "Wir nehmen 40 weitere Tassen."),
    ],
)
def test_a_customers_topic_or_address_makes_no_campaign(sender, subject, body):
    raw = mail(body, From=sender, Subject=subject, List_Unsubscribe="<mailto:u@alias.example>")
    assert read(raw).robot is None


def test_a_form_builder_and_a_personal_provider_may_add_list_headers():
    unsubscribe = {"List_Unsubscribe": "<https://forms.example/u>"}
    form = {"From": "noreply@forms.example", "Reply_To": "jo@home.example"}
    assert read(mail("Jo\njo@home.example\nDo you wrap gifts?", **form, **unsubscribe)).is_form
    assert not read(mail("Any green ones left?", Feedback_ID="i1:Host", **unsubscribe)).robot


def test_a_newsletter_about_trouble_needs_no_action():
    letter = {"From": "newsletter@boxes.example", "Precedence": "bulk"}
    result = read(mail("Ours never get lost.", Subject="No more failed deliveries", **letter))
    assert (bool(result.robot), result.action_needed) == (True, None)


def notice(subject, body):
    return read(mail(body, From="no-reply@firm.example", Subject=subject))


@pytest.mark.parametrize(
    "footer",
    [
        "We will never ask for your password.",
        "We are committed to preventing fraudulent emails.",
        "Wir werden Sie nie per E-Mail nach Ihrem Passwort fragen.",
        "Vous disposez d'un droit d'accès et d'opposition.",
        "We will respond within 2 business days.",
    ],
)
def test_a_footer_makes_no_stop_of_a_routine_notice(footer):
    assert not notice("Your statement", f"It is ready.\n\n{footer}").action_needed


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        ("Request opened: Summer sale mug", "Please respond by 9 Jan."),
        ("Help with an order they placed", "It broke. Reply within 48 hours."),
        ("Receipt number 0912", "Your response is due on February 3."),
        ("Delivered back to sender", "The item was not collected."),
    ],
)
def test_a_harmless_word_in_the_subject_hides_no_demand(subject, body):
    assert notice(subject, body).action_needed
