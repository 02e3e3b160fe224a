"""Runs the prepared model's layers, which give each token a state that knows its context."""

import math
from pathlib import Path

import numpy as np
import onnxruntime

from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.embeddings import WIDTH, Embeddings, Floats
from sayso.processes.agent.classifier.tokenizer import BREAK, START, Tokenizer
from sayso.processes.agent.classifier.vocabulary import Vocabulary

STRIDE = 160  # The most tokens whose states come from one window.
MARGIN = 24  # Tokens on either side of those, which are read only as their context.


class Encoder:
    """The layers that reading a mail and picking a passage share, in ONNX Runtime."""

    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        # One thread means no pool, and so nothing that spins while the desk is idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            str(folder / model_files.GRAPH), options, providers=["CPUExecutionProvider"]
        )
        self.tokenizer = Tokenizer(Vocabulary(np.load(folder / model_files.PIECES)))
        self._embeddings = Embeddings(folder / model_files.EMBEDDINGS)

    def states(self, tokens: list[int]) -> Floats:
        """One row for each token. A long text is read in overlapping windows."""
        states = np.empty((len(tokens), WIDTH), np.float32)
        for part in np.array_split(range(len(tokens)), math.ceil(len(tokens) / STRIDE)):
            states[part] = self._window(tokens, part[0], part[-1] + 1)
        return states

    def _window(self, tokens: list[int], start: int, end: int) -> Floats:
        before = [START, *tokens[start - MARGIN : start]] if start else []
        after = [*tokens[end : end + MARGIN], BREAK] if end < len(tokens) else []
        words = self._embeddings.look_up([*before, *tokens[start:end], *after])
        states: Floats = self._session.run(None, {"words": words})[0]
        return states[len(before) : len(states) - len(after)]


def unit_mean(states: Floats) -> Floats:
    """A text's vector: the mean of its states, at length 1."""
    mean: Floats = states.mean(axis=0)
    return mean / np.linalg.norm(mean)
