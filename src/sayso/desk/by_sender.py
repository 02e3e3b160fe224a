"""Tells which of a sender's orders a mail without a number can mean."""

from collections.abc import Collection, Sequence
from datetime import date

from sayso.desk.classification import RequestType
from sayso.desk.follow_ups import stems_of
from sayso.desk.record import Record
from sayso.desk.stages import Stage, stage_of
from sayso.desk.words import in_any_language

ABOUT_GOODS: frozenset[RequestType] = frozenset(("return", "exchange", "damaged"))

_BEFORE_DELIVERY = frozenset(("status", "cancel", "address_change"))
_ENDED = (Stage.DELIVERED, Stage.CANCELLED, Stage.REFUNDED)
_JUST_ENDED_DAYS = 7  # A parcel that is marked delivered may still be waited for.
_RECENT_DAYS = 60


def meant_by(
    requests: Collection[RequestType], text: str, records: Sequence[Record], today: date
) -> list[Record]:
    """The records that a mail can be about. More or fewer than one leave the choice to a person."""
    meant = list(records)
    for request in requests:
        fitting = _fitting(request, records, today)
        meant = [each for each in meant if each in fitting]
    if not (named := with_items_in(text, records)):
        return meant
    # Goods of an order that does not fit the request put the whole match in doubt.
    return [each for each in named if each in meant]


def with_items_in(text: str, records: Sequence[Record]) -> list[Record]:
    """The records whose goods the text names best. Empty if it names none."""
    said = stems_of([text])
    counts = [len(said & _goods_of(record)) for record in records]
    most = max(counts, default=0)
    return [each for each, count in zip(records, counts, strict=True) if most and count == most]


def _fitting(request: RequestType, records: Sequence[Record], today: date) -> list[Record]:
    def ended_within(days: int, among: Sequence[Record]) -> list[Record]:
        return [each for each in among if _days_since_it_ended(each, today) <= days]

    if request in _BEFORE_DELIVERY:
        is_waiting = any(stage_of(each) not in _ENDED for each in records)
        return ended_within(_JUST_ENDED_DAYS if is_waiting else _RECENT_DAYS, records)
    if request in ABOUT_GOODS:
        never_left = (Stage.NOT_SHIPPED, Stage.CANCELLED)
        records = [each for each in records if stage_of(each) not in never_left]
    return ended_within(_RECENT_DAYS, records) or list(records)


def _days_since_it_ended(record: Record, today: date) -> int:
    """0 for an order that is still open, or whose end has no date."""
    details = record.details
    ends = (details.delivered_on, details.cancelled_on, details.refunded_on)
    ended_on = max(filter(None, ends), default=today)
    return (today - ended_on).days if stage_of(record) in _ENDED else 0


def _goods_of(record: Record) -> set[str]:
    vocabulary = in_any_language()
    words = (word.plain for item in record.details.items for word in vocabulary.words(item.name))
    telling = (word for word in words if word not in vocabulary.ordinary)
    return stems_of(word for word in telling if word.isalpha() and len(word) > 2)
