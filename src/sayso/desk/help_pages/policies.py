"""Finds the passage that states the owner's policy on returns, exchanges, damage or refunds.

A reply quotes it unasked, so a passage must be about the topic and say what to do or to expect.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sayso.desk.classification import RequestType
from sayso.desk.help_pages import topics
from sayso.desk.help_pages.passage import Passage
from sayso.desk.words import sentences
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
    r"how (?:do|can|to)|wie (?:kann|funktion|sende|schicke)|comment|como|come\b|hoe(?! lang)"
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


_IF_IT_COMES = any_phrase(
    r"if\b|should|arriv|receiv|wenn|falls|sollte|si\b|se\b|en cas|in caso|em caso|caso|als\b|mocht",
    r"lleg|cheg|ankom|kommt|.*\?",
)


@dataclass(frozen=True)
class _Topic:
    words: re.Pattern[str]
    signs: tuple[re.Pattern[str], ...]  # A policy has one of these, and the more the better.
    proof: tuple[re.Pattern[str], ...]  # It has all of these, unless its heading names the topic.
    rivals: tuple[re.Pattern[str], ...]  # A heading with one of these is about something else.


_STEPS = (_SEND, _CONTACT, _POSTCODE, _SPAN)
_TOPICS: dict[RequestType, _Topic] = {
    "return": _Topic(
        topics.RETURN,
        signs=_STEPS,
        proof=(_SEND, _SPAN),
        rivals=(topics.DAMAGE, topics.WARRANTY, topics.EXCHANGE, topics.ANOTHER_MATTER),
    ),
    "exchange": _Topic(
        topics.EXCHANGE,
        signs=_STEPS,
        proof=(re.compile(f"{_SEND.pattern}|{_CONTACT.pattern}"),),
        rivals=(topics.DAMAGE, topics.WARRANTY, topics.ANOTHER_MATTER),
    ),
    "damaged": _Topic(
        topics.DAMAGE,
        signs=(_PHOTO, _CONTACT, _REMEDY),
        proof=(_IF_IT_COMES, re.compile(f"{_PHOTO.pattern}|{_CONTACT.pattern}")),
        rivals=(topics.WARRANTY,),
    ),
    "refund_status": _Topic(
        topics.REFUND, signs=(_SPAN,), proof=(_SPAN,), rivals=(topics.DAMAGE, topics.WARRANTY)
    ),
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
        return {name: _best_first(self._passages, name) for name in _TOPICS}


def _best_first(passages: Sequence[Passage], name: RequestType) -> list[Passage]:
    fits = filter(None, (_fit(each, name) for each in passages))
    return [passage for _, passage in sorted(fits, key=lambda each: -each[0])]


def _fit(passage: Passage, name: RequestType) -> tuple[int, Passage] | None:
    """How well a passage serves as this policy, and what of it to quote. None if it does not."""
    topic, heading = _TOPICS[name], fold(passage.heading)
    is_titled = bool(topic.words.search(heading))
    is_filed = bool(topic.words.search(fold(passage.under)))
    has_rival = any(each.search(heading) for each in topic.rivals)
    if _is_a_side_issue(passage) or (has_rival and not is_titled):
        return None
    is_about_returns = bool(topics.RETURN.search(heading))
    if name == "refund_status":  # "Returns and refunds" may give only the window of a return.
        is_whole = is_titled and not is_about_returns
    else:
        is_whole = is_titled or (is_filed and name == "return")
    quoted = passage.text if is_whole else _excerpt(passage.text, name)
    text = fold(one_line(quoted))
    signs = sum(bool(each.search(text)) for each in topic.signs)
    if not signs or _is_refused(text, topic):
        return None
    says_how = bool(_HOW.match(heading.lstrip("¿")))
    score = 3 * is_whole + 2 * is_titled + is_filed + says_how + signs - 2 * has_rival
    # An exchange goes the way of a return, so all of that passage applies.
    needs_all = name == "exchange" and is_about_returns
    return score, passage if needs_all else replace(passage, text=quoted)


def _is_a_side_issue(passage: Passage) -> bool:
    heading, under = fold(passage.heading), fold(passage.under)
    is_about_postage = _WHO_PAYS.search(heading) and heading.endswith("?")
    is_special = topics.SPECIAL_CASE.search(heading) or (
        topics.SPECIAL_CASE.search(under) and topics.names_a_policy(under)
    )
    return bool(is_about_postage or is_special)


def _excerpt(text: str, name: RequestType) -> str:
    """A paragraph from where it turns to the topic, if that states a policy. Else nothing."""
    topic = _TOPICS[name]
    for paragraph in re.split(r"(?<!:)\n\n", text) if topic.words.search(fold(text)) else ():
        for sentence in sentences(paragraph):
            words = topics.PURPOSE.sub("", fold(sentence))
            rest = paragraph[paragraph.index(sentence) :]
            # A time to refund stands in one sentence, while steps take several.
            told = words if name == "refund_status" else fold(rest)
            is_for_damage = name != "damaged" and topics.DAMAGE.search(words)
            is_proven = all(each.search(told) for each in topic.proof)
            if topic.words.search(words) and is_proven and not is_for_damage:
                return rest
    return ""


def _is_refused(text: str, topic: _Topic) -> bool:
    """Whether its first word on the topic is that the shop does not do this."""
    if not (mention := topic.words.search(text)):
        return False
    before = text[max(0, mention.start() - 50) : mention.start()]
    return bool(_NOT_OFFERED.search(before) or _NOT_POSSIBLE.match(text, mention.end()))
