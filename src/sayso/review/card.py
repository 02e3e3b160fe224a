"""A card and a stop notice, as every surface shows them.

Nothing is shortened, and every string has passed `visible`. A surface adds only its own escaping.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, takewhile

from babel.dates import format_timedelta
from sqlalchemy import Connection, select

from sayso.channels.channel import Drafter
from sayso.channels.channel import Fields as Fields
from sayso.core import Core
from sayso.desk.decision import reply_address
from sayso.desk.reasons import Reason
from sayso.desk.screening import Reading
from sayso.gate import queries, restores
from sayso.gate.approval import Approval
from sayso.gate.conditions import RecordCondition
from sayso.gate.draft import Attachment
from sayso.gate.state_words import state_in_words
from sayso.gate.status import Status
from sayso.inbound import conversations, items, stored
from sayso.inbound.items import Item
from sayso.mail.message import Address, Authentication
from sayso.outbound import acquaintance
from sayso.store.tables import inbound, messages
from sayso.text import one_line, visible

_AUTHENTICATION = {
    Authentication.PASS: "Yes: DMARC passed",
    Authentication.FAIL: "No: DMARC failed",
    Authentication.UNKNOWN: "Not verified",
}


@dataclass(frozen=True)
class Quote:
    """A mail, with its writer's own words first."""

    fields: Fields
    text: str
    whole_text: str  # Empty where it adds nothing.
    hidden_text: str


@dataclass(frozen=True)
class Card:
    approval: Approval
    title: str
    state: str
    note: str
    warnings: tuple[str, ...]
    quotes: tuple[Quote, ...]
    verified: Fields
    envelope: Fields
    text: str
    thread_url: str | None
    files_url: str | None  # The page from which its attachments can be downloaded.
    searching_until: datetime | None  # Until then, an unknown send cannot be called unsent.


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


def card_of(core: Core, approval: Approval) -> Card:
    with core.database.read() as connection:
        item = items.get(connection, approval.inbound_id or "")
        quotes = _quotes(connection, item) if item else _chat_quotes(connection, approval)
        warnings = (
            *_doubts(connection, approval),
            *_warnings(connection, approval, item),
            *_strangers(core, connection, approval),
        )
        thread_url = _thread_url(core, connection, item) if item else None
    record = approval.conditions.record
    page = f"{core.config.server.url}/cards/{approval.id}"
    search_ends = approval.changed_at + core.policy.reconcile_for
    is_searching = approval.status is Status.SEND_UNKNOWN and core.database.now() < search_ends
    whom = f"to {approval.recipient_label}" if not approval.erased_at else "(erased)"
    return Card(
        approval=approval,
        title=_line(f"{'Reply' if item else 'Message'} {whom}"),
        state=state_in_words(approval),
        note=visible(approval.note or ""),
        warnings=tuple(map(_line, warnings)),
        quotes=quotes,
        verified=_verified(record, approval) if record else (),
        envelope=_envelope(core, approval),
        text=visible(approval.draft.message_text),
        thread_url=thread_url,
        files_url=page if approval.draft.attachments else None,
        searching_until=search_ends if is_searching else None,
    )


