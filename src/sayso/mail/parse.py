"""Raw bytes to a `Mail`."""

from sayso.mail import robots
from sayso.mail.attachments import real_attachments
from sayso.mail.authentication import read_authentication
from sayso.mail.body import read_body
from sayso.mail.bounces import read_bounce
from sayso.mail.forwards import is_forward, is_reply
from sayso.mail.headers import headers_from
from sayso.mail.message import Bounce, Headers, Mail, ReadingContext
from sayso.mail.mime import Part, read_parts
from sayso.mail.origin import as_sent_to_group, is_from_own_group, is_web_form
from sayso.mail.text import read_text

_NO_CONTEXT = ReadingContext()


def parse_mail(raw: bytes, context: ReadingContext = _NO_CONTEXT) -> Mail:
    """Read a whole mail, or raise `UnreadableMail`. The text is never cut short."""
    root = read_parts(raw)
    headers = as_received = headers_from(root.fields)
    if is_from_own_group(root.fields, context):
        headers = as_sent_to_group(headers, root.fields, context)
    # The server's verdict is on the From that it saw, not on one that we recovered.
    checked_sender = headers.sender.address if headers.sender == as_received.sender else ""

    body = read_body(root)
    is_form = is_web_form(headers, context)
    text = read_text(body, context.earlier_texts, is_reply=is_reply(headers), is_form=is_form)
    forwarded = is_forward(headers, text, body.files)
    bounce = None if is_form else read_bounce(root, headers, forwarded=forwarded)
    robot = _in_words(bounce) if bounce else _robot(root, headers, text.own, context)
    return Mail(
        headers=headers,
        text=text.own,
        full_text=text.full,
        hidden_text=text.hidden,
        attachments=real_attachments(body),
        robot=robot,
        bounce=bounce,
        forwarded=forwarded and not bounce,
        authentication=read_authentication(root.fields, checked_sender, context),
    )


def _in_words(bounce: Bounce) -> str:
    if bounce.failed:
        return "It is a notice that a mail could not be delivered."
    return "It is a delivery notice that reports no failure."


def _robot(root: Part, headers: Headers, own_text: str, context: ReadingContext) -> str | None:
    if is_web_form(headers, context):
        return robots.marked_auto_reply(root.fields)
    return (
        robots.report(root)
        or robots.marked_auto_reply(root.fields)
        or robots.worded_auto_reply(headers, own_text)
        or robots.machine_sender(root, headers, context)
        or (None if is_from_own_group(root.fields, context) else robots.list_mail(root.fields))
    )
