"""Picks passages with the local model, and keeps their vectors on disk."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from sayso.desk.classification import Pick
from sayso.desk.help_pages import Passage
from sayso.desk.help_pages.passage import digest
from sayso.desk.help_pages.shortlist import shortlist
from sayso.disk import staged_beside
from sayso.processes.agent.classifier.classify import LocalClassifier
from sayso.processes.agent.classifier.model_files import cache_folder

READ_AT_ONCE = 150_000  # Characters: about 15 seconds. No mail waits for more.

_SHORTLIST = 30
_TRANSLATION = 0.7  # The similarity from which passages in two languages say the same.

Vector = NDArray[np.float16]


class _Choice(NamedTuple):
    rows: list[int]  # The best first.
    is_sure: bool


class HelpIndex:
    """The vectors of one edition of the help pages.

    Large pages take minutes to read. Until `read_on` is through, a question is compared with the
    passages that have been read, and with those that share its words.
    """

    def __init__(self, model: LocalClassifier, passages: Sequence[Passage], name: str) -> None:
        self._model = model
        self._passages = passages
        self._file = cache_folder() / model.fingerprint / f"help-{digest(name)}.npz"
        self._digests = [digest(each.in_full) for each in passages]
        self._lock = threading.Lock()
        kept = _load(self._file)
        self._vectors = {row: kept[each] for row, each in enumerate(self._digests) if each in kept}

    def pick(self, question: str, language: str) -> Pick:
        """The nearest passages, in this language if the pages have them in several."""
        unread = self._unread()
        if sum(len(self._passages[row].text) for row in unread) <= READ_AT_ONCE:
            self._read(unread)
        else:
            self._read(shortlist(question, self._passages, _SHORTLIST))
        rows = sorted(self._vectors.copy())
        choice = self._rank(question, rows)
        if len({self._passages[row].language for row in rows}) > 1:
            choice = self._in_one_language(question, language, choice.rows, rows)
        keys = tuple(self._passages[row].key for row in choice.rows)
        if choice.is_sure:
            return Pick(nearest=keys, is_sure=True)
        signs = np.packbits(self._model.embed([question])[0] > 0)
        return Pick(nearest=keys, is_sure=False, sketch=signs.tobytes().hex())

    def read_on(self, count: int = 200) -> None:
        """Read some more of the passages that have no vector yet."""
        self._read(self._unread()[:count])

    def _in_one_language(
        self, question: str, language: str, nearest: list[int], rows: list[int]
    ) -> _Choice:
        """Rank again, since a passage and its translation split the model's vote."""
        if self._in(language, nearest):
            own = self._rank(question, self._in(language, rows))
            if own.is_sure:
                return own
        if not self._is_there_in(language, nearest[0], rows):
            language = self._passages[nearest[0]].language
        rivals = [row for row in nearest if not self._is_there_in(language, row, rows)]
        return self._rank(question, self._in(language, rows) + rivals)

    def _unread(self) -> list[int]:
        if len(self._vectors) == len(self._passages):
            return []
        return [row for row in range(len(self._passages)) if row not in self._vectors]

    def _read(self, rows: Iterable[int]) -> None:
        before = len(self._vectors)
        for row in rows:
            if row not in self._vectors:
                vector = self._model.embed([self._passages[row].in_full])[0]
                self._vectors[row] = vector.astype(np.float16)
        if len(self._vectors) > before:
            with self._lock:
                read = self._vectors.copy()
                _save(self._file, {self._digests[row]: vector for row, vector in read.items()})

    def _rank(self, question: str, rows: list[int]) -> _Choice:
        texts = [self._passages[row].in_full for row in rows]
        ranking = self._model.rank(question, texts, self._matrix(rows))
        return _Choice([rows[each] for each in ranking.nearest], ranking.is_sure)

    def _matrix(self, rows: list[int]) -> NDArray[np.float32]:
        return np.array([self._vectors[row] for row in rows], np.float32)

    def _in(self, language: str, rows: list[int]) -> list[int]:
        return [row for row in rows if self._passages[row].language == language]

    def _is_there_in(self, language: str, row: int, rows: list[int]) -> bool:
        """Whether the passage is in this language, or has a translation that is."""
        theirs = self._in(language, rows)
        return bool(theirs and (self._matrix(theirs) @ self._vectors[row]).max() >= _TRANSLATION)


def _load(file: Path) -> dict[str, Vector]:
    try:
        with np.load(file) as kept:
            return dict(zip(kept["digests"].tolist(), kept["vectors"], strict=True))
    except (OSError, ValueError, EOFError, KeyError, BadZipFile):  # They are made again.
        return {}


def _save(file: Path, vectors: dict[str, Vector]) -> None:
    with suppress(OSError), staged_beside(file) as staged:  # The cache may be read-only.
        with staged.open("wb") as stream:
            np.savez(stream, digests=list(vectors), vectors=list(vectors.values()))
        staged.replace(file)
