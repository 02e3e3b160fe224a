"""Spaces out a mailbox's sign-ins once they fail, since servers ban an address that keeps trying.

All threads and processes share one wait, through the database. It allows four tries in the first
ten minutes, which is under the five at which fail2ban acts by default.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import Connection, select

from sayso.channels.mailbox import MailboxDown, SignInFailed
from sayso.net.oauth.app import Purpose, TokenStore
from sayso.net.oauth.token_store import DatabaseTokenStore
from sayso.store import Transaction
from sayso.store.tables import cursors

_FIRST_WAIT = timedelta(minutes=1)
_LONGEST_WAIT = timedelta(minutes=5)
_ROW = "sign-in"  # Among the cursors, which the server's and the courier's role may both write.


class _Failures(BaseModel):
    problems: dict[Purpose, str]  # A server that refuses only sending does not hold up reading.
    count: int
    tried_at: datetime

    def holds_back(self, now: datetime) -> bool:
        wait: timedelta = min(_FIRST_WAIT * 2 ** min(self.count - 1, 10), _LONGEST_WAIT)
        return abs(now - self.tried_at) < wait


class ThrottledTokenStore(DatabaseTokenStore):
    """A mailbox's token store, with the record of its failed sign-ins."""

    @contextmanager
    def signing_in(self, purpose: Purpose) -> Iterator[bool]:
        is_retry = self._take_turn(purpose)
        try:
            yield is_retry
        except SignInFailed as error:
            self._note_failure(purpose, str(error))
            raise
        if is_retry:
            self.forget_failures()

    def forget_failures(self) -> None:
        with self._database.write() as transaction:
            self._put(transaction, None)

    def _take_turn(self, purpose: Purpose) -> bool:
        """Tell whether this sign-in retries a failed one. Raises MailboxDown during the wait."""
        with self._database.read() as connection:
            seen = self._get(connection)
        if seen is None or purpose not in seen.problems:
            return False
        if not seen.holds_back(self._database.now()):
            with self._database.write() as transaction:
                if self._get(transaction.connection) == seen:  # Or another has taken this turn.
                    self._put(transaction, seen.model_copy(update={"tried_at": transaction.now}))
                    return True
        raise MailboxDown(seen.problems[purpose])

    def _note_failure(self, purpose: Purpose, problem: str) -> None:
        with self._database.write() as transaction:
            before = self._get(transaction.connection)
            problems, count = (before.problems, before.count) if before else ({}, 0)
            problems[purpose] = f"{problem} Sayso tries again within five minutes, or at a restart."
            failures = _Failures(problems=problems, count=count + 1, tried_at=transaction.now)
            self._put(transaction, failures)

    def _get(self, connection: Connection) -> _Failures | None:
        query = select(cursors.c.position).filter_by(mailbox=self._mailbox, folder=_ROW)
        stored = connection.scalar(query)
        return _Failures.model_validate_json(stored) if stored else None

    def _put(self, transaction: Transaction, failures: _Failures | None) -> None:
        key = {"mailbox": self._mailbox, "folder": _ROW}
        transaction.connection.execute(cursors.delete().filter_by(**key))
        if failures:
            row = key | {"kind": _ROW, "position": failures.model_dump_json()}
            transaction.connection.execute(cursors.insert().values(row))


def signing_in(token_store: TokenStore, purpose: Purpose) -> AbstractContextManager[bool]:
    """Wrap one sign-in, and yield whether the last one failed.

    A command that a person runs, such as `doctor`, has a plain store and tries at once.
    """
    return (
        token_store.signing_in(purpose)
        if isinstance(token_store, ThrottledTokenStore)
        else nullcontext(False)
    )
