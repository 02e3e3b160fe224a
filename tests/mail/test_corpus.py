import pytest

from bench.reading import score
from tests.support.paths import SHARED

CORPUS = SHARED / "mail-corpus"
# The share of labelled mails that must be read rightly.
TARGETS = {
    "Robots caught": 0.97,
    "People taken for robots": 0.99,
    "Own text kept": 0.98,
    "History removed": 0.90,
    "Forwards caught": 0.90,
    "False forwards": 0.97,
    "Sender": 0.99,
    "Subject": 0.99,
}


@pytest.mark.skipif(not CORPUS.is_dir(), reason="The shared mail corpus is absent.")
def test_reading_meets_its_targets_on_the_corpus():
    shares = {name: sum(each.values()) / len(each) for name, each in score(CORPUS).items()}
    assert {name: shares[name] for name in TARGETS if shares[name] < TARGETS[name]} == {}
