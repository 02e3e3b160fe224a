"""One mail's log: what was verified, who approved which words, and how it ended."""

from dataclasses import dataclass

from sqlalchemy import select

from sayso.core import Core
from sayso.gate import audit, queries
from sayso.gate.approval import Approval
from sayso.inbound import items, stored
from sayso.inbound.items import Item
from sayso.review.card import Quote, quotes_of
from sayso.review.event_words import event_in_words as event_in_words
from sayso.store.tables import approvals, messages

MAX_THREAD = 50


@dataclass(frozen=True)
class MailLog:
    message_id: str | None
    replies: list[Approval]  # Oldest first.
    events: list[audit.Entry]
    rest_of_thread: list[Quote]


def log_of(core: Core, item: Item) -> MailLog:
    with core.database.snapshot() as connection:
        joined = items.find(connection, items.with_joined(item))
        ids = [*(each.id for each in joined), *filter(None, [item.joined_to])]
        replies = queries.find(connection, approvals.c.inbound_id.in_(ids))
        others = select(messages.c.seq).where(
            messages.c.thread_key == item.thread_key,
            messages.c.seq.not_in([each.seq for each in joined]),
        )
        seqs = connection.scalars(others.order_by(messages.c.seq.desc()).limit(MAX_THREAD)).all()
        return MailLog(
            message_id=stored.reading_of(connection, item.seq).mail.headers.message_id,
            replies=replies,
            events=audit.history(connection, [*ids, *(reply.id for reply in replies)]),
            rest_of_thread=list(quotes_of(connection, reversed(seqs))),
        )
