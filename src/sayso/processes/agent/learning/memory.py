"""Remembers the mails of the lessons, and knows one when it comes again."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

import numpy as np

from sayso.desk.classification import REQUEST_TYPES, Question, RequestType
from sayso.mail.subjects import without_prefixes
from sayso.processes.agent.classifier.embeddings import Floats
from sayso.text import fold

_KEY_BYTES = 16
_JUMP = 0.5  # A score that rises this much under another subject shows a request in that subject.


@dataclass(frozen=True)
class Trace:
    """All that learning needs of a mail. It is stored, so that the model reads no mail twice."""

    key: bytes
    vector: Floats
    scores: Floats

    @classmethod
    def of(cls, question: Question, vector: Floats, scores: Floats) -> Self:
        return cls(_key(question.subject, question.text), vector, scores)

    @classmethod
    def decode(cls, text: str) -> Self:
        data = b64decode(text)
        numbers = np.frombuffer(data[_KEY_BYTES:], "<f2").astype(np.float32)
        scores, vector = np.split(numbers, [len(REQUEST_TYPES)])
        return cls(data[:_KEY_BYTES], vector, scores)

    def encode(self) -> str:
        numbers = np.concatenate([self.scores, self.vector]).astype("<f2")
        return b64encode(self.key + numbers.tobytes()).decode()


@dataclass(frozen=True, eq=False)
class Example:
    """A lesson, once its mail has been read."""

    trace: Trace
    requests: tuple[RequestType, ...]
    import_id: str | None = None

    @property
    def labels(self) -> list[bool]:
        return [each in self.requests for each in REQUEST_TYPES]


class Memory:
    """The requests of the very mails that were taught. Of two lessons, the later counts."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._by_key = {each.trace.key: each for each in examples}

    def contradicts(self, example: Example) -> bool:
        """Say whether a later lesson gives the same words other requests."""
        return set(self._by_key[example.trace.key].requests) != set(example.requests)

    def recall(self, question: Question, scores: Floats) -> tuple[RequestType, ...] | None:
        """Return the requests that were taught for these words, if any were.

        A text that was taught with no subject counts under any subject that adds no request.
        """
        if example := self._by_key.get(_key(question.subject, question.text)):
            return example.requests
        if example := self._by_key.get(_key("", question.text)):
            has_jumped = scores - example.trace.scores > _JUMP
            return None if has_jumped[np.logical_not(example.labels)].any() else example.requests
        return None


def _key(subject: str, text: str) -> bytes:
    """A digest that is blind to letter case, accents, spacing and which numbers are cited."""
    parts = (re.sub(r"\d+", "0", fold(each)).split() for each in (without_prefixes(subject), text))
    words = "\n".join(map(" ".join, parts))
    return sha256(words.encode(errors="replace")).digest()[:_KEY_BYTES]
