"""The model's word table. It is four fifths of the weights, so it stays on disk, in int8."""

import threading
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH = 384  # Of a word's vector, and of every layer of the model.
ROW = np.dtype([("scale", "<f4"), ("values", "i1", WIDTH)])


class Embeddings:
    """Reads word vectors from the table's file. Safe to share between threads."""

    def __init__(self, table: Path) -> None:
        # Not memory-mapped: Linux maps the pages around each row too, and soon the whole table.
        self._file = table.open("rb", buffering=0)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def look_up(self, tokens: list[int]) -> NDArray[np.float32]:
        with self._lock:
            rows = np.frombuffer(b"".join(map(self._read, tokens)), ROW)
        vectors: NDArray[np.float32] = rows["values"] * rows["scale"][:, None]
        return vectors

    def _read(self, token: int) -> bytes:
        self._file.seek(token * ROW.itemsize)
        row = self._file.read(ROW.itemsize)
        if len(row) < ROW.itemsize:
            raise OSError(f"{self._file.name} is cut short. Delete its folder and start again.")
        return row
