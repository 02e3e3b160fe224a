"""What can be told of a mail without reading its body. Nothing here raises."""

import hashlib
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from sayso.mail.addresses import parse_addresses
from sayso.mail.fields import Fields, read_fields, split_fields, with_plain_newlines
from sayso.mail.message import Address, Headers

# The fields that the author's client writes. Servers add the others on the way.
_AUTHORED = ("message-id", "date", "from", "reply-to", "to", "cc", "subject", "in-reply-to")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,995}>")
_BARE_MESSAGE_ID = re.compile(r"[!-;=?A-~]{1,500}@[!-;=?-~]{1,490}")


def read_headers(raw: bytes) -> Headers:
    """The decoded headers. What is missing or malformed comes back empty."""
    return headers_from(read_fields(raw))


def fingerprint(raw: bytes) -> str:
    """A digest that two deliveries of one mail share, and two different mails do not."""
    data = with_plain_newlines(raw)
    fields, body_start = split_fields(data)
    digest = hashlib.sha256()
    for name in _AUTHORED:
        for value in fields.values.get(name, []):
            digest.update(b"%s:%s\n" % (name.encode(), b" ".join(value.split())))
    digest.update(b"\n" + data[body_start:].rstrip(b"\r\n"))
    return digest.hexdigest()


def headers_from(fields: Fields) -> Headers:
    return Headers(
        sender=sole_address(fields, "from"),
        reply_to=_addresses(fields, "reply-to"),
        to=_addresses(fields, "to"),
        cc=_addresses(fields, "cc"),
        subject=fields.text("subject"),
        message_id=next(iter(message_ids(fields.text("message-id"))), None),
        in_reply_to=message_ids(fields.text("in-reply-to")),
        references=message_ids(fields.text("references")),
        date=_date(fields.text("date")),
    )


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


def _addresses(fields: Fields, name: str) -> tuple[Address, ...]:
    found = (each for value in fields.all(name) for each in parse_addresses(value))
    return tuple(each for each in found if each.address)


def _date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value[:200])
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError, TypeError):
        return None
