"""Cuts the greeting and the signature off a mail that a person has written."""

import re

from sayso.desk import words
from sayso.desk.names import words_of

_OPENING_CLAUSE = re.compile(r"[^,:!\n]{1,60}(?:[,:!]|\n)")
_MAX_SHORT_WORDS = 5
_MAX_SIGNATURE_LINES = 6


def body_of(text: str) -> str:
    """What stands between the greeting and the closing, starting with a capital."""
    lines = _without_greeting(text.strip()).split("\n")
    filled = [at for at, line in enumerate(lines) if line.strip()]
    end = len(lines)
    for at in reversed(filled[1:][-_MAX_SIGNATURE_LINES:]):
        if _is_a_closing(lines[at]):
            end = at
        elif len(words_of(lines[at])) > _MAX_SHORT_WORDS or end < len(lines):
            break
    body = "\n".join(lines[:end]).strip()
    return body[:1].upper() + body[1:]


def _without_greeting(text: str) -> str:
    clause = _OPENING_CLAUSE.match(text)
    said = words_of(clause[0]) if clause and "?" not in clause[0] else []
    is_a_greeting = len(said) <= _MAX_SHORT_WORDS and not words.GREETING.isdisjoint(said[:2])
    return text[clause.end() :].lstrip() if clause and is_a_greeting else text


def _is_a_closing(line: str) -> bool:
    """Whether it is a line such as "Kind regards," or "Thanks, Ada", and no sentence."""
    clause = line.partition(",")[0].strip()
    said, most = words_of(clause), 2 if clause.endswith((".", "?")) else 3
    is_short = len(said) <= most and len(words_of(line)) <= _MAX_SHORT_WORDS
    return line.strip() == "--" or (is_short and not words.CLOSING.isdisjoint(said))
