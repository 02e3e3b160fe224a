"""A table that stays on disk. The model's tables are large, and a mail touches few rows."""

import threading
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class DiskArray:
    """Reads the rows of a `.npy` file as they are asked for. Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        # Rows are not read through the map: Linux would map the pages around each too, and soon
        # count the whole table as this process's memory.
        mapped = np.load(path, mmap_mode="r")
        self._offset, self._row_size = mapped.offset, mapped.strides[0]
        self._row_type = np.dtype((mapped.dtype, mapped.shape[1:]))
        self._file = path.open("rb", buffering=0)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __getitem__(self, rows: int | Iterable[int]) -> NDArray[Any]:
        if isinstance(rows, Iterable):
            return np.frombuffer(b"".join(map(self._read, rows)), self._row_type)
        row: NDArray[Any] = self[[rows]][0]
        return row

    def _read(self, row: int) -> bytes:
        with self._lock:
            self._file.seek(self._offset + int(row) * self._row_size)
            return self._file.read(self._row_size)
