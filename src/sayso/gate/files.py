"""Attachments, stored by their digest."""

from hashlib import sha256

from sqlalchemy import Connection, select

from sayso.gate.draft import Attachment
from sayso.store import Transaction
from sayso.store.tables import files


def store(transaction: Transaction, filename: str, content_type: str, content: bytes) -> Attachment:
    """Store a file's content, and return the attachment that names it."""
    attachment = Attachment.of(filename, content_type, content)
    transaction.connection.execute(files.delete().where(files.c.sha256 == attachment.sha256))
    transaction.connection.execute(files.insert().values(sha256=attachment.sha256, content=content))
    return attachment


def content_of(connection: Connection, attachment: Attachment) -> bytes | None:
    """An attachment's content. None unless the stored bytes have the digest that it names."""
    content = connection.scalar(select(files.c.content).where(files.c.sha256 == attachment.sha256))
    if isinstance(content, bytes) and sha256(content).hexdigest() == attachment.sha256:
        return content
    return None
