"""Marks that a phone or a word processor types in place of the plain ones."""

import re
import unicodedata

from sayso.text import one_line

_APOSTROPHES, _DASHES = "‘’‚‛‹›ʼ′´`＇", "‐‑‒–—―−"
_PLAIN = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'")
    | dict.fromkeys("“”„‟«»″＂", '"')
    | dict.fromkeys(_DASHES, "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufe0f\ufeff", "")
    | {"…": "..."}
)
_HAS_VARIANTS = re.compile(r"""['"]|\.\.\.|--""")


def plain(text: str) -> str:
    """One spelling for quotes, dashes, dots, accents and white space. Case stays."""
    text = one_line(unicodedata.normalize("NFC", text).translate(_PLAIN))
    return re.sub(r" (?=[?!:;])", "", re.sub("--+", "-", text))  # French sets a space there.


def search_words(text: str) -> str:
    """The words between such marks, which a provider finds however the mail spells the marks."""
    spaced = re.sub(f"[{_DASHES}]", " ", text)
    return _HAS_VARIANTS.sub(" ", plain(spaced))
