"""Reads each stored message once, in order: a duplicate, a colleague's, a robot's or a job."""

import secrets
from dataclasses import replace

import structlog
from sqlalchemy import Connection, select
from sqlalchemy.exc import OperationalError

from sayso.core import Core
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.screening import Reading, screen
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER
from sayso.gate.approval import Approval
from sayso.gate.status import UNCLAIMED
from sayso.inbound import (
    closing,
    crashes,
    ignoring,
    items,
    other_folders,
    own_mail,
    stored,
    threads,
)
from sayso.inbound.items import Stage
from sayso.inbound.stored import Kind
from sayso.mail.auto_replies import ABSENCE_NOTICE
from sayso.mail.contacts import domain_of, is_among, is_in_house
from sayso.mail.headers import fingerprint, read_headers
from sayso.mail.recipient import MAX_LENGTH as MAX_ADDRESS
from sayso.outbound import acquaintance
from sayso.runtime.log import describe
from sayso.store import AnyRow, Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import approvals, bodies, inbound, messages

_ANY_UNSORTED = Compiled(first_of(select(messages.c.seq).filter_by(kind=Kind.UNSORTED)))

log = structlog.get_logger()


def sort_next(core: Core, is_suspect: bool = False) -> bool:
    """False if no message is waiting."""
    with core.database.read() as connection:
        if not _ANY_UNSORTED.rows(connection):
            return False
    waiting = (
        select(messages, bodies.c.raw)
        .join(bodies, bodies.c.message_seq == messages.c.seq)
        .where(
            messages.c.kind == Kind.UNSORTED, messages.c.mailbox.in_(list(core.config.mailboxes))
        )
        .order_by(messages.c.seq)
        .limit(1)
    )
    with core.database.read() as connection:
        message = connection.execute(waiting).first()
    if message is None:
        return False
    is_deadly = is_suspect and crashes.has_crashed_too_often(core.database, message.seq)
    try:
        _sort(core, message, b"" if is_deadly else message.raw)
    except OperationalError:
        raise
    except Exception as error:  # Messages are sorted in order, so this one would block the rest.
        log.error(describe(error), mailbox=message.mailbox, provider_id=message.provider_id)
        _sort(core, message, b"")
    return True


def _sort(core: Core, message: AnyRow, raw: bytes) -> None:
    digest = fingerprint(raw) if raw else None
    links = threads.links_of(read_headers(raw), message.provider_thread_id)
    reading = None
    with core.database.read() as connection:
        is_duplicate = _is_duplicate(connection, message, digest)
        thread_key = threads.find_thread(connection, message.mailbox, links)
        earlier = threads.earlier_texts(connection, thread_key) if raw else ()
    if not is_duplicate:
        mailbox = core.config.mailboxes[message.mailbox]
        too_large = message.problem == Reason.TOO_LARGE
        reading = screen(raw, mailbox, too_large=too_large, earlier_texts=earlier)
    is_kept = reading is not None and other_folders.is_kept(core, message, reading, thread_key)

    with core.database.write() as transaction:
        if stored.is_sorted(transaction.connection, message.seq):
            return  # By another server.
        if reading and is_kept:
            _update(transaction, message, fingerprint=digest)
            _file(core, transaction, message, reading, links)
            return
        # With no fingerprint, a mail that is passed over is new once someone rescues it.
        _update(transaction, message, kind=Kind.PASSED_OVER if reading else Kind.DUPLICATE)
        transaction.connection.execute(bodies.delete().filter_by(message_seq=message.seq))
        if is_duplicate and digest:
            other_folders.note_duplicate(transaction, message, digest)


def _is_duplicate(connection: Connection, message: AnyRow, digest: str | None) -> bool:
    if digest is None:
        return False
    same = select(messages.c.seq).where(other_folders.is_same_mail(message, digest))
    return connection.execute(same.limit(1)).first() is not None


