"""Which mail from outside the inbox is kept, and what it means when a known mail turns up again."""

from sqlalchemy import ColumnElement, Connection, and_, select

from sayso.core import Core
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.screening import Reading
from sayso.desk.sources import Sources
from sayso.gate.actor import SERVER
from sayso.inbound import closing, items, own_mail, threads
from sayso.mail.contacts import domain_of
from sayso.outbound.acquaintance import is_acquaintance
from sayso.store import AnyRow, Transaction
from sayso.store.tables import inbound, messages

_MAX_NUMBERS = 3  # Of one mail, that are looked up.


def is_same_mail(message: AnyRow, digest: str) -> ColumnElement[bool]:
    """Select the other copies of a message, in whichever folder.

    A web form's mail can stand in Sent and in the inbox, and the second is the job.
    """
    was_sent = messages.c.folder == "sent"
    same_side = was_sent if message.folder == "sent" else ~was_sent
    return and_(messages.c.fingerprint == digest, messages.c.mailbox == message.mailbox, same_side)


def is_kept(core: Core, message: AnyRow, reading: Reading, thread_key: str | None) -> bool:
    """Say whether a new message concerns the desk. It may ask the records, so no write is open."""
    if message.folder in ("inbox", "sent"):
        return True
    if reading.ignore is Reason.OWN_MESSAGE:  # A filed copy, a note, a draft or a forgery.
        return False
    if message.folder == "filed" or thread_key:
        return True
    mail, mailbox = reading.mail, core.config.mailboxes[message.mailbox]
    cited = mail.bounce.message_ids if mail.bounce else mail.headers.in_reply_to
    writers = {reading.customer, reading.author} - {"", *mailbox.own_addresses}
    with core.database.read() as connection:
        if _cites_our_mail(connection, message.mailbox, cited):
            return True
        if reading.ignore:
            return False
        if any(is_acquaintance(connection, "email", each) for each in writers):
            return True
    desk = core.desks.get(message.mailbox)
    return desk is not None and any(_is_contact(desk.sources, each, reading) for each in writers)


def note_duplicate(transaction: Transaction, message: AnyRow, digest: str) -> None:
    """Take a further copy outside Junk for a sign that someone has rescued the mail."""
    if message.folder not in ("inbox", "filed"):
        return
    connection, is_same = transaction.connection, is_same_mail(message, digest)
    in_junk = messages.update().where(is_same).filter_by(folder="junk")
    connection.execute(in_junk.values(folder=message.folder))
    for member in items.find(connection, inbound.c.seq.in_(select(messages.c.seq).where(is_same))):
        item = items.get(connection, member.joined_to or "") or member
        if item.handled_by == closing.BY_A_MOVE:
            closing.reopen(transaction, item, SERVER)
        elif item.is_open_stop and Reason.IN_SPAM in item.reasons:
            items.send_back(transaction, item, items.Stage.DECIDE)


def _cites_our_mail(connection: Connection, mailbox: str, cited: tuple[str, ...]) -> bool:
    cited = cited[: threads.MAX_LINKS]
    return bool(
        own_mail.approval_named(connection, mailbox, cited)
        or threads.find_thread(connection, mailbox, cited)
    )


def _is_contact(sources: Sources, address: str, reading: Reading) -> bool:
    try:
        for source in sources.by_name.values():
            # A remote source would search for the star, at the cost of a request for each spam.
            forms = (address, f"*@{domain_of(address)}") if source.extent() else (address,)
            if any(source.of_contact(form, 1) for form in forms):
                return True
        # Some sources cannot be searched by address.
        named = sources.ids_in(reading.mail.headers.subject, reading.mail.text)[:_MAX_NUMBERS]
        matches = (match for each in named for match in sources.lookup(each.spelling))
        return any(match.record.has_contact(address) for match in matches)
    except SourceUnavailable:  # Spam in the queue does less harm than a lost mail.
        return True
