"""Step 2: parses each stored message once, in order, and finds its thread.

A duplicate is dropped, and so is mail from outside the inbox that does not concern the desk. A
colleague's answer or a customer's next mail withdraws the thread's cards. Incoming mail opens a
conversation.
"""

import secrets
from dataclasses import replace

import structlog
from sqlalchemy import ColumnElement, Connection, and_, select
from sqlalchemy.exc import OperationalError

from sayso.desk.case import ParsedMail, screen
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import SourceUnavailable
from sayso.desk.sources import Sources
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER
from sayso.gate.approval import Approval
from sayso.gate.status import UNCLAIMED
from sayso.inbox import (
    closing,
    conversations,
    known_recipients,
    reopen,
    search_index,
    sent_mail,
    snooze,
    stored,
    threads,
)
from sayso.inbox.conversations import Stage
from sayso.inbox.known_recipients import is_known_recipient
from sayso.inbox.services import Services
from sayso.inbox.stored import Kind
from sayso.log import describe
from sayso.mail.addresses import MAX_ADDRESS_CHARS, domain_of, is_among, is_in_house
from sayso.mail.automated import ABSENCE_NOTICE
from sayso.mail.headers import fingerprint, read_headers
from sayso.store import AnyRow, Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import approvals, bodies, inbound, messages

_MAX_NUMBERS = 3  # Of one mail, that are looked up.
_ANY_UNPARSED = Compiled(first_of(select(messages.c.seq).filter_by(kind=Kind.UNPARSED)))

log = structlog.get_logger()


def parse_next(services: Services, mailbox: str, is_suspect: bool = False) -> bool:
    """Parse a mailbox's oldest message that waits. False if there is none."""
    with services.database.read() as connection:
        if not _ANY_UNPARSED.rows(connection):
            return False
    waiting = (
        select(messages, bodies.c.raw)
        .join(bodies, bodies.c.message_seq == messages.c.seq)
        # Adding "" keeps SQLite off the mailbox's index, where it would walk through all its mail.
        .where(messages.c.kind == Kind.UNPARSED, messages.c.mailbox + "" == mailbox)
        .order_by(messages.c.seq)
        .limit(1)
    )
    with services.database.read() as connection:
        message = connection.execute(waiting).first()
    if message is None:
        return False
    has_crashed = is_suspect and stored.has_crashed_too_often(services.database, message.seq)
    try:
        _parse(services, message, b"" if has_crashed else message.raw)
    except OperationalError:
        raise
    except Exception as error:  # Messages are parsed in order, so this one would block the rest.
        log.error(describe(error), mailbox=message.mailbox, provider_id=message.provider_id)
        _parse(services, message, b"")
    return True


def _parse(services: Services, message: AnyRow, raw: bytes) -> None:
    """Parse a message and store the result. With an empty `raw`, it stops as unreadable."""
    digest = fingerprint(raw) if raw else None
    links = threads.links_of(read_headers(raw), message.provider_thread_id)
    parsed = None
    with services.database.read() as connection:
        is_duplicate = _is_duplicate(connection, message, digest)
        thread_key = threads.find_thread(connection, message.mailbox, links)
        earlier = threads.earlier_texts(connection, thread_key) if raw else ()
    if not is_duplicate:
        mailbox = services.config.mailboxes[message.mailbox]
        too_large = message.problem == Reason.TOO_LARGE
        parsed = screen(raw, mailbox, too_large=too_large, earlier_texts=earlier)
    is_kept = parsed is not None and _concerns_the_desk(services, message, parsed, thread_key)

    with services.database.write() as transaction:
        if stored.is_parsed(transaction.connection, message.seq):
            return  # By another server.
        if parsed and is_kept:
            _update(transaction, message, fingerprint=digest)
            _store(services, transaction, message, parsed, links)
            return
        # With no fingerprint, a mail that is passed over is new once someone rescues it.
        _update(transaction, message, kind=Kind.PASSED_OVER if parsed else Kind.DUPLICATE)
        transaction.connection.execute(bodies.delete().filter_by(message_seq=message.seq))
        if is_duplicate and digest:
            _note_duplicate(transaction, message, digest)


