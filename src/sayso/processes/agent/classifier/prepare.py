"""Writes the files of the prepared model. `model_files` runs it as a process of its own.

The work needs more memory than the model does, and a process would never give all of it back.
"""

import os
import sys
from pathlib import Path

import numpy as np

from sayso.processes.agent.classifier import graph, language, model_files
from sayso.processes.agent.classifier.vocabulary import read_pieces


def prepare(base_model: Path, adapter: Path, target: Path) -> None:
    weights = base_model / model_files.WEIGHTS
    graph.write_embeddings(weights, target / model_files.EMBEDDINGS)
    graph.write_graph(weights, adapter, target / model_files.GRAPH, target / model_files.LAYERS)
    language.unpack_tables(target)
    np.save(target / model_files.PIECES, read_pieces(base_model / model_files.VOCABULARY))
    for path in target.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


if __name__ == "__main__":
    try:
        prepare(*map(Path, sys.argv[1:]))
    except OSError as error:
        sys.exit(error.strerror or str(error))
