import json
import re
from typing import get_args

import pytest

from sayso.config.schema import LANGUAGES
from sayso.desk.classification import Topic
from tests.support.paths import SHARED
from training import corpus

DESK_CASES = SHARED / "desk-cases" / "cases.jsonl"


def words(text):
    return " ".join(re.findall(r"[^\W\d]+", text.replace("{ID}", "").lower()))


def test_every_phrase_has_a_known_language_label_topic_and_slots():
    slots = {"ID", *corpus.slots()}
    for phrase in corpus.phrases():
        assert phrase.language in LANGUAGES, phrase
        assert phrase.label in ("status", "harmless", "other", "mixed"), phrase
        assert not phrase.issue or phrase.topic in (*get_args(Topic), "subject"), phrase
        assert set(re.findall(r"\{([A-Z]+)\}", phrase.text)) <= slots, phrase


def test_no_validation_mail_is_a_training_phrase():
    trained = {words(phrase.text) for phrase in corpus.phrases()}
    mails = [mail for name in corpus.VALIDATION_SETS for mail in corpus.validation_mails(name)]
    assert [mail for mail in mails if words(f"{mail.subject} {mail.text}") in trained] == []


@pytest.mark.skipif(not DESK_CASES.exists(), reason="../shared/desk-cases is absent.")
def test_no_long_training_phrase_stands_in_a_desk_case():
    cases = " / ".join(words(json.loads(line)["body"]) for line in DESK_CASES.open())
    asked = [words(phrase.text) for phrase in corpus.phrases() if phrase.label != "harmless"]
    assert sum(len(text.split()) >= 10 and text in cases for text in asked) == 0
