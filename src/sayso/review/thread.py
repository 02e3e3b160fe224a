"""A thread as a conversation: the customer's mails, our replies and colleagues' answers, in order.

Every string has passed `visible`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from sqlalchemy import Connection, select

from sayso.channels import chats
from sayso.channels.channel import Fields
from sayso.desk.case import ParsedMail, writer_name
from sayso.gate import queries
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.inbox.stored import Kind
from sayso.mail.message import Authentication
from sayso.mail.photos import may_be_a_photo
from sayso.mail.subjects import without_reply_prefixes
from sayso.review.attachments import MailFile, files_of, start_reencoding
from sayso.review.quotes import field_line, fields_of, quote_of, shortened
from sayso.store import AnyRow
from sayso.store.tables import IS_ORDER_ACTION, approvals, inbound, messages
from sayso.text import visible

MAX_MESSAGES = 50
MAX_PHOTOS = 20  # The newest of a thread. Further ones are downloads.
PHOTO_WAIT_SECONDS = 2

_BLANK_LINES = re.compile(r"\n\s*\n")
_ADDRESS_IN_A_NAME = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,255}\w")

_Place = tuple[datetime, int, int]  # A mail's arrival and `seq`, then the `seq` of a reply to it.


@dataclass(frozen=True)
class File:
    name: str
    size: int
    url: str  # Its download. Below it, a photo has /thumbnail, /large and its page /view.
    is_photo: bool = False


@dataclass(frozen=True)
class Message:
    name: str
    at: datetime
    text: str
    is_ours: bool = False
    subject: str = ""  # Only where the page's own does not tell it.
    byline: str = ""  # The writer's address, or what became of our reply.
    headers: Fields = ()
    whole_text: str = ""  # With its quoted history. Empty where that adds nothing.
    hidden_text: str = ""
    warnings: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    card_id: str | None = None
    is_folded: bool = False

    @property
    def paragraphs(self) -> list[str]:
        return _BLANK_LINES.split(self.text) if self.text else []


@dataclass(frozen=True)
class Thread:
    earlier: tuple[Message, ...] = ()
    current: tuple[Message, ...] = ()  # From the first mail that is in hand.
    left_out: int = 0  # Mails that are older still.

    def __bool__(self) -> bool:
        return bool(self.earlier or self.current)


def thread_of(
    services: Services, conversation: Conversation | None, card: Approval | None = None
) -> Thread:
    """Gather the thread of a mail, or else of a card's chat. The card itself is left out."""
    if conversation:
        return _mail_thread(services, conversation, card)
    if card is None or card.conditions.chat is None:
        return Thread()
    with services.database.read() as connection:
        said = tuple(map(_chat_message, chats.context(connection, card.conditions.chat)))
    answered = max((place + 1 for place, each in enumerate(said) if each.is_ours), default=0)
    return Thread(said[:answered], said[answered:])


def _mail_thread(services: Services, conversation: Conversation, card: Approval | None) -> Thread:
    with services.database.snapshot() as connection:
        in_hand = {each.seq for each in conversations.merged(connection, conversation)}
        replies = _replies(connection, conversation)
        rows = _rows(connection, conversation, replies)
        shown = [row for n, row in enumerate(rows) if n < MAX_MESSAGES or row.seq in in_hand]
        mails = {row.seq: stored.parsed_mail_of(connection, row.seq) for row in shown}
    files = {
        seq: files_of(services.database, conversation.thread_key, seq, parsed)
        for seq, parsed in mails.items()
    }
    in_hand_first = sorted(files, key=lambda seq: seq not in in_hand)
    photos = _photos_among(file for seq in in_hand_first for file in files[seq])

    placed: dict[_Place, Message] = {}
    for row in shown:
        links = tuple(_link(conversation, file, file in photos) for file in files[row.seq])
        placed[row.received_at, row.seq, 0] = _mail(conversation, row, mails[row.seq], links)
    for reply in replies:
        # By what it answers and not by the clock, since a mail server has a clock of its own.
        newest = reply.conditions.thread.newest if reply.conditions.thread else None
        known = [
            (row.received_at, row.seq, reply.seq)
            for row in shown
            if (row.seq <= newest if newest else row.received_at <= reply.created_at)
        ]
        if known and not (card and card.id == reply.id):
            placed[max(known)] = replace(_reply(reply), is_folded=card is not None)

    places = sorted(placed)
    start = next((n for n, (_, seq, _) in enumerate(places) if seq in in_hand), 0)
    said = tuple(placed[each] for each in places)
    return Thread(said[:start], said[start:], left_out=len(rows) - len(shown))


