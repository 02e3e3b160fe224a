"""A text as lines with their quote depth, and the openings that can stand among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

_QUOTE_MARKS = re.compile(r"(?: {0,3}>)*+")
_DIRECTION_MARKS = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Line:
    raw: str
    depth: int  # How many ">" marks it has.
    content: str  # Without them, and with its white space tidied.


class OpeningKind(Enum):
    ATTRIBUTION = auto()  # "On Monday, Ada wrote:"
    HEADER_BLOCK = auto()  # "From: ... Sent: ... Subject: ...", or "--- Original Message ---"
    FORWARD = auto()


@dataclass(frozen=True)
class Opening:
    kind: OpeningKind
    length: int  # In lines.
    certain: bool = True  # If not, only quote marks below it make it an opening.


def read_line(raw: str) -> Line:
    marks = _QUOTE_MARKS.match(raw)
    prefix = marks[0] if marks else ""
    if raw.startswith(">From "):  # How an mbox file escapes a line.
        raw, prefix = raw[1:], ""
    content = " ".join(_DIRECTION_MARKS.sub("", raw[len(prefix) :]).split())
    return Line(raw, prefix.count(">"), content)


def next_filled(lines: Sequence[Line], index: int) -> int:
    while index < len(lines) and not lines[index].content:
        index += 1
    return index
