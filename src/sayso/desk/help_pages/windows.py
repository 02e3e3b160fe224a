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
_RETURN_OR_EXCHANGE = topics.either(*_TOPICS.values())
_EITHER = f"(?:{_RETURN_OR_EXCHANGE.pattern})"
_BARE_WORDS = 4  # "Up to 30 days." answers its heading.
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
# The comma after "Within 30 days", and the "and" of "exchanges and returns".
_NO_CLAUSE_END = re.compile(
    r"^((?:within|for|innerhalb|dans|sous|en|entro)\b[^,]*),"
    rf"|({_EITHER}\w*) (?:and|und|et|y|e)(?= {_EITHER})"
)
_FURTHER_NUMBER = re.compile(r"\b(?:and|or|but) \d+ for ")  # "28 days, or 14 for sale goods"
_OTHER_CLOCK = any_phrase(
    r"process|inspect|takes?\b(?! (?:\w+ )?back)|please allow|reach|credit|valid|expire",
    r"respond|dispatch|we (?:will |'ll )?(?:ship|deliver|send|collect)|delivered (?:in|within)",
    r"bearbeit|dauer|gultig|liefern|lieferzeit|versend|trait|valable|livrons|expedions|tramit",
    r"proces|tarda|enviamos|elabor|spediamo|demora|verwerk|duurt|geldig|levertijd|bezorgen",
    r"collect|unclaimed|undeliver|we pay you|abgeholt|non reclame|afgehaald",
    r"receiv\w+ (?:your|the) return|(?:eingang|erhalt) \w+ (?:ruck|retour)",
    r"repl(?:y|ies)|reserv|hold|bank|cancel|storn|annul",
    r"we(?: will|'ll)? (?:e-?mail|get back|answer|issue|arrange|check|confirm|post)",
)
_ARRIVAL = (
    r"deliver|receiv|receipt|arriv|erhalt|liefer|zustell|rec[ei][bp]|livraison|entrega|consegna"
    r"|rice[vz]|ontvang|levering"
)
_FROM_ARRIVAL = any_phrase(_ARRIVAL)
# The playbook counts from delivery, so these would give the customer a wrong last day.
_FROM_THE_ORDER = re.compile(
    r"\w* ?(?:of|from|after|ab|nach|apres|suivant|a compter de|desde|dal|dall'|dalla|apos|na"
    rf"|a partir d\w) ?(?:(?!{_ARRIVAL})\w+[ ']){{0,3}}"
    r"(?:purchas|order date|ordering|kauf|bestelldatum|achat|compra|acquisto|aankoop)"
)


class Window(NamedTuple):
    days: int
    sentence: str  # The first that states it.


def windows_in(passages: Sequence[Passage]) -> dict[RequestType, Window]:
    """The windows on which all statements agree, and which count calendar days from delivery."""
    windows: dict[RequestType, Window] = {}
    for name, topic in _TOPICS.items():
        stated = [(passage, each) for passage in passages for each in _statements(passage, topic)]
        # A rule for sale goods can contradict the general one, but is none itself.
        general = [each for passage, each in stated if not topics.is_special(passage.heading)]
        if len({each.days for _, each in stated}) == 1 and general and general[0].days:
            windows[name] = general[0]
    return windows


def _statements(passage: Passage, topic: re.Pattern[str]) -> Iterator[Window]:
    """Each window that a passage states. One that is not plain has no days."""
    heading = fold(passage.heading)
    is_titled = bool(topic.search(heading))
    others = (topics.DAMAGE, topics.WARRANTY, topics.EXCHANGE)
    if not is_titled and any(each.search(heading) for each in others):
        return
    is_filed = bool(topic.search(fold(passage.under))) and not _is_about_else(heading, topic)
    is_in_context = (is_titled or is_filed) and not topics.ANOTHER_MATTER.search(heading)
    if is_titled and not topics.RETURN.search(heading):  # An exchange starts by sending back.
        topic = _RETURN_OR_EXCHANGE
    for line in (passage.heading, *passage.text.split("\n")):
        for sentence in sentences(line):
            words = topics.IN_PASSING.sub("", fold(sentence).replace("a fortnight", "14 days"))
            if _SPAN.search(words) and not topics.DAMAGE.search(words):
                spans = _spans(words, topic, is_in_context)
                is_split = _FURTHER_NUMBER.search(words)
                yield from (Window(0 if is_split else _days(each), sentence) for each in spans)


def _spans(sentence: str, topic: re.Pattern[str], is_in_context: bool) -> Iterator[re.Match[str]]:
    """The spans of time in a sentence that are the customer's, for this topic."""
    is_meant = is_in_context or topics.affirms(topic, sentence)
    is_all_on_it = topics.affirms(topic, sentence) and not _has_another_clock(sentence)
    is_plain = is_all_on_it or len(sentence.split()) <= _BARE_WORDS
    for clause in _CLAUSE_END.split(_NO_CLAUSE_END.sub(r"\1\2", sentence)):
        if topics.FROM_DELIVERY.search(clause) and not topics.WARRANTY.search(clause):
            counts = is_meant and not _names_only_a_rival(clause, topic)
        elif topic.search(clause):
            is_the_customers = is_in_context or topics.GRANTS.search(sentence)
            counts = bool(is_the_customers) and not _has_another_clock(clause)
        elif topics.GRANTS.search(clause):
            counts = is_meant and not _is_about_else(clause, topic)
        else:
            is_a_deadline = is_plain or bool(_FROM_ARRIVAL.search(clause))
            counts = is_in_context and is_a_deadline and not _is_about_else(clause, topic)
        if counts:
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
    return _names_only_a_rival(text, topic) or _has_another_clock(text)


def _names_only_a_rival(text: str, topic: re.Pattern[str]) -> bool:
    return not topic.search(text) and bool(_RETURN_OR_EXCHANGE.search(text))
