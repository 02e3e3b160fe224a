"""What can be told of a mail without reading its body. Nothing here raises."""

import hashlib
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from sayso.mail.addresses import parse_addresses
from sayso.mail.fields import MAX_HEADER_BYTES, Fields, read_fields, with_plain_newlines
from sayso.mail.message import Address, Headers

MAX_SUBJECT_CHARS = 1_000  # More than a reply may have, so a mail with a cut subject stops.

# The fields that the author's client writes. Servers add the others on the way.
_AUTHORED = b"message-id date from reply-to to cc subject in-reply-to".split()
_FIELD = re.compile(rb"^([!-9;-~]{1,200})[ \t]*:", re.MULTILINE)
_STRAY_LINE = re.compile(rb"\A[ \t]|^(?![ \t]|[!-9;-~]{1,200}[ \t]*:)", re.MULTILINE)
_WELL_KNOWN = re.compile(
    rb"^(?:from|to|subject|date|message-id|mime-version|content-[a-z-]{1,30}|x-[a-z-]{1,60}):",
    re.IGNORECASE | re.MULTILINE,
)
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,995}>")
_BARE_MESSAGE_ID = re.compile(r"[!-;=?A-~]{1,500}@[!-;=?-~]{1,490}")


def read_headers(raw: bytes) -> Headers:
    """The decoded headers. What is missing or malformed comes back empty."""
    return headers_from(read_fields(raw))


def fingerprint(raw: bytes) -> str:
    """A digest that two deliveries of one mail share, and two different mails do not.

    Digests are stored, so this reads the bytes itself: no parser's release may change one.
    """
    data = with_plain_newlines(raw)
    head = data[: MAX_HEADER_BYTES + 1].partition(b"\n\n")[0][:MAX_HEADER_BYTES]
    body_start = len(head) + 2
    last_known = max((field.start() for field in _WELL_KNOWN.finditer(head)), default=0)
    if stray := _STRAY_LINE.search(head, last_known):  # A body without its blank line.
        head, body_start = head[: stray.start()], stray.start()
    pieces = _FIELD.split(head)
    fields = list(zip(map(bytes.lower, pieces[1::2]), pieces[2::2], strict=True))
    digest = hashlib.sha256()
    for name in _AUTHORED:
        for value in (value for each, value in fields if each == name):
            digest.update(b"%s:%s\n" % (name, b" ".join(value.split())))
    digest.update(b"\n" + data[body_start:].rstrip(b"\r\n"))
    return digest.hexdigest()


def headers_from(fields: Fields) -> Headers:
    return Headers(
        sender=sole_address(fields, "from"),
        reply_to=_addresses(fields, "reply-to", strict=True),
        to=_addresses(fields, "to"),
        cc=_addresses(fields, "cc"),
        subject=split_subject(fields)[0],
        message_id=next(iter(message_ids(fields.text("message-id"))), None),
        in_reply_to=message_ids(fields.text("in-reply-to")),
        references=message_ids(fields.text("references")),
        date=_date(fields.text("date")),
    )


def split_subject(fields: Fields) -> tuple[str, str]:
    """The subject as far as it is kept, and the words that are left over."""
    subject = fields.text("subject")
    if len(subject) <= MAX_SUBJECT_CHARS:
        return subject, ""
    start = subject[: MAX_SUBJECT_CHARS - 1]
    last_word = start.rfind(" ") + 1  # It is repeated, since the cut may fall inside it.
    return f"{start}…", f"…{subject[last_word:]}"


def arrival_of(fields: Fields) -> datetime | None:
    """By the clock of the last server on its way, else by its author's."""
    return _date(fields.first("received").rpartition(";")[2]) or _date(fields.text("date"))


def sole_address(fields: Fields, name: str) -> Address:
    """Empty if there are several: the server may have checked one while we read another."""
    values = fields.all(name)
    addresses = parse_addresses(values[0]) if len(values) == 1 else ()
    return addresses[0] if len(addresses) == 1 else Address("")


def message_ids(value: str) -> tuple[str, ...]:
    if _BARE_MESSAGE_ID.fullmatch(value):
        return (f"<{value}>",)
    # Some servers fold in the middle of a long id.
    return tuple(dict.fromkeys(_MESSAGE_ID.findall(value.replace(" ", ""))))


def _addresses(fields: Fields, name: str, *, strict: bool = False) -> tuple[Address, ...]:
    value = ", ".join(filter(None, fields.all(name)))
    return parse_addresses(value, strict=strict) if value else ()


def _date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value[:200])
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError, TypeError):
        return None
