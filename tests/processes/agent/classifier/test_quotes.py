import re

import numpy as np
import pytest

from sayso.processes.agent.classifier.quotes import Quotes
from sayso.processes.agent.classifier.reading import MARKED, Reading
from sayso.processes.agent.classifier.words import cut, typed
from training.corpus import Message


def quotes(text, subject="", doubted=None):
    """The quotes of a model that marks just what the text marks, and is torn on one word."""
    question, marked = Message("en", subject, text).parse()
    words = cut(question)
    marks = {name: np.zeros(len(words)) for name in MARKED}
    for mark in marked:
        rows = [row for row, word in enumerate(words) if mark.start <= word.start < mark.end]
        marks[mark.labels[0]][rows] = 1
        marks["opening"][rows[0]] += not mark.is_field
    marks["address"][[word.plain == doubted for word in words]] = 0.45
    reading = Reading(words, vector=None, scores=None, hints={}, marks=marks)
    return Quotes(
        typed(question), reading, [each.labels[0] for each in marked if not each.is_field]
    )


def test_a_request_is_shown_by_its_whole_sentence_as_it_was_typed():
    found = quotes("Hi,\n\nNice day. So [status: WHERE is\n{ID}], Mr Jones? Thanks")
    assert found.showing("status") == "So WHERE is\n4817, Mr Jones?"


def test_the_text_is_quoted_before_the_subject():
    subject = "[cancel: Please cancel my order {ID}]"
    assert quotes("[cancel: Stop it.]", subject).showing("cancel") == "Stop it."
    assert quotes("Thanks", subject).showing("cancel") == "Please cancel my order 4817"


def test_a_quote_is_cut_at_its_limit():
    assert len(quotes(f"[status: {'and so on ' * 300}]").showing("status")) == 2000


@pytest.mark.parametrize(
    "questions",
    [
        ["[question: Is it oak?] ", "[question: Do you wrap gifts?]"],
        ["[question: Is it made of oak] and ", "[question: do you wrap gifts?]"],
        ["[question: Do you ship to Oslo? It is in Norway.]"],
        ["[question: Is it oak?] ", "I live in Oslo. [question: Do you ship there?] No rush."],
        ["[question: How long] [question: is the guarantee?]"],
        ["[question: How should] I wash the [question: towels?]"],
        ["I live in Oslo. [question: Do you ship there?] ", "[question: Is it oak?]"],
    ],
)
def test_each_distinct_question_is_quoted_with_its_background(questions):
    found = quotes(f"Hello,\n\n{''.join(questions)}\n\nAda").questions()
    assert found == [re.sub(r"\[question: |\]", "", each).strip() for each in questions]


def test_another_request_is_no_background_to_a_question():
    assert quotes("[status: Where is it?] [question: Is it oak?]").questions() == ["Is it oak?"]


def test_an_address_is_quoted_whole_over_several_lines():
    address = "Ms Ada Obi\n4 Elm Row, Flat 2\nLeeds LS1 4AB"
    assert quotes(f"Send it to {{address: {address}}}. Thanks").address() == address


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("Send it to {address: 4 Elm Row} or {address: 9 Oak Lane}", None),
        ("Send it to {address: 4 Elm Row} Leeds", "Leeds"),
        ("Send it to {address: 4 Elm Row Leeds}", "Row"),
        ("I have moved", None),
    ],
)
def test_an_address_that_may_be_the_wrong_one_or_a_part_is_not_quoted(text, doubted):
    assert quotes(text, doubted=doubted).address() is None


def test_the_item_is_quoted_without_the_punctuation_after_it():
    assert quotes("[return: I am returning {item: the blue mug}.]").item() == "the blue mug"
    assert quotes("[return: I am returning it.]").item() is None
