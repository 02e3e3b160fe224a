"""A card, as every surface shows it.

Nothing is shortened, and every string has passed `visible`. A surface adds only its own escaping.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from babel.dates import format_timedelta
from sqlalchemy import Connection

from sayso.channels.channel import Drafter, Fields
from sayso.core import Core
from sayso.gate import restores
from sayso.gate.approval import Approval
from sayso.gate.conditions import RecordCondition
from sayso.gate.draft import Attachment
from sayso.gate.state_words import state_in_words
from sayso.gate.status import Status
from sayso.inbound import items
from sayso.inbound.items import Item
from sayso.outbound import acquaintance
from sayso.review import card_warnings
from sayso.review.fields import fields_of, line, record_fields
from sayso.review.quotes import Quote, quotes_of_chat, quotes_of_mail, thread_url_of
from sayso.text import visible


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


def card_of(core: Core, approval: Approval) -> Card:
    with core.database.read() as connection:
        item = items.get(connection, approval.inbound_id or "")
        quotes = quotes_of_mail(connection, item) if item else quotes_of_chat(connection, approval)
        warnings = (
            *_doubts(connection, approval),
            *_warnings(connection, approval, item),
            *_strangers(core, connection, approval),
        )
        thread_url = thread_url_of(core, connection, item) if item else None
    record = approval.conditions.record
    page = core.config.server.card_url(approval.id)
    search_ends = approval.changed_at + core.policy.reconcile_for
    is_searching = approval.status is Status.SEND_UNKNOWN and core.database.now() < search_ends
    whom = f"to {approval.recipient_label}" if not approval.erased_at else "(erased)"
    return Card(
        approval=approval,
        title=line(f"{'Reply' if item else 'Message'} {whom}"),
        state=state_in_words(approval),
        note=visible(approval.note or ""),
        warnings=tuple(map(line, warnings)),
        quotes=quotes,
        verified=_verified(record, approval) if record else (),
        envelope=_envelope(core, approval),
        text=visible(approval.draft.message_text),
        thread_url=thread_url,
        files_url=page if approval.draft.attachments else None,
        searching_until=search_ends if is_searching else None,
    )


def _envelope(core: Core, approval: Approval) -> Fields:
    draft = approval.draft
    own_fields: Fields = (("To", draft.recipient_id), ("Subject", draft.subject))
    if drafter := _drafter_of(core, approval):
        own_fields = drafter.envelope(draft)
    return fields_of(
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
        recipients = drafter.recipients(approval.draft)
        yield from acquaintance.warnings_for(connection, core.config, approval, recipients)


def _doubts(connection: Connection, approval: Approval) -> Iterator[str]:
    if approval.status is Status.PENDING and (restore := restores.doubting(connection, approval)):
        yield f"This may have been sent already. {restore.gap} Check before you approve."


def _warnings(connection: Connection, approval: Approval, item: Item | None) -> Iterator[str]:
    if not approval.erased_at:
        yield from card_warnings.of_its_history(connection, approval)
        if item:
            yield from card_warnings.of_its_mail(connection, approval, item)
            yield from card_warnings.open_requests(connection, approval, item)


def _verified(record: RecordCondition, approval: Approval) -> Fields:
    source = record.source
    if record.saved_at is not None:  # Told from the card's making, so that a card never changes.
        age = timedelta(seconds=max(0, approval.created_at.timestamp() - record.saved_at))
        source += f", saved {format_timedelta(age, threshold=2, locale='en')} before this card"
    return (*record_fields(record.request_id, record.facts), *fields_of(("Source", source)))
