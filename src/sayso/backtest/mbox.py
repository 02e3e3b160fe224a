"""Splits an mbox file of any size, a block at a time.

The standard library opens the file for writing, and splits at every line that starts with "From ".
Several programs leave such lines in a body as they are.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import BinaryIO, NamedTuple

BLOCK_BYTES = 1024 * 1024

_OVERLAP = 2048  # Longer than any match, so that one is whole in some block.
_END = rb"(?:\r*\n|\r)"
_DATE = rb"[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]?\d \d\d?:\d\d[-+:\w ]{0,30}\d{4}"
_SEPARATOR = re.compile(
    rb"From (?<=[\r\n]From )(?:[^\r\n]{0,300}? %s[^\r\n]{0,40}%s"
    # With no date in the usual form, it takes an envelope's sender and a header below it.
    rb"|(?:|(?:-|MAILER-DAEMON|[^\s@]{1,200}@)[^\r\n]{0,300})%s(?=[!-9;-~]{1,80}:))"
    % (_DATE, _END, _END)
)
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*From (?!\s*:)[^\r\n]*%s?" % _END)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)


class Span(NamedTuple):
    start: int
    end: int
    date: datetime | None  # Of the line above it.


def is_mbox(head: bytes) -> bool:
    return _FIRST_LINE.match(head) is not None


def starts_with_separator(head: bytes) -> bool:
    """A stricter sign, for a file that nothing else says is an mbox."""
    return _SEPARATOR.match(b"\n" + head, 1) is not None


def spans_in(file: BinaryIO) -> Iterator[Span]:
    """Where each mail stands. The caller may read from the file in between."""
    file.seek(0)
    first = _FIRST_LINE.match(file.read(_OVERLAP))
    start, date = (first.end(), _date_in(first[0])) if first else (0, None)
    offset = max(start - 1, 0)
    while True:
        file.seek(offset)
        block = file.read(BLOCK_BYTES + _OVERLAP)
        is_last = len(block) < BLOCK_BYTES + _OVERLAP
        for line in _SEPARATOR.finditer(block):
            if is_last or line.start() <= BLOCK_BYTES:
                yield Span(start, offset + line.start(), date)
                start, date = offset + line.end(), _date_in(line[0])
        if is_last:
            yield Span(start, offset + len(block), date)
            return
        offset += BLOCK_BYTES


def unescaped(raw: bytes) -> bytes:
    return _ESCAPED_FROM.sub(rb"\1", raw) if b">From " in raw else raw


def _date_in(line: bytes) -> datetime | None:
    if found := re.search(_DATE, line):
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(found[0].decode())
            return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None
