"""The mail that a draft answers: as a desk has stored it, or else from the mailbox itself."""

from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import select

from sayso.channels.opening import open_browser
from sayso.channels.search import Query
from sayso.inbound import stored
from sayso.mail import compose
from sayso.mail.codes import Secrets
from sayso.mail.headers import read_headers
from sayso.mail.message import Headers, UnreadableMail
from sayso.mail.parse import parse_mail
from sayso.store.tables import messages
from sayso.text import one_line

if TYPE_CHECKING:
    from sayso.core import Core

_MOST_CANDIDATES = 5  # A provider may match a part of the id.


@dataclass(frozen=True)
class Parent:
    headers: Headers
    text: str
    thread_id: str | None  # The provider's own.

    @property
    def reply_subject(self) -> str:
        """Without a one-time code, since the agent is shown its draft."""
        subject = self.headers.subject
        return compose.reply_subject(one_line(Secrets(subject, self.text).hide(subject)))

    @property
    def reply_references(self) -> tuple[str, ...]:
        headers = self.headers
        ancestors = headers.references or headers.in_reply_to[:1]
        return compose.reply_references(headers.message_id, ancestors, ())


def held(core: "Core", mailbox: str, message_id: str) -> tuple[Parent | None, str | None]:
    """The stored mail, unless its text is erased, and the key of its thread."""
    query = select(messages).filter_by(message_id=message_id, mailbox=mailbox).limit(1)
    with core.database.read() as connection:
        if (row := connection.execute(query).first()) is None:
            return None, None
        mail = stored.reading_of(connection, row.seq).mail
    parent = Parent(mail.headers, mail.full_text, row.provider_thread_id)
    return parent if mail.headers.message_id == message_id else None, row.thread_key


def looked_up(core: "Core", mailbox: str, message_id: str) -> Parent | None:
    """Raises whatever the mailbox does."""
    with closing(open_browser(core, mailbox)) as browser:
        for each in browser.search(Query(message_id=message_id, limit=_MOST_CANDIDATES)).ids:
            message = browser.read(each)
            if message and (headers := read_headers(message.raw)).message_id == message_id:
                return Parent(headers, _text_of(message.raw), message.thread_id)
    return None


def _text_of(raw: bytes) -> str:
    try:
        return parse_mail(raw).full_text
    except UnreadableMail:
        return ""
