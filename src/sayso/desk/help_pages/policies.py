"""Finds the passage that states the owner's policy on returns, exchanges, damage or refunds.

A reply quotes it unasked, so a passage must be about the topic and say what to do or to expect.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from sayso.desk.classification import RequestType
from sayso.desk.help_pages import topics
from sayso.desk.help_pages.passage import Passage
from sayso.desk.words import sentences
from sayso.mail.phrases import any_phrase
from sayso.text import fold, one_line

_SPAN = re.compile(rf"\b(?:{topics.DAYS}|{topics.WEEKS}|{topics.OTHER_UNITS}|hours?|stunden)\b")
# "Within 5 days" and "30-day", but not "your last day".
_DAYS = re.compile(rf"\b(?!(?<!\d.)day\b)(?:werk|arbeits)?(?:{topics.DAYS}|{topics.WEEKS})\b")
_SEND = any_phrase(
    r"send|post\b|ship (?:it|them)|mail\b|pack\b|wrap|drop|bring|label|portal|form\b",
    r"sent\b|posted|courier|collect|book|schick|verpack",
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
_REMEDY = any_phrase(
    r"replac|resend|ersatz|ersetz|remplac|sustitu|reemplaz|sostitu|substitu|vervang"
)
_VARIANT = any_phrase(r"size|small|colou?r|grosse|farbe|taille|talla|taglia|tamanho|maat")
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
# "We cannot accept returns after 30 days" refuses only some.
_BUT_ONLY = re.compile(r"\w* (?:on|of|for|after|from|without|outside|that|nach|apres|de|na|van)\b")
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
        proof=(topics.GRANTS, _DAYS),
        rivals=(topics.DAMAGE, topics.WARRANTY, topics.EXCHANGE, topics.ANOTHER_MATTER),
    ),
    "exchange": _Topic(
        topics.EXCHANGE,
        signs=_STEPS,
        proof=(topics.either(_SEND, _CONTACT), topics.either(_SPAN, _VARIANT, topics.RETURN)),
        rivals=(topics.DAMAGE, topics.WARRANTY, topics.ANOTHER_MATTER),
    ),
    "damaged": _Topic(
        topics.DAMAGE,
        signs=(_PHOTO, _CONTACT, _REMEDY),
        proof=(_IF_IT_COMES, topics.either(_PHOTO, _CONTACT)),
        rivals=(topics.WARRANTY,),
    ),
    "refund_status": _Topic(
        topics.REFUND, signs=(_SPAN,), proof=(_DAYS,), rivals=(topics.DAMAGE, topics.WARRANTY)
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
    if name == "refund_status":  # A "Refund policy" may give only the window of a return.
        is_whole = is_titled and not is_about_returns and not _is_a_window(passage)
    else:
        is_whole = is_titled or (is_filed and name == "return") or _opens_with(passage, name)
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
    is_about_postage = _WHO_PAYS.search(fold(passage.heading)) and passage.heading.endswith("?")
    is_in_a_special_part = topics.is_special(passage.under) and topics.names_a_policy(passage.under)
    return bool(is_about_postage or is_in_a_special_part or topics.is_special(passage.heading))


def _is_a_window(passage: Passage) -> bool:
    opening = next(sentences(fold(passage.text)))
    return _is_on(opening, "return") and not _is_on(opening, "refund_status")


def _opens_with(passage: Passage, name: RequestType) -> bool:
    """Whether it is on this policy from the start, under a heading such as "Not happy?"."""
    text = fold(passage.text)
    if name != "return" and topics.names_a_topic(passage.heading):
        return False
    if not _TOPICS[name].words.search(text):  # Goods spoil in more ways than a list can name.
        return name == "damaged" and bool(_PHOTO.search(text) and _REMEDY.search(text))
    opening = " ".join(islice(sentences(text), 2))
    return _is_on(opening, name) and all(each.search(text) for each in _TOPICS[name].proof)


def _is_on(words: str, name: RequestType) -> bool:
    """Whether the words are on this topic. Sending back something faulty is no plain return."""
    words = topics.IN_PASSING.sub("", words)
    if name == "refund_status" and topics.FROM_DELIVERY.search(words):
        return False
    is_for_damage = name != "damaged" and topics.DAMAGE.search(words)
    return topics.affirms(_TOPICS[name].words, words) and not is_for_damage


def _excerpt(text: str, name: RequestType) -> str:
    """A paragraph from where it turns to the topic, if that states a policy. Else nothing."""
    topic = _TOPICS[name]
    for paragraph in re.split(r"(?<!:)\n\n", text) if topic.words.search(fold(text)) else ():
        for sentence in sentences(paragraph):
            rest = paragraph[paragraph.index(sentence) :]
            # A time to refund stands in one sentence, while steps take several.
            told = fold(sentence if name == "refund_status" else rest)
            if _is_on(fold(sentence), name) and all(each.search(told) for each in topic.proof):
                return rest
    return ""


def _is_refused(text: str, topic: _Topic) -> bool:
    """Whether its first word on the topic is that the shop does not do this at all."""
    mention = topic.words.search(text)
    if not mention or _BUT_ONLY.match(text, mention.end()):
        return False
    before = text[max(0, mention.start() - 50) : mention.start()]
    return bool(_NOT_OFFERED.search(before) or _NOT_POSSIBLE.match(text, mention.end()))
