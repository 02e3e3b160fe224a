"""Reads a PDF into lines. Size, weight and spacing tell its headings and paragraphs."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdf

from sayso.desk.help_pages.passage import MAX_BYTES
from sayso.desk.help_pages.reading.lines import (
    BODY,
    BOLD,
    TOO_COSTLY,
    Line,
    Unreadable,
    ends_a_sentence,
    spells_out,
    tidy,
)

_MARGIN = 0.12  # Of the page's height. Running headers and footers lie within it.
_RIM = 0.035  # Only a browser's own header and footer lie this far out.
_LARGER = 1.1
_PARAGRAPH_GAP = 1.25
_BOLD_FONT = re.compile(r"bold|black|heavy|demi", re.IGNORECASE)
_PAGE_NUMBER = re.compile(
    r"\W*\d{1,4}(?: ?/ ?\d{1,4})?\W*|.*\b(?:page|seite|p[aá]gina|pag\.) \d+(?: ?\S+ ?\d+)?\W*",
    re.IGNORECASE,
)


@dataclass
class _Row:
    """A line as it is printed."""

    page: int
    y: float  # Upwards, as a share of the page's height.
    text: str = ""
    size: float = 0
    lead: str = ""  # The bold words that it starts with.
    links: list[str] = field(default_factory=list)


def lines_of(data: bytes) -> list[Line]:
    rows = _without_furniture(_rows(data))
    if sum(len(each.text) for each in rows) < 20:
        fix = "Export it from the program that made it, or type it into a text file."
        raise Unreadable(f"has no text, and may be a scan. {fix}")
    return list(_lines(rows))


def _rows(data: bytes) -> list[_Row]:
    rows: list[_Row] = []
    length = 0
    try:
        for number, page in enumerate(pypdf.PdfReader(io.BytesIO(data)).pages):
            rows += (found := _rows_of(page, number))
            if (length := length + sum(len(each.text) for each in found)) > MAX_BYTES:
                raise Unreadable(TOO_COSTLY)
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("is protected by a password. Save a copy without one.") from None
    except (pypdf.errors.LimitReachedError, MemoryError):
        raise Unreadable(TOO_COSTLY) from None
    except Unreadable:
        raise
    except Exception:  # pypdf raises assorted errors on a malformed file.
        raise Unreadable("is damaged, or in the middle of a save. Save it again.") from None
    return rows


def _rows_of(page: pypdf.PageObject, number: int) -> list[_Row]:
    bottom, height = page.mediabox.bottom, page.mediabox.height
    rows: list[_Row] = []
    is_open = False

    def add(text: str, user: list[float], matrix: list[float], font: Any, size: float) -> None:
        nonlocal is_open
        _, _, skew, scale, _, y = pypdf.mult(matrix, user)
        is_bold = bool(font and _BOLD_FONT.search(str(font.get("/BaseFont"))))
        for index, piece in enumerate(text.split("\n")):
            is_open &= not index
            if piece.strip() and not is_open:
                rows.append(_Row(number, (y - bottom) / height))
                is_open = True
            if is_open:
                row = rows[-1]
                if row.lead == row.text and (is_bold or piece.isspace()):
                    row.lead += piece
                row.text += piece
                row.size = row.size or round(size * abs(complex(skew, scale)), 1)

    page.extract_text(visitor_text=add)
    for address, y in _links(page) if rows else ():
        min(rows, key=lambda row: abs(row.y - (y - bottom) / height)).links.append(address)
    return rows


def _links(page: pypdf.PageObject) -> Iterator[tuple[str, float]]:
    """Each link's address, and the height of its lower edge."""
    for reference in page.annotations or ():
        link = reference.get_object()
        address = str(link["/A"].get("/URI", "")) if "/A" in link else ""
        if address.startswith(("https://", "http://", "mailto:")):
            yield address.removeprefix("mailto:"), min(link["/Rect"][1], link["/Rect"][3])


def _without_furniture(rows: list[_Row]) -> list[_Row]:
    """Drop page numbers, and what stands in the margin at the same height on most pages."""

    def place(row: _Row) -> tuple[str, float]:
        return re.sub(r"\d+", "", tidy(row.text)), round(row.y, 2)

    def is_furniture(row: _Row) -> bool:
        from_edge = min(row.y, 1 - row.y)
        repeats = places[place(row)] > max(1, rows[-1].page / 2)
        return 0 < from_edge < _MARGIN and (
            repeats or from_edge < _RIM or bool(_PAGE_NUMBER.fullmatch(tidy(row.text)))
        )

    places = Counter(map(place, rows))
    return [each for each in rows if not is_furniture(each)]


def _lines(rows: list[_Row]) -> Iterator[Line]:
    sizes: Counter[float] = Counter()
    for row in rows:
        sizes[row.size] += len(row.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > body * _LARGER), reverse=True)
    ranks = {size: min(rank, 6) for rank, size in enumerate(larger, 1)}
    for paragraph in _paragraphs(rows):
        texts = [tidy(row.text) for row in paragraph]
        if rank := ranks.get(paragraph[0].size):
            yield Line(" ".join(texts), rank, True)
            continue
        for row, text in zip(paragraph, texts, strict=True):
            lead = tidy(row.lead)
            yield Line(text, BOLD if lead == text else BODY, row is paragraph[0], lead)
        words = "".join(texts)
        for address in dict.fromkeys(each for row in paragraph for each in row.links):
            if not spells_out(words, address):
                yield Line(f"({tidy(address)})")


def _paragraphs(rows: list[_Row]) -> Iterator[list[_Row]]:
    pitch = _line_pitch(rows)
    paragraph = rows[:1]
    for above, row in pairwise(rows):
        if abs(row.size - above.size) > above.size * (_LARGER - 1):
            is_new = True
        elif row.page != above.page or row.y > above.y:  # A new page or column.
            is_new = ends_a_sentence(above.text.strip())
        else:
            is_new = above.y - row.y > pitch * _PARAGRAPH_GAP and not row.text[0].islower()
        if is_new:
            yield paragraph
            paragraph = []
        paragraph.append(row)
    yield paragraph


def _line_pitch(rows: list[_Row]) -> float:
    """The usual step from line to line inside a paragraph."""
    steps = (above.y - row.y for above, row in pairwise(rows) if not ends_a_sentence(above.text))
    counts = Counter(round(each, 3) for each in steps if each > 0.005)
    # Where paragraphs are short, the commonest step may be that below a heading.
    return min((step for step, _ in counts.most_common(2)), default=1)
