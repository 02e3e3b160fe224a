"""Parses a mail into header fields and a tree of parts, within fixed limits.

The standard library does the parsing. Text comes out decoded and safe to store.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import errors, policy
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import collapse_rfc2231_value
from functools import cached_property, partial
from io import BytesIO
from typing import cast

import webencodings

from sayso.mail.message import UnreadableMail

_LINE_BREAK = re.compile(r"\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
_CONTROL = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
# The library's time grows with the square of a value's length, so a long one goes in pieces.
_PIECE = re.compile(r".{1,2000}(?:\s|\Z)|.{2000}", re.DOTALL)

MAX_HEADER_BYTES = 200_000
MAX_NESTING = 30
MAX_PARTS = 2_000
MAX_PART_HEADER_BYTES = 1_000_000  # Of all parts together.
MAX_PARAMETER_BYTES = 4_000  # Of one Content-Type or Content-Disposition.
MAX_RAW_LINES = 1_000_000  # 25 MB of base64 has a third of that.
MAX_LINES_BY_DEPTH = 4_000_000  # The parser compares each line with each open boundary.

_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_MAIL_FIELD = re.compile(r"from|to|subject|date|message-id|received|mime-version|content-.+", re.I)
_WITH_PARAMETERS = ("content-type", "content-disposition")
# After these, all that the mail holds has still been read.
_HARMLESS = (
    errors.CloseBoundaryNotFoundDefect,
    errors.InvalidBase64PaddingDefect,
    errors.InvalidMultipartContentTransferEncodingDefect,
)


class _PlainHeaders(Compat32):
    """Gives each value as one line of text. The default policy parses a value at every look."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        text = value.encode("ascii", "surrogateescape").decode(errors="replace")  # RFC 6532
        return text.replace("\r", "").replace("\n", "").strip()


POLICY = _PlainHeaders()


class Fields(Message):
    """The header fields of a mail or part. Names ignore case, and a missing field is empty."""

    def all(self, name: str) -> list[str]:
        """Every value of a field, topmost first, with its encoded words not yet decoded."""
        return self.get_all(name, [])

    def first(self, name: str) -> str:
        return self.get(name, "")

    def text(self, name: str) -> str:
        """The first value of a field, decoded."""
        return decode_words(self.first(name))

    def keyword(self, name: str) -> str:
        """The first word of a value, in lower case."""
        return re.split(r"[\s;(]", self.first(name).lower(), maxsplit=1)[0]


def read_fields(raw: bytes) -> Fields:
    """Parse only the headers of a mail. Its first bytes are enough."""
    head = _END_OF_HEADERS.split(with_plain_newlines(raw[:MAX_HEADER_BYTES]), maxsplit=1)[0]
    parser = BytesParser(Fields, policy=POLICY)
    return cast(Fields, parser.parsebytes(head, headersonly=True))


