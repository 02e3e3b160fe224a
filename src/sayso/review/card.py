"""A card, as the pages, the chats and the terminal all show it, with its warnings.

Nothing is shortened, and every string has passed `visible`. Each of them adds only its own
escaping.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from babel.dates import format_timedelta
from sqlalchemy import Connection

from sayso.channels.channel import Drafter, Fields
from sayso.gate import queries, restores
from sayso.gate.approval import Approval, RecordCondition, state_in_words
from sayso.gate.draft import Attachment
from sayso.gate.status import Status
from sayso.inbox import conversations, known_recipients, stored, waiting
from sayso.inbox.conversations import Attention, Conversation
from sayso.inbox.decide import NOT_LOOKED_UP, NOT_ON_THE_RECORD
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.mail.addresses import is_among, is_named_in
from sayso.review.quotes import (
    Quote,
    field_line,
    fields_of,
    quotes_of_chat,
    quotes_of_mail,
    record_fields,
    thread_url_of,
)
from sayso.store.tables import approvals, inbound
from sayso.text import one_line, visible

OLD_MAIL = timedelta(days=7)
MAX_OPEN_REQUESTS = 3

_MAX_QUOTED = 120


def note_opened(services: ServerServices, card: Approval) -> None:
    """Note that a card which a chat held back has now been shown."""
    with services.database.read() as connection:
        conversation = conversations.get(connection, card.inbound_id or "")
    if conversation and conversation.attention is Attention.HELD and card.status is Status.PENDING:
        with services.database.write() as transaction:
            waiting.note_shown(transaction, card)


def previous_card(connection: Connection, card: Approval) -> Approval | None:
    """Return the card that this one replaces, or else the last one for the same mail."""
    if card.supersedes or not card.inbound_id:
        return queries.get(connection, card.supersedes or "")
    earlier = (approvals.c.inbound_id == card.inbound_id) & (approvals.c.seq + 0 < card.seq)
    return next(iter(queries.find(connection, earlier, newest_first=True, limit=1)), None)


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


def card_of(services: Services, approval: Approval) -> Card:
    """Gather all that a reviewer is shown of an approval."""
    with services.database.read() as connection:
        conversation = conversations.get(connection, approval.inbound_id or "")
        quotes = (
            quotes_of_mail(connection, conversation)
            if conversation
            else quotes_of_chat(connection, approval)
        )
        warnings = (
            *_restore_warnings(connection, approval),
            *_warnings(connection, approval, conversation),
            *_recipient_warnings(services, connection, approval),
        )
        thread_url = thread_url_of(services, connection, conversation) if conversation else None
    record = approval.conditions.record
    page = services.config.server.card_url(approval.id)
    search_ends = approval.changed_at + services.policy.reconcile_for
    is_searching = approval.status is Status.SEND_UNKNOWN and services.database.now() < search_ends
    whom = f"to {approval.recipient_label}" if not approval.erased_at else "(erased)"
    return Card(
        approval=approval,
        title=field_line(f"{'Reply' if conversation else 'Message'} {whom}"),
        state=state_in_words(approval),
        note=visible(approval.note or ""),
        warnings=tuple(map(field_line, warnings)),
        quotes=quotes,
        verified=_verified(record, approval) if record else (),
        envelope=_envelope(services, approval),
        text=visible(approval.draft.message_text),
        thread_url=thread_url,
        files_url=page if approval.draft.attachments else None,
        searching_until=search_ends if is_searching else None,
    )


def _history_warnings(connection: Connection, card: Approval) -> Iterator[str]:
    """Say who edited the card, and what has changed since the one before."""
    earlier = previous_card(connection, card)
    if card.edited_by:
        yield f"Edited by {card.edited_by}. Sayso has not checked the new words."
    elif earlier and earlier.reason == "facts_changed":
        yield "The record changed, so this replaces an earlier card."
    elif earlier and earlier.reason in ("newer_mail", "newer_message"):
        yield "The customer wrote again, so this replaces an earlier card."
    earlier = earlier and _first_with_this_text(connection, earlier, card.draft.message_text)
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


def _first_with_this_text(connection: Connection, card: Approval, text: str) -> Approval:
    """Return the first card with this text, whose record the text was written for."""
    while card.draft.message_text == text:
        before = previous_card(connection, card)
        if before is None or before.draft.message_text != text:
            break
        card = before
    return card


def _mail_warnings(
    connection: Connection, card: Approval, conversation: Conversation
) -> Iterator[str]:
    """Say what the desk could not verify, and whether the mail is an old one."""
    reasons = set(conversation.reasons)
    if card.conditions.record is None:
        yield "A person wrote or chose these words. They were not checked against a record."
        if reasons & NOT_ON_THE_RECORD:
            yield "This goes to someone who is not on the record that they asked about."
        elif not is_named_in(card.draft.recipient_id.lower(), [conversation.customer]):
            yield "This goes to the mail's Reply-To address, and not to its sender."
        elif not (conversation.request_id or conversation.choices or reasons & NOT_LOOKED_UP):
            yield "The recipient was found on no record."
    if conversation.picked_by and card.conditions.record:
        yield f"The mail does not name this record. {conversation.picked_by} picked it."
    if reviewer := conversation.overruled_by:
        yield f"The classifier stopped it; {reviewer} said it only asks for the status."
    dated = stored.parsed_mail_of(connection, conversation.seq).mail.headers.date
    written = min(conversation.received_at, dated or conversation.received_at)
    if (age := card.created_at - written) > OLD_MAIL:
        yield (
            f"This mail is {age.days} days old, from {written:%Y-%m-%d}. "
            "It may have been answered already."
        )


def _open_request_warnings(
    connection: Connection, card: Approval, conversation: Conversation
) -> Iterator[str]:
    """Name the customer's other mail that still needs an answer, such as a cancellation."""
    if card.status is not Status.PENDING:
        return
    contacts = card.conditions.record.contacts if card.conditions.record else ()
    others = [
        each
        for each in conversations.open_beside(connection, conversation, contacts)
        if each.reasons
    ]
    for other in others[:MAX_OPEN_REQUESTS]:
        is_theirs = is_among(other.customer, (conversation.customer, *contacts))
        whose = "This customer has" if is_theirs else "Someone who is not on this record has"
        yield f"{whose} another open request{_summary(other)}"
    if more := others[MAX_OPEN_REQUESTS:]:
        yield f"There are {len(more)} more."
    rest = inbound.c.id.not_in([conversation.id, *(each.id for each in others)])
    in_thread = inbound.c.thread_key == conversation.thread_key
    if conversations.find(connection, in_thread, rest, conversations.IS_OPEN_STOP, limit=1):
        yield "Another mail in this thread is waiting for a person."


