"""The parts that cards and stop notices share: quoted messages, and labelled values."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby, takewhile

from babel.dates import format_timedelta
from sqlalchemy import Connection, select

from sayso.channels import chats
from sayso.channels.channel import Fields
from sayso.desk.case import ParsedMail
from sayso.gate.approval import Approval, RecordCondition
from sayso.gate.draft import MAX_SUBJECT
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.mail.message import Address, Authentication
from sayso.store.tables import messages
from sayso.text import one_line, visible

_AUTHENTICATION = {
    Authentication.PASS: "Yes: DMARC passed",
    Authentication.FAIL: "No: DMARC failed",
    Authentication.UNKNOWN: "Not verified",
}


def fields_of(*pairs: tuple[str, str]) -> Fields:
    """Make labelled values, leaving out the empty ones."""
    return tuple((label, field_line(value)) for label, value in pairs if value)


def record_fields(request_id: str, facts: dict[str, str]) -> Fields:
    named = ((name.replace("_", " ").capitalize(), value) for name, value in facts.items())
    return fields_of(("Record", request_id), *named)


def facts_of(record: RecordCondition) -> dict[str, str]:
    """Return all that a card was signed with. A declared fact hides a detail of its name."""
    details = {name: value for name, value in record.details.items() if name not in record.facts}
    return record.facts | details


def source_of(record: RecordCondition, card: Approval) -> str:
    """Name a card's source. A file's age is told from the card's making, so it never changes."""
    if record.saved_at is None:
        return record.source
    age = timedelta(seconds=max(0, card.created_at.timestamp() - record.saved_at))
    saved = format_timedelta(age, threshold=2, locale="en")
    return f"{record.source}, saved {saved} before this card"


def shortened(subject: str) -> str:
    """Cut a stranger's subject to the longest that a mail may properly have."""
    return subject if len(subject) <= MAX_SUBJECT else f"{subject[: MAX_SUBJECT - 1]}…"


def field_line(text: str) -> str:
    """Put a text on one line, with nothing unseen in it."""
    return visible(text).replace("\n", "⟦U+000A⟧")


@dataclass(frozen=True)
class Quote:
    """A mail or a chat message as it is shown. `text` is what its writer added."""

    fields: Fields
    text: str
    whole_text: str  # Empty where it adds nothing.
    hidden_text: str


def quote_of(parsed: ParsedMail) -> Quote:
    mail, headers = parsed.mail, parsed.mail.headers
    fields = fields_of(
        ("From", _named(headers.sender) or "(no sender)"),
        ("Web form for", parsed.customer if parsed.is_trusted_form else ""),
        ("Reply-To", ", ".join(map(_named, headers.reply_to))),
        ("To", ", ".join(map(_named, headers.to))),
        ("Cc", ", ".join(map(_named, headers.cc))),
        ("Authenticated", _AUTHENTICATION[mail.authentication]),
        ("Date", f"{headers.date:%Y-%m-%d %H:%M %z}" if headers.date else ""),
        ("Subject", shortened(headers.subject)),
        *(("Attachment", f"{file.filename} ({file.size:,} bytes)") for file in mail.attachments),
    )
    adds_nothing = one_line(mail.full_text) == one_line(mail.text)
    whole = "" if adds_nothing else mail.full_text
    return Quote(fields, visible(mail.text), visible(whole), visible(mail.hidden_text))


def quotes_of(connection: Connection, seqs: Iterable[int]) -> tuple[Quote, ...]:
    mails = (stored.parsed_mail_of(connection, seq) for seq in seqs)
    return tuple(quote_of(each) for each in mails if each is not stored.ERASED)


def quotes_of_mail(connection: Connection, conversation: Conversation) -> tuple[Quote, ...]:
    merged = conversations.merged(connection, conversation)
    return quotes_of(connection, (each.seq for each in merged))


def quotes_of_chat(connection: Connection, approval: Approval) -> tuple[Quote, ...]:
    """Quote what the other side has said since our side last did."""
    chat = approval.conditions.chat
    lines = reversed(chats.context(connection, chat) if chat else [])
    theirs = [*takewhile(lambda line: line.author not in ("owner", "sayso"), lines)][::-1]
    runs = groupby(theirs, key=lambda line: line.name)
    return tuple(
        Quote(fields_of(("From", name)), visible("\n".join(line.text for line in run)), "", "")
        for name, run in runs
    )


def thread_url_of(
    services: Services, connection: Connection, conversation: Conversation
) -> str | None:
    mailbox = services.config.mailboxes.get(conversation.mailbox)
    message = connection.execute(select(messages).filter_by(seq=conversation.seq)).one()
    ids = (message.provider_thread_id, message.message_id, message.provider_id)
    return mailbox.thread_url(*ids) if mailbox else None


def _named(address: Address) -> str:
    # The address comes first, since a name can be made to look like one.
    return f"{address.address} ({address.name})" if address.name else address.address
