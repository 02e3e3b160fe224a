"""A desk's help pages: its files, and what was written or kept in the browser."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sayso.config.schema import DeskSettings
from sayso.config.wording import KeptAnswer
from sayso.desk.classification import RequestType
from sayso.desk.help_pages.files import PageFiles
from sayso.desk.help_pages.passage import MAX_PASSAGES, Edition, Page, Passage, digest
from sayso.desk.help_pages.policies import Policies
from sayso.desk.help_pages.windows import Window, windows_in
from sayso.desk.help_pages.written import read_written
from sayso.desk.record import SourceMisconfigured

KEPT_ANSWERS = "Kept answers"  # What a card names as the page of such a passage.


@dataclass(frozen=True)
class _Contents:
    """What follows from one version of all pages."""

    files: tuple[Page, ...]
    edition: Edition
    by_key: dict[str, Passage]
    policies: Policies
    problems: tuple[str, ...]


class HelpPages:
    """The passages that a desk may quote. While nothing changes, a call costs one `stat` a file.

    Each method raises `SourceUnavailable` if the files cannot be read, or one may be half-saved.
    """

    def __init__(
        self,
        path: Path | None,
        written: Mapping[str, str] = {},
        hidden: Iterable[str] = (),
        kept: Iterable[KeptAnswer] = (),
    ) -> None:
        """A `written` page takes the place of the file with its name."""
        self._path = path
        self._files = PageFiles.at(path) if path else None
        self._written = written
        self._left_out = {*hidden, *written}
        self._kept = tuple(map(passage_of, kept))
        self._lock = threading.Lock()
        self._contents: _Contents | None = None

    @classmethod
    def of_desk(cls, desk: DeskSettings) -> Self:
        return cls(desk.answers, desk.pages, desk.hidden_pages, desk.kept_answers.values())

    def passages(self) -> dict[str, Passage]:
        """The passages as they are now, by key."""
        return self._current().by_key

    def edition(self) -> Edition:
        return self._current().edition

    def policies(self, language: str) -> dict[RequestType, Passage]:
        """The passages on returns, exchanges, damage and refunds, in this language if possible."""
        return self._current().policies.for_language(language)

    def windows(self) -> dict[RequestType, Window]:
        """The days that a customer has for "return" and "exchange", if plainly stated."""
        return windows_in(self.edition().passages)

    def problems(self) -> tuple[str, ...]:
        """For each page that is left out, why, and what to do."""
        return self._current().problems

    def files(self) -> tuple[Page, ...]:
        """The pages on disk, also those that are hidden or replaced."""
        return self._files.pages() if self._files else ()

    def _current(self) -> _Contents:
        with self._lock:
            files = self.files()
            if not self._contents or self._contents.files is not files:
                self._contents = self._contents_with(files)
            contents = self._contents
        if self._path and not (contents.by_key or any(each.passages for each in files)):
            fix = "Put Markdown, text, HTML or PDF there, or change `answers`."
            raise SourceMisconfigured(
                " ".join(contents.problems[:3]) or f"{self._path} holds no help text. {fix}"
            )
        if len(contents.by_key) > MAX_PASSAGES:
            fix = "Keep only what customers ask about."
            raise SourceMisconfigured(f"The help pages have over {MAX_PASSAGES:,} passages. {fix}")
        return contents

    def _contents_with(self, files: tuple[Page, ...]) -> _Contents:
        pages = [read_written(name, text) for name, text in sorted(self._written.items())]
        pages += (each for each in files if each.name not in self._left_out)
        of_pages = _each_once(passage for page in pages for passage in page.passages)
        by_key = _each_once((*of_pages.values(), *self._kept))
        # What one customer was told is no policy, to be quoted unasked to all who return things.
        policies = Policies(tuple(of_pages.values()))
        problems = tuple(page.problem for page in pages if page.problem)
        return _Contents(files, Edition.of(by_key.values()), by_key, policies, problems)


def passage_of(kept: KeptAnswer) -> Passage:
    """A kept answer is never cut, since its parts answer the question only together."""
    key = digest(kept.question, kept.answer)
    return Passage(key, KEPT_ANSWERS, kept.question, kept.answer, kept.language)


def _each_once(passages: Iterable[Passage]) -> dict[str, Passage]:
    by_key: dict[str, Passage] = {}
    for passage in passages:
        by_key.setdefault(passage.key, passage)
    return by_key
