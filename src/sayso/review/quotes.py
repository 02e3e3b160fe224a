"""What the other side wrote, as a card or a notice quotes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, takewhile

from sqlalchemy import Connection, select

from sayso.channels.channel import Fields
from sayso.core import Core
from sayso.desk.screening import Reading
from sayso.gate.approval import Approval
from sayso.inbound import conversations, items, stored
from sayso.inbound.items import Item
from sayso.mail.message import Address, Authentication
from sayso.review.fields import fields_of, shortened
from sayso.store.tables import messages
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


def quote_of(reading: Reading) -> Quote:
    mail, headers = reading.mail, reading.mail.headers
    fields = fields_of(
        ("From", _named(headers.sender) or "(no sender)"),
        ("Web form for", reading.customer if reading.is_trusted_form else ""),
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
    readings = (stored.reading_of(connection, seq) for seq in seqs)
    return tuple(quote_of(each) for each in readings if each is not stored.ERASED)


def quotes_of_mail(connection: Connection, item: Item) -> tuple[Quote, ...]:
    joined = items.find(connection, items.with_joined(item))
    return quotes_of(connection, (each.seq for each in joined))


def quotes_of_chat(connection: Connection, approval: Approval) -> tuple[Quote, ...]:
    """What the other side has said since our side last did."""
    chat = approval.conditions.chat
    lines = reversed(conversations.context(connection, chat) if chat else [])
    theirs = [*takewhile(lambda line: line.author not in ("owner", "sayso"), lines)][::-1]
    runs = groupby(theirs, key=lambda line: line.name)
    return tuple(
        Quote(fields_of(("From", name)), visible("\n".join(line.text for line in run)), "", "")
        for name, run in runs
    )


def thread_url_of(core: Core, connection: Connection, item: Item) -> str | None:
    mailbox = core.config.mailboxes.get(item.mailbox)
    message = connection.execute(select(messages).filter_by(seq=item.seq)).one()
    ids = (message.provider_thread_id, message.message_id, message.provider_id)
    return mailbox.thread_url(*ids) if mailbox else None


def _named(address: Address) -> str:
    # The address comes first, since a name can be made to look like one.
    return f"{address.address} ({address.name})" if address.name else address.address
