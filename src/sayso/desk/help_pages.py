"""The owner's help pages, cut into the passages that a reply may quote."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Passage:
    """A part of a help page that answers on its own."""

    key: str  # A digest of its heading and text, so a changed passage is another one.
    page: str  # The file's name.
    heading: str
    text: str
    language: str


class HelpPages:
    def __init__(self, path: Path | None) -> None:
        self._path = path

    def passages(self) -> dict[str, Passage]:
        """The passages as they are now, by key. Raises `SourceUnavailable`."""
        return {}
