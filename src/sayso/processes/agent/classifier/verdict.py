"""Turns a mail's scores into its requests, and says whether they are sure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sayso.desk.classification import REQUEST_TYPES, RequestType

LIKELY = 0.5

_GUESSES = 3


@dataclass(frozen=True)
class Thresholds:
    """The scores at which the model is sure. Training chooses them on the validation set."""

    asked: Mapping[RequestType, float]  # From this score on, a request is surely made.
    doubt: Mapping[RequestType, float]  # Below this sum of the others', nothing else is asked.
    answered: float  # From this score on, a passage surely answers a question.


@dataclass(frozen=True)
class Verdict:
    """What a mail asks for, without the words that show it."""

    requests: tuple[RequestType, ...]  # The surest first. There is always one.
    is_sure: bool
    guesses: tuple[RequestType, ...]  # The next likeliest.


def decide(scores: Iterable[float], thresholds: Thresholds) -> Verdict:
    """Name the likely requests. `scores` are in the order of `REQUEST_TYPES`.

    The verdict is sure only if these score high, and all the others together low.
    """
    score = dict(zip(REQUEST_TYPES, scores, strict=True))
    ranked = sorted(score, key=lambda request: -score[request])
    likely = [request for request in ranked if score[request] >= LIKELY]
    # Thanks beside a request are only manners.
    found = [request for request in likely if request != "thanks"] or ranked[:1]
    rest = [request for request in ranked if request not in found]
    # A hidden request often shows as a little of several, since the model cannot place it.
    doubt = sum(max(score[request], 0) for request in rest if request != "thanks")
    is_sure = all(
        score[request] >= thresholds.asked[request] and doubt < thresholds.doubt[request]
        for request in found
    )
    return Verdict(tuple(found), is_sure, tuple(rest[:_GUESSES]))
