"""Reads HTML into lines. Markdown and plain text are turned into HTML first."""

import re
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag
from markdown_it import MarkdownIt

from sayso.desk.help_pages.reading import web_page
from sayso.desk.help_pages.reading.lines import BODY, BOLD, QUESTION, Line, spells_out, tidy
from sayso.mail.phrases import word_set

_MARKDOWN = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"])
_MARKDOWN.disable("code")  # Owners indent for looks.
# Plain text often borrows some of Markdown. Its lists stay as typed: "1. Returns" may be a heading.
_TEXT = MarkdownIt("zero", {"breaks": True}).enable(
    ["heading", "lheading", "hr", "table", "emphasis", "link", "newline", "escape"]
)
_FRONT_MATTER = re.compile(r"\A---\s*\n[a-z_]+:.{0,5000}?\n---\s*\n", re.DOTALL)
_TIGHT_HEADING = re.compile(r"^(#{1,6})(?=[^\W\d])", re.MULTILINE)
_TIMES = re.compile(r"(?<=\d)\*(?=\d)")  # "20*30*40 cm" has no emphasis.

_PARAGRAPHS = word_set("""
    address article blockquote center dd details div dl fieldset figcaption figure header hr main
    p pre section table caption td th
""")
_HEADINGS = {f"h{rank}": rank for rank in range(1, 7)}
_TITLE = re.compile(r"(?:question|title|heading|trigger)(?: |$)")
_BOLD_STYLE = re.compile(r"font-weight:\s*(?:bold|[6-9]00)")


def lines_of_markdown(text: str) -> list[Line]:
    return _Walker("").read(_parsed(_MARKDOWN.render(_prepared(text))))


def lines_of_text(text: str) -> list[Line]:
    return _Walker("").read(_parsed(_TEXT.render(_prepared(text))))


def lines_of_html(text: str) -> list[Line]:
    page = _soup(text)
    return _Walker(web_page.address_of(page)).read(web_page.content_of(page))


def _prepared(text: str) -> str:
    return _TIMES.sub(r"\\*", _TIGHT_HEADING.sub(r"\1 ", _FRONT_MATTER.sub("", text)))


def _parsed(html: str) -> Tag:
    return web_page.content_of(_soup(html))


def _soup(html: str) -> BeautifulSoup:
    # The parser drops what follows the end of the document, and browsers show it.
    html = re.sub(r"(?i)</(?:html|body)\s*>", "", html)
    return BeautifulSoup(f"<html><body>{html}", "lxml", multi_valued_attributes=None)


class _Look(NamedTuple):
    """What an element hands down to its text."""

    rank: int = BODY
    is_bold: bool = False
    is_menu: bool = False  # A link that leads nowhere from a mail.
    keeps_breaks: bool = False


