import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.desk.words import sentences
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.pieces import cut
from sayso.processes.agent.classifier.scorer import WINDOW, Tokenizer


def read(text, *ids):
    return [piece.plain for piece in cut("", text, ids)]


def test_sentences_and_paragraphs_are_separate_pieces():
    text = "Hi,\r\n\r\nWhere is it? I paid on Monday.\n\nThanks"
    assert read(text) == ["Hi,", "Where is it?", "I paid on Monday.", "Thanks"]


def test_a_wrapped_line_stays_one_sentence():
    assert read("I do not want to\ncancel anything.") == ["I do not want to cancel anything."]


@pytest.mark.parametrize(
    "text", ["Mr. Sam has order no. 77 now.", "Am 3. Mai bestellt.", "P.S. Any news?"]
)
def test_an_abbreviation_does_not_end_a_sentence(text):
    assert read(text) == [text]


def test_the_id_is_masked_but_amounts_and_years_are_not():
    text = "Order #1042 of 2026 cost $1042, not 1042.50 or 10420"
    assert read(text, "1042") == ["Order #123 of 2026 cost $1042, not 1042.50 or 10420"]


def test_an_id_is_masked_as_it_was_typed():
    assert read("where is so 20417?", "20417", "so 20417", "") == ["Where is #123?"]


def test_capitals_and_invisible_characters_do_not_disguise_a_word():
    assert read("CAN\u200bCEL IT") == ["Cancel it"]


@pytest.mark.parametrize("prefix", ["Re: ", "AW: Re: ", "RE : ", "[External] Re: ", "Antw: "])
def test_the_subject_of_a_reply_is_marked_as_inherited(prefix):
    [subject] = cut(f"{prefix}Status?", "")
    assert (subject.verbatim, subject.inherited) == ("Status?", True)


def test_a_subject_that_only_starts_like_a_reply_is_the_senders_own():
    [subject] = cut("Request: status", "")
    assert not subject.inherited


@given(st.text(alphabet=st.sampled_from('ab1 .?!"\n\r\t…')) | st.text())
def test_cutting_loses_nothing_and_invents_nothing(text):
    found = list(sentences(text))
    assert all(sentence in text for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())


def test_the_windows_of_a_long_sentence_cover_every_word(base_folder):
    tokenizer = Tokenizer(base_folder / model_files.VOCABULARY)
    words = [str(number) for number in range(300)]

    windows = tokenizer.windows(" ".join(words))

    assert all(len(window) <= WINDOW + 2 for window in windows)
    expected = {token for word in words for token in tokenizer.windows(word)[0]}
    assert {token for window in windows for token in window} == expected
