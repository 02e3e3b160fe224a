# /// script
# requires-python = ">=3.11"
# dependencies = ["sayso", "torch==2.13.0"]
#
# [tool.uv.sources]
# sayso = { path = "..", editable = true }
# ///
"""Retrain the local classifier from the phrases in this folder: `uv run training/train.py`."""

import argparse
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import corpus
import torch
from calibrate import choose_thresholds
from fit import fit
from letters import count_letters

from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.classify import ADAPTER, LETTERS, SHIPPED, THRESHOLDS
from sayso.processes.agent.classifier.scorer import Scorer


def main() -> None:
    options = _options()
    torch.set_num_threads(options.threads)
    source = model_files.obtain(options.base_model, print)
    phrases = corpus.phrases()
    # The three files belong together, so none is replaced until all are made. The scratch folder
    # outlives a failure, since the adapter in it took long to train.
    made = Path(tempfile.mkdtemp(prefix="sayso-training-"))
    print(f"Training in {made}", flush=True)
    fit(phrases, source, made / ADAPTER, epochs=options.epochs, seed=options.seed)
    count_letters(phrases, made / LETTERS)
    prepared = model_files.prepared_model(made / ADAPTER, source, print)
    thresholds = choose_thresholds(Scorer(prepared))
    (made / THRESHOLDS).write_text(json.dumps(asdict(thresholds)) + "\n")
    for name in (ADAPTER, LETTERS, THRESHOLDS):
        shutil.copyfile(made / name, options.out / name)
    shutil.rmtree(made)
    print(f"Wrote {options.out}, with {thresholds}. Measure it with bench/classifier.py.")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--base-model", type=Path, help="a folder that holds the base model")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="default: the package's weights")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    return options


if __name__ == "__main__":
    main()
