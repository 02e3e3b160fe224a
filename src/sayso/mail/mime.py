"""A mail as a tree of parts, parsed by the standard library within fixed limits."""

import re
from collections.abc import Iterator
from email import errors
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import collapse_rfc2231_value
from functools import cached_property, partial
from io import BytesIO
from typing import cast

from sayso.mail.decoding import decode_text, decode_words
from sayso.mail.fields import MAX_HEADER_BYTES, POLICY, Fields, with_plain_newlines
from sayso.mail.message import UnreadableMail

MAX_NESTING = 30
MAX_PARTS = 2_000
MAX_PART_HEADER_BYTES = 1_000_000  # Of all parts together.
MAX_PARAMETER_BYTES = 4_000  # Of one Content-Type or Content-Disposition.
MAX_RAW_LINES = 1_000_000  # 25 MB of base64 has a third of that.
MAX_LINES_BY_DEPTH = 4_000_000  # The parser compares each line with each open boundary.

_MAIL_FIELD = re.compile(r"from|to|subject|date|message-id|received|mime-version|content-.+", re.I)
_WITH_PARAMETERS = ("content-type", "content-disposition")
# After these, all that the mail holds has still been read.
_HARMLESS = (
    errors.CloseBoundaryNotFoundDefect,
    errors.InvalidBase64PaddingDefect,
    errors.InvalidMultipartContentTransferEncodingDefect,
)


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
        """For the parser, which would open whatever is called "message/..."."""
        declared = super().get_content_type()
        return "application/octet-stream" if declared.startswith("message/") else declared

    @cached_property
    def content_type(self) -> str:
        declared = re.match(r"[\w.+-]{1,100}/[\w.+-]{1,100}", super().get_content_type(), re.ASCII)
        is_broken = self.get_content_maintype() == "multipart" and not self.children
        return declared[0] if declared and not is_broken else "text/plain"

    @property
    def children(self) -> list["Part"]:
        return cast(list[Part], self.get_payload()) if self.is_multipart() else []

    @cached_property
    def body(self) -> bytes:
        """Free of its transfer encoding; empty in a multipart."""
        return cast(bytes | None, self.get_payload(decode=True)) or b""

    @cached_property
    def filename(self) -> str:
        return decode_words(self.get_filename(""))

    @property
    def content_id(self) -> str:
        return self.first("content-id").strip("<> ").lower()

    def parameter(self, name: str) -> str:
        """Of Content-Type, in lower case."""
        return collapse_rfc2231_value(self.get_param(name, "")).lower()

    def body_text(self, max_bytes: int | None = None) -> str:
        return decode_text(self.body[:max_bytes], self.get_content_charset(""))

    def parts(self) -> Iterator["Part"]:
        """This part and all below it."""
        return cast(Iterator[Part], self.walk())


def read_parts(raw: bytes) -> Part:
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
