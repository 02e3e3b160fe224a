"""The model's word table. It is two thirds of the weights, so it stays on disk, in int8."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sayso.processes.agent.classifier.disk_array import DiskArray

Floats = NDArray[np.float32]

WIDTH = 768  # Of a word's vector, and of every layer of the model.
ROW = np.dtype([("scale", "<f4"), ("values", "i1", WIDTH)])


class Embeddings:
    """Gives the vectors of tokens."""

    def __init__(self, table: Path) -> None:
        self._table = DiskArray(table)

    def look_up(self, tokens: list[int]) -> Floats:
        rows = self._table[tokens]
        vectors: Floats = rows["values"] * rows["scale"][:, None]
        return vectors
