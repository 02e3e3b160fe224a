"""Help pages that are stored as text: reading one, and making one of a file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from sayso.config.wording import MAX_PAGES
from sayso.desk.help_pages import reading
from sayso.desk.help_pages.passage import Page, Passage
from sayso.text import decode_saved_file, storable, unix_newlines

_READ_AS_MARKUP = re.compile(r"[\\*]|\b_|_\b|^#|\[(?=[^\]]*\]\()", re.MULTILINE)


@lru_cache(maxsize=MAX_PAGES)  # Each change of a setting makes the desks anew.
def read_written(name: str, text: str) -> Page:
    """The page that a text makes. It is plain text, unless its name says that it is Markdown."""
    try:
        passages = reading.passages_in(text.encode(), _format_of(name))
    except reading.Unreadable as error:
        return Page(name, text.encode(), problem=f"{name} {error}")
    return Page(name, text.encode(), tuple(replace(each, page=name) for each in passages))


def text_of(page: Page) -> str:
    """A file as a text to store and edit: as it was typed, or else its headings and passages."""
    if reading.is_typed(page.data, page.name):
        return storable(unix_newlines(decode_saved_file(page.data))).strip()
    return "\n\n".join(_paragraphs(page.passages))


def _paragraphs(passages: Iterable[Passage]) -> Iterator[str]:
    under = heading = ""
    for each in passages:
        if each.under and each.under != under and (under or each.under != heading):
            yield f"# {_escaped(each.under)}"
        if each.heading and (each.under, each.heading) != (under, heading):
            yield f"{'##' if each.under else '#'} {_escaped(each.heading)}"
        under, heading = each.under, each.heading
        yield _escaped(each.text)


def _escaped(text: str) -> str:
    return _READ_AS_MARKUP.sub(r"\\\g<0>", text)


def _format_of(name: str) -> str:
    return "page.md" if reading.is_markdown(name) else "page.txt"
