"""Choose the thresholds on the validation set, with the int8 model that users run."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import corpus
import numpy as np
from safetensors.numpy import load_file

from sayso.desk.classification import REQUEST_TYPES
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.classifier.encoder import Encoder
from sayso.processes.agent.classifier.passages import Picker
from sayso.processes.agent.classifier.reading import Reader
from sayso.processes.agent.classifier.verdict import LIKELY, Thresholds, decide

WRONGLY_NAMED = 0.05  # Of the mails in which a request counts as surely made.
INCOMPLETE = 0.02  # Of the sure verdicts that name a request, those that miss another.
# Of the sure picks. A third of these questions have no answer, and most of those were written to be
# near misses. An inbox has far fewer, so its share is about half of this.
WRONGLY_PICKED = 0.12

# The most lenient first. A few hundred mails cannot vouch for any that lie beyond these.
_ASKED = (0.7, 0.8, 0.9)
_DOUBT = (0.2, 0.15, 0.12)
_ANSWERED = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)


def calibrate(prepared: Path, weights: Path) -> tuple[Thresholds, CheckSet]:
    encoder, heads = Encoder(prepared), load_file(weights / model_files.HEADS)
    mails = _read_mails(Reader(encoder, heads))
    answered = _answered(Picker(encoder, heads, sure_from=LIKELY))
    return Thresholds(*request_thresholds(mails), answered), mails


def request_thresholds(mails: CheckSet) -> tuple[dict[str, float], dict[str, float]]:
    """For each request, the most lenient candidates that make few enough mistakes."""
    asked = {}
    for request, scores, is_made in zip(REQUEST_TYPES, mails.scores.T, mails.labels.T, strict=True):
        mistakes = {least: ~is_made[scores >= least] for least in _ASKED}
        asked[request] = _first_within(mistakes, WRONGLY_NAMED)
    misses = {most: _misses(mails, asked, most) for most in _DOUBT}
    doubt = {
        request: _first_within({most: misses[most][request] for most in _DOUBT}, INCOMPLETE)
        for request in REQUEST_TYPES
    }
    return asked, doubt


def _misses(mails: CheckSet, asked: dict[str, float], doubt: float) -> dict[str, list[bool]]:
    """For each request, whether each sure verdict that names it leaves out another."""
    thresholds = Thresholds(asked, dict.fromkeys(REQUEST_TYPES, doubt), answered=LIKELY)
    misses = {request: [] for request in REQUEST_TYPES}
    for scores, labels in zip(mails.scores.tolist(), mails.labels, strict=True):
        verdict = decide(scores, thresholds)
        for request in verdict.requests if verdict.is_sure else ():
            misses[request].append(not set(compress(REQUEST_TYPES, labels)) <= {*verdict.requests})
    return misses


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


def _first_within(mistakes: dict[float, Sequence[bool]], share: float) -> float:
    """The first candidate with at most this share of mistakes, or else the strictest."""
    within = (each for each, flags in mistakes.items() if sum(flags) <= share * len(flags))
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
