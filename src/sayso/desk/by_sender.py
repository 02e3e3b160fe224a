"""Tells which of a sender's orders a mail without a number can mean."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from babel.dates import format_date

from sayso.config.schema import LANGUAGES
from sayso.desk.classification import RequestType
from sayso.desk.follow_ups import stems_of
from sayso.desk.names import words_of
from sayso.desk.record import Record
from sayso.desk.stages import Stage
from sayso.desk.words import in_any_language
from sayso.mail.phrases import any_phrase, folded
from sayso.text import fold

ABOUT_GOODS: frozenset[RequestType] = frozenset(("return", "exchange", "damaged"))

_ABOUT_A_DELIVERY = frozenset(("status", "cancel", "address_change"))
_ENDED = (Stage.DELIVERED, Stage.CANCELLED, Stage.REFUNDED)
_JUST_NOW = timedelta(days=7)  # A parcel that is marked delivered may still be waited for.
_RECENTLY = timedelta(days=60)
# Many shops never learn of a delivery. This long after its last date, an order is taken as over.
_ON_ITS_WAY = timedelta(days=30)
_NEW = timedelta(days=4)

# What a mail says of its order's age, in folded text.
_ORDERED = (
    r"\b(?:ordered|placed|bought|bestellt|aufgegeben|gekauft|commande|passee?|achete|pedi|hice"
    r"|compre|ordinato|comprato|encomendei|comprei|fiz|besteld|geplaatst|gekocht)\b"
)
_A_MOMENT_AGO = (
    r"\b(?:today|yesterday|this (?:morning|afternoon|evening)|last night|heute|gestern|soeben"
    r"|aujourd'hui|ce matin|hier soir|hoy|ayer|anoche|oggi|ieri|stamattina|hoje|ontem|vandaag"
    r"|gisteren|vanochtend|zojuist)\b"
)
_JUST_ORDERED = any_phrase(
    rf"{_ORDERED} (?:\w+ ){{0,3}}{_A_MOMENT_AGO}",
    rf"{_A_MOMENT_AGO} (?:\w+ ){{0,3}}{_ORDERED}",
    rf"(?:just|gerade|eben|appena|net) {_ORDERED}",
    r"viens de (?:command|passer)|acabo de (?:pedir|hacer|comprar)|acabei de (?:encomendar|fazer)",
)
_WEEKS = any_phrase(r"(?:weeks|wochen|semaines|semanas|settimane|weken)\b")
_MONTHS = any_phrase(
    r"(?:months?|monat(?:en?)?|mois|meses|mes[ei]|maand(?:en)?)\b",
    r"(?:last (?:year|spring|summer|autumn|winter)|years? ago|letzte[sn] (?:jahr|sommer|winter))\b",
    r"(?:(?:an|annee|ete|hiver) dernier|(?:ano|verano|verao) pas+ado|scors[oa] (?:anno|estate))",
    r"(?:anno scorso|vorige? (?:jaar|zomer|winter))\b",
)
_ORDERED_TWICE = any_phrase(
    r"twice|duplicate|doppelt|zweimal|deux fois|en double|doublon|dos veces|duplicad|due volte",
    r"doppio|duas vezes|twee keer|dubbel",
)


@dataclass(frozen=True)
class Candidate:
    """One of the sender's records, and how far it has come."""

    record: Record
    stage: Stage

    def ended_on(self, today: date) -> date | None:
        """When it was delivered, cancelled or refunded. None while it is open."""
        details = self.record.details
        if self.stage not in (*_ENDED, Stage.SHIPPED):
            return None
        ends = (details.delivered_on, details.cancelled_on, details.refunded_on)
        if self.stage in _ENDED and any(ends):
            return max(filter(None, ends))
        last = details.estimated_on or details.shipped_on or self.record.made_on
        if last and last + _ON_ITS_WAY < today:
            return last + _ON_ITS_WAY
        return today if self.stage in _ENDED else None


def meant_by(
    requests: Collection[RequestType], text: str, theirs: Sequence[Candidate], today: date
) -> list[Record]:
    """The records that a mail can be about. More or fewer than one leave the choice to a person."""
    said = folded(text)
    fitting = [_fitting(request, said, theirs, today) for request in requests]
    meant = [each.record for each in theirs if all(each in fits for fits in fitting)]
    # The order that they mean may not be in the records yet.
    if "cancel" in requests and len(meant) == 1 and _ORDERED_TWICE.search(said):
        return []
    if _JUST_ORDERED.search(said) and not any(_may_be_new(each, today) for each in meant):
        return []
    named = with_items_in(text, [each.record for each in theirs])
    # Goods that only another order has put the whole match in doubt.
    return [each for each in named if each in meant] if named else meant


def with_items_in(text: str, records: Sequence[Record]) -> list[Record]:
    """The records whose goods the text names best. Empty if it names none.

    A record loses only to one that has all of its named goods and more: "the blue mug" picks
    between two mugs, but "the jug, not the blue mug" picks neither.
    """
    said = stems_of([text])
    named = [said & _goods_of(record) for record in records]
    return [
        record
        for record, words in zip(records, named, strict=True)
        if words and not any(words < other for other in named)
    ]


def _may_be_new(record: Record, today: date) -> bool:
    first = record.made_on or record.details.shipped_on or record.details.delivered_on
    return today - (first or today) <= _NEW


def _fitting(
    request: RequestType, said: str, theirs: Sequence[Candidate], today: date
) -> list[Candidate]:
    def open_within(span: timedelta, among: Sequence[Candidate]) -> list[Candidate]:
        return [each for each in among if today - (each.ended_on(today) or today) <= span]

    if request in _ABOUT_A_DELIVERY:
        is_waiting = any(each.ended_on(today) is None for each in theirs)
        current = open_within(_JUST_NOW if is_waiting else _RECENTLY, theirs)
        if not (_WEEKS.search(said) or _MONTHS.search(said)):
            return current
        # Someone who has waited that long may mean a parcel that was taken as over.
        return [each for each in theirs if each in current or each.stage is Stage.SHIPPED]
    if request in ABOUT_GOODS:
        theirs = [each for each in theirs if each.stage not in (Stage.NOT_SHIPPED, Stage.CANCELLED)]
    if request == "invoice" or _MONTHS.search(said):
        return list(theirs)
    recent = open_within(_RECENTLY, theirs) or theirs
    return [each for each in theirs if each in recent or _names_the_month(said, each.record)]


def _names_the_month(said: str, record: Record) -> bool:
    days = filter(None, (record.made_on, record.details.delivered_on))
    months = {fold(format_date(day, "LLLL", language)) for day in days for language in LANGUAGES}
    return not months.isdisjoint(words_of(said))


def _goods_of(record: Record) -> set[str]:
    vocabulary = in_any_language()
    words = (word.plain for item in record.details.items for word in vocabulary.words(item.name))
    telling = (word for word in words if word not in vocabulary.ordinary)
    return stems_of(word for word in telling if word.isalpha() and len(word) > 2)
