"""The stored messages of a mailbox, and how each was read."""

from enum import StrEnum

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, func, select

from sayso.desk.screening import Reading
from sayso.mail.headers import read_headers
from sayso.mail.message import Authentication, Mail
from sayso.store.compiled import Compiled
from sayso.store.tables import bodies, messages

SET_ASIDE = " (set aside)"  # Ends the id of what stands in for a mail that could not be fetched.

ERASED = Reading(
    Mail(read_headers(b""), "", "", "", (), None, None, False, Authentication.UNKNOWN), customer=""
)
ERASED_NOTE = "Its text has been erased."  # The note by which an erased item is known.

_READING = TypeAdapter(Reading)
_IN_JUNK = Compiled(select(messages.c.seq).filter_by(seq=bindparam("seq"), folder="junk"))


class Kind(StrEnum):
    UNSORTED = "unsorted"
    FROM_BEFORE = "from_before"  # Only its id is kept, so that it is never taken.
    DUPLICATE = "duplicate"
    PASSED_OVER = "passed_over"  # It lay outside the inbox, and did not concern the desk.
    PERSON = "person"
    ROBOT = "robot"
    COLLEAGUE = "colleague"
    OURS = "ours"


def to_json(reading: Reading) -> str:
    return _READING.dump_json(reading).decode()


def reading_of(connection: Connection, seq: int) -> Reading:
    """`ERASED` once its text is gone."""
    reading = connection.scalar(select(bodies.c.reading).where(bodies.c.message_seq == seq))
    return _READING.validate_json(reading) if reading else ERASED


def provider_thread_of(connection: Connection, seq: int) -> str | None:
    query = select(messages.c.provider_thread_id).where(messages.c.seq == seq)
    thread_id: str | None = connection.scalar(query)
    return thread_id


def newest_unsorted(connection: Connection, mailbox: str) -> int | None:
    query = select(func.max(messages.c.seq)).where(messages.c.kind == Kind.UNSORTED)
    seq: int | None = connection.scalar(query.where(messages.c.mailbox == mailbox))
    return seq


def is_sorted(connection: Connection, seq: int) -> bool:
    kind: str | None = connection.scalar(select(messages.c.kind).where(messages.c.seq == seq))
    return kind != Kind.UNSORTED


def lies_in_junk(connection: Connection, seq: int) -> bool:
    """Say whether a message was found in Junk, and nobody has moved it out since."""
    return bool(_IN_JUNK.rows(connection, {"seq": seq}))
