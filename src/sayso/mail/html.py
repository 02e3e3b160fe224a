"""Renders HTML as plain text in reading order, with quotes marked by ">".

It reads just enough CSS to tell whether a reader can see a piece of text. Hidden text is returned
separately.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import tinycss2
from lxml import etree
from tinycss2.color3 import RGBA, parse_color

from sayso.mail.message import UnreadableMail
from sayso.mail.mime import clean, clean_line

MAX_CHARACTERS = 1_000_000
MAX_LINES = 25_000
MAX_HTML_TAGS = 100_000
MAX_HTML_NESTING = 1_000

# --- CSS

Declarations = dict[str, str]
Colour = tuple[float, float, float]

_WHITE: Colour = (255, 255, 255)
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*(?:[.#][\w-]+)?")
_LENGTH = re.compile(r"(-?\d{0,9}\.?\d{1,9})\s*([a-z%]*)")
_PIXELS_PER = {"": 1.0, "px": 1.0, "pt": 4 / 3, "em": 16.0, "rem": 16.0, "%": 0.16, "in": 96.0}
_RELEVANT_PROPERTY = re.compile(
    r"display|visibility|opacity|font(?:-size)?|color|background(?:-color|-image)?|overflow"
    r"|(?:max-)?(?:height|width)|left|top|text-indent|margin-left|border-left"
)
_LEGIBLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -999

# --- HTML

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
    """A picture in the HTML, with the size at which it is shown if that is given."""

    source: str
    width: float | None
    height: float | None
    quoted: bool


@dataclass(frozen=True)
class Rendering:
    text: str
    hidden_text: str = ""
    images: tuple[Image, ...] = ()


class TextBudget:
    """Limits the text of one mail, since removing quotes costs time by the line and word.

    All parts share it. It is spent during rendering, so that a refusal comes early.
    """

    def __init__(self, max_characters: int = MAX_CHARACTERS) -> None:
        self._max_characters = max_characters
        self._characters = 0
        self._lines = 0

    def spend(self, *, characters: int = 0, lines: int = 0) -> None:
        self._characters += characters
        self._lines += lines
        if self._characters > self._max_characters:
            raise UnreadableMail(f"Its text is longer than {self._max_characters:,} characters.")
        if self._lines > MAX_LINES:
            raise UnreadableMail(f"Its text has more than {MAX_LINES:,} lines.")


def render_html(html: str, budget: TextBudget) -> Rendering:
    """Render one HTML part. Raises `UnreadableMail` if it passes a limit."""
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
class InheritedStyle:
    """What an element hands down to its children. A colour of None is one we cannot judge."""

    removed: bool = False  # No child can undo this one.
    invisible: bool = False
    tiny: bool = False
    transparent: bool = False
    colour: Colour | None = None
    background: Colour | None = _WHITE

    @property
    def hides_text(self) -> bool:
        if self.removed or self.invisible or self.tiny or self.transparent:
            return True
        if self.colour is None or self.background is None:
            return False
        return all(abs(a - b) <= 8 for a, b in zip(self.colour, self.background, strict=True))

    def with_style(self, style: Declarations) -> "InheritedStyle":
        if not style:
            return self
        size = _pixels(style.get("font-size") or style.get("font", "").partition("/")[0])
        colour, visibility = style.get("color"), style.get("visibility")
        return InheritedStyle(
            removed=self.removed or _removes(style),
            invisible=visibility in ("hidden", "collapse") if visibility else self.invisible,
            tiny=self.tiny if size is None else size < _LEGIBLE_PIXELS,
            transparent=_is_transparent(colour) if colour else self.transparent,
            colour=_colour(colour) if colour and colour != "inherit" else self.colour,
            background=_background(style, self.background),
        )


class StyleSheet:
    """The CSS rules for a plain tag, class or id.

    Rules under `@media` are ignored, since they hold only for some readers.
    """

    def __init__(self, css: str, budget: TextBudget) -> None:
        budget.spend(characters=len(css))
        self._budget = budget
        self._inline: dict[str, Declarations] = {}
        self._rules: dict[str, Declarations] = {}
        self._classes: set[str] = set()
        for rule in tinycss2.parse_stylesheet(css.lower(), skip_comments=True):
            if rule.type == "qualified-rule":
                self._add(_written(rule.prelude), _declarations(rule.content))

    def style_of(self, tag: str, attributes: Mapping[str, str]) -> Declarations:
        """The declarations that apply to one element. The most specific rule wins."""
        style = _presentational(tag, attributes)
        classes = attributes.get("class", "").lower().split()
        names = [f".{name}" for name in dict.fromkeys(classes) if name in self._classes]
        names.append(f"#{attributes.get('id', '').lower()}")
        for selector in (tag, *names, *(tag + name for name in names)):
            style |= self._rules.get(selector, {})
        return style | self._inline_style(attributes.get("style", ""))

    def _inline_style(self, text: str) -> Declarations:
        """Parse a `style` attribute, once: clients repeat a few on every element."""
        if text not in self._inline:
            self._budget.spend(characters=len(text))
            self._inline[text] = _declarations(text.lower())
        return self._inline[text]

    def _add(self, selectors: str, style: Declarations) -> None:
        for selector in map(str.strip, selectors.split(",")):
            if _SIMPLE_SELECTOR.fullmatch(selector):
                self._rules.setdefault(selector, {}).update(style)
                self._classes.add(selector.partition(".")[2])


def _pixels(length: str | None) -> float | None:
    """A CSS length in pixels, or None if it cannot be told."""
    match = _LENGTH.fullmatch((length or "").strip())
    if not match or match[2] not in _PIXELS_PER:
        return None
    return float(match[1]) * _PIXELS_PER[match[2]]


def _declarations(source: str | list[Any]) -> Declarations:
    return {
        each.name: _written(each.value)[:200]
        for each in tinycss2.parse_declaration_list(source, skip_comments=True)
        if each.type == "declaration" and _RELEVANT_PROPERTY.fullmatch(each.name)
    }


def _written(tokens: list[Any]) -> str:
    return str(tinycss2.serialize(tokens)).strip()


def _presentational(tag: str, attributes: Mapping[str, str]) -> Declarations:
    """Translate old attributes such as `bgcolor` to CSS."""
    style = {"display": "none"} if "hidden" in attributes else {}
    if tag == "font" and "color" in attributes:
        style["color"] = attributes["color"].lower()
    if "bgcolor" in attributes:
        style["background-color"] = attributes["bgcolor"].lower()
    if attributes.get("background"):
        style["background-image"] = "url()"
    return style


def _removes(style: Declarations) -> bool:
    """Whether the style hides an element together with all its children."""
    sizes = (_pixels(style.get(name)) for name in ("height", "max-height", "width", "max-width"))
    offsets = (_pixels(style.get(name)) for name in ("left", "top", "text-indent", "margin-left"))
    opacity = _pixels(style.get("opacity"))
    return (
        style.get("display") == "none"
        or (opacity is not None and opacity < 0.05)
        or (style.get("overflow") == "hidden" and any(s is not None and s <= 1 for s in sizes))
        or any(offset is not None and offset <= _OFF_SCREEN_PIXELS for offset in offsets)
    )


def _background(style: Declarations, inherited: Colour | None) -> Colour | None:
    if style.get("background-image", "none") not in ("none", "initial"):
        return None
    value = style.get("background-color") or style.get("background")
    if not value or value in ("none", "inherit", "initial") or _is_transparent(value):
        return inherited
    return _colour(value)


def _is_transparent(value: str) -> bool:
    return (rgba := _rgba(value)) is not None and rgba.alpha == 0


def _colour(value: str) -> Colour | None:
    rgba = _rgba(value)
    return None if rgba is None else (rgba.red * 255, rgba.green * 255, rgba.blue * 255)


@lru_cache(maxsize=256)
def _rgba(value: str) -> RGBA | None:
    # Old HTML attributes leave out the "#".
    colour = parse_color(value) or parse_color(f"#{value}")
    return colour if isinstance(colour, RGBA) else None


@dataclass(frozen=True)
class _Element:
    style: InheritedStyle
    quote_depth: int = 0
    unshown: bool = False
    preformatted: bool = False


class _Renderer:
    """Collects visible lines, hidden text and images from the events of lxml's parser."""

    def __init__(self, sheet: StyleSheet, budget: TextBudget) -> None:
        self._budget = budget
        self._sheet = sheet
        self._open = [_Element(InheritedStyle())]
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
                style=parent.style.with_style(style),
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
        if element.style.hides_text:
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
            _pixels(length) if "%" not in length else None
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
