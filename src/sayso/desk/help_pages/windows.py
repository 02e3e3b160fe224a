"""Reads from the help pages how many days a customer has for a return or an exchange."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sayso.desk.classification import RequestType
from sayso.desk.help_pages import topics
from sayso.desk.help_pages.passage import Passage
from sayso.desk.words import sentences
from sayso.mail.phrases import any_phrase
from sayso.text import fold

_TOPICS: dict[RequestType, re.Pattern[str]] = {"return": topics.RETURN, "exchange": topics.EXCHANGE}
_SPELT = {
    1: "one a eine einer einem einen un une una um uma een",
    2: "two zwei deux dos due duas dois twee",
    3: "three drei trois tres tre drie",
    4: "four vier quatre cuatro quattro quatro",
    5: "five funf cinq cinco cinque vijf",
    6: "six sechs seis sei zes",
    7: "seven sieben sept siete sette sete zeven",
    8: "eight acht huit ocho otto oito",
    10: "ten zehn dix diez dieci dez tien",
    14: "fourteen vierzehn quatorze catorce quattordici catorze veertien",
    15: "fifteen funfzehn quinze quince quindici vijftien",
    20: "twenty zwanzig vingt veinte venti vinte twintig",
    21: "twenty-one einundzwanzig veintiun ventuno eenentwintig",
    28: "twenty-eight achtundzwanzig vingt-huit veintiocho ventotto achtentwintig",
    30: "thirty dreissig trente treinta trenta trinta dertig",
    45: "forty-five funfundvierzig quarante-cinq quarantacinque vijfenveertig",
    60: "sixty sechzig soixante sesenta sessanta sessenta zestig",
    90: "ninety neunzig quatre-vingt-dix noventa novanta negentig",
    100: "hundred hundert cent cien cento cem honderd",
}
_NUMBERS = {word: number for number, words in _SPELT.items() for word in words.split()}
_NUMBER = rf"\d{{1,3}}|{'|'.join(_NUMBERS)}"
_SPAN = re.compile(
    rf"(?<![\w-])(?P<vague>(?:{_NUMBER})(?: ?[-–] ?| (?:to|or|bis|a|y|e|et|tot) )"
    r"|(?:\w+(?:ty|nt[ae])|vingt|hundred(?: and)?)[ -](?!\d))??"
    rf"(?P<number>{_NUMBER})(?: \(\w+\)|\))?[ -]?(?:calendar |full |volle )?"
    rf"(?:(?P<other>{topics.OTHER_UNITS})|(?P<weeks>{topics.WEEKS})|{topics.DAYS})\b"
    r"(?P<working> (?:ouvr|habil|laborab|lavorativ|uteis))?"
)
_CLAUSE_END = re.compile(r"[,;]| (?:and|und|et|y|e|but|aber|mais|pero|maar) (?!\d)")
_OTHER_CLOCK = any_phrase(
    r"process|inspect|takes?\b(?! (?:\w+ )?back)|allow|reach|credit|valid|expire|repl(?:y|ies)",
    r"respond|dispatch|we (?:will |'ll )?(?:ship|deliver|send|collect)|delivered (?:in|within)",
    r"bearbeit|dauer|gultig|liefern|lieferzeit|versend|trait|valable|livrons|expedions|tramit",
    r"proces|tarda|enviamos|elabor|spediamo|demora|verwerk|duurt|geldig|levertijd|bezorgen",
    r"collect|unclaimed|undeliver|we pay you|abgeholt|non reclame|afgehaald",
)
# Gives the customer time, also where the clause does not say for what.
_GRANTS = any_phrase(
    r"you(?: have|'ve| can| may| get)|accept|sie (?:haben|konnen)|haben sie|du (?:hast|kannst)",
    r"hast du|\w*frist|vous (?:avez|disposez|pouvez)|tienes?\b|dispones?\b|puedes?\b|hai\b|puoi",
    r"te(?:m|ns)\b|podes?\b|(?:je|u) (?:hebt|heeft|kunt|mag)|he(?:b je|eft u)",
)
# The playbook counts from delivery, so these would give the customer a wrong last day.
_FROM_THE_ORDER = re.compile(
    r"\w* ?(?:of|from|after|ab|nach|apres|suivant|a compter de|desde|dal|dall'|dalla|apos|na"
    r"|a partir d\w) ?(?:\w+[ ']){0,3}"
    r"(?:purchas|order date|ordering|kauf|bestelldatum|achat|compra|acquisto|aankoop)"
)


class Window(NamedTuple):
    days: int
    sentence: str  # The first that states it.


def windows_in(passages: Sequence[Passage]) -> dict[RequestType, Window]:
    """The windows on which all statements agree, and which count calendar days from delivery."""
    windows: dict[RequestType, Window] = {}
    for name, topic in _TOPICS.items():
        stated = [each for passage in passages for each in _statements(passage, topic)]
        if len({each.days for each in stated}) == 1 and stated[0].days:
            windows[name] = stated[0]
    return windows


def _statements(passage: Passage, topic: re.Pattern[str]) -> Iterator[Window]:
    """Each window that a passage states. One that is not plain has no days."""
    heading = fold(passage.heading)
    is_titled = bool(topic.search(heading))
    if not is_titled and (topics.DAMAGE.search(heading) or topics.WARRANTY.search(heading)):
        return
    is_filed = bool(topic.search(fold(passage.under))) and not _is_about_else(heading, topic)
    is_in_context = (is_titled or is_filed) and not topics.ANOTHER_MATTER.search(heading)
    for line in (passage.heading, *passage.text.split("\n")):
        for sentence in sentences(line):
            words = topics.PURPOSE.sub("", fold(sentence).replace("a fortnight", "14 days"))
            if _SPAN.search(words) and not topics.DAMAGE.search(words):
                spans = _spans(words, topic, is_in_context)
                yield from (Window(_days(each), sentence) for each in spans)


def _spans(sentence: str, topic: re.Pattern[str], is_in_context: bool) -> Iterator[re.Match[str]]:
    """The spans of time in a sentence that are the customer's, for this topic."""
    is_pure = not _is_about_else(sentence, topic)
    for clause in _CLAUSE_END.split(sentence):
        is_granted = topic.search(sentence) and _GRANTS.search(clause)
        is_implied = is_pure and (is_in_context or is_granted)
        if is_implied or (topic.search(clause) and not _has_another_clock(clause)):
            yield from _SPAN.finditer(clause)


def _days(span: re.Match[str]) -> int:
    is_plain = not (span["vague"] or span["other"] or span["working"])
    if not is_plain or _FROM_THE_ORDER.match(span.string, span.end()):
        return 0
    number = _NUMBERS.get(span["number"]) or int(span["number"])
    return number * 7 if span["weeks"] else number


def _has_another_clock(text: str) -> bool:
    return any(each.search(text) for each in (topics.REFUND, topics.WARRANTY, _OTHER_CLOCK))


def _is_about_else(text: str, topic: re.Pattern[str]) -> bool:
    is_a_rival = not topic.search(text) and any(each.search(text) for each in _TOPICS.values())
    return is_a_rival or _has_another_clock(text)
