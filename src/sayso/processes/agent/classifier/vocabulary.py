"""Splits words into the base model's tokens, exactly as SentencePiece does.

SentencePiece itself holds this vocabulary in 50 MB, a fifth of the agent. As a table it takes 4.
"""

import hashlib
import math
from bisect import bisect_left
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor

UNKNOWN = 3

_ROW = np.dtype([("key", "<u8"), ("token", "<i4"), ("score", "<f4")])
_WORD_START = "▁"
_LONGEST_PIECE = 16
_UNKNOWN_SCORE = -100.0  # Below that of any piece.


def read_pieces(model: Path) -> NDArray[np.void]:
    """The table of a SentencePiece model's pieces, sorted by their keys."""
    pieces = SentencePieceProcessor(model_proto=model.read_bytes())
    # XLM-R numbers its tokens one above SentencePiece, whose first three stand for no text.
    rows = [
        (_key(pieces.id_to_piece(number)), number + 1, pieces.get_score(number))
        for number in range(3, len(pieces))
    ]
    return np.array(sorted(rows), _ROW)


class Vocabulary:
    """Finds the likeliest pieces of each word (the unigram model, by Viterbi's algorithm)."""

    def __init__(self, pieces: NDArray[np.void]) -> None:
        # Plain buffers, which are quicker than arrays at giving one number.
        self._keys, self._tokens, self._scores = (
            pieces[column].copy().data for column in ("key", "token", "score")
        )
        self._normalizer = SentencePieceNormalizer(rule_name="nmt_nfkc")

    def encode(self, text: str) -> list[int]:
        words = self._normalizer.normalize(text).replace(_WORD_START, " ").split()
        return [token for word in words for token in self._split(_WORD_START + word)]

    def _split(self, word: str) -> list[int]:
        # For each length, the best split of so many letters: its score, last cut and last token.
        best = [(0.0, 0, UNKNOWN)]
        for end in range(1, len(word) + 1):
            splits = [(best[-1][0] + _UNKNOWN_SCORE, end - 1, UNKNOWN)]
            for start in range(max(end - _LONGEST_PIECE, 0), end):
                token, score = self._find(word[start:end])
                splits.append((best[start][0] + score, start, token))
            best.append(max(splits, key=lambda split: split[0]))
        backwards: list[int] = []
        end = len(word)
        while end:
            _, end, token = best[end]
            if token != UNKNOWN or backwards[-1:] != [UNKNOWN]:
                backwards.append(token)
        return backwards[::-1]

    def _find(self, piece: str) -> tuple[int, float]:
        key = _key(piece)
        row = bisect_left(self._keys, key) % len(self._keys)
        if self._keys[row] != key:
            return UNKNOWN, -math.inf
        return self._tokens[row], self._scores[row]


def _key(piece: str) -> int:
    return int.from_bytes(hashlib.blake2b(piece.encode(), digest_size=8).digest())
