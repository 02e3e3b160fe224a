"""Cuts a mail into the words that the model reads, each with its place in what was typed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from sayso.desk.classification import Question
from sayso.desk.names import Place, blanked, find_names
from sayso.desk.words import sentences
from sayso.mail.subjects import without_paperwork, without_prefixes

ID_MASK = "#123"
NAME_MASK = "Sam"

# Of private use, so no word of a mail. They stand in for a name or an id, letter for letter.
_NAME, _ID = "\ue000", "\ue001"
_WORD = re.compile(r"\S+")
_LINK = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_RULE = re.compile(r"([^\w\s]|_)\1{2,}")
_SHOUTED = re.compile(r"\b[^\W\d_]{2,}\b")


@dataclass(frozen=True)
class Word:
    """A word of a mail. Its positions count in `typed(question)`."""

    plain: str  # What the model reads.
    start: int
    end: int
    sentence: int  # Counted from 1. The subject is 0.
    paragraph: int  # Likewise.
    is_inherited: bool = False  # A reply's whole subject, which the sender did not write this time.
    may_be_name: bool = False  # It is not masked, since "Moved House" could be a request.


def typed(question: Question) -> str:
    """The subject and the text as one string, from which quotes are cut."""
    return f"{question.subject}\n\n{question.text}"


def cut(question: Question) -> list[Word]:
    """The words of the subject, then of the text. Every name reads the same, as does every id."""
    return [word for word in (*_subject_words(question), *_text_words(question)) if word.plain]


def simplify(text: str) -> str:
    """Remove what varies without changing the meaning. Amounts and dates stay."""
    text = _ADDRESS.sub("name@mail.com", _LINK.sub("www.site.com", text))
    text = re.sub(f"{_ID}+", ID_MASK, re.sub(f"{_NAME}+", NAME_MASK, text))
    text = "".join(char for char in text if unicodedata.category(char) not in ("Cf", "Cs"))
    text = _RULE.sub(r"\1\1", text.replace("’", "'"))
    # The tokenizer shreds words in capitals.
    return _SHOUTED.sub(lambda word: word[0].lower() if word[0].isupper() else word[0], text)


def _subject_words(question: Question) -> Iterator[Word]:
    bare = without_prefixes(question.subject)
    in_prose = (name for name in find_names(bare, question.names) if name.place is Place.PROSE)
    masked = _without_ids(blanked(bare, in_prose, _NAME), question.typed_ids)
    if bare == question.subject:
        yield from _words(masked, start=0, sentence=0, paragraph=0)
    else:
        plain = f"Re: {simplify(without_paperwork(masked))}".strip()
        end = len(question.subject)
        yield Word(plain, end - len(bare), end, sentence=0, paragraph=0, is_inherited=True)


def _text_words(question: Question) -> Iterator[Word]:
    names = find_names(question.text, question.names)
    certain = (name for name in names if name.is_certain)
    masked = _without_ids(blanked(question.text, certain, _NAME), question.typed_ids)
    offset = len(typed(question)) - len(masked)
    in_names = {offset + at for name in names for at in range(name.start, name.end)}
    end, paragraph = 0, 1
    for number, sentence in enumerate(sentences(masked), start=1):
        start = masked.index(sentence, end)
        paragraph += masked.count("\n", end, start) > 1
        end = start + len(sentence)
        for word in _words(sentence, offset + start, number, paragraph):
            yield replace(word, may_be_name=word.start in in_names)


def _words(text: str, start: int, sentence: int, paragraph: int) -> Iterator[Word]:
    for found in _WORD.finditer(text):
        plain = simplify(found[0])
        if not found.start():
            plain = plain[:1].upper() + plain[1:]
        yield Word(plain, start + found.start(), start + found.end(), sentence, paragraph)


def _without_ids(text: str, typed_ids: Iterable[str]) -> str:
    longest_first = sorted(filter(None, map(str.strip, typed_ids)), key=len, reverse=True)
    if not longest_first:
        return text
    choices = "|".join(map(re.escape, longest_first))
    # The same digits beside a currency sign or before decimals are an amount.
    ids = rf"#?(?<![\d$€£])(?:{choices})(?!\d|[.,]\d|\s?[$€£])"
    return re.sub(ids, lambda found: _ID * len(found[0]), text)
