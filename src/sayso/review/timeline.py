"""One mail's story: what was verified, who approved which words, and how it ended."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from sayso.core import Core
from sayso.desk.classification import Classification
from sayso.gate import audit, queries
from sayso.gate.approval import Approval
from sayso.gate.audit import Entry
from sayso.inbound import items, stored
from sayso.inbound.items import Item
from sayso.review.event_words import actor_in_words, details_in_words, event_in_words
from sayso.review.quotes import Quote, quotes_of
from sayso.store.tables import approvals, messages

MAX_THREAD = 50

_CATEGORIES = {
    "status_request": "a status question",
    "other": "no status question",
    "mixed_or_unclear": "unclear",
}


@dataclass(frozen=True)
class Step:
    key: str  # The same however much happens afterwards.
    action: str
    words: str
    at: datetime | None = None
    by: str = ""  # Empty where Sayso only did its usual work.
    details: str = ""
    card_id: str | None = None  # The card that this step made.


@dataclass(frozen=True)
class Story:
    message_id: str | None
    replies: list[Approval]  # Oldest first.
    steps: list[Step]
    rest_of_thread: list[Quote]


def story_of(core: Core, item: Item) -> Story:
    with core.database.snapshot() as connection:
        mails = items.find(connection, items.with_joined(item))
        ids = [*(each.id for each in mails), *filter(None, [item.joined_to])]
        replies = queries.find(connection, approvals.c.inbound_id.in_(ids))
        events = audit.history(connection, [*ids, *(reply.id for reply in replies)])
        return Story(
            message_id=stored.reading_of(connection, item.seq).mail.headers.message_id,
            replies=replies,
            steps=list(_steps(events, mails)),
            rest_of_thread=_rest_of_thread(connection, item, mails),
        )


def steps_of_card(core: Core, card: Approval) -> list[Step]:
    with core.database.read() as connection:
        return list(_steps(audit.history(connection, [card.id]), []))


def _steps(events: list[Entry], mails: Iterable[Item]) -> Iterator[Step]:
    """The audit log has no entry for a classification, and only the latest is stored. It stands,
    without a time, where the mail last set out on its way."""
    by_id, seen = {mail.id: mail for mail in mails}, Counter[str]()
    set_out = {
        event.subject_id: event
        for event in events
        if event.action in ("mail.received", "mail.rerun")
    }
    for event in events:
        seen[event.subject_id] += 1
        key, mail = f"{event.subject_id}-{seen[event.subject_id]}", by_id.get(event.subject_id)
        if mail and seen[mail.id] == 1:
            yield Step(f"{key}-in", "mail.received", f"Arrived in {mail.mailbox}", mail.received_at)
        if not (mail and event.action == "mail.received"):
            yield _step(key, event)
        if mail and event is set_out.get(mail.id) and (found := mail.answer.classification):
            yield Step(f"{mail.id}-read", "mail.classified", _classified(found))


def _step(key: str, event: Entry) -> Step:
    is_routine = event.actor in ("system:server", "system:courier")
    return Step(
        key,
        event.action,
        event_in_words(event),
        event.at,
        by="" if is_routine else actor_in_words(event.actor),
        details=details_in_words(event),
        card_id=event.subject_id if event.action == "approval.pending" else None,
    )


def _classified(found: Classification) -> str:
    is_mixed = found.category == "mixed_or_unclear" and found.topic
    kind = "a status question and a second issue" if is_mixed else _CATEGORIES[found.category]
    return f"Classified as {kind}{f' ({found.topic})' if found.topic else ''}"


def _rest_of_thread(connection: Connection, item: Item, shown: list[Item]) -> list[Quote]:
    others = select(messages.c.seq).where(
        messages.c.thread_key == item.thread_key,
        messages.c.seq.not_in([each.seq for each in shown]),
    )
    seqs = connection.scalars(others.order_by(messages.c.seq.desc()).limit(MAX_THREAD)).all()
    return list(quotes_of(connection, reversed(seqs)))
