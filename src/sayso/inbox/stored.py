"""The stored messages of a mailbox, and how each was read."""

from collections.abc import Callable
from enum import StrEnum

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, func, select

from sayso.desk.case import ParsedMail
from sayso.mail.headers import read_headers
from sayso.mail.message import Authentication, Mail
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import bodies, messages

SET_ASIDE = " (set aside)"  # Ends the id of what stands in for a mail that could not be fetched.

ERASED = ParsedMail(
    Mail(read_headers(b""), "", "", "", (), None, None, False, Authentication.UNKNOWN), customer=""
)
ERASED_NOTE = "Its text has been erased."  # The note by which an erased item is known.

_READING = TypeAdapter(ParsedMail)
_IN_JUNK = Compiled(select(messages.c.seq).filter_by(seq=bindparam("seq"), folder="junk"))


class Kind(StrEnum):
    UNPARSED = "unsorted"
    FROM_BEFORE = "from_before"  # Only its id is kept, so that it is never taken.
    DUPLICATE = "duplicate"
    PASSED_OVER = "passed_over"  # It lay outside the inbox, and did not concern the desk.
    PERSON = "person"
    AUTOMATED = "robot"
    COLLEAGUE = "colleague"
    OURS = "ours"


def to_json(reading: ParsedMail) -> str:
    return _READING.dump_json(reading).decode()


def parsed_mail_of(connection: Connection, seq: int) -> ParsedMail:
    """`ERASED` once its text is gone."""
    reading = connection.scalar(select(bodies.c.reading).where(bodies.c.message_seq == seq))
    return _READING.validate_json(reading) if reading else ERASED


def provider_thread_of(connection: Connection, seq: int) -> str | None:
    query = select(messages.c.provider_thread_id).where(messages.c.seq == seq)
    thread_id: str | None = connection.scalar(query)
    return thread_id


def newest_unparsed(connection: Connection, mailbox: str) -> int | None:
    query = select(func.max(messages.c.seq)).where(messages.c.kind == Kind.UNPARSED)
    seq: int | None = connection.scalar(query.where(messages.c.mailbox == mailbox))
    return seq


def is_parsed(connection: Connection, seq: int) -> bool:
    kind: str | None = connection.scalar(select(messages.c.kind).where(messages.c.seq == seq))
    return kind != Kind.UNPARSED


def lies_in_junk(connection: Connection, seq: int) -> bool:
    """Say whether a message was found in Junk, and nobody has moved it out since."""
    return bool(_IN_JUNK.rows(connection, {"seq": seq}))


# MERGED: Finds the mail that kills the server. After a restart it stands first in its line, so only the
# first mail of each start is counted, and the others cost no extra write.

MAX_CRASHES = 3


def first_is_suspect(step: Callable[[bool], bool]) -> Callable[[], bool]:
    answers = iter([True])
    return lambda: step(next(answers, False))


def has_crashed_too_often(database: Database, seq: int) -> bool:
    """Counts this try before it is made."""
    count = messages.update().filter_by(seq=seq).values(tries=messages.c.tries + 1)
    with database.write() as transaction:
        tries: int = transaction.connection.scalar(count.returning(messages.c.tries))
    return tries > MAX_CRASHES
