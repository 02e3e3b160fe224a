# /// script
# requires-python = ">=3.11"
# dependencies = ["sayso", "torch==2.13.0"]
#
# [tool.uv.sources]
# sayso = { path = "..", editable = true }
# ///
"""Retrain the local model from the text in this folder: `uv run training/train.py`."""

import argparse
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import corpus
import torch
from calibrate import calibrate
from fit import Trainer
from letters import count_letters

from sayso.processes.agent.classifier import model_files


def main() -> None:
    options = _options()
    torch.set_num_threads(options.threads)
    source = model_files.obtain(options.base_model, print)
    messages = corpus.messages(corpus.TRAINING)
    # The files belong together, so none is replaced until all are made. The scratch folder
    # outlives a failure, since the adapter in it took long to train.
    made = options.trained or Path(tempfile.mkdtemp(prefix="sayso-training-"))
    if not options.trained:
        print(f"Training in {made}", flush=True)
        shops = corpus.shops(corpus.TRAINING)
        Trainer(source, options.seed).fit(messages, shops, options.epochs, made)
    count_letters([*messages, *corpus.phrases()], made / model_files.LETTERS)
    prepared = model_files.prepared_model(made / model_files.ADAPTER, source, print)
    thresholds, check_set = calibrate(prepared, made)
    check_set.save(made / model_files.CHECK_SET)
    (made / model_files.THRESHOLDS).write_text(json.dumps(asdict(thresholds), indent=2) + "\n")
    shutil.copytree(made, options.out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    print(f"Wrote {options.out}. Measure it with bench.classifier.")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--base-model", type=Path, help="a folder that holds the base model")
    parser.add_argument(
        "--out", type=Path, default=model_files.SHIPPED, help="default: the package's weights"
    )
    parser.add_argument(
        "--trained", type=Path, help="finish the run that was stopped in this folder"
    )
    return parser.parse_args()


if __name__ == "__main__":
    main()
