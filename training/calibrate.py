"""Choose the thresholds on the validation mails, with the int8 model that users run."""

from corpus import VALIDATION_SETS, validation_mails

from sayso.processes.agent.classifier.classify import Thresholds, decide
from sayso.processes.agent.classifier.pieces import Scored, cut
from sayso.processes.agent.classifier.scorer import Scorer

MIN_ASKS = 0.7
WRONG_PASSES_ALLOWED = 0.03
_CANDIDATES = (0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03)


def choose_thresholds(scorer: Scorer) -> Thresholds:
    """The most lenient candidate that passes few enough of the mails that must stop."""
    mails = [mail for name in VALIDATION_SETS for mail in validation_mails(name)]
    questions = [mail.question() for mail in mails if mail.label != "status"]
    must_stop = [scorer.score(cut(each.subject, each.text, each.typed_ids)) for each in questions]
    for max_issue in _CANDIDATES:
        thresholds = Thresholds(MIN_ASKS, max_issue)
        if _share_passed(must_stop, thresholds) <= WRONG_PASSES_ALLOWED:
            return thresholds
    raise SystemExit("No threshold is safe for this adapter. Add phrases or train for longer.")


def _share_passed(mails: list[list[Scored]], thresholds: Thresholds) -> float:
    verdicts = [decide(scores, thresholds) for scores in mails]
    return sum(verdict.category == "status_request" for verdict in verdicts) / len(verdicts)