def _file(
    core: Core, transaction: Transaction, message: AnyRow, reading: Reading, links: list[str]
) -> None:
    connection, headers = transaction.connection, reading.mail.headers
    if reading.mail.robot == ABSENCE_NOTICE and _awaits_a_reply(
        connection, message, reading, links
    ):
        reading = replace(reading, mail=replace(reading.mail, robot=None), ignore=None)
    # A form that mails the mailbox's own account leaves a copy in Sent, which answers nobody.
    is_sent = message.folder == "sent" or reading.ignore is Reason.OWN_MESSAGE
    is_outgoing = is_sent and not reading.is_form
    copied = (
        own_mail.approval_copied(connection, message.mailbox, message.raw, headers)
        if is_outgoing
        else None
    )
    # To the desk, an agent's message in a thread is an answer like a colleague's.
    is_answer = is_outgoing or _is_a_colleagues_cc(core, connection, message, reading, links)
    kind = Kind.ROBOT if is_sent and reading.is_form else _kind_of(reading, copied, is_answer)
    own = core.config.mailboxes[message.mailbox].own_addresses
    recipients = [each.address for each in (*headers.to, *headers.cc)]
    correspondents = (
        [each for each in recipients if each not in own] if is_answer else [_customer(reading)]
    )
    known_key = _thread_of_our_reply(connection, message.mailbox, reading, copied)
    if reading.is_form:  # Gmail threads all mail of a form by its subject, whoever wrote it.
        links = [link for link in links if link == headers.message_id]
    elif correspondents and not known_key:
        links = threads.own_links(connection, message.mailbox, links, correspondents[0])
    thread_key = threads.join_thread(transaction, message.mailbox, links, known_key)
    _update(
        transaction,
        message,
        kind=kind,
        thread_key=thread_key,
        message_id=headers.message_id and headers.message_id[: threads.MAX_LINK_LENGTH],
        approval_id=copied.id if copied else None,
        parents=threads.parents_of(headers),
        correspondents=correspondents,
    )
    connection.execute(
        bodies.update().filter_by(message_seq=message.seq).values(reading=stored.to_json(reading))
    )
    if message.folder != "sent":
        # On an in-house desk such a Cc may be a question, so there it is judged like any mail.
        is_ours = is_answer and any(
            domain_of(to) != domain_of(reading.customer) for to in recipients
        )
        ignore = reading.ignore or (Reason.OWN_MESSAGE if is_ours else None)
        _add_item(transaction, message, replace(reading, ignore=ignore), thread_key)
    if kind is Kind.COLLEAGUE and message.folder == "sent":
        acquaintance.remember(transaction, "email", recipients, message.mailbox)
    if not is_outgoing:
        own_mail.note_echo(transaction, core.ledger, message.mailbox, reading.mail)
    elif copied:
        own_mail.note_copy(transaction, core.ledger, copied, headers)
        own_mail.note_earlier_echoes(transaction, core.ledger, copied, headers.message_id)
    _recheck_thread(core, transaction, thread_key, kind, correspondents)
    if kind is Kind.COLLEAGUE:
        closing.close_answered(transaction, thread_key)


def _awaits_a_reply(
    connection: Connection, message: AnyRow, reading: Reading, links: list[str]
) -> bool:
    """Whether a card for this sender waits in the thread.

    A real absence notice answers a mail that has left. One that comes now may well be typed.
    """
    thread_key = threads.find_thread(connection, message.mailbox, links)
    return any(
        is_among(reading.customer, card.conditions.thread.contacts)
        for card in (_waiting_cards(connection, thread_key) if thread_key else ())
        if card.conditions.thread
    )


def _waiting_cards(connection: Connection, thread_key: str) -> list[Approval]:
    in_thread = approvals.c.inbound_id.in_(select(inbound.c.id).filter_by(thread_key=thread_key))
    return queries.find(connection, in_thread, queries.has_status(UNCLAIMED))


def _kind_of(reading: Reading, copied: Approval | None, is_answer: bool) -> Kind:
    if (copied and copied.inbound_id) or reading.mail.robot:
        return Kind.OURS if copied else Kind.ROBOT
    return Kind.COLLEAGUE if is_answer else Kind.PERSON


