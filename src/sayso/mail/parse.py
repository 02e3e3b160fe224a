"""Raw bytes to a `Mail`."""

from sayso.mail.attachments import real_attachments
from sayso.mail.authentication import read_authentication
from sayso.mail.auto_replies import marked_auto_reply
from sayso.mail.body import read_body
from sayso.mail.bounces import read_bounce
from sayso.mail.forms import is_known_form, looks_like_a_form, shows_its_reply_address
from sayso.mail.forwards import is_forward
from sayso.mail.headers import headers_from, split_subject
from sayso.mail.message import Bounce, Mail, ReadingContext, UnreadableMail
from sayso.mail.mime import Part, is_damaged, read_parts
from sayso.mail.origin import as_sent_to_group, is_from_own_group
from sayso.mail.robots import Robot, find_robot, has_list_headers, is_sent_by_a_program
from sayso.mail.text import read_text

_NO_CONTEXT = ReadingContext()


def parse_mail(raw: bytes, context: ReadingContext = _NO_CONTEXT) -> Mail:
    """Read a whole mail, or raise `UnreadableMail`. The text is never cut short."""
    try:
        return _read(read_parts(raw), context)
    except (ValueError, TypeError, LookupError, RuntimeError) as error:
        # What the mail and CSS parsers raise on some malformed parameters, charsets and values.
        raise UnreadableMail("It is malformed.") from error


def _read(root: Part, context: ReadingContext) -> Mail:
    headers = as_received = headers_from(root)
    if is_from_own_group(root, context):
        headers = as_sent_to_group(headers, root, context)
    # The server's verdict is on the From that it saw, not on one that we recovered.
    checked_sender = headers.sender.address if headers.sender == as_received.sender else ""

    body = read_body(root)
    if overflow := split_subject(root)[1]:  # It may hold a request, so it is read as text.
        body.plain.insert(0, overflow)
        body.rich.insert(0, overflow)
    is_form = is_known_form(headers, context)
    text = read_text(body, headers, context, is_form=is_form)
    forwarded = is_forward(headers, text, body.files)
    bounce = None if is_form else read_bounce(root, headers, text.own, forwarded=forwarded)
    # A form builder adds list headers too, but shows its visitor's address.
    is_automated = is_sent_by_a_program(root, headers) and (
        not has_list_headers(root) or shows_its_reply_address(headers, text.full)
    )
    if not (is_form or bounce) and looks_like_a_form(
        headers, text.full, context, is_automated=is_automated
    ):
        is_form, text = True, read_text(body, headers, context, is_form=True)
        forwarded = is_forward(headers, text, body.files)
    if bounce:
        robot: Robot | None = Robot(_in_words(bounce))
    elif is_form:
        robot = Robot(sign) if (sign := marked_auto_reply(root)) else None
    else:
        robot = find_robot(root, headers, text.own, context)
    return Mail(
        headers=headers,
        text=text.own,
        full_text=text.full,
        hidden_text=text.hidden,
        attachments=real_attachments(body),
        robot=robot.sign if robot else None,
        bounce=bounce,
        forwarded=forwarded and not bounce,
        authentication=read_authentication(root, checked_sender, context),
        action_needed=robot.action_needed if robot else None,
        is_damaged=is_damaged(root),
        is_form=is_form and not robot,
    )


def _in_words(bounce: Bounce) -> str:
    if bounce.failed:
        return "It is a notice that a mail could not be delivered."
    return "It is a delivery notice that reports no failure."