def notice_of(core: Core, item: Item) -> Notice:
    is_erased = item.note == stored.ERASED_NOTE
    with core.database.read() as connection:
        return Notice(
            item=item,
            title=_line(item.subject or ("Mail (erased)" if is_erased else "(no subject)")),
            reasons=tuple((reason, _reason_in_words(item, reason)) for reason in item.reasons),
            note=visible(_note(connection, item)),
            quotes=_quotes(connection, item),
            record=_record_fields(item.request_id, item.facts or {}) if item.request_id else (),
            reply_to=_line(reply_address(stored.reading_of(connection, item.seq))),
            thread_url=_thread_url(core, connection, item),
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
    sentence = f": “{_line(found.sentence)}”" if found.sentence.strip() else "."
    return f"{reason.words.removesuffix('.')}{topic}{sentence}"


def quote_of(reading: Reading) -> Quote:
    mail, headers = reading.mail, reading.mail.headers
    fields = _fields(
        ("From", _named(headers.sender) or "(no sender)"),
        ("Web form for", reading.customer if reading.is_trusted_form else ""),
        ("Reply-To", ", ".join(map(_named, headers.reply_to))),
        ("Cc", ", ".join(map(_named, headers.cc))),
        ("Authenticated", _AUTHENTICATION[mail.authentication]),
        ("Subject", headers.subject),
        *(("Attachment", f"{file.filename} ({file.size:,} bytes)") for file in mail.attachments),
    )
    adds_nothing = one_line(mail.full_text) == one_line(mail.text)
    whole = "" if adds_nothing else mail.full_text
    return Quote(fields, visible(mail.text), visible(whole), visible(mail.hidden_text))


def quotes_of(connection: Connection, seqs: Iterable[int]) -> tuple[Quote, ...]:
    readings = (stored.reading_of(connection, seq) for seq in seqs)
    return tuple(quote_of(each) for each in readings if each is not stored.ERASED)


def _quotes(connection: Connection, item: Item) -> tuple[Quote, ...]:
    joined = items.find(connection, items.with_joined(item))
    return quotes_of(connection, (each.seq for each in joined))


def _chat_quotes(connection: Connection, approval: Approval) -> tuple[Quote, ...]:
    """What the other side has said since our side last did."""
    chat = approval.conditions.chat
    lines = reversed(conversations.context(connection, chat) if chat else [])
    theirs = [*takewhile(lambda line: line.author == "them", lines)][::-1]
    runs = groupby(theirs, key=lambda line: line.name)
    return tuple(
        Quote(_fields(("From", name)), visible("\n".join(line.text for line in run)), "", "")
        for name, run in runs
    )


def _thread_url(core: Core, connection: Connection, item: Item) -> str | None:
    mailbox = core.config.mailboxes.get(item.mailbox)
    message = connection.execute(select(messages).filter_by(seq=item.seq)).one()
    ids = (message.provider_thread_id, message.message_id, message.provider_id)
    return mailbox.thread_url(*ids) if mailbox else None


def _envelope(core: Core, approval: Approval) -> Fields:
    draft = approval.draft
    own_fields: Fields = (("To", draft.recipient_id), ("Subject", draft.subject))
    if drafter := _drafter_of(core, approval):
        own_fields = drafter.envelope(draft)
    return _fields(
        ("Account", f"{draft.account} ({draft.channel})"),
        *own_fields,
        *(("Attachment", _described(file)) for file in draft.attachments),
        ("Attachments", "" if draft.attachments or approval.erased_at else "None"),
        ("Drafted by", f"{approval.creator_kind} {approval.created_by}"),
    )


def _described(file: Attachment) -> str:
    return f"{file.filename} ({file.content_type}, {file.size} bytes)"


def _drafter_of(core: Core, approval: Approval) -> Drafter | None:
    """None for a draft that can never be sent, whose card must still open."""
    draft = approval.draft
    fits = core.config.channels.get(draft.account) == draft.channel
    return (
        core.drafters[draft.account] if fits and draft.digest() == approval.message_hash else None
    )


def _strangers(core: Core, connection: Connection, approval: Approval) -> Iterator[str]:
    """A record vouches for the recipient of a desk's reply."""
    drafter = _drafter_of(core, approval)
    if drafter and approval.status is Status.PENDING and not approval.conditions.record:
        own = [address for box in core.config.mailboxes.values() for address in box.own_addresses]
        recipients = drafter.recipients(approval.draft)
        yield from acquaintance.warnings(connection, approval.draft.channel, recipients, own)


def _doubts(connection: Connection, approval: Approval) -> Iterator[str]:
    if approval.status is Status.PENDING and (restore := restores.doubting(connection, approval)):
        yield f"This may have been sent already. {restore.gap} Check before you approve."


def _warnings(connection: Connection, approval: Approval, item: Item | None) -> Iterator[str]:
    if approval.erased_at:
        return
    earlier = queries.get(connection, approval.supersedes or "")
    if approval.edited_by:
        yield f"Edited by {approval.edited_by}. Sayso has not checked the new words."
    elif earlier and earlier.reason == "facts_changed":
        yield "The record changed, so this replaces an earlier card."
    elif earlier and earlier.reason in ("newer_mail", "newer_message"):
        yield "The customer wrote again, so this replaces an earlier card."
    if item is None:
        return
    if approval.conditions.record is None:
        yield "A person wrote or chose these words. They were not checked against a record."
        if {Reason.SENDER_NOT_AUTHORIZED, Reason.REPLY_TO_MISMATCH}.intersection(item.reasons):
            yield "This goes to someone who is not on the record that they asked about."
        elif item.request_id is None and not item.choices:
            yield "The recipient was found on no record."
    if item.picked_by and approval.conditions.record:
        yield f"The mail does not name this record. {item.picked_by} picked it."
    if item.overruled_by:
        yield f"The classifier stopped it; {item.overruled_by} said it only asks for the status."
    others = (inbound.c.thread_key == item.thread_key) & (inbound.c.id != item.id)
    if approval.status is Status.PENDING and items.find(
        connection, others, items.IS_OPEN_STOP, limit=1
    ):
        yield "Another mail in this thread is waiting for a person."


def _verified(record: RecordCondition, approval: Approval) -> Fields:
    source = record.source
    if record.saved_at is not None:  # Told from the card's making, so that a card never changes.
        age = timedelta(seconds=max(0, approval.created_at.timestamp() - record.saved_at))
        source += f", saved {format_timedelta(age, threshold=2, locale='en')} before this card"
    return (*_record_fields(record.request_id, record.facts), *_fields(("Source", source)))


def _record_fields(request_id: str, facts: dict[str, str]) -> Fields:
    named = ((name.replace("_", " ").capitalize(), value) for name, value in facts.items())
    return _fields(("Record", request_id), *named)


def _fields(*pairs: tuple[str, str]) -> Fields:
    return tuple((label, _line(value)) for label, value in pairs if value)


def _named(address: Address) -> str:
    # The address comes first, since a name can be made to look like one.
    return f"{address.address} ({address.name})" if address.name else address.address


def _line(text: str) -> str:
    return visible(text).replace("\n", "⟦U+000A⟧")
