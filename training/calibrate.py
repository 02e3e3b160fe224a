"""Choose the thresholds on the validation set, with the int8 model that users run."""

from pathlib import Path

import corpus
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from sayso.desk.classification import REQUEST_TYPES
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.classifier.encoder import Encoder
from sayso.processes.agent.classifier.passages import Picker
from sayso.processes.agent.classifier.reading import Reader
from sayso.processes.agent.classifier.verdict import LIKELY, Thresholds

WRONGLY_NAMED = 0.04  # Of the mails in which a request counts as surely made.
MISSED = 0.005  # Of the mails that are otherwise sure, for each request.
WRONGLY_PICKED = 0.05  # Of the sure picks. Three in ten of these questions are near misses.

# The most lenient first. A few hundred mails cannot vouch for any that lie beyond these.
_ASKED = (0.6, 0.7, 0.8, 0.85, 0.9)
_NOT_ASKED = (0.4, 0.3, 0.25, 0.2, 0.15, 0.1)
_ANSWERED = (0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)

Flags = NDArray[np.bool_]


def calibrate(prepared: Path, weights: Path) -> tuple[Thresholds, CheckSet]:
    encoder, heads = Encoder(prepared), load_file(weights / model_files.HEADS)
    mails = _read_mails(Reader(encoder, heads))
    answered = _answered(Picker(encoder, heads, sure_from=LIKELY))
    return Thresholds(*request_thresholds(mails), answered), mails


def request_thresholds(mails: CheckSet) -> tuple[dict[str, float], dict[str, float]]:
    """For each request, the most lenient candidates that make few enough mistakes."""
    asked, not_asked = {}, {}
    columns = list(zip(REQUEST_TYPES, mails.scores.T, mails.labels.T, strict=True))
    for request, scores, is_made in columns:
        mistakes = {least: ~is_made[scores >= least] for least in _ASKED}
        asked[request] = _first_within(mistakes, WRONGLY_NAMED)
    is_sure = (mails.scores >= list(asked.values())).any(axis=1)
    for request, scores, is_made in columns:
        mistakes = {below: (is_made & (scores < below))[is_sure] for below in _NOT_ASKED}
        not_asked[request] = _first_within(mistakes, MISSED)
    return asked, not_asked


def _answered(picker: Picker) -> float:
    scores, is_wrong = [], []
    for shop in corpus.shops(corpus.VALIDATION):
        passages = ["\n".join(section) for section in shop.sections]
        vectors = picker.embed(passages)
        for question, right in shop.questions:
            ranking = picker.rank(question, passages, vectors)
            scores.append(ranking.score)
            is_wrong.append(ranking.nearest[0] != right)
    mistakes = {least: np.array(is_wrong)[np.array(scores) >= least] for least in _ANSWERED}
    return _first_within(mistakes, WRONGLY_PICKED)


def _first_within(mistakes: dict[float, Flags], share: float) -> float:
    """The first candidate with at most this share of mistakes, or else the strictest."""
    within = (each for each, flags in mistakes.items() if flags.sum() <= share * len(flags))
    return next(within, list(mistakes)[-1])


def _read_mails(reader: Reader) -> CheckSet:
    messages = corpus.messages(corpus.VALIDATION)
    readings = [reader.read(message.parse()[0]) for message in messages]
    requests = [message.requests() for message in messages]
    return CheckSet(
        np.stack([reading.vector for reading in readings]),
        np.stack([reading.scores for reading in readings]),
        np.array([[request in made for request in REQUEST_TYPES] for made in requests]),
    )
