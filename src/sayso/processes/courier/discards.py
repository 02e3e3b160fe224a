"""Closes a stop whose mail is moved to spam or trash, and opens it again when the mail is back."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta

import structlog
from sqlalchemy import ColumnElement, Connection, exists, select

from sayso.channels.mailbox import FetchFailed, Reader, Taken
from sayso.desk.case import HEAD_BYTES
from sayso.desk.reasons import Outcome
from sayso.gate.actor import COURIER
from sayso.inbox import closing, conversations, reopen
from sayso.inbox.services import Services
from sayso.log import describe
from sayso.store.tables import approvals, inbound, messages

_CHECK_EVERY = timedelta(minutes=1)

_PER_TRANSACTION = 50
_BIN_LIFETIME = timedelta(days=31)  # Providers empty spam and trash after 30 days.
# People delete what they have answered. That says nothing about a confirmation, or about an answer
# that then went astray.
_IS_STILL_OWED = (inbound.c.step > 0) | exists().where(
    approvals.c.id == inbound.c.approval_id, approvals.c.approved_at.is_not(None)
)

log = structlog.get_logger()


class Discards:
    """Follows what people move to spam or trash in one mailbox."""

    def __init__(self, services: Services, mailbox: str, reader: Reader) -> None:
        self._database = services.database
        self._max_bytes = services.config.limits.mail_bytes
        self._mailbox = mailbox
        self._reader = reader
        self._checked_at: datetime | None = None
        self._problem: str | None = None
        self._erased: set[str] = set()  # Seen neither in a bin nor back, so not asked for again.

    def check_if_due(self) -> None:
        """Check once a minute. It never raises, since new mail must be read either way."""
        now = self._database.now()
        if self._checked_at and abs(now - self._checked_at) < _CHECK_EVERY:
            return
        self._checked_at = now
        try:
            self._check()
            self._problem = None
        except Exception as error:
            if describe(error) != self._problem:
                effect = "Stops stay open although their mail may be in spam or trash."
                log.warning(f"{effect} {describe(error)}", mailbox=self._mailbox)
            self._problem = describe(error)

    def _check(self) -> None:
        with self._database.read() as connection:
            stops = self._mails_of(connection, conversations.IS_OPEN_STOP)
            stops |= self._mails_of(connection, conversations.IS_WAITING)
            closed = self._mails_of(connection, _closed_by_a_move(self._database.now()))
        watched = [
            *(mail for mails in stops.values() for mail in mails),
            *(mail for mails in closed.values() for mail in mails),
        ]
        if not watched:
            return
        gone = self._reader.discarded(watched)
        done = _all_mail_gone(gone, stops)
        for first in range(0, len(done), _PER_TRANSACTION):
            self._close(done[first : first + _PER_TRANSACTION], gone)
        self._erased -= gone
        for conversation_id, mails in closed.items():
            if any(self._is_back(mail) for mail in mails if mail.provider_id not in gone):
                self._reopen(conversation_id)

    def _is_back(self, mail: Taken) -> bool:
        """Return whether the mail is in the inbox again under its old id.

        Under a new id it is ingested again, and the server recognises it as a duplicate.
        """
        if mail.provider_id not in self._erased:
            with suppress(FetchFailed):
                if self._reader.fetch("inbox", mail.provider_id, 1):
                    return True
                self._erased.add(mail.provider_id)
        return False

    def _reopen(self, conversation_id: str) -> None:
        with self._database.write() as transaction:
            if conversation := conversations.get(transaction.connection, conversation_id):
                reopen.undo_move(transaction, conversation, COURIER)

    def _close(self, conversation_ids: list[str], gone: set[str]) -> None:
        with self._database.write() as transaction:
            # While the mailbox answered, a person may have acted or another mail may have joined.
            stops = self._mails_of(transaction.connection, inbound.c.id.in_(conversation_ids))
            still = inbound.c.id.in_(_all_mail_gone(gone, stops))
            for conversation in conversations.find(transaction.connection, still):
                if conversation.needs_a_person:
                    closing.close(transaction, conversation, closing.BY_A_MOVE, COURIER)

    def _mails_of(
        self, connection: Connection, which: ColumnElement[bool]
    ) -> dict[str, list[Taken]]:
        """Return each matching conversation's mails, unless one of them arrived in spam."""
        member = inbound.alias()
        belongs = (member.c.id == inbound.c.id) | (member.c.joined_to == inbound.c.id)
        query = (
            select(inbound.c.id, messages.c.provider_id, messages.c.received_at)
            .add_columns(messages.c.message_id, messages.c.fingerprint, messages.c.problem)
            .add_columns(messages.c.folder)
            .join_from(inbound, member, (member.c.thread_key == inbound.c.thread_key) & belongs)
            .join(messages, messages.c.seq == member.c.seq)
            .where(which, inbound.c.mailbox == self._mailbox, ~_IS_STILL_OWED)
        )
        found, found_in_junk = defaultdict(list), set()
        for row in connection.execute(query):
            size = HEAD_BYTES if row.problem else self._max_bytes
            mail = Taken(row.provider_id, row.received_at, row.message_id, row.fingerprint, size)
            found[row.id].append(mail)
            if row.folder == "junk":  # The filter put it there, and no person has seen it yet.
                found_in_junk.add(row.id)
        return {each: mails for each, mails in found.items() if each not in found_in_junk}


def _closed_by_a_move(now: datetime) -> ColumnElement[bool]:
    return (
        (inbound.c.outcome == Outcome.MANUAL_REVIEW)
        & (inbound.c.handled_at > now - _BIN_LIFETIME)
        & (inbound.c.handled_by == closing.BY_A_MOVE)
        & inbound.c.joined_to.is_(None)
    )


def _all_mail_gone(gone: set[str], stops: dict[str, list[Taken]]) -> list[str]:
    """Return the stops all of whose mails are among those `gone`."""
    return [each for each, mails in stops.items() if all(m.provider_id in gone for m in mails)]
