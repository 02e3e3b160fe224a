"""Reads the pages of the documentation: their examples, links, headings and code spans."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from tests.support.paths import ROOT

DOCS = ROOT / "docs"

_BLOCK = re.compile(
    r"(?:^ *<!-- (?P<mark>[a-z ]+): (?P<note>[^\n]+?) -->\n+)?"
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    """A fenced code block.

    `mark` and `note` come from a comment above it, such as `<!-- not run: needs Docker -->`.
    """

    place: str
    language: str
    text: str
    mark: str | None
    note: str | None


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def name(self):
        return self.path.relative_to(ROOT).as_posix()

    @property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    @property
    def blocks(self):
        return [self._block(found) for found in _BLOCK.finditer(self.text)]

    @property
    def prose(self):
        return _BLOCK.sub("", self.text)

    @property
    def code_spans(self):
        spans = re.findall(r"`([^`]+)`", self.prose)
        return [" ".join(span.replace(r"\|", "|").split()) for span in spans]

    @property
    def links(self):
        """Each link within the repository, as its file and its anchor, which may be empty."""
        links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", self.prose)
        return [((self.path.parent / (to or self.path.name)).resolve(), at) for to, at in links]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    def section(self, heading):
        """The text under a second-level heading, with its subsections."""
        return self.text.split(f"\n## {heading}\n")[1].partition("\n## ")[0]

    def _block(self, found):
        line = found.string.count("\n", 0, found.start("text"))
        text = dedent(found["text"])
        return Block(f"{self.name}:{line}", found["language"], text, found["mark"], found["note"])


_OUTSIDE_DOCS = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "bench/README.md")
PAGES = [Page(ROOT / name) for name in _OUTSIDE_DOCS] + list(map(Page, sorted(DOCS.glob("*.md"))))


def page(name):
    return Page(DOCS / name)


def blocks_of(name):
    return page(name).blocks