def _replies(connection: Connection, conversation: Conversation) -> list[Approval]:
    """List the thread's replies that have left, may have, or are about to."""
    mails = select(inbound.c.id).filter_by(thread_key=conversation.thread_key)
    return queries.find(
        connection,
        approvals.c.inbound_id.in_(mails),
        queries.has_status_unindexed(Status.APPROVED, Status.SENT, *IN_FLIGHT),
        ~IS_ORDER_ACTION,
        newest_first=True,
        limit=MAX_MESSAGES,
    )


def _rows(
    connection: Connection, conversation: Conversation, replies: Sequence[Approval]
) -> list[AnyRow]:
    """List the thread's messages, newest first, without the copies of those replies."""
    query = select(*messages.c["seq", "kind", "received_at", "approval_id"]).filter_by(
        thread_key=conversation.thread_key, mailbox=conversation.mailbox
    )
    copied = {reply.id for reply in replies}
    rows = connection.execute(query.order_by(messages.c.seq.desc()))
    return [row for row in rows if row.approval_id not in copied]


def _photos_among(files: Iterable[MailFile]) -> set[MailFile]:
    """Pick the files to show as photos. One that takes long to re-encode is taken for sound."""
    likely = islice((each for each in files if may_be_a_photo(each.attachment)), MAX_PHOTOS)
    started = {file: start_reencoding(file) for file in likely}
    done, _ = wait(started.values(), PHOTO_WAIT_SECONDS)
    broken = {each for each in done if each.exception() or each.result() is None}
    return {file for file, photo in started.items() if photo not in broken}


def _link(conversation: Conversation, file: MailFile, is_photo: bool) -> File:
    url = f"/mail/{conversation.id}/files/{file.seq}/{file.number}"
    return File(file.name, file.attachment.size, url, is_photo)


def _mail(
    conversation: Conversation, row: AnyRow, parsed: ParsedMail, files: tuple[File, ...]
) -> Message:
    is_ours = row.kind in (Kind.OURS, Kind.COLLEAGUE)
    if parsed is stored.ERASED:
        return Message("Erased", row.received_at, stored.ERASED_NOTE, is_ours)
    quote, subject = quote_of(parsed), parsed.mail.headers.subject
    has_own_subject = without_reply_prefixes(subject) != without_reply_prefixes(
        conversation.subject
    )
    return Message(
        name=field_line(writer_name(parsed) or parsed.customer.partition("@")[0] or "(no sender)"),
        at=row.received_at,
        text=quote.text or quote.whole_text,
        is_ours=is_ours,
        subject=field_line(shortened(subject)) if has_own_subject or not quote.text else "",
        byline=field_line(parsed.customer),
        headers=tuple(each for each in quote.fields if each[0] != "Attachment"),
        whole_text=quote.whole_text if quote.text else "",
        hidden_text=quote.hidden_text,
        warnings=tuple(map(field_line, _warnings(parsed))),
        files=files,
    )


def _warnings(parsed: ParsedMail) -> Iterator[str]:
    headers = parsed.mail.headers
    sender = headers.sender
    if parsed.mail.authentication is Authentication.FAIL:
        yield "The sender may be forged: DMARC failed."
    if any(each != sender.address for each in _ADDRESS_IN_A_NAME.findall(sender.name.lower())):
        yield f"The sender's name shows another address. It came from {sender.address}."
    if elsewhere := [each.address for each in headers.reply_to if each.address != parsed.customer]:
        yield f"It asks for replies to another address: {', '.join(elsewhere)}."
    if parsed.problem:
        yield "It could not be read whole. Open it in the mailbox for the rest, and for its files."
    if parsed.is_trusted_form:
        yield "It came through a web form, where anyone can type an address."


def _reply(reply: Approval) -> Message:
    draft, is_sent = reply.draft, reply.status is Status.SENT
    return Message(
        name="Our reply",
        at=reply.sent_at or reply.approved_at or reply.changed_at,
        text=stored.ERASED_NOTE if reply.erased_at else visible(draft.message_text),
        is_ours=True,
        byline=field_line(
            f"Sent, approved by {reply.approved_by}" if is_sent else state_in_words(reply)
        ),
        headers=fields_of(("To", draft.recipient_id), ("Subject", draft.subject)),
        files=tuple(
            File(field_line(file.filename), file.size, f"/cards/{reply.id}/attachments/{number}")
            for number, file in enumerate(draft.attachments, 1)
        ),
        card_id=reply.id,
    )


def _chat_message(line: chats.Line) -> Message:
    is_ours = line.author in ("owner", "sayso")
    return Message(field_line(line.name), line.at, visible(line.text), is_ours)