def _store(
    services: Services,
    transaction: Transaction,
    message: AnyRow,
    parsed: ParsedMail,
    links: list[str],
) -> None:
    """Store a parsed mail in its thread, and act on what it means for cards and conversations."""
    connection, headers = transaction.connection, parsed.mail.headers
    if parsed.mail.robot == ABSENCE_NOTICE and _awaits_a_reply(connection, message, parsed, links):
        parsed = replace(parsed, mail=replace(parsed.mail, robot=None), ignore=None)
    # A form that mails the mailbox's own account leaves a copy in Sent, which answers nobody.
    is_sent = message.folder == "sent" or parsed.ignore is Reason.OWN_MESSAGE
    is_outgoing = is_sent and not parsed.is_form
    copied = None
    if is_outgoing:
        copied = sent_mail.approval_copied(connection, message.mailbox, message.raw, headers)
    # To the desk, an agent's message in a thread is an answer like a colleague's.
    is_answer = is_outgoing or _is_a_colleagues_cc(services, connection, message, parsed, links)
    kind = Kind.AUTOMATED if is_sent and parsed.is_form else _kind_of(parsed, copied, is_answer)
    own = services.config.mailboxes[message.mailbox].own_addresses
    recipients = [each.address for each in (*headers.to, *headers.cc)]
    correspondents = (
        [each for each in recipients if each not in own] if is_answer else [_customer(parsed)]
    )

    known_key = _thread_of_our_reply(connection, message.mailbox, parsed, copied)
    if parsed.is_form:  # Gmail threads all mail of a form by its subject, whoever wrote it.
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
        bodies.update().filter_by(message_seq=message.seq).values(reading=stored.to_json(parsed))
    )

    if message.folder != "sent":
        # On an in-house desk such a Cc may be a question, so there it is judged like any mail.
        is_ours = is_answer and any(
            domain_of(to) != domain_of(parsed.customer) for to in recipients
        )
        ignore = parsed.ignore or (Reason.OWN_MESSAGE if is_ours else None)
        _add_conversation(transaction, message, replace(parsed, ignore=ignore), thread_key)
    if kind is Kind.COLLEAGUE and message.folder == "sent":
        known_recipients.remember(transaction, "email", recipients, message.mailbox)
    if not is_outgoing:
        sent_mail.note_response(transaction, services.state_machine, message.mailbox, parsed.mail)
    elif copied:
        sent_mail.note_copy(transaction, services.state_machine, copied, headers)
        sent_mail.note_earlier_responses(
            transaction, services.state_machine, copied, headers.message_id
        )
    _recheck_thread(services, transaction, thread_key, kind, correspondents)
    if kind is Kind.COLLEAGUE:
        closing.close_answered(transaction, thread_key)
    indexed = search_index.holding(connection, [message.seq])
    search_index.update(transaction, inbound.c.seq.in_(indexed))


def _awaits_a_reply(
    connection: Connection, message: AnyRow, parsed: ParsedMail, links: list[str]
) -> bool:
    """Say whether a card for this sender waits in the thread.

    A real absence notice answers a mail that has left. One that comes now may well be typed.
    """
    thread_key = threads.find_thread(connection, message.mailbox, links)
    return any(
        is_among(parsed.customer, card.conditions.thread.contacts)
        for card in (_waiting_cards(connection, thread_key) if thread_key else ())
        if card.conditions.thread
    )


def _waiting_cards(connection: Connection, thread_key: str) -> list[Approval]:
    in_thread = approvals.c.inbound_id.in_(select(inbound.c.id).filter_by(thread_key=thread_key))
    return queries.find(connection, in_thread, queries.has_status(UNCLAIMED))


def _kind_of(parsed: ParsedMail, copied: Approval | None, is_answer: bool) -> Kind:
    if (copied and copied.inbound_id) or parsed.mail.robot:
        return Kind.OURS if copied else Kind.AUTOMATED
    return Kind.COLLEAGUE if is_answer else Kind.PERSON


def _customer(parsed: ParsedMail) -> str:
    """Return whose mail it is in the queue. A form's visitors are told apart, trusted or not."""
    visitor = parsed.author if parsed.is_form else ""
    return (visitor or parsed.customer)[:MAX_ADDRESS_CHARS]


