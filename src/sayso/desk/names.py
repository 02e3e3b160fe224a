"""People's names in a mail, found by where they stand and not by what they are."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from sayso.desk import words
from sayso.desk.words import sentences
from sayso.mail.phrases import word_set
from sayso.text import fold, unaccented

_MOST_WORDS = 6
_WINDOW = 60
# Not \w: it lacks the vowel signs of Indian scripts.
_LETTER = r"[^\s\d!-@\[-`{-¿\u2010-\u2bff\u3000-\u303f\uff00-\uff20\U0001f000-\U0001faff]"
_WORD = re.compile(rf"{_LETTER}++(?:(?:-|['’](?!s\b)){_LETTER}++)*+")
_GAP = re.compile(r" | & |, (?=\w\.)|\. ?")
_OPENS = re.compile(r"(?:^|[.!?…]\s)[\s\W]*$")
_ENDS_LINE = re.compile(r"(?: x+)?[^\w.,:!?]*$")
_ENDS_NAME = re.compile(r"\s*(?:$|[,.!:;|(/–—-])")
_PREFIXED_NAME = re.compile(r"(?:D[ae]|L[ae]|Ma?c|Ja|Ty)[A-Z][a-z]+")  # DeShawn, LaToya
_NO_NAME = word_set("ps please bitte yes no").union(
    words.ASKING, words.PROGRESS, words.RECORD, words.GREETING, words.CLOSING, words.TITLE
)

_Run = list[re.Match[str]]


class Place(Enum):
    """Where in a mail a name stands."""

    GREETING = auto()  # Of someone who is greeted or thanked, or who introduces themselves.
    SIGNATURE = auto()
    PROSE = auto()


@dataclass(frozen=True)
class Name:
    """A name that was found, and its position in the text."""

    text: str
    start: int
    place: Place
    is_certain: bool  # If not, it may be a request of a word or two: "Moved House".

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def words_of(name: str) -> list[str]:
    """The words by which names are compared, without titles."""
    plain = map(unaccented, _WORD.findall(name))
    return [word for word in plain if word and word not in words.TITLE]


def find_names(text: str, known: Iterable[str] = ()) -> list[Name]:
    """The names in a text, in order. `known` are names that the mail's header or record gives."""
    known_words = {word for name in known for word in words_of(name)}
    found: list[Name] = []
    offset = 0
    is_first, follows_closing, is_set_off = True, False, True
    for text_line in text.split("\n"):
        line = _Line(text_line, offset, known_words, is_first, follows_closing, is_set_off)
        found += line.names()
        offset += len(text_line) + 1
        is_closing = _is_closing(text_line, known_words)
        is_set_off = is_closing or not _WORD.match(text_line.rstrip()[-1:])
        if text_line.strip(" -_"):
            is_first, follows_closing = False, is_closing
    return found


def signature_in(names: Iterable[Name]) -> Name | None:
    """The last name that stands as a signature; a certain one before any other."""
    signatures = [name for name in names if name.place is Place.SIGNATURE]
    return max(signatures, key=lambda name: (name.is_certain, name.start), default=None)


def blanked(text: str, names: Iterable[Name], filler: str) -> str:
    """The text with each character of these names replaced, so that positions stay."""
    characters = list(text)
    for name in names:
        characters[name.start : name.end] = filler * len(name.text)
    return "".join(characters)


def blanked_sentences(text: str, names: Iterable[Name], filler: str) -> Iterator[tuple[str, str]]:
    """Each sentence as it was typed, and with these names blanked."""
    masked, end = blanked(text, names, filler), 0
    for sentence in sentences(masked):
        start = masked.index(sentence, end)
        end = start + len(sentence)
        yield text[start:end], sentence


def _is_closing(line: str, known: set[str]) -> bool:
    last = [word for word in words_of(line[-_WINDOW:])[-4:] if word not in known]
    return not words.CLOSING.isdisjoint(last if len(line) < _WINDOW else last[-1:])


@dataclass(frozen=True)
class _Line:
    """One line of a mail, with what the lines above it tell."""

    text: str
    offset: int
    known: set[str]
    is_first: bool
    follows_closing: bool
    is_set_off: bool  # The line above does not run on into this one.

    def names(self) -> Iterator[Name]:
        matches = list(_WORD.finditer(self.text))
        any_case = self.follows_closing and len(matches) <= 2

        def may_be_name(word: str) -> bool:
            return (any_case or not word.islower()) and unaccented(word) not in _NO_NAME

        for run in self._runs(matches, may_be_name):
            # "Has Olena" is no name, but holds one.
            if name := self._name_in(run):
                yield name
            else:
                yield from filter(None, map(self._name_in, self._runs(run, lambda _: False)))

    def _runs(self, matches: _Run, may_be_name: Callable[[str], bool]) -> Iterator[_Run]:
        """Words in a row that are known or pass the test, with the "van" or "and" between them."""
        run: _Run = []
        # A line of nothing but the writer's name asks for nothing, even from Désirée Retour.
        is_signed = self.known.issuperset(set(words_of(self.text)) - words.CLOSING)
        for match in matches:
            word = unaccented(match[0])
            is_request = not is_signed and words.REQUEST.match(word)
            fits = (word in self.known or may_be_name(match[0])) and not is_request
            joins = word in words.JOINING
            if run and not ((fits or joins) and _is_joined(self.text, run[-1], match)):
                yield run
                run = []
            if fits or (joins and (run or not match.start())):
                run.append(match)
        yield run

    def _name_in(self, run: _Run) -> Name | None:
        while run and run[-1][0] in words.JOINING and run[-1][0] not in self.known:
            run = run[:-1]
        if not 0 < len(run) <= _MOST_WORDS:
            return None
        start, end = run[0].start(), run[-1].end()
        if len(run[-1][0]) == 1 and self.text.startswith(".", end):
            end += 1  # An initial's full stop.
        judged = _Candidate(self, start, end).judge()
        return Name(self.text[start:end], self.offset + start, *judged) if judged else None


