"""The action log as a CSV file that is safe to open in a spreadsheet.

No text may become a formula, a number or a date there. Quoting does not prevent that, since Excel
looks at what stands inside the quotes. An apostrophe in front does.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

from babel import Locale

from sayso.config.schema import LANGUAGES
from sayso.review.action_log import ActionLog, Line
from sayso.text import visible

Separator = Literal["comma", "semicolon"]
SEPARATORS: dict[Separator, str] = {"comma": ",", "semicolon": ";"}
MAX_CELL = 16_000  # Excel's holds 32,767 units of UTF-16, and spills the rest into a new row.
COLUMNS = (
    *("Time", "Event", "By", "Details", "Account", "Customer or recipient", "Subject"),
    *("Action", "Actor", "Id", "Message hash", "Entry hash"),
)

# A spreadsheet that expects the other separator ignores our quotes, and starts a cell here.
_FORMULA_AFTER_A_SEPARATOR = re.compile(r'([,;][\s"]*+)(?=[=+\-@＝＋－＠﹦﹢﹣﹫−])')
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST_VALUE = 60  # "Donnerstag, 24. September 2026 10:00:00 PM", and some room.
_TRUTHS = frozenset(
    "true false wahr falsch vrai faux verdadero verdadeiro vero falso waar onwaar".split()  # noqa: SIM905
)


def as_text(text: str) -> str:
    """Make a cell: one line, with nothing unseen in it, and marked wherever it could be misread."""
    cell = visible(text).replace("\n", " ").replace("\t", " ")
    cell = _FORMULA_AFTER_A_SEPARATOR.sub(r"\1'", cell)
    if len(cell) > MAX_CELL:
        cell = f"{cell[:MAX_CELL]}…"
    # Rather than list what starts a formula or a number, only a letter is trusted not to.
    is_plain = not cell or (cell[0].isalpha() and not _may_be_a_value(cell))
    return cell if is_plain else f"'{cell}"


def as_csv(log: ActionLog, separator: str) -> Iterator[bytes]:
    """Yield the file in pieces."""
    yield codecs.BOM_UTF8 + encoded([COLUMNS], separator)  # Without it, Excel assumes ANSI.
    for lines in log.batches():
        text = cache(as_text)  # Most cells repeat.
        rows = ([_time(line), *map(text, _words(line))] for line in lines)
        yield encoded(rows, separator)


def _may_be_a_value(cell: str) -> bool:
    """Say whether it could be read as a value, as "TRUE", "Mar 5" or "EUR 1,200" are."""
    plain = " ".join(unicodedata.normalize("NFKC", cell).casefold().split())
    if len(plain) > _LONGEST_VALUE or "_" in plain or "@" in plain:
        return False
    if not any(map(str.isdigit, plain)):
        return plain in _TRUTHS
    words = _WORD.findall(plain)
    # One word may be a month in any language. Short ones may be currencies, or AM and PM.
    return len(words) == 1 or all(len(each) < 4 or each in _calendar_words() for each in words)


@cache
def _calendar_words() -> frozenset[str]:
    locales = [Locale(language) for language in LANGUAGES]
    tables = [table["format"] for each in locales for table in (each.months, each.days)]
    widths = [table[width] for table in tables for width in ("wide", "abbreviated")]
    names = (name for width in widths for name in width.values())
    return frozenset(_WORD.findall(" ".join(names).casefold()))


def _time(line: Line) -> str:
    """Format an entry's time. No spreadsheet converts one with an offset, so it needs no mark."""
    return line.at.isoformat(timespec="seconds")


def _words(line: Line) -> list[str]:
    entry = line.entry
    words = (line.event, line.actor, line.particulars, line.account, line.party, line.subject)
    hashes = (f"sha256:{each}" if each else "" for each in (entry.data.get("hash"), line.link))
    return [*words, entry.action, entry.actor, entry.subject_id, *hashes]


def encoded(rows: Iterable[Iterable[str]], separator: str) -> bytes:
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    return file.getvalue().encode()
