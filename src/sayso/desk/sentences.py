"""Cut a text into sentences."""

import re
from collections.abc import Iterator

_BREAK = re.compile(r"\n[^\S\n]*\n|(?<=[.!?…。？！])[\"'”»)]?\s")
# A full stop after a very short word is mostly "Mr.", "no." or "P.S."; joining is the safe error.
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d]|mrs?|ms|dr|st|n[or°º]|n[uú]m|ref|réf|sra?|sig|dott|dhr|mevr|ca|bzw|etc)"
    r"|\w(?:nr|str)|\s\d{1,2})\.$",
    re.IGNORECASE,
)


def sentences(text: str) -> Iterator[str]:
    """A single line break does not cut: it may be a wrap, and a signature reads best whole."""
    start = 0
    for gap in _BREAK.finditer(text):
        before = text[max(start, gap.start() - 8) : gap.start()]
        if gap.group() == " " and _ABBREVIATION.search(before):
            continue
        if sentence := text[start : gap.end()].strip():
            yield sentence
        start = gap.end()
    if sentence := text[start:].strip():
        yield sentence
