"""As much CSS as it takes to tell whether a reader can see a piece of text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import tinycss2
from tinycss2.color3 import RGBA, parse_color

from sayso.mail.text_budget import TextBudget

Declarations = dict[str, str]
Colour = tuple[float, float, float]

_WHITE: Colour = (255, 255, 255)
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*(?:[.#][\w-]+)?")
_LENGTH = re.compile(r"(-?\d{0,9}\.?\d{1,9})\s*([a-z%]*)")
_PIXELS_PER = {"": 1.0, "px": 1.0, "pt": 4 / 3, "em": 16.0, "rem": 16.0, "%": 0.16, "in": 96.0}
_RELEVANT = re.compile(
    r"display|visibility|opacity|font(?:-size)?|color|background(?:-color|-image)?|overflow"
    r"|(?:max-)?(?:height|width)|left|top|text-indent|margin-left|border-left"
)
_LEGIBLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -999


@dataclass(frozen=True)
class Look:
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

    def with_style(self, style: Declarations) -> "Look":
        if not style:
            return self
        size = pixels(style.get("font-size") or style.get("font", "").partition("/")[0])
        colour, visibility = style.get("color"), style.get("visibility")
        return Look(
            removed=self.removed or _removes(style),
            invisible=visibility in ("hidden", "collapse") if visibility else self.invisible,
            tiny=self.tiny if size is None else size < _LEGIBLE_PIXELS,
            transparent=_is_transparent(colour) if colour else self.transparent,
            colour=_colour(colour) if colour and colour != "inherit" else self.colour,
            background=_background(style, self.background),
        )


class StyleSheet:
    """The rules for a plain tag, class or id. Rules under `@media` hold only for some readers."""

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
        style = _presentational(tag, attributes)
        classes = attributes.get("class", "").lower().split()
        names = [f".{name}" for name in dict.fromkeys(classes) if name in self._classes]
        names.append(f"#{attributes.get('id', '').lower()}")
        for selector in (tag, *names, *(tag + name for name in names)):
            style |= self._rules.get(selector, {})
        return style | self._of_attribute(attributes.get("style", ""))

    def _of_attribute(self, text: str) -> Declarations:
        """Clients repeat a few styles on every element, so each is parsed once."""
        if text not in self._inline:
            self._budget.spend(characters=len(text))
            self._inline[text] = _declarations(text.lower())
        return self._inline[text]

    def _add(self, selectors: str, style: Declarations) -> None:
        for selector in map(str.strip, selectors.split(",")):
            if _SIMPLE_SELECTOR.fullmatch(selector):
                self._rules.setdefault(selector, {}).update(style)
                self._classes.add(selector.partition(".")[2])


def pixels(length: str | None) -> float | None:
    match = _LENGTH.fullmatch((length or "").strip())
    if not match or match[2] not in _PIXELS_PER:
        return None
    return float(match[1]) * _PIXELS_PER[match[2]]


def _declarations(source: str | list[Any]) -> Declarations:
    return {
        each.name: _written(each.value)[:200]
        for each in tinycss2.parse_declaration_list(source, skip_comments=True)
        if each.type == "declaration" and _RELEVANT.fullmatch(each.name)
    }


def _written(tokens: list[Any]) -> str:
    return str(tinycss2.serialize(tokens)).strip()


def _presentational(tag: str, attributes: Mapping[str, str]) -> Declarations:
    style = {"display": "none"} if "hidden" in attributes else {}
    if tag == "font" and "color" in attributes:
        style["color"] = attributes["color"].lower()
    if "bgcolor" in attributes:
        style["background-color"] = attributes["bgcolor"].lower()
    if attributes.get("background"):
        style["background-image"] = "url()"
    return style


def _removes(style: Declarations) -> bool:
    sizes = (pixels(style.get(name)) for name in ("height", "max-height", "width", "max-width"))
    offsets = (pixels(style.get(name)) for name in ("left", "top", "text-indent", "margin-left"))
    opacity = pixels(style.get("opacity"))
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
