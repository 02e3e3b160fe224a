import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.desk.classification import Question
from sayso.processes.agent.classifier.words import cut, typed

TEXTS = st.text(alphabet=st.sampled_from('ab1 .?!"\n\r\t…')) | st.text()


def read(text, *ids):
    return " ".join(word.plain for word in cut(Question(subject="", text=text, typed_ids=ids)))


def sentences(text):
    words = cut(Question(subject="", text=text))
    return [(word.paragraph, word.sentence) for word in words]


def test_each_word_knows_its_paragraph_and_its_sentence():
    assert sentences("Hi,\r\n\r\nWhere? Paid today.") == [(1, 1), (2, 2), (2, 3), (2, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "I do not want to\ncancel anything.",
        "Mr. Sam has order no. 77 now.",
        "Am 3. Mai bestellt.",
        "P.S. Any news?",
    ],
)
def test_neither_a_wrapped_line_nor_an_abbreviation_ends_a_sentence(text):
    assert set(sentences(text)) == {(1, 1)}


def test_the_id_is_masked_but_amounts_and_years_are_not():
    text = "Order #1042 of 2026 cost $1042, not 1042.50 or 10420"
    assert read(text, "1042") == "Order #123 of 2026 cost $1042, not 1042.50 or 10420"


def test_an_id_is_masked_as_it_was_typed():
    assert read("where is so 20417?", "20417", "so 20417", "") == "Where is #123?"


def test_capitals_and_invisible_characters_do_not_disguise_a_word():
    assert read("CAN\u200bCEL IT") == "Cancel it"


@pytest.mark.parametrize("prefix", ["Re: ", "AW: Re: ", "RE : ", "[External] Re: ", "Antw: "])
def test_the_subject_of_a_reply_is_marked_as_inherited(prefix):
    [subject] = cut(Question(subject=f"{prefix}My status?", text=""))
    assert (subject.plain, subject.is_inherited) == ("Re: My status?", True)


def test_a_subject_that_only_starts_like_a_reply_is_the_senders_own():
    words = cut(Question(subject="Request: status", text=""))
    assert [word.is_inherited for word in words] == [False, False]


@given(TEXTS)
def test_cutting_loses_no_letter_and_each_word_is_found_in_its_place(text):
    question = Question(subject="Hello", text=text)
    found = "".join(typed(question)[word.start : word.end] for word in cut(question))
    assert list(filter(str.isalnum, found)) == list(filter(str.isalnum, typed(question)))
