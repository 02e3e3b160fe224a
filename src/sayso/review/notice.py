"""A stop notice, as the pages, the chats and the terminal all show it.

Nothing is shortened, and every string has passed `visible`. Each of them adds only its own
escaping.
"""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from sayso.channels.channel import Fields
from sayso.desk.decision import reply_address
from sayso.gate import queries, restores
from sayso.gate.status import Status
from sayso.inbox import stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.review.current_records import current_records
from sayso.review.quotes import (
    Quote,
    field_line,
    quotes_of_mail,
    record_fields,
    shortened,
    thread_url_of,
)
from sayso.review.requests import best_guess, playbooks_that_are_off, requests_of
from sayso.review.tasks import tasks_beside
from sayso.text import visible


@dataclass(frozen=True)
class Notice:
    conversation: Conversation
    title: str
    best_guess: str
    requests: Fields
    note: str
    rejection: str  # What the reviewer who rejected its card wrote.
    hints: tuple[str, ...]  # The playbooks that could have answered it, and tasks that bear on it.
    quotes: tuple[Quote, ...]
    record: Fields
    reply_to: str
    thread_url: str | None


def notice_of(services: Services, conversation: Conversation) -> Notice:
    """Gather all that a reviewer is shown of a stop."""
    untitled = "Mail (erased)" if conversation.is_erased else "(no subject)"
    record_id, desk = conversation.request_id, services.desks.get(conversation.mailbox)
    with services.database.read() as connection:
        return Notice(
            conversation=conversation,
            title=field_line(shortened(conversation.subject) or untitled),
            best_guess=best_guess(conversation),
            requests=requests_of(conversation),
            note=visible(_note(connection, conversation)),
            rejection=visible(_rejection(connection, conversation)),
            hints=(
                *playbooks_that_are_off(desk, conversation),
                *(tasks_beside(connection, conversation) if conversation.is_open_stop else ()),
            ),
            quotes=quotes_of_mail(connection, conversation),
            record=record_fields(record_id, conversation.facts or {}) if record_id else (),
            reply_to=field_line(reply_address(stored.parsed_mail_of(connection, conversation.seq))),
            thread_url=thread_url_of(services, connection, conversation),
        )


def with_current_record(services: Services, notice: Notice) -> Notice:
    """Put in the facts as they are now, or else say that they may be old. It may ask a source."""
    record_id, desk = (
        notice.conversation.request_id,
        services.desks.get(notice.conversation.mailbox),
    )
    if not (record_id and desk and notice.conversation.facts):
        return notice
    named = current_records(desk.sources, record_id, "").named or []
    if len(named) == 1:
        return replace(notice, record=record_fields(record_id, named[0].facts))
    return replace(notice, record=(*notice.record, ("As of", "when the mail was read")))


def _rejection(connection: Connection, conversation: Conversation) -> str:
    card = queries.get(connection, conversation.approval_id or "")
    return card.note or "" if card and card.status is Status.REJECTED else ""


def _note(connection: Connection, conversation: Conversation) -> str:
    restore = (
        restores.after_arrival(connection, conversation.received_at)
        if conversation.is_open_stop
        else None
    )
    doubt = f"It may have been answered already. {restore.gap}" if restore else None
    return " ".join(filter(None, (doubt, conversation.note)))
