"""Finds the subject that a question asks for, and compares it with those of messages."""

import re
import unicodedata
from collections.abc import Iterator

from pydantic import BaseModel

from sayso.mail.codes import HIDDEN_CODE, Secrets
from sayso.text import one_line

# Marks that a phone or a word processor types in place of the plain ones.
_APOSTROPHES, _DASHES = "‘’‚‛‹›ʼ′´`＇", "‐‑‒–—―−"
_PLAIN = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys("“”„‟«»″＂", '"')
    | dict.fromkeys(_DASHES, "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufe0f\ufeff", "")
    | {"…": "..."}
)
_HAS_VARIANTS = re.compile(r"""['"]|\.\.\.|--""")
_THE_WORD = re.compile(r"\bsubject\b", re.IGNORECASE)
_CUE = re.compile(
    r"\b(?:subject(?: line)?(?:\s*:|\s+is\b:?)|with the subject(?: line)?\b:?)"
    r"\s*(.*?)((?<![.?!])[.?!]++(?=\s|$)|$)",
    re.IGNORECASE | re.MULTILINE,
)
# A mark right after a letter or a digit is an apostrophe or an inch, and opens nothing.
_OPENS = re.compile(r"""[`“„«]|(?<!\w)["”]|(?<!\w)['‘](?=\S)""")
_SINGLE = re.compile(r"(?P<opens>(?<=\s)['‘](?=\w))|(?<=\S)['’](?!\w)")
_POSSESSIVE = re.compile(r"(?<=s)['’] \w")
_MAX_OPENINGS = 100  # Each may be followed to the end of the text.
_CLOSERS = {"`": "`", '"': '"”', "“": '”"', "”": "”", "„": '“”"', "«": "»"}  # The proper one first.


class Subject(BaseModel):
    text: str
    ending: str = ""  # The punctuation after an unquoted subject, which may be part of it.

    @property
    def words(self) -> str:
        """The words to search the provider for."""
        return search_words(self.text.replace(HIDDEN_CODE, " ").replace("-", " "))

    def is_exactly(self, subject: str) -> bool:
        """Return whether it is the same subject. Case counts, but spacing and typography do not."""
        endings = (self.ending[:length] for length in range(len(self.ending) + 1))
        return any(plain(subject) == plain(self.text + ending) for ending in endings)

    def is_near(self, subject: str) -> bool:
        """Return whether the subject contains this one as whole words, in any case."""
        as_words = rf"(?<![a-z]){re.escape(plain(self.text).casefold())}(?![a-z])"
        return re.search(as_words, plain(subject).casefold()) is not None


def wanted_subject(request: str) -> Subject | None:
    """Return the subject that a question names, in quotes or after a cue like "subject:"."""
    words = list(_THE_WORD.finditer(request))
    if not words:
        return None
    quotes = list(_quoted(request))
    unquoted = (w for w in words if not any(start <= w.start() < end for start, end in quotes))
    word = next(unquoted, words[0])
    for start, end in [span for span in quotes if span[0] > word.start()] + quotes:
        return _subject(request[start:end])
    cue = _CUE.search(request)
    return _subject(cue[1], cue[2][:10]) if cue and cue[1].strip() else None


def plain(text: str) -> str:
    """Return the text with one spelling for quotes, dashes, dots, accents and white space."""
    text = one_line(unicodedata.normalize("NFC", text).translate(_PLAIN))
    return re.sub(r" (?=[?!:;])", "", re.sub("--+", "-", text))  # French sets a space there.


def search_words(text: str) -> str:
    """Return the text without quotes and dashes, which a mail may spell in several ways."""
    spaced = re.sub(f"[{_DASHES}]", " ", text)
    return _HAS_VARIANTS.sub(" ", plain(spaced))


def _subject(text: str, ending: str = "") -> Subject:
    """Return the subject with any one-time code hidden, so that no answer confirms a guess."""
    return Subject(text=Secrets(text).hide(one_line(text)), ending=ending)


def _quoted(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each quoted passage."""
    position = 0
    for _ in range(_MAX_OPENINGS):
        if not (opening := _OPENS.search(text, position)):
            return
        start = position = opening.end()
        if opening[0] in _CLOSERS:
            ends = (text.find(mark, start) for mark in _CLOSERS[opening[0]])
            end = next((at for at in ends if at >= 0), None)
        else:
            end = _end_of_single(text, start)
        if end is not None:
            if text[start:end].strip():
                yield start, end
            position = end + 1


def _end_of_single(text: str, start: int) -> int | None:
    """Return where a passage in single quotes ends, or None if it does not.

    Quotes inside it are skipped, so in `the '24 mail 'Hi'` the first mark opens nothing. In `'The
    Smiths' order'` the first candidate is an apostrophe, since a better one follows.
    """
    depth, possessive = 0, None
    for mark in _SINGLE.finditer(text, start):
        if mark["opens"]:
            depth += 1
        elif depth:
            depth -= 1
        elif _POSSESSIVE.match(text, mark.start()):
            possessive = possessive or mark.start()
        else:
            return mark.start()
    return possessive
