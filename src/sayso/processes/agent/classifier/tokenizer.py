"""Turns text into the token numbers that the base model was trained with."""

from collections.abc import Sequence
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from sayso.processes.agent.classifier.words import Word, simplify

START, BREAK = 0, 2
NO_WORD = -1

_UNKNOWN = 3


class Tokenizer:
    """Makes the model's inputs. Each kind opens in its own way, so the layers can tell which."""

    def __init__(self, vocabulary: Path) -> None:
        self._pieces = SentencePieceProcessor(model_proto=vocabulary.read_bytes())

    def mail(self, words: Sequence[Word]) -> tuple[list[int], list[int]]:
        """The tokens, and for each the index of its word. A break precedes each paragraph."""
        tokens, owners, paragraph = [START], [NO_WORD], 0
        for index, word in enumerate(words):
            if word.paragraph != paragraph:
                tokens.append(BREAK)
                owners.append(NO_WORD)
                paragraph = word.paragraph
            spelt = self._encode(word.plain) or [_UNKNOWN]
            tokens += spelt
            owners += [index] * len(spelt)
        return [*tokens, BREAK], [*owners, NO_WORD]

    def question(self, text: str) -> list[int]:
        """A question for which a passage is sought."""
        return [START, *self._encode(f"Q: {simplify(text)}"), BREAK]

    def passage(self, text: str) -> list[int]:
        """A passage of the help pages."""
        return [START, *self._encode(f"A: {simplify(text)}"), BREAK]

    def _encode(self, text: str) -> list[int]:
        # XLM-R numbers its tokens one above SentencePiece, whose 0 is "unknown".
        return [token + 1 if token else _UNKNOWN for token in self._pieces.encode(text)]
