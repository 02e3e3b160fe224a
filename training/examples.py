"""Turn a message into tokens, typed as people type, and into what the model should say of them."""

import random
import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
from corpus import Mark, Message
from numpy.typing import NDArray

from sayso.processes.agent.classifier.reading import MARKED, SCORED
from sayso.processes.agent.classifier.tokenizer import Tokenizer
from sayso.processes.agent.classifier.words import Word, cut

UNKNOWN = np.nan  # A target that teaches nothing.

_MOST_TOKENS = 512  # The base model has no position for more.


@dataclass(frozen=True)
class Example:
    """A mail's tokens and their targets."""

    tokens: list[int]
    scores: NDArray[np.float32]  # For each of `SCORED`.
    one_of: list[int]  # Of these unknown scores, at least one is 1.
    marks: NDArray[np.float32]  # For each token and each of `MARKED`.


def example(message: Message, tokenizer: Tokenizer, rng: random.Random) -> Example:
    question, marks = message.parse()
    words = cut(question)
    tokens, owners = tokenizer.mail(_mistyped(words, rng))
    if len(tokens) > _MOST_TOKENS:
        raise SystemExit(f"This message is too long to train on. Shorten it: {message.text[:60]}")
    scores, one_of = _scores(marks)
    return Example(tokens, scores, one_of, _word_marks(words, marks)[owners])


def _scores(marks: list[Mark]) -> tuple[NDArray[np.float32], list[int]]:
    certain, possible, one_of = set(), set(), set()
    for mark in marks:
        possible |= {*mark.labels, *mark.requests, *(["urgent"] if mark.is_rough else [])}
        for choices in ({*mark.labels}, mark.requests):
            certain |= choices if len(choices) == 1 else set()
        one_of = mark.requests if len(mark.requests) > 1 else one_of
    scores = [1 if name in certain else UNKNOWN if name in possible else 0 for name in SCORED]
    return np.array(scores, np.float32), sorted(map(SCORED.index, one_of))


def _word_marks(words: list[Word], marks: list[Mark]) -> NDArray[np.float32]:
    """A row for each word, and a last one, of zeros, for the tokens that belong to none."""
    targets = np.zeros((len(words) + 1, len(MARKED)), np.float32)
    for mark in marks:
        rows = [
            row for row, word in enumerate(words) if word.start < mark.end and word.end > mark.start
        ]
        names = {*mark.labels, *mark.requests}
        if mark.is_rough:
            names |= {"address", "item", "urgent", "opening"}
        elif not mark.is_field:
            targets[rows[:1], MARKED.index("opening")] = 1
        for name in names:
            targets[rows, MARKED.index(name)] = UNKNOWN if mark.is_rough else 1
    return targets


def _mistyped(words: list[Word], rng: random.Random) -> list[Word]:
    """The same words, now and then with slips, or without accents, punctuation or paragraphs."""
    is_sloppy, lacks_accents, runs_on = (rng.random() < chance for chance in (0.15, 0.06, 0.08))

    def mistype(word: Word) -> Word:
        plain = _slip(word.plain, rng) if is_sloppy and rng.random() < 0.08 else word.plain
        if lacks_accents:
            plain = re.sub("[\u0300-\u036f'¿]", "", unicodedata.normalize("NFD", plain))
        if runs_on and word.paragraph:
            return replace(word, plain=plain.rstrip(".,?!").lower() or plain, paragraph=1)
        return replace(word, plain=plain)

    return [mistype(word) for word in words]


def _slip(word: str, rng: random.Random) -> str:
    if len(word) < 4:
        return word
    at = rng.randrange(1, len(word) - 1)
    first, second = word[at : at + 2]
    return (
        word[:at] + rng.choice([second + first, first, second, first * 2 + second]) + word[at + 2 :]
    )
