"""Looks for phrases in a mail's words, whatever their case, accents and line breaks."""

import re

from sayso.text import one_line, unaccented

MAX_SEARCHED_CHARS = 10_000

_SENTENCE_END = re.compile(
    r"(?<=[^\d\s][.!?])\s+|(?<=\d{3}[.!?])\s+|\n\s*\n|\n(?=[A-Z][a-z]* [a-z])"
)


def any_phrase(*patterns: str) -> re.Pattern[str]:
    """Matches `folded` text at the start of a word. Write the patterns without accents."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})")


def folded(text: str) -> str:
    line = one_line(text[:MAX_SEARCHED_CHARS])
    return line.lower() if line.isascii() else unaccented(line).replace("’", "'")


def sentences(text: str) -> list[str]:
    """Each one folded. The full stop in "4. Januar" ends none, and nor does a wrapped line."""
    return [folded(each) for each in _SENTENCE_END.split(text[:MAX_SEARCHED_CHARS]) if each.strip()]