def _thread_of_our_reply(
    connection: Connection, mailbox: str, parsed: ParsedMail, copied: Approval | None
) -> str | None:
    """Return the thread of the reply of ours that a message copies or answers.

    A client may cite nothing but our reply, and Sent need not hold a copy of that.
    """
    reply = copied or sent_mail.approval_named(connection, mailbox, parsed.mail.headers.in_reply_to)
    asked = conversations.get(connection, reply.inbound_id or "") if reply else None
    return asked.thread_key if asked else None  # The approval's own may have been merged away.


def _is_a_colleagues_cc(
    services: Services,
    connection: Connection,
    message: AnyRow,
    parsed: ParsedMail,
    links: list[str],
) -> bool:
    """Say whether a colleague answers a customer from their own address, and copies us in."""
    headers, own = parsed.mail.headers, services.config.mailboxes[message.mailbox].own_addresses
    if parsed.is_form or parsed.mail.robot or not is_in_house(parsed.customer, own):
        return False
    domain = domain_of(parsed.customer)
    thread_key = threads.find_thread(connection, message.mailbox, links)
    askers = set(connection.scalars(select(inbound.c.customer).filter_by(thread_key=thread_key)))
    answered = askers.intersection(each.address for each in (*headers.to, *headers.cc)) - own
    # On an in-house desk, those who ask share the domain too.
    return any(domain_of(each) != domain or parsed.customer not in askers for each in answered)


def _add_conversation(
    transaction: Transaction, message: AnyRow, parsed: ParsedMail, thread_key: str
) -> None:
    connection, customer = transaction.connection, _customer(parsed)
    conversation_id, ignore = f"in_{secrets.token_hex(12)}", parsed.ignore
    if not ignore and closing.is_ignored(connection, message.mailbox, parsed.author):
        ignore = Reason.IGNORED_SENDER
    first_stage = Stage.DECIDE if parsed.problem or parsed.mail.action_needed else Stage.CLASSIFY
    mails_ahead = conversations.mails_ahead(connection, customer)
    is_urgent = bool(parsed.mail.action_needed) and not ignore
    connection.execute(
        inbound.insert().values(
            seq=message.seq,
            id=conversation_id,
            mailbox=message.mailbox,
            thread_key=thread_key,
            sender=parsed.mail.headers.sender.address,
            customer=customer,
            mails_ahead=mails_ahead,
            is_urgent=is_urgent and conversations.may_go_first(mails_ahead),
            subject=parsed.mail.headers.subject,
            received_at=message.received_at,
            stage=Stage.DONE if ignore else first_stage,
            outcome=Outcome.IGNORED if ignore else None,
            reasons=[ignore] if ignore else [],
            note=_note(message, parsed),
        )
    )
    action, reasons = ("mail.ignored", [ignore.value]) if ignore else ("mail.received", None)
    audit.record(
        transaction, SERVER, action, conversation_id, mailbox=message.mailbox, reasons=reasons
    )
    if not ignore:
        snooze.wake_for_mail(transaction, message.mailbox, thread_key, customer)
    _close_stand_in(transaction, message)


def _close_stand_in(transaction: Transaction, message: AnyRow) -> None:
    """Close the stop that stood in for this mail while it could not be fetched."""
    stand_in = select(messages.c.seq).filter_by(
        mailbox=message.mailbox, provider_id=message.provider_id + stored.SET_ASIDE
    )
    for stop in conversations.find(transaction.connection, inbound.c.seq.in_(stand_in)):
        if stop.is_open_stop:
            closing.close(transaction, stop, closing.BY_ITS_ARRIVAL)


def _note(message: AnyRow, parsed: ParsedMail) -> str | None:
    if parsed.problem is Reason.UNREADABLE:
        return f"The mailbox calls it {message.provider_id.removesuffix(stored.SET_ASIDE)}."
    return parsed.mail.robot


