"""The log as CSV, in pieces."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from functools import cache

from sayso.review.action_log.cells import as_text
from sayso.review.action_log.entries import ActionLog, Line

COLUMNS = (
    *("Time", "Event", "By", "Details", "Account", "Customer or recipient", "Subject"),
    *("Action", "Actor", "Id", "Message hash", "Entry hash"),
)


def as_csv(log: ActionLog, separator: str) -> Iterator[bytes]:
    yield codecs.BOM_UTF8 + _encoded([COLUMNS], separator)  # Without it, Excel assumes ANSI.
    for lines in log.batches():
        text = cache(as_text)  # Most cells repeat.
        rows = ([_time(line), *map(text, _words(line))] for line in lines)
        yield _encoded(rows, separator)


def _time(line: Line) -> str:
    """With its offset, no spreadsheet takes it for a time of its own, so it needs no mark."""
    return line.at.isoformat(timespec="seconds")


def _words(line: Line) -> list[str]:
    entry = line.entry
    words = (line.event, line.actor, line.particulars, line.account, line.party, line.subject)
    hashes = (f"sha256:{each}" if each else "" for each in (entry.data.get("hash"), line.link))
    return [*words, entry.action, entry.actor, entry.subject_id, *hashes]


def _encoded(rows: Iterable[Iterable[str]], separator: str) -> bytes:
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    return file.getvalue().encode()