class _Walker:
    """Walks an element in reading order, and collects its lines."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._lines: list[Line] = []
        self._runs: list[tuple[str, _Look]] = []
        self._bullet = ""
        self._opens_paragraph = True
        self._lists = 0

    def read(self, root: Tag) -> list[Line]:
        self._inside(root, _Look())
        self._end_line()
        return self._lines

    def _inside(self, element: Tag, look: _Look) -> None:
        for child in element.children:
            if isinstance(child, Tag):
                self._element(child, look)
            elif type(child) is NavigableString:  # And no comment.
                first, *others = child.split("\n") if look.keeps_breaks else [child]
                self._runs.append((first, look))
                for each in others:
                    self._break()
                    self._runs.append((each, look))

    def _element(self, element: Tag, look: _Look) -> None:
        name, rank = element.name, min(look.rank, _rank_of(element))
        if name in ("b", "strong") or _BOLD_STYLE.search(str(element.get("style", ""))):
            look = look._replace(is_bold=True)
        if name == "br":
            self._break()
        elif name == "a":
            self._link(element, look)
        elif name in ("ul", "ol"):
            self._list(element, look)
        elif name == "table" and _holds_data(element):
            self._table(element)
        elif name in _PARAGRAPHS or rank < look.rank:
            self._end_paragraph()
            self._inside(element, look._replace(rank=rank, keeps_breaks=name == "pre"))
            self._end_paragraph()
        elif name != "button" or rank < BODY:
            self._inside(element, look)

    def _link(self, link: Tag, look: _Look) -> None:
        target, address = str(link.get("href", "")).strip(), ""
        with suppress(ValueError):
            address = "" if target.startswith("#") else urljoin(self._address, target)
        if address.startswith(("mailto:", "tel:")):
            address = unquote(address.partition(":")[2].partition("?")[0])
        elif not address.startswith(("https://", "http://")):
            address = ""
        words = tidy(link.get_text())
        is_menu = bool(target) and not address and not words.endswith("?")
        self._inside(link, look._replace(is_menu=is_menu and look.rank == BODY))
        if words and address and look.rank == BODY and not spells_out(words, address):
            self._runs.append((f" ({address})", look))

    def _list(self, element: Tag, look: _Look) -> None:
        start = str(element.get("start", ""))
        number = int(start) if start.isdecimal() and len(start) < 4 else 1
        self._end_line()
        self._lists += 1
        for child in element.children:
            if isinstance(child, Tag) and child.name == "li":
                self._bullet, number = f"{number}. " if element.name == "ol" else "- ", number + 1
                self._inside(child, look)
                self._end_line()
                self._bullet = ""
            elif isinstance(child, Tag):
                self._element(child, look)
            elif type(child) is NavigableString:
                self._runs.append((child, look))
        self._lists -= 1
        self._end_paragraph()

    def _table(self, table: Tag) -> None:
        """Write each row as an item that names its columns, since a mail has no grid."""
        self._end_paragraph()
        if table.caption:
            self._element(table.caption, _Look())
        rows = [row.find_all(["th", "td"]) for row in table.find_all("tr")]
        has_header = all(each.name == "th" or each.find(["b", "strong"]) for each in rows[0][1:])
        columns = [self._text_of(each) for each in rows.pop(0)] if has_header else []
        for row in rows:
            cells = [self._text_of(each) for each in row]
            if len(cells) == 2 and cells[0].endswith("?"):
                self._lines += [Line(cells[0], QUESTION, True), Line(cells[1], BODY, True)]
            elif any(cells):
                self._lines.append(Line(f"- {_row(cells, columns)}", BODY, row is rows[0]))

    def _text_of(self, cell: Tag) -> str:
        return " ".join(each.text for each in _Walker(self._address).read(cell))

    def _break(self) -> None:
        """End the line or, at a second break, the paragraph."""
        if self._runs and self._runs[-1][1].rank < BODY:
            self._runs.append((" ", self._runs[-1][1]))
        elif not self._end_line():
            self._opens_paragraph = True

    def _end_paragraph(self) -> None:
        self._end_line()
        self._opens_paragraph |= not self._lists

    def _end_line(self) -> bool:
        """Add the line, and say whether there was one. A bare menu entry or rule is none."""
        runs, self._runs = self._runs, []
        worded = [look for text, look in runs if any(map(str.isalnum, text))]
        if all(each.is_menu for each in worded):
            return False
        text = tidy("".join(text for text, _ in runs))
        rank = min(each.rank for each in worded)
        if rank == BODY and all(each.is_bold for each in worded):
            rank = BOLD
        bold = takewhile(lambda run: run[1].is_bold or not run[0].strip(), runs)
        lead = tidy("".join(text for text, _ in bold))
        self._lines.append(Line(self._bullet + text, rank, self._opens_paragraph, lead))
        self._bullet, self._opens_paragraph = "", False
        return True


def _rank_of(element: Tag) -> int:
    """The rank of a heading, or of what a page uses as the title of a folded answer."""
    if element.name in _HEADINGS:
        return _HEADINGS[element.name]
    is_toggle = element.has_attr("aria-controls") or (
        element.has_attr("aria-expanded") and element.name in ("a", "button")
    )
    if element.name in ("summary", "dt") or is_toggle:
        return QUESTION
    if element.name in ("button", "label") and element.get_text(strip=True).endswith("?"):
        return QUESTION
    is_title = _TITLE.search(web_page.names_of(element)) and not element.find(["p", "div"])
    return BOLD if is_title else BODY


def _holds_data(table: Tag) -> bool:
    """Whether it is a table of values, and not one that lays out the page."""
    rows = table.find_all("tr")
    is_a_grid = len(rows) > 1 and len(rows[0].find_all(["th", "td"])) > 1
    return is_a_grid and not table.find(["table", *_HEADINGS])


def _row(cells: list[str], columns: list[str]) -> str:
    if len(columns) != len(cells):
        first, *others = filter(None, cells)
        return f"{first.removesuffix(':')}: {'; '.join(others)}" if others else first
    pairs = zip(columns, cells, strict=True)
    return "; ".join(f"{column}: {cell}" if column else cell for column, cell in pairs if cell)