def _is_joined(line: str, left: re.Match[str], right: re.Match[str]) -> bool:
    gap = _GAP.match(line, left.end())
    is_initial = len(left[0]) <= 2
    return bool(gap and gap.end() == right.start() and (is_initial or "." not in gap[0]))


class _Candidate:
    """Words that could be a name, and what stands around them."""

    def __init__(self, line: _Line, start: int, end: int) -> None:
        self._line, known = line, line.known
        self._text = line.text[start:end]
        self._words = words_of(self._text)
        self._before = line.text[max(start - _WINDOW, 0) : start]
        self._after = line.text[end : end + _WINDOW]
        self._previous = [unaccented(word) for word in _WORD.findall(self._before)]
        self._is_titled = self._follows(words.TITLE)
        while self._previous and self._previous[-1] in words.TITLE:
            self._previous.pop()
        proper = [word for word in self._words if word in known or word not in words.JOINING]
        self._is_known = bool(proper) and all(word in known or len(word) == 1 for word in proper)
        self._is_known &= not known.isdisjoint(proper)
        self._is_capitalised = not (self._text.islower() or self._text.upper() == self._text)

    def judge(self) -> tuple[Place, bool] | None:
        """Its place, and whether it is certainly a name. None if it is taken for other words."""
        is_vouched_for = self._is_known or self._is_titled
        if self._is_greeted():
            return Place.GREETING, is_vouched_for or self._is_capitalised
        if self._follows_closing() and _ENDS_NAME.match(self._after.removeprefix(" x")):
            is_sentence = self._after.startswith((".", "!"))
            is_thanked = self._previous and not _ENDS_LINE.match(self._after.lstrip(".!"))
            place = Place.GREETING if is_thanked else Place.SIGNATURE
            return place, is_vouched_for or (self._is_capitalised and not is_sentence)
        if self._stands_alone():
            return Place.SIGNATURE, is_vouched_for or self._is_given_name()
        if self._is_titled or self._is_known_in_prose():
            return Place.PROSE, True
        if words.INTRODUCTION.search(fold(self._before) + " "):
            return Place.GREETING, self._is_known
        return None

    def _is_given_name(self) -> bool:
        is_listed = self._text.istitle() and self._text.lower() in words.GIVEN_NAME
        return is_listed or bool(_PREFIXED_NAME.fullmatch(self._text))

    def _follows(self, listed: Collection[str]) -> bool:
        return bool(self._previous) and self._previous[-1] in listed

    def _is_greeted(self) -> bool:
        if self._follows(words.GREETING) and len(self._previous) <= 3:
            is_same_sentence = not _OPENS.search(self._before) or self._is_titled
            runs_on = not words.OPENS_QUESTION.isdisjoint(words_of(self._after)[:1])
            return is_same_sentence and (runs_on or bool(_ENDS_NAME.match(self._after)))
        opens_mail = self._line.is_first and not self._before.strip()
        return opens_mail and self._after.strip() == ","

    def _follows_closing(self) -> bool:
        if not self._previous:
            return self._line.follows_closing and not any(map(str.isdigit, self._before))
        is_thank_you = self._previous[-2:] == ["thank", "you"]
        is_after = self._follows(words.CLOSING - self._line.known) or is_thank_you
        return is_after and not self._before.endswith(". ")

    def _stands_alone(self) -> bool:
        """Whether it has a line to itself, or follows the last full stop of one."""
        if self._line.is_first and not self._before.strip():
            return False
        is_opening = bool(_OPENS.search(self._before)) or (self._is_titled and not self._previous)
        if self._is_known:
            is_dashed = self._before.endswith(("- ", "– ", "— "))
            return (is_opening or is_dashed) and bool(
                _ENDS_NAME.match(self._after) or _ENDS_LINE.match(self._after)
            )
        has_job_title = not self._previous and self._after.startswith((" |", " - ", " – "))
        is_whole = has_job_title or bool(_ENDS_LINE.match(self._after))
        return is_opening and is_whole and (self._line.is_set_off or bool(self._previous))

    def _is_known_in_prose(self) -> bool:
        """Whether it is a known name, used as one inside a sentence.

        The first word of "Will it come?" from Will is not, and nor is "der Preis" from Herr Preis.
        """
        if not self._is_known or len(self._words) > 1:
            return self._is_known
        if self._after.startswith(("'s", "’s", ",", " here", " hier")):
            return not self._text.islower()
        is_noun = self._follows(words.SMALL - words.OF - {"for", "pour"})
        return self._is_capitalised and not is_noun and not _OPENS.search(self._before)
