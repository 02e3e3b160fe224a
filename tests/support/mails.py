"""Mails as customers, colleagues and servers write them."""

from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

SHOP = "help@shop.example"
ADA = "ada@customer.example"
QUESTION = "Hello,\n\nCould you tell me the status of request 1042?\n\nThanks,\nAda"


def mail(text=QUESTION, *, sender=ADA, to=SHOP, subject="My request", replying_to=None, **headers):
    """Builds a mail. Further headers are keywords, as `Reply_To=...`; None leaves one out."""
    message = EmailMessage(policy.SMTP.clone(max_line_length=998))
    fields = {
        "From": sender,
        "To": to,
        "Subject": subject,
        "Date": formatdate(),
        "Message-ID": make_msgid(domain="customer.example"),
    }
    if replying_to is not None:
        parent = replying_to["Message-ID"]
        fields["Subject"] = f"Re: {replying_to['Subject'].removeprefix('Re: ')}"
        fields["In-Reply-To"] = parent
        fields["References"] = f"{replying_to.get('References', '')} {parent}".strip()
    for name, value in (fields | {k.replace("_", "-"): v for k, v in headers.items()}).items():
        if value is not None:
            message[name] = value
    message.set_content(text)
    return message


def bounce_of(sent, action="failed", status="5.1.1", to=SHOP):
    headers = sent.as_string().partition("\n\n")[0]
    return parse(
        f"From: MAILER-DAEMON@mail.shop.example\nTo: {to}\nSubject: Delivery report\n"
        f"Message-ID: {make_msgid(domain='shop.example')}\nMIME-Version: 1.0\n"
        'Content-Type: multipart/report; report-type=delivery-status; boundary="b"\n\n'
        "--b\nContent-Type: text/plain\n\nA report on your message.\n"
        "--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; mail.shop.example\n\n"
        f"Final-Recipient: rfc822; {sent['To']}\nAction: {action}\nStatus: {status}\n\n"
        f"--b\nContent-Type: text/rfc822-headers\n\n{headers}\n\n--b--\n".encode()
    )


def parse(raw):
    return message_from_bytes(raw, policy=policy.default.clone(max_line_length=998))


def raw_of(message):
    if isinstance(message, bytes):
        return message
    return message.as_bytes(policy=message.policy.clone(linesep="\r\n"))


def text_of(message):
    return message.get_body(("plain",)).get_content().replace("\r\n", "\n").removesuffix("\n")
