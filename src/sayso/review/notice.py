"""A stop notice, as every surface shows it.

Nothing is shortened, and every string has passed `visible`. A surface adds only its own escaping.
"""

from dataclasses import dataclass

from sqlalchemy import Connection

from sayso.channels.channel import Fields
from sayso.core import Core
from sayso.desk.decision import reply_address
from sayso.desk.reasons import Reason
from sayso.gate import restores
from sayso.inbound import stored
from sayso.inbound.items import Item
from sayso.review.fields import line, record_fields, shortened
from sayso.review.quotes import Quote, quotes_of_mail, thread_url_of
from sayso.text import visible


@dataclass(frozen=True)
class Notice:
    item: Item
    title: str
    reasons: tuple[tuple[Reason, str], ...]
    note: str
    quotes: tuple[Quote, ...]
    record: Fields
    reply_to: str
    thread_url: str | None


def notice_of(core: Core, item: Item) -> Notice:
    is_erased = item.note == stored.ERASED_NOTE
    with core.database.read() as connection:
        return Notice(
            item=item,
            title=line(
                shortened(item.subject) or ("Mail (erased)" if is_erased else "(no subject)")
            ),
            reasons=tuple((reason, _reason_in_words(item, reason)) for reason in item.reasons),
            note=visible(_note(connection, item)),
            quotes=quotes_of_mail(connection, item),
            record=record_fields(item.request_id, item.facts or {}) if item.request_id else (),
            reply_to=line(reply_address(stored.reading_of(connection, item.seq))),
            thread_url=thread_url_of(core, connection, item),
        )


def _note(connection: Connection, item: Item) -> str:
    restore = restores.after_arrival(connection, item.received_at) if item.is_open_stop else None
    doubt = f"It may have been answered already. {restore.gap}" if restore else None
    return " ".join(filter(None, (doubt, item.note)))


def _reason_in_words(item: Item, reason: Reason) -> str:
    found = item.answer.classification
    if found is None or reason not in (Reason.SECOND_ISSUE, Reason.OUT_OF_SCOPE, Reason.UNCLEAR):
        return reason.words
    topic = f" ({found.topic})" if found.topic and reason is not Reason.UNCLEAR else ""
    sentence = f": “{line(found.sentence)}”" if found.sentence.strip() else "."
    return f"{reason.words.removesuffix('.')}{topic}{sentence}"
