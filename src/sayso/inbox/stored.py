"""The stored messages of a mailbox, each with its parsed mail."""

from collections.abc import Callable
from enum import StrEnum
from itertools import chain, repeat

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
ERASED_NOTE = "Its text has been erased."  # The note by which an erased conversation is known.
MAX_CRASHES = 3

_PARSED_MAIL = TypeAdapter(ParsedMail)
_READING = Compiled(select(bodies.c.reading).where(bodies.c.message_seq == bindparam("seq")))
_IN_JUNK = Compiled(select(messages.c.seq).filter_by(seq=bindparam("seq"), folder="junk"))


class Kind(StrEnum):
    """What a message turned out to be. The values are stored."""

    UNPARSED = "unsorted"
    FROM_BEFORE = "from_before"  # Only its id is kept, so that it is never taken.
    DUPLICATE = "duplicate"
    PASSED_OVER = "passed_over"  # It lay outside the inbox, and did not concern the desk.
    PERSON = "person"
    AUTOMATED = "robot"
    COLLEAGUE = "colleague"
    OURS = "ours"


def to_json(parsed: ParsedMail) -> str:
    return _PARSED_MAIL.dump_json(parsed).decode()


def parsed_mail_of(connection: Connection, seq: int) -> ParsedMail:
    """Return a message's parsed mail, or `ERASED` once its text is gone."""
    parsed = next((row["reading"] for row in _READING.rows(connection, {"seq": seq})), None)
    return _PARSED_MAIL.validate_json(parsed) if parsed else ERASED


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


def first_is_suspect(step: Callable[[bool], bool]) -> Callable[[], bool]:
    """Wrap a step so that only its first call is told that its mail may crash the server.

    After a restart such a mail is first in line. The others need no count, and so no extra write.
    """
    is_first = chain([True], repeat(False))
    return lambda: step(next(is_first))


def has_crashed_too_often(database: Database, seq: int) -> bool:
    """Count a try at a message before it is made, and say whether it has had too many."""
    count = messages.update().filter_by(seq=seq).values(tries=messages.c.tries + 1)
    with database.write() as transaction:
        tries: int = transaction.connection.scalar(count.returning(messages.c.tries))
    return tries > MAX_CRASHES
