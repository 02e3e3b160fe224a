"""Runs the prepared model: text to tokens, tokens to word vectors, and vectors to scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from sayso.desk.classification import Topic
from sayso.errors import SaysoError
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.embeddings import Embeddings
from sayso.processes.agent.classifier.pieces import Piece, Scored

WINDOW = 64  # Tokens read at once; a second issue drowns in more.
_OVERLAP = 24
_START, _END, _UNKNOWN = 0, 2, 3

TOPICS: tuple[Topic, ...] = get_args(Topic)


class Scorer:
    """Scores the pieces of a mail with ONNX Runtime."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # One thread means no pool, and so nothing that spins while the desk is idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        try:
            self._tokenizer = Tokenizer(folder / model_files.VOCABULARY)
            self._embeddings = Embeddings(folder / model_files.EMBEDDINGS)
            self._session = onnxruntime.InferenceSession(
                str(folder / model_files.GRAPH), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise SaysoError(
                f"Cannot load the prepared model ({type(error).__name__}). "
                f"Delete {folder} and start again."
            ) from error

    def score(self, pieces: Sequence[Piece]) -> list[Scored]:
        return [self._score(piece) for piece in pieces]

    def _score(self, piece: Piece) -> Scored:
        logits = np.stack([self._run(window) for window in self._tokenizer.windows(piece.plain)])
        asks, issue = 1 / (1 + np.exp(-logits[:, :2].max(axis=0)))
        topic = TOPICS[logits[logits[:, 1].argmax(), 2:].argmax()]
        return Scored(piece, float(asks), float(issue), topic)

    def _run(self, tokens: list[int]) -> NDArray[np.float32]:
        words = self._embeddings.look_up(tokens)
        logits: NDArray[np.float32] = self._session.run(None, {"words": words})[0][0]
        return logits


class Tokenizer:
    """Turns text into the token numbers that the base model was trained with."""

    def __init__(self, vocabulary: Path) -> None:
        self._pieces = SentencePieceProcessor(model_proto=vocabulary.read_bytes())

    def windows(self, text: str) -> list[list[int]]:
        """Overlapping model inputs that together cover the whole text."""
        # XLM-R numbers its tokens one above SentencePiece, whose 0 is "unknown".
        tokens = [token + 1 if token else _UNKNOWN for token in self._pieces.encode(text)]
        last = max(len(tokens) - WINDOW, 0)
        starts = [*range(0, last, WINDOW - _OVERLAP), last]
        return [[_START, *tokens[start : start + WINDOW], _END] for start in starts]
