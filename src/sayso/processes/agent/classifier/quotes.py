"""Cuts from a mail the exact words that show its requests, its new address and its item."""

from itertools import groupby, pairwise

from sayso.desk.classification import MAX_QUOTE, REQUEST_TYPES, RequestType
from sayso.processes.agent.classifier.reading import Reading
from sayso.processes.agent.classifier.verdict import LIKELY

_DOUBT = 0.2  # A word this near to LIKELY may or may not belong to an address.
_PUNCTUATION = ".,;:!?¿¡…\"'“”„«»()"


class Quotes:
    """The quotes of one mail. A range here is one of its words."""

    def __init__(self, typed: str, reading: Reading) -> None:
        self._typed = typed
        self._words = reading.words
        self._marks = reading.marks

    def showing(self, request: RequestType) -> str:
        """The sentences that show a request best: the text's, or else the subject."""
        runs = self._runs(request)
        in_text = [run for run in runs if self._words[run[0]].sentence]
        if not runs:
            strongest = int(self._marks[request].argmax())
            runs = [range(strongest, strongest + 1)]
        best = max(in_text or runs, key=lambda run: self._marks[request][run].sum())
        return self._cut(self._sentences_of(best))

    def questions(self) -> list[str]:
        """Each distinct question, in order. Two in one sentence get a clause each."""
        runs = [part for run in self._runs("question") for part in self._split_at_openings(run)]
        wholes = [self._sentences_of(run) for run in runs]
        starts, stops = [whole.start for whole in wholes], [whole.stop for whole in wholes]
        for later in range(1, len(runs)):
            if starts[later] < stops[later - 1]:
                starts[later] = stops[later - 1] = runs[later].start
        questions = [
            self._with_background(range(*ends)) for ends in zip(starts, stops, strict=True)
        ]
        return list(dict.fromkeys(map(self._cut, questions))) or [self.showing("question")]

    def address(self) -> str | None:
        """The new address, if there is just one and no doubt where it begins and ends."""
        runs = self._runs("address", LIKELY - _DOUBT)
        if len(runs) != 1 or self._marks["address"][runs[0]].min() < LIKELY + _DOUBT:
            return None
        return self._cut(runs[0]).strip(_PUNCTUATION) or None

    def item(self) -> str | None:
        """The goods that the mail is about."""
        runs = self._runs("item")
        best = max(runs, key=lambda run: self._marks["item"][run].mean(), default=None)
        return self._cut(best).strip(_PUNCTUATION) or None if best else None

    def _runs(self, mark: str, least: float = LIKELY) -> list[range]:
        """Words in a row that bear a mark. A run ends with its paragraph."""
        keys = [
            None if value < least or word.is_inherited else word.paragraph
            for word, value in zip(self._words, self._marks[mark], strict=True)
        ]
        groups = groupby(range(len(keys)), keys.__getitem__)
        runs = [list(indexes) for key, indexes in groups if key is not None]
        return [range(run[0], run[-1] + 1) for run in runs]

    def _split_at_openings(self, run: range) -> list[range]:
        opens = self._marks["opening"] >= LIKELY
        starts = [index for index in run[2:] if opens[index] and not opens[index - 1]]
        return [range(*ends) for ends in pairwise([run.start, *starts, run.stop])]

    def _sentences_of(self, run: range) -> range:
        touched = {self._words[index].sentence for index in run}
        indexes = [index for index, word in enumerate(self._words) if word.sentence in touched]
        return range(indexes[0], indexes[-1] + 1)

    def _with_background(self, question: range) -> range:
        """Add the sentence before, if it asks nothing: it may say what "it" or "there" means."""
        first, previous = self._words[question.start], self._words[question.start - 1]
        if not question.start or previous.paragraph != first.paragraph:
            return question
        before = self._sentences_of(range(question.start - 1, question.start))
        if any(self._marks[request][before].max() >= LIKELY for request in REQUEST_TYPES):
            return question
        return range(before.start, question.stop)

    def _cut(self, run: range) -> str:
        return self._typed[self._words[run[0]].start : self._words[run[-1]].end][:MAX_QUOTE]
