"""The codes that a desk mails to a customer: makes one, and finds it again however it is typed."""

import re
import secrets

# No vowel, so that no code is a word, and nothing that looks like 0 or 1.
_LETTERS, _DIGITS = "BCDFGHJKMNPQRSTVWXZ", "23456789"
_GAP = r"[\s.\u200b-\u200d\u2010-\u2015-]{0,3}"
# Letters and digits have fixed places, so that an order's number or a postcode is seldom like it.
_PLACES = (_LETTERS, _DIGITS, _LETTERS, _LETTERS, _DIGITS, _LETTERS, _LETTERS, _LETTERS)
_SPELLED = _GAP.join(f"[{each}{each.lower()}]" for each in _PLACES)
CHALLENGE_CODE = re.compile(rf"(?<![^\W_]){_SPELLED}(?![^\W_])")


def new_code() -> str:
    """A random code, such as K7QM4XPD. There are three billion."""
    return "".join(map(secrets.choice, _PLACES))


def codes_in(text: str) -> set[str]:
    """All that has the form of a code, spelled as `new_code` does."""
    return {re.sub(r"\W", "", each).upper() for each in CHALLENGE_CODE.findall(text)}