def _customer(reading: Reading) -> str:
    """Whose mail it is in the queue. A form's visitors are told apart, trusted form or not."""
    visitor = reading.author if reading.is_form else ""
    return (visitor or reading.customer)[:MAX_ADDRESS]


def _thread_of_our_reply(
    connection: Connection, mailbox: str, reading: Reading, copied: Approval | None
) -> str | None:
    """A client may cite nothing but our reply, of which Sent need hold no copy."""
    reply = copied or own_mail.approval_named(connection, mailbox, reading.mail.headers.in_reply_to)
    asked = items.get(connection, reply.inbound_id or "") if reply else None
    return asked.thread_key if asked else None  # The approval's own may have been merged away.


def _is_a_colleagues_cc(
    core: Core, connection: Connection, message: AnyRow, reading: Reading, links: list[str]
) -> bool:
    """Someone of the business answers a customer from their own address, and copies us in."""
    headers, own = reading.mail.headers, core.config.mailboxes[message.mailbox].own_addresses
    if reading.is_form or reading.mail.robot or not is_in_house(reading.customer, own):
        return False
    domain = domain_of(reading.customer)
    thread_key = threads.find_thread(connection, message.mailbox, links)
    askers = set(connection.scalars(select(inbound.c.customer).filter_by(thread_key=thread_key)))
    answered = askers.intersection(each.address for each in (*headers.to, *headers.cc)) - own
    # On an in-house desk, those who ask share the domain too.
    return any(domain_of(each) != domain or reading.customer not in askers for each in answered)


def _add_item(transaction: Transaction, message: AnyRow, reading: Reading, thread_key: str) -> None:
    connection, customer = transaction.connection, _customer(reading)
    item_id, ignore = f"in_{secrets.token_hex(12)}", reading.ignore
    if not ignore and ignoring.is_ignored(connection, message.mailbox, reading.author):
        ignore = Reason.IGNORED_SENDER
    first_stage = Stage.DECIDE if reading.problem or reading.mail.action_needed else Stage.CLASSIFY
    connection.execute(
        inbound.insert().values(
            seq=message.seq,
            id=item_id,
            mailbox=message.mailbox,
            thread_key=thread_key,
            sender=reading.mail.headers.sender.address,
            customer=customer,
            mails_ahead=items.mails_ahead(connection, customer),
            subject=reading.mail.headers.subject,
            received_at=message.received_at,
            stage=Stage.DONE if ignore else first_stage,
            outcome=Outcome.IGNORED if ignore else None,
            reasons=[ignore] if ignore else [],
            note=_note(message, reading),
        )
    )
    action, reasons = ("mail.ignored", [ignore.value]) if ignore else ("mail.received", None)
    audit.record(transaction, SERVER, action, item_id, mailbox=message.mailbox, reasons=reasons)
    _close_stand_in(transaction, message)


def _close_stand_in(transaction: Transaction, message: AnyRow) -> None:
    stand_in = select(messages.c.seq).filter_by(
        mailbox=message.mailbox, provider_id=message.provider_id + stored.SET_ASIDE
    )
    for stop in items.find(transaction.connection, inbound.c.seq.in_(stand_in)):
        if stop.is_open_stop:
            closing.close(transaction, stop, closing.BY_ITS_ARRIVAL)


def _note(message: AnyRow, reading: Reading) -> str | None:
    if reading.problem is Reason.UNREADABLE:
        return f"The mailbox calls it {message.provider_id.removesuffix(stored.SET_ASIDE)}."
    return reading.mail.robot


def _recheck_thread(
    core: Core, transaction: Transaction, thread_key: str, kind: Kind, correspondents: list[str]
) -> None:
    """Withdraws the thread's cards that a new message makes stale."""
    for approval in _waiting_cards(transaction.connection, thread_key):
        thread = approval.conditions.thread
        if not (thread and threads.is_with(correspondents, kind, thread.contacts)):
            continue
        if broken := core.checks.news(transaction.connection, approval.conditions):
            core.ledger.withdraw(transaction, approval, broken, SERVER)


def _update(transaction: Transaction, message: AnyRow, **values: object) -> None:
    transaction.connection.execute(messages.update().filter_by(seq=message.seq).values(values))
