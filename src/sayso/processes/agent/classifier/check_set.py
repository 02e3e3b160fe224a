"""The validation mails as the shipped model reads them, on which what was learnt is checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sayso.processes.agent.classifier.model_files import CHECK_SET, SHIPPED


@dataclass(frozen=True)
class CheckSet:
    """One row for each mail. Scores and labels are in the order of `REQUEST_TYPES`."""

    vectors: NDArray[np.float32]
    scores: NDArray[np.float32]
    labels: NDArray[np.bool_]

    @classmethod
    def load(cls, path: Path = SHIPPED / CHECK_SET) -> Self:
        with np.load(path) as stored:
            return cls(stored["vectors"].astype(np.float32), stored["scores"], stored["labels"])

    def save(self, path: Path) -> None:
        vectors = self.vectors.astype(np.float16)
        np.savez(path, vectors=vectors, scores=self.scores, labels=self.labels)