def _recheck_thread(
    services: Services,
    transaction: Transaction,
    thread_key: str,
    kind: Kind,
    correspondents: list[str],
) -> None:
    """Withdraw the thread's cards that a new message makes stale."""
    for approval in _waiting_cards(transaction.connection, thread_key):
        thread = approval.conditions.thread
        if not (thread and threads.is_with(correspondents, kind, thread.contacts)):
            continue
        if broken := services.checks.news(transaction.connection, approval.conditions):
            services.state_machine.withdraw(transaction, approval, broken, SERVER)


def _update(transaction: Transaction, message: AnyRow, **values: object) -> None:
    transaction.connection.execute(messages.update().filter_by(seq=message.seq).values(values))


def _is_duplicate(connection: Connection, message: AnyRow, digest: str | None) -> bool:
    if digest is None:
        return False
    same = select(messages.c.seq).where(_is_same_mail(message, digest))
    return connection.execute(same.limit(1)).first() is not None


def _is_same_mail(message: AnyRow, digest: str) -> ColumnElement[bool]:
    """Select the other copies of a message, in whichever folder.

    A web form's mail can stand in Sent and in the inbox, and the second needs an answer.
    """
    was_sent = messages.c.folder == "sent"
    same_side = was_sent if message.folder == "sent" else ~was_sent
    return and_(messages.c.fingerprint == digest, messages.c.mailbox == message.mailbox, same_side)


def _note_duplicate(transaction: Transaction, message: AnyRow, digest: str) -> None:
    """Take a further copy outside Junk for a sign that someone has rescued the mail."""
    if message.folder not in ("inbox", "filed"):
        return
    connection, is_same = transaction.connection, _is_same_mail(message, digest)
    in_junk = messages.update().where(is_same).filter_by(folder="junk")
    connection.execute(in_junk.values(folder=message.folder))
    copies = select(messages.c.seq).where(is_same)
    for member in conversations.find(connection, inbound.c.seq.in_(copies)):
        conversation = conversations.get(connection, member.joined_to or "") or member
        if conversation.handled_by == closing.BY_A_MOVE:
            reopen.undo_move(transaction, conversation, SERVER)
        elif conversation.is_open_stop and Reason.IN_SPAM in conversation.reasons:
            conversations.send_back(transaction, conversation, Stage.DECIDE)


def _concerns_the_desk(
    services: Services, message: AnyRow, parsed: ParsedMail, thread_key: str | None
) -> bool:
    """Say whether to keep a message. It may ask the records, so call it outside a transaction."""
    if message.folder in ("inbox", "sent"):
        return True
    if parsed.ignore is Reason.OWN_MESSAGE:  # A filed copy, a note, a draft or a forgery.
        return False
    if message.folder == "filed" or thread_key:
        return True
    mailbox = services.config.mailboxes[message.mailbox]
    writers = {parsed.customer, parsed.author} - {"", *mailbox.own_addresses}
    with services.database.read() as connection:
        if _cites_our_mail(connection, message.mailbox, sent_mail.cited_by(parsed.mail)):
            return True
        if parsed.ignore:
            return False
        if any(is_known_recipient(connection, "email", each) for each in writers):
            return True
    desk = services.desks.get(message.mailbox)
    return desk is not None and any(_is_contact(desk.sources, each, parsed) for each in writers)


def _cites_our_mail(connection: Connection, mailbox: str, cited: tuple[str, ...]) -> bool:
    cited = cited[: threads.MAX_LINKS]
    return bool(
        sent_mail.approval_named(connection, mailbox, cited)
        or threads.find_thread(connection, mailbox, cited)
    )


def _is_contact(sources: Sources, address: str, parsed: ParsedMail) -> bool:
    try:
        for source in sources.by_name.values():
            # A remote source would search for the star, at the cost of a request for each spam.
            forms = (address, f"*@{domain_of(address)}") if source.extent() else (address,)
            if any(source.of_contact(form, 1) for form in forms):
                return True
        # Some sources cannot be searched by address.
        named = sources.ids_in(parsed.mail.headers.subject, parsed.mail.text)[:_MAX_NUMBERS]
        matches = (match for each in named for match in sources.lookup(each.spelling))
        return any(match.record.has_contact(address) for match in matches)
    except SourceUnavailable:  # Spam in the queue does less harm than a lost mail.
        return True
