"""Marks answered mail read in its mailbox, or archives it. No send waits for this."""

from datetime import timedelta

import structlog
from sqlalchemy import bindparam, select

from sayso.channels.mailbox import FilingSender
from sayso.errors import SaysoError
from sayso.inbox.services import Services
from sayso.processes.courier.dispatch import open_sender
from sayso.store import Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import Instant, filings, messages

GIVE_UP_AFTER = timedelta(days=1)

_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=15), timedelta(hours=1)
_NEXT_DUE = Compiled(
    first_of(
        select(filings, messages.c.provider_id)
        .join(messages, messages.c.seq == filings.c.seq)
        .where(filings.c.mailbox == bindparam("mailbox"))
        .where(filings.c.due_at <= bindparam("now", type_=Instant))
        .order_by(filings.c.due_at)
    )
)

log = structlog.get_logger()


class Filer:
    """Files one mailbox's answered mail, with a sender of its own."""

    def __init__(self, services: Services, mailbox: str) -> None:
        self._database = services.database
        self._mailbox = mailbox
        self._sender = open_sender(services, mailbox)

    def file_next(self) -> bool:
        """File the next mail that is due, or put it off. Return False if there is none."""
        whose = {"mailbox": self._mailbox, "now": self._database.now()}
        with self._database.read() as connection:
            due = _NEXT_DUE.rows(connection, whose)
        if not due:
            return False
        (mail,) = due
        age = self._database.now() - mail["answered_at"]
        # Put off first, so that a crash is a failed try and another courier leaves it alone.
        with self._database.write() as transaction:
            if not _put_off(transaction, mail["seq"], age):
                return True
        if self._file(mail["provider_id"]) or age > GIVE_UP_AFTER:
            with self._database.write() as transaction:
                transaction.connection.execute(filings.delete().filter_by(seq=mail["seq"]))
        return True

    def _file(self, provider_id: str) -> bool:
        """Try once, and return whether that is the end of it."""
        if not isinstance(self._sender, FilingSender):
            log.warning(
                "This kind cannot file mail. Remove `answered_mail`.", mailbox=self._mailbox
            )
            return True
        try:
            self._sender.file_answered(provider_id)
        except SaysoError as error:
            problem = f"The reply was sent, but its mail is not filed yet. {error}"
            log.warning(problem, mailbox=self._mailbox)
            return False
        return True


def _put_off(transaction: Transaction, seq: int, age: timedelta) -> bool:
    later = transaction.now + min(max(age, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    still_due = filings.update().where(filings.c.seq == seq, filings.c.due_at <= transaction.now)
    return bool(transaction.connection.execute(still_due.values(due_at=later)).rowcount)
