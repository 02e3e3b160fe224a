"""Lays out a mail, a question or a passage as the tokens that the model reads."""

from collections.abc import Sequence

from sayso.processes.agent.classifier.vocabulary import UNKNOWN, Vocabulary
from sayso.processes.agent.classifier.words import Word, simplify

START, BREAK = 0, 2
NO_WORD = -1


class Tokenizer:
    """Makes the model's inputs. Each kind opens in its own way, so the layers can tell which."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._encode = vocabulary.encode

    def mail(self, words: Sequence[Word]) -> tuple[list[int], list[int]]:
        """The tokens, and for each the index of its word. A break precedes each paragraph."""
        tokens, owners, paragraph = [START], [NO_WORD], 0
        for index, word in enumerate(words):
            if word.paragraph != paragraph:
                tokens.append(BREAK)
                owners.append(NO_WORD)
                paragraph = word.paragraph
            spelt = self._encode(word.plain) or [UNKNOWN]
            tokens += spelt
            owners += [index] * len(spelt)
        return [*tokens, BREAK], [*owners, NO_WORD]

    def question(self, text: str) -> list[int]:
        """A question for which a passage is sought."""
        return [START, *self._encode(f"Q: {simplify(text)}"), BREAK]

    def passage(self, text: str) -> list[int]:
        """A passage of the help pages."""
        return [START, *self._encode(f"A: {simplify(text)}"), BREAK]
