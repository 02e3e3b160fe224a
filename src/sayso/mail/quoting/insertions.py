"""Finds what a customer typed into a quoted message of which we hold no copy.

There is nothing to compare it with, so a sentence is known by its voice: a customer writes
"I" and asks, where the business writes "we" and "your".
"""

import re
from collections.abc import Iterator, Sequence

from sayso.mail.asking import is_conditional, is_request, speaks_as_a_customer, without_buttons
from sayso.mail.phrases import any_phrase, folded

_FEWEST_WORDS = 3  # Less is a button or a heading.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_FIRST_PERSON = any_phrase(
    r"i'(?:m|ve|d)\b",
    r"i (?:am|was|have|had|also|just|do|did|can|won|want|need|forgot|live|meant|think|ordered)",
    r"(?:my|meine?[mnrs]?|mes|mis?|mi[oa]|meus?|minhas?|mijn)\b",
    r"(?:ich|mir|mich|ik|tengo|estoy|estou|tenho|ho)\b|j'\w|je (?:ne|suis|vais|me)\b",
    r"mon [a-z]{4}",
)
_THE_BUSINESS = any_phrase(
    r"(?:we|our|us|your|you (?:can|may|will|have)|wir|uns|unser\w*|ihre?[mnrs]?|ihnen"
    r"|deine?[mnrs]?)\b",
    r"(?:nous|notre|nos|votre|vos|vous pouvez|nuestr\w+|sus?|tus?|puedes?|nostr\w|vostr\w"
    r"|tu[oa]|su[oa]|puoi)\b",
    r"(?:noss\w+|seus?|pode|wij|ons|onze|uw|jouw|u kunt|je kunt)\b|sie konnen",
    r"konnen sie (?!bitte|mir|es)",
)
_THE_READER = any_phrase(r"(?:you|sie|du|vous|usted|desea|desideri|quiser|u|je)\b")
_STATUS_QUESTION = any_phrase(
    r"(?:where|when|news|update|status|wo|wann|stand|ou|quand|nouvelles|donde|cuando|estado"
    r"|dov'e|dove|quando|stato|onde|waar|wanneer)\b",
)
# A shop's own requests, and the headings of its help pages.
_SHOP_TALK = any_phrase(
    r"please (?:pay|keep (?:this|a copy)|retain|check the details)|bitte (?:uberweisen|bewahren)",
    r"por favor,? (?:conserv|guard)|(?:veuillez|merci de) (?:conserver|regler)",
    r"update my preferences|how (?:do|can) i (?:return an|track)|i have (?:checked|asked) with",
)
_CORRECTION = any_phrase(
    r"instead\b|make (?:that|it) \w+|it should be \d|stattdessen|anstatt|au lieu de|a la place",
    r"en (?:lugar|vez) de|invece\b|em vez de|in plaats van|richtig ist\b",
)
_AFTERTHOUGHT = re.compile(
    r"\W*(?:also|and|but|oh|btw|by the way|one more|actually|ausserdem|ubrigens|und|ach"
    r"|noch (?:etwas|eine)|au fait|et|aussi|par ailleurs|ademas|por cierto|y|tambien|inoltre"
    r"|a proposito|ah|alem disso|ja agora|tambem|trouwens|verder|overigens|p\.? ?[sd])\b"
)


def insertions(lines: Sequence[str], *, is_ours: bool) -> dict[int, str]:
    """The sentences that read as a customer's, by the line on which they start.

    Less is asked of a sentence if the business is known to have written the message.
    """
    found: dict[int, str] = {}
    for number, passage in _unwrapped(lines):
        sentences = _SENTENCE_END.split(passage)
        for position, sentence in enumerate(sentences):
            if _is_a_customers(sentence, is_ours=is_ours):
                found[number] = " ".join(sentences[position:])
                break
    return found


def _unwrapped(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """A line that starts in lower case goes on from the line above."""
    start = 0
    for number, line in enumerate([*lines, ""]):
        if number and not (line[:1].islower() and lines[number - 1]):
            yield start, " ".join(lines[start:number])
            start = number


def _is_a_customers(sentence: str, *, is_ours: bool) -> bool:
    words = without_buttons(folded(sentence))
    if words.count(" ") + 1 < _FEWEST_WORDS or _SHOP_TALK.match(words):
        return False
    if is_conditional(words) and (_THE_READER.search(words) or _THE_BUSINESS.search(words)):
        return False
    # It may be their own earlier question, which must not be answered a second time.
    if not is_ours and _STATUS_QUESTION.search(words):
        return False
    is_personal = _FIRST_PERSON.search(words) or is_request(words)
    if _THE_BUSINESS.search(words):
        return bool(is_personal) and speaks_as_a_customer(words)
    return speaks_as_a_customer(words) or (
        is_ours and bool(is_personal or _AFTERTHOUGHT.match(words) or _CORRECTION.search(words))
    )
