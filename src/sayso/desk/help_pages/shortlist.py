"""Finds passages by the words that they share with a question, where there are too many to read."""

import heapq
import math
import re
from collections.abc import Sequence

from sayso.desk.help_pages.passage import Passage
from sayso.text import fold

_STEM = 5  # Letters, so that "returning" finds "returns".
_MAX_STEMS = 60


def stems_of(question: str) -> list[str]:
    return list(dict.fromkeys(each[:_STEM] for each in re.findall(r"\w{3,}", fold(question))))


def shortlist(question: str, passages: Sequence[Passage], count: int) -> list[int]:
    """The positions of the likeliest passages, the best first. A rare word counts most."""
    stems = stems_of(question)
    texts = [fold(each.in_full) for each in passages]
    scores = [0.0] * len(texts)
    for stem in stems[:_MAX_STEMS]:
        rows = [row for row, text in enumerate(texts) if stem in text]
        for row in rows:
            scores[row] += math.log(1 + len(texts) / len(rows)) ** 2
    return heapq.nlargest(count, range(len(texts)), key=scores.__getitem__)
