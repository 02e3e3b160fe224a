"""The lines of a page, which every format is read into."""

import re
import unicodedata
from dataclasses import dataclass

from sayso.mail.mime import clean_line

# Ranks below those of <h1> to <h6>. A lower number is a higher heading.
CAPITALS, BOLD, SHORT, QUESTION, BODY = range(7, 12)

TOO_COSTLY = "takes too much time or memory to read. Split it, or save it as plain text."
ITEM = re.compile(r"(?:-|\d{1,3}[.)]) ")

_BULLET = re.compile(r"^(?:[*+–] |[•·▪◦●■‣\uf0a7\uf0b7] ?)")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_UNSEEN = re.compile("[\u00ad\u200b\u2060\ufeff\u202a-\u202e\u2066-\u2069]")


class Unreadable(Exception):
    """Why a page cannot be read, and what to do, in words that follow its name."""


@dataclass(frozen=True)
class Line:
    text: str
    rank: int = BODY  # As the format marks it. `BOLD` is only a hint.
    opens_paragraph: bool = False
    lead: str = ""  # The bold words that it starts with.


def tidy(text: str) -> str:
    """A line with single spaces, plain letters, and a hyphen for its bullet."""
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return _BULLET.sub("- ", clean_line(unicodedata.normalize("NFC", _UNSEEN.sub("", text))))


def ends_a_sentence(text: str) -> bool:
    return text.rstrip("\"'”’»)*").endswith((".", "!", "?", "…"))


def spells_out(text: str, address: str) -> bool:
    """Whether a text shows a link's address already, perhaps without "https://"."""
    shown, wanted = (re.sub(r"https?://|www\.|\W", "", each.lower()) for each in (text, address))
    return wanted in shown
