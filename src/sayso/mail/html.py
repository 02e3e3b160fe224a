"""HTML as plain text in reading order, with quotes marked by ">" and hidden text set apart."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from lxml import etree

from sayso.mail.decoding import clean, clean_line
from sayso.mail.message import UnreadableMail
from sayso.mail.styles import Declarations, Look, StyleSheet, pixels
from sayso.mail.text_budget import TextBudget

MAX_HTML_TAGS = 100_000
MAX_HTML_NESTING = 1_000
_DEEPEST_QUOTE_MARK = 20

_UNSHOWN = {"script", "style", "title", "template", "xml"}
_BLOCKS = re.compile(
    r"address|article|aside|blockquote|body|br|caption|center|d[dlt]|div|fieldset|figure|footer"
    r"|form|h[1-6r]|header|li|main|nav|[ou]l|p|pre|section|table|tr"
)
_QUOTE_CONTAINER = re.compile(r"yahoo_quoted|protonmail_quote|zmail_extra", re.IGNORECASE)
_STYLE_ELEMENT = re.compile(r"<style\b[^<>]*+>(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
# Parsers drop what follows the end of the document, and mail clients show it.
_DOCUMENT_END = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_PREHEADER_PADDING = re.compile(r"[\u034f\u00ad\u200b\u200c]")


@dataclass(frozen=True)
class Image:
    source: str
    width: float | None
    height: float | None
    quoted: bool


@dataclass(frozen=True)
class Rendering:
    text: str
    hidden_text: str = ""
    images: tuple[Image, ...] = ()


def render_html(html: str, budget: TextBudget) -> Rendering:
    css = "\n".join(_STYLE_ELEMENT.findall(html))
    renderer = _Renderer(StyleSheet(css, budget), budget)
    # Events instead of a tree: lxml silently cuts a deep tree off.
    parser = etree.HTMLParser(target=cast(Any, renderer), encoding="utf-8", huge_tree=True)
    try:
        etree.fromstring(f"<html>{_DOCUMENT_END.sub('', html)}".encode(), parser)
    except etree.LxmlError as error:
        raise UnreadableMail("Its HTML cannot be parsed.") from error
    return renderer.result()


@dataclass(frozen=True)
class _Element:
    look: Look
    quote_depth: int = 0
    unshown: bool = False
    preformatted: bool = False


class _Renderer:
    """An lxml parser target."""

    def __init__(self, sheet: StyleSheet, budget: TextBudget) -> None:
        self._budget = budget
        self._sheet = sheet
        self._open = [_Element(Look())]
        self._lines: list[str] = []
        self._line: list[str] = []
        self._hidden: list[str] = []
        self._images: list[Image] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_HTML_NESTING:
            raise UnreadableMail(f"Its HTML is nested more than {MAX_HTML_NESTING:,} deep.")
        parent, style = self._open[-1], self._sheet.style_of(tag, attributes)
        self._separate(tag, keep_empty=tag == "br")
        if tag == "img":
            self._note_image(attributes, style)
        self._open.append(
            _Element(
                look=parent.look.with_style(style),
                quote_depth=parent.quote_depth + _is_quote(tag, attributes),
                unshown=parent.unshown or tag in _UNSHOWN,
                preformatted=parent.preformatted or tag in ("pre", "textarea"),
            )
        )

    def end(self, tag: str) -> None:
        self._separate(tag)
        if len(self._open) > 1:
            self._open.pop()

    def data(self, text: str) -> None:
        element = self._open[-1]
        if element.unshown:
            return
        self._budget.spend(characters=len(text))
        if element.look.hides_text:
            self._hidden.append(text)
        elif element.preformatted:
            for index, line in enumerate(text.split("\n")):
                if index:
                    self._end_line(keep_empty=True)
                self._line.append(line)
        else:
            self._hidden.append(" ")
            self._line.append(text)

    def close(self) -> None:
        self._end_line()

    def result(self) -> Rendering:
        hidden = clean_line(_PREHEADER_PADDING.sub("", "".join(self._hidden)))
        return Rendering(clean("\n".join(self._lines)), hidden, tuple(self._images))

    def _separate(self, tag: str, *, keep_empty: bool = False) -> None:
        if tag in ("td", "th"):
            self._line.append(" ")
            self._hidden.append(" ")
        elif _BLOCKS.fullmatch(tag):
            self._hidden.append(" ")
            self._end_line(keep_empty=keep_empty)

    def _end_line(self, *, keep_empty: bool = False) -> None:
        raw = "".join(self._line)
        self._line.clear()
        line = clean_line(raw)
        # Outlook writes an empty line as a paragraph with one no-break space.
        if line or keep_empty or "\xa0" in raw:
            self._budget.spend(lines=1)
            marks = ">" * min(self._open[-1].quote_depth, _DEEPEST_QUOTE_MARK)
            self._lines.append(f"{marks} {line}".strip())

    def _note_image(self, attributes: Mapping[str, str], style: Declarations) -> None:
        width, height = (
            pixels(length) if "%" not in length else None
            for length in (
                style.get(side, attributes.get(side, "")) for side in ("width", "height")
            )
        )
        quoted = self._open[-1].quote_depth > 0
        self._images.append(Image(attributes.get("src", ""), width, height, quoted))


def _is_quote(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag != "blockquote":
        return bool(_QUOTE_CONTAINER.search(attributes.get("class", "")))
    # Gmail's and Outlook's "indent" buttons make a blockquote without a border.
    style = attributes.get("style", "").replace(" ", "").lower()
    is_indent = "border-left" not in style and ("border:none" in style or "40px" in style)
    return "type" in attributes or not is_indent
