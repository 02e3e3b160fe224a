"""How likely a number is to be an id, going by what stands around it."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cached_property

from sayso.desk import words
from sayso.text import unaccented

_WINDOW = 80
_TOKEN = re.compile(r"[^\W\d_º]+|\d+|[#€$£¥%©&+?!;]|(?<=[a-zß-ÿ]{5})\.(?= )")
_OTHER_SCRIPT = re.compile(r"[\u3040-\ud7af]")
_YEAR = re.compile(r"19\d\d|20[0-3]\d")
_NUMBERS_BEFORE = re.compile(r"(?:\+|\d\)?(?:[-–/.,:' \u00a0\u202f]|(?<=\)) ?))$")
_NUMBERS_AFTER = re.compile(r"[-–/.,:' \u00a0\u202f]\(?\d")
_NUMBER_LIST = re.compile(r"[\d,/–-]*")
_LINK = re.compile(r"https?://|www\.|\w\.[a-z]{2,10}/")
_LETTER_CODE_BEFORE = re.compile(r"(?:[A-Za-z][-_]|[a-z],? [A-Z]{2,3} )$")


class Verdict(IntEnum):
    """How sure it is that a number is an id. A higher value is surer."""

    NO = 0
    ONLY_AS_SECOND = 1  # Too doubtful to answer, but enough to stop an answer about another id.
    IF_ON_RECORD = 2
    CITED = 3


class Context:
    """A candidate in its text. `fits` tells whether a string has the shape of the source's ids."""

    def __init__(self, text: str, start: int, end: int, fits: Callable[[str], bool]) -> None:
        self.typed = text[start:end]
        self._fits = fits
        self._before = text[max(start - _WINDOW, 0) : start]
        self._after = text[end : end + _WINDOW].partition("\n")[0]
        line = self._before.rpartition("\n")[2]
        # A label may stand on the line above, as in a form, or a client may have wrapped there.
        above = self._before if not line.strip() and not self._before.endswith("\n\n") else line
        self._on_same_line = _TOKEN.findall(line)[::-1]
        self._previous = [unaccented(token) for token in reversed(_TOKEN.findall(above))]
        if not self._on_same_line and not self._before.rstrip().endswith(":"):
            is_label = self._previous and self._previous[0] in words.RECORD | words.NUMBER_SIGN
            self._previous = self._previous if is_label else []
        adjacent = _TOKEN.match(self._after.lstrip(" \u00a0\u202f"))
        self._next_as_typed = (
            adjacent[0] if adjacent and not _OTHER_SCRIPT.match(adjacent[0]) else ""
        )
        self._next = unaccented(self._next_as_typed)

    def judge_prefixed(self) -> Verdict:
        """Judge a candidate with our prefix, as "SO-20417". In "so 20417" it may be a word."""
        if self._is_in_mail_address():
            return Verdict.NO
        prefix, space, _ = self.typed.partition(" ")
        if space and prefix.isalpha() and not self._is_cited():
            if self._is_measured() or self._is_in_longer_number(after_only=True):
                return Verdict.NO
            if len(prefix) == 1 or (self._counts_something() and not prefix.isupper()):
                return Verdict.IF_ON_RECORD
        return Verdict.CITED

    def judge_code(self) -> Verdict:
        """Judge any other mix of letters and digits."""
        if self._is_in_mail_address() or self._noun in words.OTHER_THING:
            return Verdict.NO
        if self._is_cited() or (self._fits(self.typed) and self._is_asked_about()):
            return Verdict.CITED
        return Verdict.IF_ON_RECORD

    def judge_number(self, listed_after: Verdict) -> Verdict:
        """Judge plain digits. `listed_after` is the verdict on the id before it in a list."""
        if self._is_something_else():
            return Verdict.NO
        if self._noun in words.INVOICE:
            return Verdict.IF_ON_RECORD if self._fits(self.typed) else Verdict.NO
        if self._is_cited():
            return Verdict.CITED
        if not self._fits(self.typed) or self._is_in_link() or self._is_place():
            return Verdict.NO
        if listed_after and not self._counts_something():
            return listed_after
        return self._judge_bare_number()

    def may_end_an_id(self) -> bool:
        """For the "43" of "1042 and 43": whether nothing marks it as another kind of number."""
        is_counted = self._next.isalpha() and self._next not in words.AFTER_ID
        return not (
            self._is_measured()
            or self._is_in_mail_address()
            or self._is_house_number()
            or self._noun in words.OTHER_THING
            or self._previous_word(0) in words.CURRENCY
            or re.match(r"[.,:']\d|[/-]\d+[/-]\d{4}| \d{3}", self._after)
            or (is_counted and not self.typed.startswith("0"))
        )

    def _judge_bare_number(self) -> Verdict:
        if len(self.typed) < 3 or (self._counts_something() and not self._is_asked_about()):
            return Verdict.NO
        if _YEAR.fullmatch(self.typed):
            is_subject_matter = self._next in words.PROGRESS or self._stands_alone()
            is_asked = self._is_asked_about() and not self._next.isalpha()
            return Verdict.IF_ON_RECORD if is_subject_matter or is_asked else Verdict.NO
        if self._is_asked_about():
            return Verdict.ONLY_AS_SECOND if self._counts_something() else Verdict.CITED
        if self._previous and self._previous[0] in words.MEASURE | words.MONTH:
            return Verdict.NO
        if self._next.isalpha() and self._next not in words.AFTER_ID:
            return Verdict.ONLY_AS_SECOND
        is_distinctive = not self.typed.isdigit() or self._next in ("?", *words.PROGRESS)
        return Verdict.CITED if is_distinctive else Verdict.IF_ON_RECORD

    @cached_property
    def _noun_position(self) -> int:
        """How many words lie between the number and the noun that names it."""
        position, has_sign = 0, False
        for word in self._previous[:5]:
            has_sign = has_sign or word in words.NUMBER_SIGN
            is_link = word in words.LINK and position == 0
            is_part_of_sign = word in words.NUMBER_SIGN or word in words.LINK_BEFORE_SIGN
            if not (is_link or (has_sign and is_part_of_sign)):
                break
            position += 1
        return position

    @property
    def _noun(self) -> str:
        return self._previous_word(self._noun_position)

    def _previous_word(self, position: int) -> str:
        return self._previous[position] if position < len(self._previous) else ""

    def _is_cited(self) -> bool:
        """Whether a word such as "order" or a number sign introduces it."""
        between = self._previous[: self._noun_position]
        has_sign = any(word in words.NUMBER_SIGN for word in between)
        fits = self._fits(self.typed)
        if self._noun in words.RECORD:
            qualifier = self._previous_word(self._noun_position + 1)
            is_verb = qualifier == "to" and self._previous_word(2) in words.WISH
            if is_verb and not has_sign:
                return False
            if qualifier == "purchase" or (between and not has_sign):
                return fits and not self._counts_something()
            if not has_sign and self._before.rstrip(" ").endswith(","):
                return fits and not _YEAR.fullmatch(self.typed) and not self._counts_something()
            return fits or sum(map(str.isdigit, self.typed)) >= 3
        is_signed = has_sign and (len(self.typed) > 2 or between[0] == "#")
        return fits and (is_signed or self._noun in words.REFERENCE)

    def _is_asked_about(self) -> bool:
        """Whether it follows words such as "any news on"."""
        rest = (word for word in self._previous[:4] if word not in words.SMALL)
        return next(rest, "") in words.ASKING

    def _stands_alone(self) -> bool:
        return not self._before.strip() and not self._after.strip(" ?")

    def _is_something_else(self) -> bool:
        names_record = self._noun in words.RECORD
        return (
            self._noun in words.OTHER_THING
            or self._previous_word(0) in words.CURRENCY
            or self._is_sum()
            or self._is_measured()
            or self._is_in_mail_address()
            or self._is_in_longer_number(after_only=False)
            or (not names_record and self._is_house_number())
        )

    def _is_sum(self) -> bool:
        """Whether it is an amount, as in "a deposit of 1250"."""
        return self._previous_word(0) in words.OF and self._previous_word(1) in words.OTHER_THING

    def _is_measured(self) -> bool:
        """Whether a unit, a currency or a month follows."""
        if self._next in words.MONTH:
            return len(self.typed) <= 2
        # "Bestellung 1042 am Montag" has no time in it, and "order 1042 items" no quantity.
        is_doubtful = self._next in ("am", "m", "l", "item", "items", "mal", "x", "w")
        if is_doubtful and (self._noun in words.RECORD or self._is_asked_about()):
            return False
        is_price = self._next in words.CURRENCY and not re.match(r" ?\D{1,3} ?\d", self._after)
        return is_price or self._next in words.UNIT or self._after.startswith(",-")

    def _is_in_longer_number(self, *, after_only: bool) -> bool:
        """Whether it is part of a date, amount or phone number. "1042/1043" is two ids."""
        before = not after_only and _NUMBERS_BEFORE.search(self._before[-3:])
        after = _NUMBERS_AFTER.match(self._after)
        if not before and (not after or (after[0][0].isspace() and self._is_introduced())):
            return False
        left, right = _NUMBER_LIST.match(self._before[::-1]), _NUMBER_LIST.match(self._after)
        joined = f"{left[0][::-1] if left else ''}{self.typed}{right[0] if right else ''}"
        numbers = re.findall(r"\d+", joined)
        if len(numbers) == 1:
            return not self._follows_listed_id()
        is_year = _YEAR.fullmatch(self.typed) and not self._is_cited()
        return bool(is_year) or not all(len(each) > 2 and self._fits(each) for each in numbers)

    def _is_introduced(self) -> bool:
        return self._is_cited() or self._is_asked_about()

    def _follows_listed_id(self) -> bool:
        """Whether it continues a list of ids, as in "orders 1042 1043 1044"."""
        for position, word in enumerate(self._previous):
            if not (word.isdigit() and self._fits(word)):
                return position > 0 and word in words.RECORD | words.NUMBER_SIGN | words.SMALL
        return False

    def _is_house_number(self) -> bool:
        for token in self._on_same_line[:6]:
            word = unaccented(token)
            if word in words.STREET and (token[0].isupper() or token != self._on_same_line[0]):
                return word != "via" or token == "Via" or self._on_same_line[0].istitle()
            if word.endswith(words.STREET_ENDINGS):
                return True
            if not (token.istitle() or word in words.NAME_PARTICLE | words.NUMBER_SIGN):
                break
        following = [unaccented(token) for token in _TOKEN.findall(self._after)[:4]]
        is_name = self._next_as_typed.istitle() and self._next not in words.AFTER_ID
        return self._next in words.STREET - {"via"} or (
            is_name and any(word in words.STREET for word in following)
        )

    def _is_place(self) -> bool:
        """Whether it is a postcode, as in "D-20417" or "Chicago, IL 60607"."""
        code = _LETTER_CODE_BEFORE.search(self._before[-8:])
        return bool(code) and self._previous_word(0) not in {"and", "und", *words.ASKING}

    def _counts_something(self) -> bool:
        """Whether a plural, a German noun or a town follows."""
        if not self._next.isalpha() or self._next in words.AFTER_ID:
            return False
        is_dutch_postcode = self._next_as_typed.isupper() and len(self._next) == 2
        return self._next.endswith("s") or self._next_as_typed.istitle() or is_dutch_postcode

    def _is_in_mail_address(self) -> bool:
        return bool(re.match(r"[\w.+-]*@\w", self._after)) or "@" in self._unbroken_before()

    def _is_in_link(self) -> bool:
        return bool(_LINK.search(self._unbroken_before()))

    def _unbroken_before(self) -> str:
        return re.split(r"[\s,;]", self._before)[-1]