def _summary(conversation: Conversation) -> str:
    found = conversation.answer.classification
    topic = ""
    parts = (
        one_line(part[:_MAX_QUOTED])
        for part in (conversation.subject, found.found[0].words if found and found.found else "")
    )
    quoted = ", ".join(f"“{part}”" for part in dict.fromkeys(parts) if part)
    return f"{topic}, from {conversation.received_at:%Y-%m-%d}: {quoted or '(no subject)'}"


def _envelope(services: Services, approval: Approval) -> Fields:
    draft = approval.draft
    own_fields: Fields = (("To", draft.recipient_id), ("Subject", draft.subject))
    if drafter := _drafter_of(services, approval):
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


def _drafter_of(services: Services, approval: Approval) -> Drafter | None:
    """Return its drafter. None for a draft that can never be sent, whose card must still open."""
    draft = approval.draft
    fits = services.config.channels.get(draft.account) == draft.channel
    return (
        services.drafters[draft.account]
        if fits and draft.digest() == approval.message_hash
        else None
    )


def _recipient_warnings(
    services: Services, connection: Connection, approval: Approval
) -> Iterator[str]:
    """Warn of new recipients, unless a record vouches for the recipient."""
    drafter = _drafter_of(services, approval)
    if drafter and approval.status is Status.PENDING and not approval.conditions.record:
        recipients = drafter.recipients(approval.draft)
        yield from known_recipients.warnings_for(connection, services.config, approval, recipients)


def _restore_warnings(connection: Connection, approval: Approval) -> Iterator[str]:
    if approval.status is Status.PENDING and (
        restore := restores.restore_casting_doubt(connection, approval)
    ):
        yield f"This may have been sent already. {restore.gap} Check before you approve."


def _warnings(
    connection: Connection, approval: Approval, conversation: Conversation | None
) -> Iterator[str]:
    if not approval.erased_at:
        yield from _history_warnings(connection, approval)
        if conversation:
            yield from _mail_warnings(connection, approval, conversation)
            yield from _open_request_warnings(connection, approval, conversation)


def _verified(record: RecordCondition, approval: Approval) -> Fields:
    source = record.source
    if record.saved_at is not None:  # Told from the card's making, so that a card never changes.
        age = timedelta(seconds=max(0, approval.created_at.timestamp() - record.saved_at))
        source += f", saved {format_timedelta(age, threshold=2, locale='en')} before this card"
    return (*record_fields(record.request_id, record.facts), *fields_of(("Source", source)))
