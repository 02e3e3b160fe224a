"""A passage, a page of passages, and all of them as they stand at one time."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from sayso.text import one_line

MAX_BYTES = 5 * 1024 * 1024  # Of all pages together.
MAX_PASSAGES = 50_000


@dataclass(frozen=True)
class Passage:
    """A part of a help page that answers on its own."""

    key: str  # A digest of its heading and text, so a changed passage is another one.
    page: str  # The file's name.
    heading: str
    text: str
    language: str  # "und" if it is none of the desk's.
    under: str = ""  # The heading above its own, such as "Returns" for "Who pays?".

    @property
    def in_full(self) -> str:
        """The text with its headings, as a model reads it."""
        headings = ": ".join(filter(None, (self.under, self.heading)))
        return f"{headings}\n{self.text}".lstrip()


@dataclass(frozen=True)
class Page:
    """One help page, with its passages or the reason why it has none."""

    name: str
    data: bytes
    passages: tuple[Passage, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class Edition:
    """The passages at one time. The server hands it to the agent process as JSON."""

    version: str = ""  # Empty if there are no passages.
    passages: tuple[Passage, ...] = ()

    @classmethod
    def of(cls, passages: Iterable[Passage]) -> Self:
        passages = tuple(passages)
        return cls(digest(*(f"{each.key} {each.under}" for each in passages)), passages)


def digest(*texts: str) -> str:
    """Sixteen hex digits that depend on the words, and not on where the lines break."""
    return sha256("\n".join(map(one_line, texts)).encode()).hexdigest()[:16]
