"""What a reviewer should know before approving a reply to a mail."""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import Connection

from sayso.desk.reasons import Reason
from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbound import items, stored
from sayso.inbound.items import Item
from sayso.inbound.settling import NOT_LOOKED_UP
from sayso.mail.contacts import is_among, is_named_in
from sayso.store.tables import approvals, inbound
from sayso.text import one_line

OLD_MAIL = timedelta(days=7)
MAX_OPEN_REQUESTS = 3
_MAX_QUOTED = 120


def previous_card(connection: Connection, card: Approval) -> Approval | None:
    """The card that it replaces, or else the last one for the same mail, which ended unsent."""
    if card.supersedes or not card.inbound_id:
        return queries.get(connection, card.supersedes or "")
    earlier = (approvals.c.inbound_id == card.inbound_id) & (approvals.c.seq + 0 < card.seq)
    return next(iter(queries.find(connection, earlier, newest_first=True, limit=1)), None)


def of_its_history(connection: Connection, card: Approval) -> Iterator[str]:
    """Who edited the card, and what has changed since the one before."""
    earlier = previous_card(connection, card)
    if card.edited_by:
        yield f"Edited by {card.edited_by}. Sayso has not checked the new words."
    elif earlier and earlier.reason == "facts_changed":
        yield "The record changed, so this replaces an earlier card."
    elif earlier and earlier.reason in ("newer_mail", "newer_message"):
        yield "The customer wrote again, so this replaces an earlier card."
    earlier = earlier and _first_with_these_words(connection, earlier, card.draft.message_text)
    then, now = earlier.conditions.record if earlier else None, card.conditions.record
    if not (earlier and then and now and then.request_id == now.request_id):
        return
    changed = [
        name for name in then.facts | now.facts if then.facts.get(name) != now.facts.get(name)
    ]
    for name in changed:
        was, is_now = then.facts.get(name, ""), now.facts.get(name, "")
        yield f"Changed in the record: {name.replace('_', ' ')} was “{was}”, and is now “{is_now}”."
    if changed and earlier.draft.message_text == card.draft.message_text:
        yield "These words were written before that change. Check that they still hold."


def _first_with_these_words(connection: Connection, card: Approval, words: str) -> Approval:
    """Words can be carried many times, and rest on the record as it was when they were written."""
    while card.draft.message_text == words:
        before = previous_card(connection, card)
        if before is None or before.draft.message_text != words:
            break
        card = before
    return card


def of_its_mail(connection: Connection, card: Approval, item: Item) -> Iterator[str]:
    """What the desk could not verify, and whether the mail is an old one."""
    if card.conditions.record is None:
        yield "A person wrote or chose these words. They were not checked against a record."
        if {Reason.SENDER_NOT_AUTHORIZED, Reason.REPLY_TO_MISMATCH}.intersection(item.reasons):
            yield "This goes to someone who is not on the record that they asked about."
        elif not is_named_in(card.draft.recipient_id.lower(), [item.customer]):
            yield "This goes to the mail's Reply-To address, and not to its sender."
        elif not (item.request_id or item.choices) and NOT_LOOKED_UP.isdisjoint(item.reasons):
            yield "The recipient was found on no record."
    if item.picked_by and card.conditions.record:
        yield f"The mail does not name this record. {item.picked_by} picked it."
    if item.overruled_by:
        yield f"The classifier stopped it; {item.overruled_by} said it only asks for the status."
    dated = stored.reading_of(connection, item.seq).mail.headers.date
    written = min(item.received_at, dated or item.received_at)
    if (age := card.created_at - written) > OLD_MAIL:
        yield (
            f"This mail is {age.days} days old, from {written:%Y-%m-%d}. "
            "It may have been answered already."
        )


def open_requests(connection: Connection, card: Approval, item: Item) -> Iterator[str]:
    """The customer's other mail that still needs an answer, such as a cancellation."""
    if card.status is not Status.PENDING:
        return
    contacts = card.conditions.record.contacts if card.conditions.record else ()
    others = [each for each in items.open_beside(connection, item, contacts) if each.reasons]
    for other in others[:MAX_OPEN_REQUESTS]:
        is_theirs = is_among(other.customer, (item.customer, *contacts))
        whose = "This customer has" if is_theirs else "Someone who is not on this record has"
        yield f"{whose} another open request{_summary(other)}"
    if more := others[MAX_OPEN_REQUESTS:]:
        yield f"There are {len(more)} more."
    rest = inbound.c.id.not_in([item.id, *(each.id for each in others)])
    in_thread = inbound.c.thread_key == item.thread_key
    if items.find(connection, in_thread, rest, items.IS_OPEN_STOP, limit=1):
        yield "Another mail in this thread is waiting for a person."


def _summary(item: Item) -> str:
    found = item.answer.classification
    topic = f" ({found.topic})" if found and found.topic else ""
    parts = (
        one_line(part[:_MAX_QUOTED]) for part in (item.subject, found.sentence if found else "")
    )
    quoted = ", ".join(f"“{part}”" for part in dict.fromkeys(parts) if part)
    return f"{topic}, from {item.received_at:%Y-%m-%d}: {quoted or '(no subject)'}"
