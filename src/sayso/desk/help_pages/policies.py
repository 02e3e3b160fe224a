"""Finds the passage that states the owner's policy on returns, exchanges, damage or refunds.

A reply quotes it unasked, so a passage must be about the topic and say what to do or to expect.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sayso.desk.classification import RequestType
from sayso.desk.help_pages import topics
from sayso.desk.help_pages.passage import Passage
from sayso.mail.phrases import any_phrase
from sayso.text import fold, one_line

_SPAN = re.compile(rf"\b(?:{topics.DAYS}|{topics.WEEKS}|{topics.OTHER_UNITS})\b")
_SEND = any_phrase(
    r"send|post\b|ship (?:it|them)|mail\b|pack\b|wrap|drop|bring|label|portal|form\b",
    r"schick|verpack",
    r"\w*etikett|\w*schein\b|formul|zuruck(?:zu)?(?:send|schick)|r?envo[yi]|expedi|emball|depos",
    r"etiquet|envi[ae]|mand[ae]|embal|r?i?spedi|invia|imball|etichett|modulo|stuur|sturen|verpak",
    r"\w*label|\w*formulier",
)
_CONTACT = any_phrase(
    r"e-?mail|write|contact|tell us|let us know|get in touch|call\b|message|report|\S+@|https?:",
    r"schreib|meld|kontakt|ecri[vr]|signal|preven|escrib|avis|scriv|contatt|segnal|escrev|contat",
    r"mail\b|laat (?:het )?ons",
)
_PHOTO = any_phrase(r"photo|picture|foto|bild")
_REMEDY = any_phrase(r"replac|ersatz|ersetz|remplac|sustitu|reemplaz|sostitu|substitu|vervang")
_POSTCODE = re.compile(r"\b(?:\d{4,5}|[a-z]{1,2}\d\w? \d[a-z]{2})\b")
_HOW = any_phrase(
    r"how (?:do|can|to)|wie (?:kann|funktion|sende|schicke)|comment|como|come\b|hoe\b"
)
_WHO_PAYS = any_phrase(
    r"who pays|costs?\b|fees?\b|free\b|postage|\w*kosten|wer (?:zahlt|tragt)|frais|qui paie|gratu",
    r"gastos|quien paga|costi|spese|chi paga|custos|quem paga|wie betaalt|gratis",
)
_NOT_OFFERED = any_phrase(
    r"(?:do not|don't|cannot|can't|unable to|no longer) (?:currently )?(?:offer|do|accept|make)"
    r"(?: direct| any)? $|no (?:direct )?$|kein(?:en)? (?:direkte\w )?$|pas d[e'] ?$|geen $",
    r"(?:no|non|nao) (?:\w+mos?) $",
)
_NOT_POSSIBLE = re.compile(
    r"\w* (?:is|are|ist|sind|zijn|n'est|ne sont|bieten wir) "
    r"(?:leider |helaas )?(?:not|nicht|niet|pas)"
)


@dataclass(frozen=True)
class _Topic:
    words: re.Pattern[str]
    needs: tuple[re.Pattern[str], ...]  # The text has one of these, and the more the better.
    rivals: tuple[re.Pattern[str], ...]  # A heading with one of these is about something else.


_TOPICS: dict[RequestType, _Topic] = {
    "return": _Topic(
        topics.RETURN,
        (_SEND, _CONTACT, _POSTCODE, _SPAN),
        (topics.DAMAGE, topics.REFUND, topics.EXCHANGE, topics.WARRANTY),
    ),
    "exchange": _Topic(
        topics.EXCHANGE, (_SEND, _CONTACT, _POSTCODE, _SPAN), (topics.DAMAGE, topics.WARRANTY)
    ),
    "damaged": _Topic(topics.DAMAGE, (_PHOTO, _CONTACT, _REMEDY), (topics.WARRANTY,)),
    "refund_status": _Topic(topics.REFUND, (_SPAN,), (topics.DAMAGE, topics.WARRANTY)),
}


class Policies:
    """The policies in one edition of the pages. They are looked for at the first call."""

    def __init__(self, passages: Sequence[Passage] = ()) -> None:
        self._passages = passages

    def for_language(self, language: str) -> dict[RequestType, Passage]:
        return {
            name: next((each for each in found if each.language == language), found[0])
            for name, found in self._candidates.items()
            if found
        }

    @cached_property
    def _candidates(self) -> dict[RequestType, list[Passage]]:
        """For each topic the passages that could serve, the best first."""
        scored: dict[RequestType, list[tuple[int, Passage]]] = {name: [] for name in _TOPICS}
        for passage in self._passages:
            for name, score in _scores(passage):
                scored[name].append((score, passage))
        return {
            name: [passage for _, passage in sorted(found, key=lambda each: -each[0])]
            for name, found in scored.items()
        }


def _scores(passage: Passage) -> Iterator[tuple[RequestType, int]]:
    """The topics whose policy the passage may be, each with how well it fits."""
    heading, under = fold(passage.heading), fold(passage.under)
    text = fold(one_line(passage.text))
    if topics.SPECIAL_CASE.search(heading) or (_WHO_PAYS.search(heading) and "?" in heading):
        return
    for name, topic in _TOPICS.items():
        mention = topic.words.search(text)
        is_titled = bool(topic.words.search(heading))
        has_rival = any(each.search(heading) for each in topic.rivals)
        is_filed = bool(topic.words.search(under)) and not has_rival
        if not (is_titled or is_filed or mention):
            continue
        signs = sum(bool(each.search(text)) for each in topic.needs)
        if not signs or (mention and _is_refused(text, mention)):
            continue
        if name == "refund_status" and not _says_how_long(
            text, is_titled and not topics.RETURN.search(heading)
        ):
            continue
        is_only_filed = is_filed and (mention or name == "return")
        is_told = mention and not has_rival and (name == "refund_status" or signs > 1)
        if is_titled or is_only_filed or is_told:
            fit = 4 * is_titled + 2 * is_filed + 2 * bool(_HOW.match(heading.lstrip("¿")))
            yield name, fit + signs + bool(mention) - 2 * has_rival


def _is_refused(text: str, mention: re.Match[str]) -> bool:
    """Whether its first word on the topic is that the shop does not do this."""
    before = text[max(0, mention.start() - 50) : mention.start()]
    return bool(_NOT_OFFERED.search(before) or _NOT_POSSIBLE.match(text, mention.end()))


def _says_how_long(text: str, is_all_about_refunds: bool) -> bool:
    sentences = re.split(r"(?<=[.!?]) ", text)
    return is_all_about_refunds or any(
        topics.REFUND.search(s) and _SPAN.search(s) for s in sentences
    )
