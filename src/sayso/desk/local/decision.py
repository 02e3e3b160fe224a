"""From the scores of a mail's pieces to one answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from sayso.desk.classification import Category, Topic
from sayso.desk.local.pieces import Piece

_CLEAR = 0.9
_LIKELY = 0.5
_UNLIKELY = 0.2


@dataclass(frozen=True)
class Scored:
    piece: Piece
    asks: float  # Probability that the piece asks for a status.
    issue: float  # Probability that it raises something which a status reply would ignore.
    topic: Topic  # What that would be.

    @property
    def is_question(self) -> bool:
        return self.asks >= _LIKELY and self.piece.is_prose


@dataclass(frozen=True)
class Thresholds:
    min_asks: float
    max_issue: float


@dataclass(frozen=True)
class Verdict:
    category: Category
    piece: Piece
    topic: Topic | None = None


def decide(scores: Sequence[Scored], thresholds: Thresholds) -> Verdict:
    """Pass only if some piece asks for the status and no piece raises anything else."""
    # A shop's own subject or a rare name is often a little odd to the model, and seldom very.
    counted = [each for each in scores if each.piece.is_prose or each.issue >= _LIKELY]
    if not counted:
        return Verdict("other", scores[0].piece, "unrelated")
    worst = max(counted, key=lambda scored: scored.issue)
    # An old subject can show what a thread is about, but it asks nothing: "Re: Status?" "Thanks!"
    own = [scored for scored in scores if scored.piece.is_prose]
    # Of the clear questions, the first is shown: the text's rather than the subject's.
    clear = max(_CLEAR, thresholds.min_asks)
    question = max(own, key=lambda scored: min(scored.asks, clear), default=None)
    asks = question.asks if question else 0.0

    if worst.issue >= max(_LIKELY, thresholds.max_issue):
        return Verdict("mixed_or_unclear" if asks >= _LIKELY else "other", worst.piece, worst.topic)
    if question is None or asks < _UNLIKELY:
        return Verdict("other", worst.piece, "unrelated")
    if worst.issue >= thresholds.max_issue:
        return Verdict("mixed_or_unclear", worst.piece)
    if asks < thresholds.min_asks:
        return Verdict("mixed_or_unclear", question.piece)
    return Verdict("status_request", question.piece)
