"""The header fields of a mail or part, as the standard library splits them."""

import re
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from typing import cast

from sayso.mail.decoding import decode_words

MAX_HEADER_BYTES = 200_000

_END_OF_HEADERS = re.compile(rb"\n\r?\n")


class _PlainHeaders(Compat32):
    """Gives each value as one line of text. The default policy parses a value at every look."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        text = value.encode("ascii", "surrogateescape").decode(errors="replace")  # RFC 6532
        return text.replace("\r", "").replace("\n", "").strip()


POLICY = _PlainHeaders()


class Fields(Message):
    """Names ignore case, and a missing field is empty."""

    def all(self, name: str) -> list[str]:
        """Topmost first. Encoded words are still encoded."""
        return self.get_all(name, [])

    def first(self, name: str) -> str:
        return self.get(name, "")

    def text(self, name: str) -> str:
        return decode_words(self.first(name))

    def keyword(self, name: str) -> str:
        """The first word of a value, in lower case."""
        return re.split(r"[\s;(]", self.first(name).lower(), maxsplit=1)[0]


def read_fields(raw: bytes) -> Fields:
    """Of a whole mail, or of its beginning."""
    head = _END_OF_HEADERS.split(with_plain_newlines(raw[:MAX_HEADER_BYTES]), maxsplit=1)[0]
    parser = BytesParser(Fields, policy=POLICY)
    return cast(Fields, parser.parsebytes(head, headersonly=True))


def with_plain_newlines(raw: bytes) -> bytes:
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    if b"\n" not in raw:
        return raw.replace(b"\r", b"\n")
    return raw.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
