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
def test_a_robots_mail_is_recognised(headers):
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
def test_a_person_is_not_taken_for_a_robot(headers):
    assert read(mail(**headers), own_addresses=frozenset({SHOP})).robot is None
