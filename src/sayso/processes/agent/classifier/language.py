"""Tell which language a mail is written in, also when it is three words long.

py3langid knows over a hundred languages, but guesses on "Status bitte". A table of letter groups,
counted in our training text, knows only the supported ones, but knows how customers write.
"""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier
from py3langid.modelio import load_model

from sayso.config.schema import LANGUAGES
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.disk_array import DiskArray

BUCKETS = 1 << 16

_WORD = re.compile(r"[^\W\d_]+")
_NOT_PROSE = re.compile(r"\S*[\d@]\S*|www\.\S+")
_TABLE_WEIGHT = 0.5
_ENGLISH_LEAD = 4.0  # "Status 1042?" fits five languages; English is the least surprising.
_FOREIGN_LEAD = 10.0  # In log-likelihood: less than this is a typo or a name.
_FOREIGN_LEAD_PER_LETTER = 0.1
_CERTAIN_LEAD = 25.0


def letter_groups(text: str) -> list[int]:
    """The table rows of each word, and of its runs of two to four letters."""
    groups = []
    for word in _WORD.findall(text.lower()):
        padded = f" {word} "
        groups.append(padded)
        groups += [padded[at : at + n] for n in (2, 3, 4) for at in range(len(padded) - n + 1)]
    return [zlib.crc32(group.encode()) % BUCKETS for group in groups]


def unpack_tables(folder: Path) -> None:
    """Write py3langid's model so that its two large tables, 70 MB, can stay on disk."""
    features, priors, names, moves, rows, outputs = load_model(MODEL_DIR / MODEL_FILE)
    np.save(folder / model_files.LANGUAGE_FEATURES, features)
    np.save(folder / model_files.LANGUAGE_MOVES, moves)
    rest = folder / model_files.LANGUAGE_REST
    np.savez(rest, priors=priors, names=names, rows=rows, outputs=np.int32(outputs))


def _open_tables(folder: Path) -> LanguageIdentifier:
    features = DiskArray(folder / model_files.LANGUAGE_FEATURES)
    moves = DiskArray(folder / model_files.LANGUAGE_MOVES)
    with np.load(folder / model_files.LANGUAGE_REST) as rest:
        names, rows = rest["names"].tolist(), memoryview(rest["rows"])
        return LanguageIdentifier(
            features, rest["priors"], names, moves, rest["outputs"], tk_row=rows
        )


class LanguageDetector:
    """Combines py3langid's scores with those of our table of letter groups."""

    def __init__(self, prepared: Path, table: Path) -> None:
        self._general = _open_tables(prepared)
        self._table: NDArray[np.float16] = np.load(table)

    def detect(self, texts: Iterable[str]) -> str:
        """The ISO 639 code; English if the texts hold no word.

        Give the most telling text first. The others are read only while doubt remains, so that a
        footer in another language cannot outvote the question.
        """
        language, prose = "en", ""
        for text in texts:
            if _WORD.search(words := _NOT_PROSE.sub("", text).lower()):
                prose = f"{prose} {words}".strip()
                language, certain = self._guess(prose)
                if certain:
                    break
        return language

    def _guess(self, prose: str) -> tuple[str, bool]:
        """The likeliest language, and whether that is certain."""
        general: dict[str, float] = dict(self._general.rank(prose))
        general.pop("zxx", None)  # "No language".
        best = max(general, key=general.__getitem__)
        supported = np.array([general[language] for language in LANGUAGES])
        lead = general[best] - supported.max()
        if lead > _FOREIGN_LEAD + _FOREIGN_LEAD_PER_LETTER * len(prose):
            return best, bool(lead > _CERTAIN_LEAD)
        ours = self._table[letter_groups(prose)].sum(axis=0, dtype=np.float32)
        scores = supported + _TABLE_WEIGHT * ours
        scores[LANGUAGES.index("en")] += _ENGLISH_LEAD
        second, first = np.sort(scores)[-2:]
        language = LANGUAGES[scores.argmax()]
        return language, language == best and bool(first - second > _CERTAIN_LEAD)
