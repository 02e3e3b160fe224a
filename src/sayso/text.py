"""Small helpers for text: decoding saved files, comparing words, and showing values to people."""

import logging
import re
import unicodedata
from datetime import UTC, datetime, timedelta

from bs4.dammit import UnicodeDammit

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NOT_PLAIN_ASCII = re.compile(r"[^\n\t -~]")
_UNSEEN_CATEGORIES = frozenset(("Cc", "Cf", "Cs", "Co", "Zl", "Zp"))
# Letters and marks by category, yet drawn as nothing: fillers and variation selectors.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# A password may have "@", "/" and spaces as they are. "C:" and "file:///" begin a path.
_LOGIN = re.compile(r"\w\w:(?!///).{0,300}@|(?:password|pwd|secret|token|key) ?=", re.IGNORECASE)
_SPELT_OUT = re.compile(r"⟦U\+[0-9A-F]+⟧")
_EMOJI_STYLE = "\ufe0f"
# Ordinary spelling in Arabic and Indic scripts, where it changes how its neighbours are drawn.
_JOINER_IN_A_WORD = re.compile(
    "(?<=[\u0620-\u06ff\u0900-\u0dff])[\u200c\u200d][\u0620-\u06ff\u0900-\u0dff]"
)

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It warns of every empty file.


def decode_saved_file(data: bytes, code_page: str | None = None) -> str:
    """Text as editors and spreadsheets save it: by its BOM, else UTF-8, else in the code page."""
    encodings = ["utf-8", code_page or "windows-1252", "latin-1"]  # The last never fails.
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def has_login(address: str) -> bool:
    """Whether a URL or a connection string seems to hold a credential, so that none may echo it."""
    return bool(_LOGIN.search(address))


def visible(text: str) -> str:
    """Spell out each character that shows as nothing, or that moves or hides its neighbours."""

    def spell(match: re.Match[str]) -> str:
        char, before = match[0], text[match.start() - 1 : match.start()]
        if char == _EMOJI_STYLE and before and unicodedata.category(before) == "So":
            return char
        if _JOINER_IN_A_WORD.match(text, match.start()):
            return char
        unseen = unicodedata.category(char) in _UNSEEN_CATEGORIES or _UNSEEN.match(char)
        return f"⟦U+{ord(char):04X}⟧" if unseen else char

    return _NOT_PLAIN_ASCII.sub(spell, text)


def hidden_in(text: str) -> set[str]:
    """The characters of a text that `visible` spells out, as it spells them."""
    return set(_SPELT_OUT.findall(visible(text)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def unaccented(text: str) -> str:
    """The text trimmed, in lower case and without accents, for comparing words."""
    if text.isascii():
        return text.strip().lower()
    letters = unicodedata.normalize("NFKD", text.strip().casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))


def letters_and_digits(text: str) -> str:
    """The text in lower case, without accents, spaces or punctuation, for comparing names."""
    return "".join(filter(str.isalnum, unaccented(text)))


def fold(text: str) -> str:
    """Like `unaccented`, and with straight apostrophes."""
    return unaccented(text).replace("’", "'")


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_as_served(posted: str, served: str) -> bool:
    """Whether an input is unchanged, apart from the line ends and spaces that browsers alter."""

    def lines(text: str) -> list[str]:
        return [line.rstrip() for line in unix_newlines(text).strip().split("\n")]

    return lines(posted) == lines(served)


def storable(text: str) -> str:
    """Replace what JSON or PostgreSQL would refuse: NUL, and half a surrogate pair."""
    return UNSTORABLE.sub("\ufffd", text)


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 mail" or "1,200 mails"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(part: int, whole: int) -> str:
    """A share as a whole percentage. Only none is 0%, and only all is 100%."""
    share = round(100 * part / whole)
    if 0 < part < whole and share in (0, 100):
        return "over 99%" if share else "under 1%"
    return f"{share}%"


def duration(span: timedelta) -> str:
    """A span in the largest unit of which it holds two, such as "90 minutes" or "3 days"."""
    for unit in ("day", "hour"):
        if (count := span / timedelta(**{f"{unit}s": 1})) >= 2:
            return counted(round(count), unit)
    return counted(round(span / timedelta(minutes=1)), "minute")


def timestamp(moment: datetime) -> str:
    """RFC 3339 in UTC, to the second."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
