import pytest

from sayso.desk.classification import REQUEST_TYPES
from sayso.processes.agent.classifier.verdict import Thresholds, decide

THRESHOLDS = Thresholds(
    asked=dict.fromkeys(REQUEST_TYPES, 0.7) | {"cancel": 0.9},
    doubt=dict.fromkeys(REQUEST_TYPES, 0.35) | {"status": 0.25},
    answered=0.9,
)


def verdict(**scores):
    return decide([scores.get(request, 0.0) for request in REQUEST_TYPES], THRESHOLDS)


def test_every_likely_request_is_named_the_surest_first():
    found = verdict(status=0.8, invoice=0.95)
    assert (found.requests, found.is_sure) == (("invoice", "status"), True)


@pytest.mark.parametrize(
    ("scores", "is_sure"),
    [
        ({"status": 0.8}, True),
        ({"cancel": 0.8}, False),
        ({"status": 0.99, "invoice": 0.2}, True),
        ({"status": 0.99, "invoice": 0.2, "complaint": 0.1}, False),
        ({"return": 0.99, "invoice": 0.2, "complaint": 0.1}, True),
        ({"status": 0.99, "invoice": 0.6}, False),
    ],
)
def test_each_request_has_its_own_thresholds_and_small_doubts_add_up(scores, is_sure):
    assert verdict(**scores).is_sure == is_sure


def test_with_no_likely_request_the_likeliest_is_named_and_the_next_are_guesses():
    found = verdict(exchange=0.4, damaged=0.3, other=0.2, status=0.1)
    assert (found.requests, found.is_sure) == (("exchange",), False)
    assert found.guesses == ("damaged", "other", "status")


def test_thanks_count_only_where_nothing_is_asked():
    assert verdict(thanks=0.9).requests == ("thanks",)
    beside = verdict(thanks=0.99, invoice=0.8)
    assert (beside.requests, beside.is_sure) == (("invoice",), True)


def test_thanks_beside_a_possible_request_are_not_sure():
    assert not verdict(thanks=0.99, question=0.4).is_sure
