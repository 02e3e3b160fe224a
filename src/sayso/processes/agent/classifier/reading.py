"""Scores a mail for each request, and marks the words that show it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sayso.desk.classification import REQUEST_TYPES, Question
from sayso.processes.agent.classifier.embeddings import Floats
from sayso.processes.agent.classifier.encoder import Encoder, unit_mean
from sayso.processes.agent.classifier.tokenizer import BREAK
from sayso.processes.agent.classifier.words import Word, cut

# A longer mail is answered as unclear, never cut.
MAX_CHARACTERS = 12_000
MAX_TOKENS = 5_000

HINTS = ("missing", "spam", "urgent")
SCORED = (*REQUEST_TYPES, *HINTS)  # What the whole mail is scored for.
MARKED = (*SCORED, "address", "item", "opening")  # A request begins at its opening word.


@dataclass(frozen=True)
class Reading:
    """What the model makes of a mail. Scores, hints and marks are probabilities."""

    words: list[Word]
    vector: Floats  # Of the text, without the subject. Mails of one kind lie close together.
    scores: Floats  # In the order of `REQUEST_TYPES`.
    hints: Mapping[str, float]
    marks: Mapping[str, Floats]  # For each of `MARKED`, a value for each word.


class Reader:
    """Reads a mail once, with one attention for each request.

    Each token has a mark and a vote for each request, and the marks weigh the votes. So a request
    in the last line counts as much in a long mail as in a short one.
    """

    def __init__(self, encoder: Encoder, heads: Mapping[str, Floats]) -> None:
        self._encoder = encoder
        self._heads = heads

    def read(self, question: Question) -> Reading | None:
        """None if the mail has no words, or too many."""
        if len(question.subject) + len(question.text) > MAX_CHARACTERS:
            return None
        words = cut(question)
        tokens, owners = self._encoder.tokenizer.mail(words)
        if not words or len(tokens) > MAX_TOKENS:
            return None
        states = self._encoder.states(tokens)
        marks, votes = self._head("marks", states), self._head("votes", states)
        attention = softmax(marks[:, : len(SCORED)])
        scores, hints = np.split(sigmoid((attention * votes).sum(axis=0)), [len(REQUEST_TYPES)])
        first_tokens = [owners.index(index) for index in range(len(words))]
        text_start = tokens.index(BREAK) if words[-1].sentence else 0
        return Reading(
            words=words,
            vector=unit_mean(states[text_start:]),
            scores=scores,
            hints=dict(zip(HINTS, hints.tolist(), strict=True)),
            marks=dict(zip(MARKED, sigmoid(marks[first_tokens]).T, strict=True)),
        )

    def _head(self, name: str, states: Floats) -> Floats:
        # Not "@": BLAS would start threads, which spin for longer than this takes.
        weight, bias = self._heads[f"{name}.weight"], self._heads[f"{name}.bias"]
        logits: Floats = np.einsum("tw,ow->to", states, weight) + bias
        return logits


def softmax(logits: Floats) -> Floats:
    """Shares that add up to 1 along the first axis."""
    weights = np.exp(logits - logits.max(axis=0))
    shares: Floats = weights / weights.sum(axis=0)
    return shares


def sigmoid(logits: Floats) -> Floats:
    """The probability of each logit."""
    probabilities: Floats = 1 / (1 + np.exp(-logits))
    return probabilities
