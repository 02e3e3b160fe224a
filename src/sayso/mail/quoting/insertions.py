"""Finds what a customer typed into the message that they quote.

If we hold that message, `EarlierMessages` compares the two, however a client wrapped or decorated
the quote. If not, `insertions` goes by a sentence's voice: a customer writes "I" and asks, where
the business writes "we" and "your".
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sayso.mail.phrases import (
    any_phrase,
    folded,
    is_conditional,
    is_request,
    speaks_as_a_customer,
    without_buttons,
)

# --- Comparing with a message that we hold

Phrase = tuple[str, ...]

_PHRASE_WORDS = 3
_MOST_QUOTED_MESSAGES = 200
_MOST_HELD_CHARACTERS = 500_000

# What clients add when they turn HTML into text: link targets, picture names, entities.
_DECORATION = re.compile(
    r"<(?:mailto|tel|https?|cid):[^<>]{0,2000}>|\[(?:image|cid|mailto|https?):[^\[\]]{0,2000}\]"
    r"|(?:mailto:|https?://)\S++|&#?\w{2,8};"
    # And the warnings that the customer's server put on our mail.
    r"|^\W{0,3}(?:You don.t often get email from |(?:CAUTION|WARNING|EXTERNAL)\W{1,3}"
    r"This (?:e-?mail|message) (?:originated|came|is|was sent) from ).{0,300}"
)
# Scripts without spaces are wrapped anywhere, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|(?:[^\W_\u3040-\u9fff]|[\u0300-\u036f])+")

# --- Telling a customer's voice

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


class EarlierMessages:
    """The messages of a thread that we hold."""

    def __init__(self, texts: Iterable[str]) -> None:
        word_lists = map(words_of, _those_that_fit(texts))
        self._texts = [(words, Counter(_phrases(words))) for words in word_lists if words]
        self._comparisons = 0

    def additions(self, lines: Sequence[str]) -> dict[int, str] | None:
        """What was typed into a quoted message, by line. None if we do not hold that message."""
        if not lines or not self._texts or self._comparisons >= _MOST_QUOTED_MESSAGES:
            return None
        self._comparisons += 1
        spans = [(number, span) for number, line in enumerate(lines) for span in _spans(line)]
        words = [_normalised(lines[number][start:end]) for number, (start, end) in spans]
        known = self._phrases_of_originals(words)
        if known is None:
            return None
        added: dict[int, tuple[int, int]] = {}
        for position in _uncovered(words, known):
            number, (start, end) = spans[position]
            added[number] = (added.get(number, (start, end))[0], end)
        return {number: _whole_tokens(lines[number], *span) for number, span in added.items()}

    def _phrases_of_originals(self, words: list[str]) -> Counter[Phrase] | None:
        """The phrases that these words share with the messages that they quote.

        None if they quote none. A shared greeting and signature are not enough.
        """
        quoted = Counter(_phrases(words))
        known: Counter[Phrase] | None = None
        for original, phrases in self._texts:
            shared = min(quoted, phrases, key=len) & max(phrases, quoted, key=len)
            smaller = max(min(len(words), len(original)) - _PHRASE_WORDS + 1, 1)
            if original == words or (shared and shared.total() * 5 >= smaller * 2):
                known = (known or Counter()) + shared
        return known


def lines_missing_from(known: str, text: str) -> list[str]:
    """The lines of `text` that say something which `known` does not."""
    known_words = words_of(known)
    phrases = {(word,) for word in known_words} | set(_phrases(known_words, 2))
    return [
        line for line in text.split("\n") if not phrases.issuperset(_phrases(words_of(line), 2))
    ]


def words_of(text: str) -> list[str]:
    """The words of a text in a form to compare, without links and picture names."""
    return [_normalised(text[start:end]) for start, end in _spans(text)]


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


def _those_that_fit(texts: Iterable[str]) -> Iterator[str]:
    """As many texts as the memory limit allows. A stranger can fill a thread with long mails."""
    room = _MOST_HELD_CHARACTERS
    for text in texts:
        if len(text) <= room:
            room -= len(text)
            yield text


def _spans(text: str) -> list[tuple[int, int]]:
    plain = _DECORATION.sub(lambda decoration: " " * len(decoration[0]), text)
    return [word.span() for word in _WORD.finditer(plain)]


def _normalised(word: str) -> str:
    """Ignore case and Unicode forms. Accents count, since this compares two copies of one text."""
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def _phrases(words: list[str], size: int = _PHRASE_WORDS) -> list[Phrase]:
    if len(words) < size:
        return [tuple(words)] if words else []
    return list(zip(*(words[offset:] for offset in range(size)), strict=False))


def _uncovered(words: list[str], known: Counter[Phrase]) -> list[int]:
    """The positions of words that no known phrase covers.

    Each known phrase is used up, so that words which echo ours still count as new.
    """
    covered: set[int] = set()
    for position, phrase in enumerate(_phrases(words)):
        if known[phrase] > 0:
            known[phrase] -= 1
            covered.update(range(position, position + len(phrase)))
    return [position for position in range(len(words)) if position not in covered]


def _whole_tokens(line: str, start: int, end: int) -> str:
    """The span, widened to the nearest spaces to keep brackets and punctuation."""
    space_after = line.find(" ", end)
    return line[line.rfind(" ", 0, start) + 1 : len(line) if space_after < 0 else space_after]


def _unwrapped(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Passages with their first line's number. A line in lower case continues the one above."""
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