class _Limits:
    """Counts one mail as the parser builds it, so that a refusal comes early."""

    def __init__(self, lines: int) -> None:
        if lines > MAX_RAW_LINES:
            raise UnreadableMail(f"It has more than {MAX_RAW_LINES:,} lines as sent.")
        self._deepest = min(MAX_NESTING, MAX_LINES_BY_DEPTH // max(lines, 1))
        self._parts = 1
        self._header_bytes = 0

    def count_part(self, depth: int) -> None:
        self._parts += 1
        if depth > self._deepest:
            raise UnreadableMail(f"Its parts are nested more than {self._deepest} deep.")
        if self._parts > MAX_PARTS:
            raise UnreadableMail(f"It has more than {MAX_PARTS:,} parts.")

    def count_header(self, name: str, value: str, bytes_in_part: int) -> None:
        self._header_bytes += len(name) + len(value) + 2
        if (
            bytes_in_part >= MAX_HEADER_BYTES
            or self._header_bytes > MAX_PART_HEADER_BYTES
            or (name.lower() in _WITH_PARAMETERS and len(value) > MAX_PARAMETER_BYTES)
        ):
            raise UnreadableMail("Its headers are too long.")


class Part(Fields):
    """One part of the tree. An enclosed mail or report is one part, and is not opened."""

    def __init__(self, limits: _Limits, policy: Compat32 = POLICY) -> None:
        super().__init__(policy)
        self._limits = limits
        self._depth = 0
        self._header_bytes = 0

    def attach(self, payload: Message | str) -> None:
        cast(Part, payload)._depth = self._depth + 1
        self._limits.count_part(self._depth + 1)
        super().attach(payload)

    def set_raw(self, name: str, value: str) -> None:
        self._header_bytes += len(name) + len(value) + 2
        self._limits.count_header(name, value, self._header_bytes)
        super().set_raw(name, value)

    def get_content_type(self) -> str:
        """Report "message/..." as a plain file, so that the parser does not open it."""
        declared = super().get_content_type()
        return "application/octet-stream" if declared.startswith("message/") else declared

    @cached_property
    def content_type(self) -> str:
        """The declared type, or text/plain if that is malformed or a multipart has no parts."""
        declared = re.match(r"[\w.+-]{1,100}/[\w.+-]{1,100}", super().get_content_type(), re.ASCII)
        is_broken = self.get_content_maintype() == "multipart" and not self.children
        return declared[0] if declared and not is_broken else "text/plain"

    @property
    def children(self) -> list["Part"]:
        return cast(list[Part], self.get_payload()) if self.is_multipart() else []

    @cached_property
    def body(self) -> bytes:
        """The content without its transfer encoding. Empty for a multipart."""
        return cast(bytes | None, self.get_payload(decode=True)) or b""

    @cached_property
    def filename(self) -> str:
        return decode_words(self.get_filename(""))

    @property
    def content_id(self) -> str:
        return self.first("content-id").strip("<> ").lower()

    def parameter(self, name: str) -> str:
        """A parameter of Content-Type, in lower case."""
        return collapse_rfc2231_value(self.get_param(name, "")).lower()

    def body_text(self, max_bytes: int | None = None) -> str:
        return decode_text(self.body[:max_bytes], self.get_content_charset(""))

    def parts(self) -> Iterator["Part"]:
        """This part and all below it."""
        return cast(Iterator[Part], self.walk())


def read_parts(raw: bytes) -> Part:
    """Parse a whole mail into its tree of parts. Raises `UnreadableMail` past a limit."""
    data = with_plain_newlines(raw)
    limits = _Limits(lines=data.count(b"\n") + data.count(b"\r"))
    root = BytesParser(partial(Part, limits), policy=POLICY).parse(BytesIO(data))
    if not any(map(_MAIL_FIELD.fullmatch, root.keys())):
        raise UnreadableMail("It has no mail headers.")
    return cast(Part, root)


def is_damaged(root: Part) -> bool:
    """Whether a broken header block, multipart or encoding may hide something from us.

    A body's defects show only once it has been read.
    """
    return any(
        any(not isinstance(defect, _HARMLESS) for defect in part.defects)
        or (part.epilogue and f"--{part.get_boundary()}\n" in part.epilogue)
        for part in root.parts()
    )


def clean(text: str) -> str:
    """Remove control characters and lone surrogates. Newlines and tabs stay."""
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", _LINE_BREAK.sub("\n", text)))


def clean_line(text: str) -> str:
    """Like `clean`, and with all white space collapsed to single spaces."""
    return " ".join(clean(text).split())


def decode_text(data: bytes, label: str) -> str:
    """Decode a part's bytes as a browser would. A wrong charset label only garbles letters."""
    return clean(webencodings.decode(data, webencodings.lookup(label) or webencodings.UTF8)[0])


def decode_words(value: str) -> str:
    """A header's text on one line, with its RFC 2047 words decoded."""
    if "=?" in value:
        with suppress(Exception):  # The library raises assorted errors on malformed words.
            pieces = (policy.default.header_factory("subject", p) for p in _PIECE.findall(value))
            value = "".join(pieces)
    return clean_line(value)


def with_plain_newlines(raw: bytes) -> bytes:
    """Drop a leading BOM and blank lines, and end every line with LF."""
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n")
    if b"\n" not in raw:
        return raw.replace(b"\r", b"\n")
    return raw.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
