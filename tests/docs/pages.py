"""The README and the pages under docs/, and the examples on them."""

import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"

_BLOCK = re.compile(
    r"(?:^ *<!-- (?P<mark>[a-z ]+): (?P<note>[^\n]+?) -->\n+)?"
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    """`mark` and `note` are from a comment above it, such as `<!-- not run: needs Docker -->`."""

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
        """Within the repository, as the file and the anchor, which may be empty."""
        links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", self.prose)
        return [((self.path.parent / (to or self.path.name)).resolve(), at) for to, at in links]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    def _block(self, found):
        line = found.string.count("\n", 0, found.start("text"))
        text = dedent(found["text"])
        return Block(f"{self.name}:{line}", found["language"], text, found["mark"], found["note"])


PAGES = [Page(path) for path in (ROOT / "README.md", *sorted(DOCS.rglob("*.md")))]


def page(name):
    return Page(DOCS / name)


def blocks_of(name):
    return page(name).blocks
