"""Strips a saved web page down to what it says: no menus, banners, forms or hidden text."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag

from sayso.desk.help_pages.passage import MAX_BYTES
from sayso.desk.help_pages.reading.lines import Unreadable
from sayso.mail.html import InheritedStyle, StyleSheet, TextBudget
from sayso.mail.phrases import word_set

MAX_NESTING = 150

_NEVER_READ = word_set("""
    title script style template noscript svg canvas iframe object video audio select textarea
    dialog nav del s strike
""")
_AROUND_THE_TEXT = word_set("aside footer form")
_PARTS = ["main", "article", "section", "li"]
_ROLES_AROUND = word_set("navigation banner contentinfo complementary search dialog alertdialog")
_NAMES_AROUND = re.compile(
    r"(?<![a-z])(?:nav|navbar|navigation|menu|breadcrumbs?|sidebar|footer|masthead|topbar|toc|popup"
    r"|modal|drawer|share|social|skip|announcement|pagination|feedback|consent|onetrust"
    r"|(?:site|page|global)[-_]header|cookie[-_]?(?:banner|bar|notice|consent|law))(?![a-z])"
    r"|cookiebot"
)
_HIDING_CLASSES = word_set("hidden hide d-none sr-only visually-hidden screen-reader-text")
_PANEL = re.compile(r"accordion|collaps|answer|faq|panel|tab-?(?:pane|content)|toggle")


def content_of(page: BeautifulSoup) -> Tag:
    """The element that holds the page's own text, with all else in it removed."""
    css = "\n".join(each.get_text() for each in page.find_all("style"))
    root = page.body or page
    _Pruner(root, StyleSheet(css, TextBudget(MAX_BYTES))).prune(root, InheritedStyle())
    main = root.select("main, [role=main]")
    return main[0] if len(main) == 1 and main[0].get_text(strip=True) else root


def address_of(page: BeautifulSoup) -> str:
    """Where the page was saved from, if it says so."""
    found = page.select_one("base[href], link[rel=canonical], meta[property='og:url']")
    return str(found.get("href") or found.get("content") or "") if found else ""


def names_of(element: Tag) -> str:
    """Its classes and id, in lower case."""
    return f"{element.get('class', '')} {element.get('id', '')}".lower()


def children_of(element: Tag) -> Iterator[Tag]:
    return (each for each in list(element.children) if isinstance(each, Tag))


class _Pruner:
    def __init__(self, root: Tag, sheet: StyleSheet) -> None:
        self._sheet = sheet
        self._length = len(root.get_text(strip=True))
        self._opened = {each["aria-controls"] for each in root.select("[aria-controls]")}

    def prune(self, parent: Tag, inherited: InheritedStyle, depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise Unreadable(f"is nested more than {MAX_NESTING} deep. Save it as plain text.")
        for element in children_of(parent):
            attributes = {name: str(value) for name, value in element.attrs.items()}
            style = inherited.with_style(self._sheet.style_of(element.name, attributes))
            is_hidden = style.hides_text or _is_marked_hidden(element)
            is_never_seen = is_hidden and not self._opens_on_a_click(element)
            if element.name in _NEVER_READ or is_never_seen or self._is_furniture(element):
                element.clear()
            else:
                self.prune(element, inherited if is_hidden else style, depth + 1)

    def _is_furniture(self, element: Tag) -> bool:
        names = names_of(element)
        looks_so = (
            element.name in _AROUND_THE_TEXT
            or element.get("role") in _ROLES_AROUND
            or _NAMES_AROUND.search(names)
            or ("cookie" in names and element.find("button"))
            or ("icon" in names and element.name == "i")
            or (element.name == "header" and not element.find_parent(_PARTS) and element.a)
        )
        is_of_a_faq = "faq" in names or "accordion" in names
        if not looks_so or is_of_a_faq or re.fullmatch(r"h\d|summary|button", element.name):
            return False
        # A wrapper such as <div class="has-sidebar"> holds the text itself.
        is_most = len(element.get_text(strip=True)) > self._length / 2
        return not (element.find("main") or (is_most and element.find(re.compile(r"^h\d$"))))

    def _opens_on_a_click(self, element: Tag) -> bool:
        """Whether it is the folded answer of an accordion, which a reader does get to see."""
        before = element.find_previous_sibling()
        return bool(
            element.get("id") in self._opened
            or element.name == "dd"
            or _PANEL.search(f"{names_of(element)} {element.get('role', '')}")
            or (before and before.name == "button" and before.get_text(strip=True).endswith("?"))
        )


def _is_marked_hidden(element: Tag) -> bool:
    """Whether it has a mark that a style sheet in another file would hide."""
    classes = str(element.get("class", "")).lower().split()
    return element.get("aria-hidden") == "true" or not _HIDING_CLASSES.isdisjoint(classes)
