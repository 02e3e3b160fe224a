"""The forms that a source's ids take, learnt from the ids themselves."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

MAX_SHAPES = 50  # Rarer ones are still found where their record exists.
MAX_PREFIXES = 20  # With more than this, the letters are part of the number.
_LONGEST_ID = 80
_MOST_MASKS = 20_000  # Random codes give a mask for nearly every id.

# Letters of scripts without spaces may touch an id.
NO_WORD_BEFORE = r"(?<![\dA-Za-zÀ-ÖØ-ɏ])"
NO_WORD_AFTER = r"(?![\dA-Za-zÀ-ÖØ-ɏ])"
JOINER = r"[-‐‑‒–—_/.\u00ad]"
_GAP = rf"(?: ?{JOINER} ?|[ \u00a0]?#|[ \u00a0])?"

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_RUN = re.compile(r"0+|[^\W\d_]+")
_LETTER = re.compile(r"[^\W\d_]")

Skeleton = tuple[str, ...]  # "SO-20417" has ("SO", "00000").


def id_key(record_id: str) -> str:
    """The form in which ids are compared: letters and digits alone, in upper case."""
    if not record_id.isascii():
        record_id = unicodedata.normalize("NFKC", record_id)
    return (record_id if record_id.isalnum() else _NOT_ALPHANUMERIC.sub("", record_id)).upper()


@dataclass(frozen=True)
class Shape:
    """Ids such as SO-20417: one of a few prefixes, if any, and the rest."""

    prefixes: tuple[str, ...]
    rest: str  # A regex.

    @property
    def whole(self) -> str:
        prefix = "|".join(map(re.escape, self.prefixes))
        return f"(?:{prefix}){_GAP}{self.rest}" if prefix else self.rest


@dataclass(frozen=True)
class IdShapes:
    """What the ids of one source look like."""

    shapes: tuple[Shape, ...] = ()
    has_wordlike_ids: bool = False  # Some ids have no digit.
    pattern: re.Pattern[str] | None = None  # The business's own, in place of all else.
    lettered: re.Pattern[str] | None = None  # A record's further numbers, which may have no digit.

    @classmethod
    def learn(cls, ids: Iterable[str]) -> Self:
        """Derive the commonest shapes from a source's ids."""
        masked = Counter(each[:_LONGEST_ID].translate(_DIGITS_TO_ZERO) for each in ids)
        families: dict[Skeleton, Counter[str]] = defaultdict(Counter)
        has_wordlike_ids = any("0" not in mask and _LETTER.search(mask) for mask in masked)
        for mask, count in masked.most_common(_MOST_MASKS):
            if "0" in mask:
                runs = _RUN.findall(mask.upper())
                prefix = "" if runs[0][0] == "0" else runs.pop(0)
                rest = (run if run[0] == "0" else "A" * len(run) for run in runs)
                families["A" * len(prefix), *rest][prefix] += count
        commonest = sorted(families.items(), key=lambda family: -family[1].total())[:MAX_SHAPES]
        shapes = (_shape(skeleton, prefixes) for skeleton, prefixes in commonest)
        # Longest first, so that a regex of them all prefers the fuller reading.
        return cls(tuple(sorted(shapes, key=lambda each: -len(each.rest))), has_wordlike_ids)

    @classmethod
    def from_pattern(cls, regex: str) -> Self:
        """Use the business's own regex, whose group 1, if any, is the id. May raise `re.error`."""
        unanchored = re.sub(r"^\^|(?<!\\)\$$", "", regex)
        return cls(pattern=re.compile(unanchored, re.IGNORECASE))

    def may_be_id(self, word: str) -> bool:
        """Whether a word with no digit is worth a look-up."""
        is_lettered = bool(self.lettered and self.lettered.fullmatch(word))
        return word.isupper() and (self.has_wordlike_ids or is_lettered)

    @property
    def prefixes(self) -> frozenset[str]:
        return frozenset(prefix for shape in self.shapes for prefix in shape.prefixes)


def _shape(skeleton: Skeleton, prefixes: Counter[str]) -> Shape:
    first, *runs = skeleton
    if not first:
        return Shape((), _runs_pattern(runs))
    if len(prefixes) <= MAX_PREFIXES and not _is_code(runs, prefixes):
        return Shape(tuple(sorted(prefixes)), _runs_pattern(runs))
    return Shape((), _runs_pattern([first, *runs]))


def _is_code(runs: list[str], prefixes: Counter[str]) -> bool:
    """Whether the first letters are chance, as in AB12CD, and not a prefix that many ids share."""
    return any(_LETTER.match(run) for run in runs) and prefixes.total() < 3 * len(prefixes)


def _runs_pattern(runs: list[str]) -> str:
    # A space beside arbitrary letters would take in the neighbouring word.
    gap = f"{JOINER}?" if any(_LETTER.match(run) for run in runs) else _GAP
    return gap.join(
        rf"\d{{{len(run)}}}" if run[0] == "0" else rf"[^\W\d_]{{{len(run)}}}" for run in runs
    )
