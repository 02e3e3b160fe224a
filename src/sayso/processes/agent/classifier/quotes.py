"""Cuts from a mail the exact words that show its requests, its new address and its item."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from sayso.desk.classification import MAX_QUOTE, FoundRequest, RequestType
from sayso.mail.phrases import word_set
from sayso.processes.agent.classifier.reading import Reading
from sayso.processes.agent.classifier.verdict import LIKELY

Flags = NDArray[np.bool_]  # One for each word.

_AND = word_set("& and also plus und außerdem et aussi y e además também inoltre en ook")
_FAINT = 0.1
_FEWEST_WORDS = 2  # Of a question. Fewer marked words are the model's noise.
_DOUBT = 0.2  # A word this near to LIKELY may or may not belong to an address.
_PUNCTUATION = ".,;:!?¿¡…\"'“”„«»()"


class Quotes:
    """The quotes of one mail. A range here is one of its words."""

    def __init__(self, typed: str, reading: Reading, requests: Sequence[RequestType]) -> None:
        self._typed = typed
        self._words = reading.words
        self._marks = reading.marks
        self._requests = requests

    def found(self) -> list[FoundRequest]:
        """Each request with its words. Only a question can have several entries."""
        return [
            FoundRequest(type=request, words=words)
            for request in self._requests
            for words in (self.questions() if request == "question" else [self.showing(request)])
        ]

    def showing(self, request: RequestType) -> str:
        """The sentences that show a request best: the text's, or else the subject."""
        runs = self._runs(self._marks[request] >= LIKELY)
        if not runs:
            return self._cut(self._sentences_of([int(self._marks[request].argmax())]))
        in_text = [run for run in runs if self._words[run[0]].sentence]
        best = max(in_text or runs, key=lambda run: self._marks[request][run].sum())
        return self._cut(self._sentences_of(best))

    def questions(self) -> list[str]:
        """Each distinct question in order, with the background that its paragraph gives.

        Two questions in one sentence get a clause each.
        """
        is_asked = self._marks["question"] >= LIKELY
        others = [self._marks[request] for request in self._requests if request != "question"]
        is_free = is_asked | np.all(np.less(others, LIKELY), axis=0)
        questions = [
            self._cut(question)
            for stretch in self._runs(is_free)
            if is_asked[stretch].sum() >= _FEWEST_WORDS
            for question in self._split_at_openings(stretch, is_asked)
        ]
        return list(dict.fromkeys(questions)) or [self.showing("question")]

    def address(self) -> str | None:
        """The new address, if there is just one and no doubt where it begins and ends."""
        runs = self._runs(self._marks["address"] >= LIKELY - _DOUBT)
        if len(runs) != 1 or self._marks["address"][runs[0]].min() < LIKELY + _DOUBT:
            return None
        return self._cut(runs[0]).strip(_PUNCTUATION) or None

    def item(self) -> str | None:
        """The goods that the mail is about."""
        if not (runs := self._runs(self._marks["item"] >= LIKELY)):
            return None
        best = max(runs, key=lambda run: self._marks["item"][run].mean())
        return self._cut(best).strip(_PUNCTUATION) or None

    def _runs(self, is_chosen: Flags) -> list[range]:
        """Chosen words in a row. A run ends with its paragraph."""
        keys = [
            word.paragraph if chosen and not word.is_inherited else None
            for word, chosen in zip(self._words, is_chosen, strict=True)
        ]
        groups = groupby(range(len(keys)), keys.__getitem__)
        runs = [list(indexes) for key, indexes in groups if key is not None]
        return [range(run[0], run[-1] + 1) for run in runs]

    def _split_at_openings(self, stretch: range, is_asked: Flags) -> list[range]:
        cuts = [stretch.start]
        for index in filter(self._opens_question, stretch[1:]):
            before, after = is_asked[cuts[-1] : index], is_asked[index : stretch.stop]
            if min(before.sum(), after.sum()) >= _FEWEST_WORDS:
                last_asked = cuts[-1] + int(np.flatnonzero(before)[-1])
                # What stands between two questions is background to the second.
                cuts.append(min(index, self._sentences_of([last_asked]).stop))
        return [range(*ends) for ends in pairwise([*cuts, stretch.stop])]

    def _opens_question(self, index: int) -> bool:
        """Whether a question begins here. A second in one sentence does so only at an "and"."""
        previous, word = self._words[index - 1 : index + 1]
        opening = float(self._marks["opening"][index])
        if previous.plain.endswith("?"):
            # Two questions taken for one would get half an answer, so here a faint mark is enough.
            return opening >= _FAINT
        if opening < LIKELY:
            return False
        earlier = self._marks["question"][self._sentences_of([index]).start : index]
        is_joined = not _AND.isdisjoint({previous.plain, word.plain})
        return is_joined or not (earlier >= LIKELY).any()

    def _sentences_of(self, run: Iterable[int]) -> range:
        touched = {self._words[index].sentence for index in run}
        indexes = [index for index, word in enumerate(self._words) if word.sentence in touched]
        return range(indexes[0], indexes[-1] + 1)

    def _cut(self, run: range) -> str:
        return self._typed[self._words[run[0]].start : self._words[run[-1]].end][:MAX_QUOTE]
