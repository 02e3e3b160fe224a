"""What stands beside a thread: its record, and the customer's other records and conversations.

A card shows the facts that it was signed with, and anything else the current ones. Every string
has passed `visible`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import PurePath

from sqlalchemy import Connection, func, select

from sayso.desk.reasons import Reason
from sayso.desk.record import Record
from sayso.gate.approval import Approval
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.mail.addresses import is_among
from sayso.review.current_records import Current, current_records
from sayso.review.quotes import facts_of, field_line, shortened, source_of
from sayso.store.tables import inbound
from sayso.text import counted

MAX_LISTED = 5

# In the order in which they are shown. The facts that the owner has declared follow.
_LABELS = {
    "items": "Items",
    "ordered_on": "Ordered",
    "made_on": "Date",
    "shipped_on": "Shipped",
    "estimated_on": "Expected",
    "delivered_on": "Delivered",
    "cancelled_on": "Cancelled",
    "refunded_on": "Refunded on",
    "parcels": "Tracking",
    "total": "Total",
    "refunded": "Refunded",
    "refund": "Refund",
    "name": "Name",
    "address": "Address",
    "invoice": "Invoice",
}
_LISTS = ("items", "parcels")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ENDS_IN_A_LINK = re.compile(r"(?:(.*) )?(https?://([^\s/?#@\\]+)(?:[/?#]\S*)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Value:
    text: str
    url: str = ""  # Only ever http or https.


@dataclass(frozen=True)
class OtherRecord:
    id: str
    status: str
    summary: str


@dataclass(frozen=True)
class EarlierMail:
    id: str
    subject: str
    received_at: datetime


@dataclass(frozen=True)
class Order:
    title: str  # Empty if the mail has no record.
    status: str
    facts: tuple[tuple[str, tuple[Value, ...]], ...]
    origin: str  # Where the facts are from, and of when.
    warnings: tuple[str, ...]
    noun: str  # What its source holds: "order" or "record".
    others: tuple[OtherRecord, ...]
    earlier: tuple[EarlierMail, ...]

    @property
    def summary(self) -> str:
        """Say in a few words what there is to see besides the title and the status."""
        if self.title:
            return ", ".join(each.text for each in dict(self.facts).get(_LABELS["items"], ()))
        counts = (len(self.others), self.noun), (len(self.earlier), "earlier conversation")
        return ", ".join(counted(count, noun) for count, noun in counts if count)


@dataclass(frozen=True)
class _Facts:
    values: dict[str, str]
    origin: str = ""
    contacts: Sequence[str] | None = None  # None where they are not known.
    doubt: str = ""


def order_of(
    services: Services, conversation: Conversation | None, card: Approval | None = None
) -> Order | None:
    """Gather what is known of a mail's record and its customer. None if nothing is."""
    if conversation is None or conversation.is_erased:
        return None
    signed = card.conditions.record if card else None
    record_id = signed.request_id if signed else conversation.request_id
    desk = services.desks.get(conversation.mailbox)
    current = Current()
    if desk:
        asked_for = None if signed else record_id
        current = current_records(desk.sources, asked_for, conversation.customer)

    known = (*(current.named or ()), *current.theirs)
    made_on = next((each.made_on for each in known if each.id == record_id), None)
    others = [each for each in current.theirs if each.id != record_id][:MAX_LISTED]
    with services.database.read() as connection:
        earlier = _earlier_mails(connection, conversation)
    if not (record_id or others or earlier):
        return None
    shown = _facts(conversation, card, current)
    noun = "order" if conversation.is_about_an_order else "record"
    dated = {"ordered_on" if noun == "order" else "made_on": str(made_on or "")}
    return Order(
        title=field_line(f"{noun.capitalize()} {record_id}") if record_id else "",
        status=field_line(shown.values.get("status", "")),
        facts=tuple(_labelled(dated | shown.values)),
        origin=field_line(shown.origin),
        warnings=tuple(map(field_line, _warnings(conversation, shown))),
        noun=noun,
        others=tuple(map(_other_record, others)),
        earlier=earlier,
    )


def _facts(conversation: Conversation, card: Approval | None, current: Current) -> _Facts:
    if card and (signed := card.conditions.record):
        origin = f"Verified in your records: {source_of(signed, card)}."
        return _Facts(facts_of(signed), origin, signed.contacts)
    if not conversation.request_id:
        return _Facts({})
    if current.named and len(current.named) == 1:
        (record,) = current.named
        values = record.details.as_text() | record.facts
        return _Facts(values, "As your records have it now.", record.contacts)
    origin = "As it was when the mail was read." if conversation.facts else ""
    return _Facts(conversation.facts or {}, origin, doubt=_why_not_current(current))


def _warnings(conversation: Conversation, facts: _Facts) -> Iterator[str]:
    if facts.doubt:
        yield facts.doubt
    if conversation.is_open_stop and Reason.SENDER_NOT_AUTHORIZED in conversation.reasons:
        return  # The stop says so itself.
    if facts.contacts is not None and not is_among(conversation.customer, facts.contacts):
        yield f"The sender, {conversation.customer}, is not a contact of this record."


def _why_not_current(current: Current) -> str:
    if current.named is None:
        return "Your records cannot be reached just now, so this may be out of date."
    if current.named:
        return f"Your records have {len(current.named)} with this number."
    return "Your records no longer have this number."


def _labelled(facts: Mapping[str, str]) -> Iterator[tuple[str, tuple[Value, ...]]]:
    for name in dict.fromkeys((*_LABELS, *facts)):
        if name != "status" and (text := facts.get(name)):
            label = _LABELS.get(name) or field_line(name.replace("_", " ").capitalize())
            values = text.split("; ") if name in _LISTS else [text]
            yield label, tuple(_value(name, field_line(each)) for each in values)


def _value(name: str, text: str) -> Value:
    if link := _ENDS_IN_A_LINK.fullmatch(text):
        words, url, host = link.groups()
        if name == "parcels" or not words:
            return Value(words or host, url)
    if name == "invoice":
        return Value(PurePath(text).name)
    return Value(_in_words(text))


def _in_words(text: str) -> str:
    """Write a day as people do, and leave any other text as it is."""
    with suppress(ValueError):
        if _DAY.fullmatch(text):
            day = date.fromisoformat(text)
            return f"{day.day} {day:%b %Y}"
    return text


def _other_record(record: Record) -> OtherRecord:
    items = ", ".join(each.name for each in record.details.items)
    summary = " · ".join(filter(None, (_in_words(str(record.made_on or "")), items)))
    return OtherRecord(*map(field_line, (record.id, record.status, summary)))


def _earlier_mails(connection: Connection, conversation: Conversation) -> tuple[EarlierMail, ...]:
    """List the newest mail of each of the customer's other threads in this mailbox."""
    if not conversation.customer:
        return ()
    newest = (
        select(func.max(inbound.c.seq))
        .filter_by(customer=conversation.customer, mailbox=conversation.mailbox)
        .where(inbound.c.thread_key != conversation.thread_key)
        .group_by(inbound.c.thread_key)
    )
    found = conversations.find(
        connection, inbound.c.seq.in_(newest), newest_first=True, limit=MAX_LISTED
    )
    return tuple(
        EarlierMail(
            each.id, field_line(shortened(each.subject)) or "(no subject)", each.received_at
        )
        for each in found
    )
