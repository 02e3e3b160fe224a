"""The files of stored mail: their content, and their photos.

Both are taken from the raw mail when they are asked for. Nothing further is stored, so erasing a
mail erases them too.
"""

import mimetypes
import re
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from sqlalchemy import Connection, select

from sayso.desk.case import ParsedMail
from sayso.inbox import stored
from sayso.inbox.conversations import Conversation
from sayso.mail.message import Attachment
from sayso.mail.parse import read_files
from sayso.mail.photos import Photo, may_be_a_photo, reencode
from sayso.store import Database
from sayso.store.tables import bodies, messages
from sayso.text import visible

MAX_NAME = 100
PHOTOS_IN_MEMORY = 48

_UNSAFE_IN_A_NAME = re.compile(r'⟦U\+\w+⟧|[\n\t<>:"|?*;%]')  # The first is from `visible`.
_reencoders = ThreadPoolExecutor(2, "photos")


@dataclass(frozen=True)
class MailFile:
    """One attachment of a stored message."""

    thread_key: str  # Random, so that no other message of this `seq` passes for it after a restore.
    seq: int  # Its message's.
    number: int  # Counted from 1.
    attachment: Attachment
    twins_before: int  # Earlier files of that message with the same name, type and size.
    database: Database = field(compare=False)

    @property
    def name(self) -> str:
        """A name that is safe to show and to save under: no path, and nothing unseen."""
        given = PurePosixPath(self.attachment.filename.replace("\\", "/")).name
        name = _UNSAFE_IN_A_NAME.sub("_", visible(given))[-MAX_NAME:].strip(". ")
        suffix = mimetypes.guess_extension(self.attachment.content_type) or ""
        return name or f"attachment-{self.number}{suffix}"

    def content(self) -> bytes | None:
        """Return the file as it was sent, or None if its mail has been erased."""
        with self.database.read() as connection:
            raw = connection.scalar(select(bodies.c.raw).filter_by(message_seq=self.seq))
        # Not by its number: the version that stored the list may have told logos apart otherwise.
        files = read_files(raw) if raw else []
        alike = [content for attachment, content in files if attachment == self.attachment]
        return alike[self.twins_before] if self.twins_before < len(alike) else None

    def photo(self) -> Photo | None:
        """Return the file re-encoded, or None if it cannot be shown as a photo."""
        return start_reencoding(self).result() if may_be_a_photo(self.attachment) else None


def files_of(database: Database, thread_key: str, seq: int, parsed: ParsedMail) -> list[MailFile]:
    """List a message's files. One that was not kept whole has none, as they may be cut short."""
    attachments = () if parsed.problem else parsed.mail.attachments
    return [
        MailFile(thread_key, seq, place + 1, each, attachments[:place].count(each), database)
        for place, each in enumerate(attachments)
    ]


def files_in_thread(
    database: Database, connection: Connection, conversation: Conversation, seq: int
) -> list[MailFile]:
    """List the files of one message. It has none unless it is in the conversation's thread."""
    place = {"seq": seq, "mailbox": conversation.mailbox, "thread_key": conversation.thread_key}
    if connection.scalar(select(messages.c.seq).filter_by(**place)) is None:
        return []
    return files_of(database, conversation.thread_key, seq, stored.parsed_mail_of(connection, seq))


@lru_cache(PHOTOS_IN_MEMORY)
def start_reencoding(file: MailFile) -> Future[Photo | None]:
    """Start on a photo, once for the page, its thumbnail, its large size and the chats."""
    return _reencoders.submit(lambda: reencode(file.content() or b""))
