"""Swap words for their neighbours in the base model's word table.

The neighbours are mostly translations and inflections ("moved", "moving", "déménage"), so each
message also teaches words, and languages, that no message holds.
"""

import random
import re
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn import functional

SWAP_CHANCE = 0.1
MIN_SIMILARITY = 0.45

_MOST_NEIGHBOURS = 10
_WORD_START = "▁"
# Short words stay: the neighbour of "my" is "your".
_SWAPPABLE = re.compile(f"{_WORD_START}[A-Za-zÀ-ÿ]{{5,}}")


class Lookalikes:
    def __init__(self, vocabulary: Path, table: Tensor, rng: random.Random) -> None:
        pieces = SentencePieceProcessor(model_proto=vocabulary.read_bytes())
        spelling = {number + 1: pieces.id_to_piece(number) for number in range(len(pieces))}
        self._inside_word = {token for token, text in spelling.items() if text[0].isalpha()}
        self._words = [token for token, text in spelling.items() if _SWAPPABLE.fullmatch(text)]
        self._rows = {token: row for row, token in enumerate(self._words)}
        self._vectors = functional.normalize(table[self._words] - table.mean(0))
        self._neighbours: dict[int, list[int]] = {}
        self._rng = rng

    def swap(self, tokens: list[int]) -> list[int]:
        swapped = list(tokens)
        for at, token in enumerate(tokens[:-1]):
            whole_word = token in self._rows and tokens[at + 1] not in self._inside_word
            if whole_word and self._rng.random() < SWAP_CHANCE:
                swapped[at] = self._rng.choice(self._near(token))
        return swapped

    def _near(self, token: int) -> list[int]:
        """The word itself is always among them."""
        if token not in self._neighbours:
            best = torch.topk(self._vectors @ self._vectors[self._rows[token]], _MOST_NEIGHBOURS)
            rows = best.indices[best.values >= MIN_SIMILARITY].tolist()
            self._neighbours[token] = [self._words[row] for row in rows]
        return self._neighbours[token]
