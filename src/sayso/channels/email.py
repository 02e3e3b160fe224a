"""What all mail providers share: composing an approved mail, and recognising its sent copy."""

import re
from datetime import timedelta
from email import message_from_bytes, policy

from sayso.channels.mailbox import Fetched
from sayso.gate.approval import ID_PATTERN
from sayso.gate.mail_draft import EmailDetails
from sayso.gate.outcome import Outgoing
from sayso.mail import compose
from sayso.mail.headers import read_headers
from sayso.mail.message import Headers
from sayso.text import one_line

MAX_COPY_BYTES = 50_000_000
CLOCK_SKEW = timedelta(minutes=5)  # Between us and a provider.
FILING_TIME = timedelta(hours=1)  # The latest that a provider dates a copy after its send.
OUR_MESSAGE_ID = re.compile(rf"<({ID_PATTERN})@")

_OUR_MARK = re.compile(rf"^{compose.APPROVAL_HEADER}:\s*({ID_PATTERN})".encode(), re.I | re.M)
_FOLD = ",\r\n "
# RFC 3834, and Exchange's own field: no absence notice answers such a mail, and no desk.
_AUTOMATIC = b"Auto-Submitted: auto-generated\r\nX-Auto-Response-Suppress: OOF, AutoReply\r\n"
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")


class _AutomaticLetter(compose.Letter):
    """A mail that no person wrote or read before it left."""


def letter_of(outgoing: Outgoing) -> compose.Letter:
    """Turn an approved draft into the letter that is composed and sent."""
    draft = outgoing.draft
    details = EmailDetails.model_validate(draft.details)
    kind = _AutomaticLetter if details.is_automatic else compose.Letter
    return kind(
        approval_id=outgoing.approval_id,
        date=outgoing.attempted_at,
        from_address=details.from_address,
        from_name=details.from_name,
        to=draft.recipient_id,
        cc=details.cc,
        bcc=details.bcc,
        subject=draft.subject,
        text=draft.message_text,
        in_reply_to=details.in_reply_to,
        references=details.references,
        files=tuple(
            compose.File(file.filename, file.content_type, content)
            for file, content in zip(draft.attachments, outgoing.contents, strict=True)
        ),
    )


def compose_without_bcc(letter: compose.Letter) -> bytes:
    """Compose a mail for SMTP, where the envelope carries the Bcc recipients."""
    marks = _AUTOMATIC if isinstance(letter, _AutomaticLetter) else b""
    return marks + compose.compose(letter)


def compose_with_bcc(letter: compose.Letter) -> bytes:
    """Compose a mail for a provider that reads all recipients from the headers."""
    bcc = f"Bcc: {_FOLD.join(letter.bcc)}\r\n" if letter.bcc else ""
    return bcc.encode() + compose_without_bcc(letter)


def is_copy_of(raw: bytes, letter: compose.Letter) -> bool:
    """Tell whether a mail has the letter's mark, thread, recipient and text.

    A server may have added a footer.
    """
    return (
        mark_of(raw) == letter.approval_id
        and _is_addressed_as(read_headers(raw), letter.to, letter.in_reply_to)
        and one_line(letter.text) in _text_of(raw)
    )


def proves_send(copy: Fetched, letter: compose.Letter, *, by_mark_only: bool) -> bool:
    """Tell whether a copy proves the send, at a provider that may drop both of our marks.

    Without a mark, only the copy's date tells it from an earlier mail with the same words.
    """
    if by_mark_only or mark_of(copy.raw):
        return is_copy_of(copy.raw, letter)
    began = letter.date.replace(microsecond=0)  # Providers keep whole seconds.
    return began <= copy.received_at <= began + FILING_TIME and says_the_same(
        copy.raw, letter.to, letter.subject, letter.text, letter.in_reply_to
    )


def says_the_same(raw: bytes, to: str, subject: str, text: str, in_reply_to: str | None) -> bool:
    """Tell whether a mail has exactly this recipient, thread, subject and text."""
    headers = read_headers(raw)
    return (
        _is_addressed_as(headers, to, in_reply_to)
        and one_line(headers.subject) == one_line(subject)
        and _text_of(raw) == one_line(text)
    )


def mark_of(raw: bytes) -> str | None:
    """Return the approval id that a mail carries in our header or in its Message-ID."""
    if mark := _OUR_MARK.search(_END_OF_HEADERS.split(raw, maxsplit=1)[0]):
        return mark[1].decode()
    ours = OUR_MESSAGE_ID.match(read_headers(raw).message_id or "")
    return ours[1] if ours else None


def _is_addressed_as(headers: Headers, to: str, in_reply_to: str | None) -> bool:
    same_thread = headers.in_reply_to == ((in_reply_to,) if in_reply_to else ())
    return same_thread and to.lower() in (each.address for each in headers.to)


def _text_of(raw: bytes) -> str:
    try:
        body = message_from_bytes(raw, policy=policy.default).get_body(("plain",))
        return one_line(body.get_content()) if body else ""
    except Exception:  # The parser fails in many ways on odd mail, and never on ours.
        return ""
