import json
import re

import pytest

from sayso.config.schema import LANGUAGES
from sayso.processes.agent.classifier.reading import MARKED
from sayso.processes.agent.classifier.words import typed
from tests.support.paths import SHARED
from training import corpus


def words(text):
    return " ".join(re.findall(r"[^\W\d]+", text.replace("{ID}", "").lower()))


@pytest.fixture(scope="module")
def trained():
    """The texts that are long enough not to be written twice by chance."""
    messages = (message.parse()[0].text for message in corpus.messages(corpus.TRAINING))
    phrases = (phrase.text for phrase in corpus.phrases() if phrase.label != "harmless")
    return {text for text in map(words, (*messages, *phrases)) if text.count(" ") >= 9}


def test_marks_are_found_with_their_words():
    message = corpus.Message("en", "[cancel: Stop {ID}]", "Hi. [missing: No {item: lid}!] Bye")
    question, marks = message.parse()
    assert {mark.labels: typed(question)[mark.start : mark.end] for mark in marks} == {
        ("cancel",): "Stop 4817",
        ("missing",): "No lid!",
        ("item",): "lid",
    }
    assert message.requests() == {"cancel", "damaged"}


@pytest.mark.parametrize("folder", [corpus.TRAINING, corpus.VALIDATION], ids=lambda each: each.name)
def test_every_message_has_a_known_language_and_a_request_and_only_known_marks(folder):
    for message in corpus.messages(folder):
        question, marks = message.parse()
        assert message.language in LANGUAGES, message
        assert message.requests(), message
        assert {label for mark in marks for label in mark.labels} <= set(MARKED), message
        assert not re.search(r"[\[\]{}]", typed(question)), message


def test_every_phrase_has_a_known_language_label_and_slots():
    slots = {"ID", *corpus.slots()}
    for phrase in corpus.phrases():
        assert phrase.language in LANGUAGES, phrase
        assert phrase.label in ("status", "harmless", "other", "mixed"), phrase
        assert set(re.findall(r"\{([A-Z]+)\}", phrase.text)) <= slots, phrase


def test_no_long_validation_message_is_trained_on(trained):
    texts = (message.parse()[0].text for message in corpus.messages(corpus.VALIDATION))
    assert trained.intersection(map(words, texts)) == set()


@pytest.mark.skipif(not SHARED.exists(), reason="../shared is absent.")
@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("desk-cases/cases.jsonl", "body"),
        ("inbox-sample/inbox.jsonl", "body"),
        ("real-customers/messages.jsonl", "text"),
    ],
)
def test_no_long_training_text_stands_in_a_measured_set(trained, path, field):
    lines = (SHARED / path).read_bytes().splitlines()
    measured = " / ".join(words(json.loads(line)[field]) for line in lines)
    assert sum(text in measured for text in trained) == 0
