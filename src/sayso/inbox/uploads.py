"""Files that an agent or a reviewer has uploaded. The server opens no path and no URL."""

import mimetypes
import re
from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import Connection, exists, func, select

from sayso.gate import files
from sayso.gate.actor import Actor
from sayso.gate.draft import Attachment
from sayso.gate.refusal import Refusal, malformed
from sayso.store import Database, Transaction
from sayso.store.tables import approvals, uploads
from sayso.store.tables import files as stored_files
from sayso.text import visible

# Base64 makes this just under the 25 MB that the large mail providers take.
MAX_BYTES = 18_000_000
MAX_FILES = 10
MAX_BYTES_A_DAY = 1_000_000_000
KEPT_FOR = timedelta(days=1)

_BYTES = "application/octet-stream"
# These two kinds cannot be sent as base64, and so not byte for byte.
_MEDIA_TYPE = re.compile(r"(?!multipart/|message/)[a-z]{1,30}/[a-z0-9.+_-]{1,100}")
_FILENAME = re.compile(r'(?!.*=\?)[^/\\"\n\t]{1,200}')


def too_large() -> Refusal:
    problem = f"The files of one message may hold {MAX_BYTES:,} bytes in all."
    return Refusal(413, "too_large", problem, field="attachments", required_action="Send less.")


def store(
    transaction: Transaction, owner: Actor, filename: str, content_type: str, content: bytes
) -> Attachment:
    """Store a file for its owner, within the daily cap."""
    if (
        not _FILENAME.fullmatch(filename)
        or visible(filename) != filename
        or not filename.strip(". ")
    ):
        fix = "Give a plain name of up to 200 characters, with no folder and no quotes."
        raise malformed("filename", "invalid_value", "This is no usable file name.", fix)
    mine = {"owner": owner.scope}
    used = select(func.coalesce(func.sum(uploads.c.size), 0)).select_from(uploads).filter_by(**mine)
    if transaction.connection.execute(used).scalar_one() + len(content) > MAX_BYTES_A_DAY:
        problem = f"The cap on uploads is {MAX_BYTES_A_DAY:,} bytes a day."
        raise Refusal(429, "rate_limited", problem, required_action="Wait.")
    attachment = files.store(transaction, filename, _media_type(filename, content_type), content)
    transaction.connection.execute(uploads.delete().filter_by(**mine, sha256=attachment.sha256))
    row = mine | vars(attachment) | {"uploaded_at": transaction.now}
    transaction.connection.execute(uploads.insert().values(row))
    return attachment


def attach(
    database: Database,
    owner: Actor,
    beside: Collection[Attachment],
    filename: str,
    content_type: str,
    content: bytes,
) -> Attachment:
    """Store a further file of one message, unless that would take it past the limits."""
    if not content:
        raise malformed("files", "empty", f"{filename[:200]} is empty.", "Choose another file.")
    check_limits([*beside, Attachment.of(filename, content_type, content)])
    with database.write() as transaction:
        return store(transaction, owner, filename, content_type, content)


def check_limits(attachments: Collection[Attachment]) -> None:
    if len(attachments) > MAX_FILES:
        raise _too_many()
    if sum(each.size for each in attachments) > MAX_BYTES:
        raise too_large()


def cited(connection: Connection, owner: Actor, digests: Sequence[str]) -> tuple[Attachment, ...]:
    """Return the uploads with these digests. Only the owner's count, so an overheard one fails."""
    if len(digests) > MAX_FILES:
        raise _too_many()
    found = []
    for digest in map(digest_in, digests):
        query = select(uploads).filter_by(owner=owner.scope, sha256=digest)
        row = re.fullmatch(r"[0-9a-f]{64}", digest) and connection.execute(query).first()
        if not row:
            problem = "An attachment is not the digest of a file that you uploaded in the last day."
            fix = "Upload it with `sayso attach FILE` or POST /files, and cite what that prints."
            raise malformed("attachments", "unknown_file", problem, fix)
        found.append(Attachment(row.filename, row.content_type, row.size, row.sha256))
    check_limits(found)
    return tuple(found)


def digest_in(citation: str) -> str:
    return citation.removeprefix("sha256:").lower()


def discard_old(database: Database) -> None:
    """Delete the uploads that are over a day old, and their files unless a draft cites them."""
    is_old = uploads.c.uploaded_at < database.now() - KEPT_FOR
    with database.read() as connection:
        digests = connection.scalars(select(uploads.c.sha256).where(is_old).limit(100)).all()
    for digest in digests:
        with database.write() as transaction:
            transaction.connection.execute(uploads.delete().where(is_old).filter_by(sha256=digest))
            transaction.connection.execute(
                stored_files.delete().where(
                    stored_files.c.sha256 == digest,
                    ~exists().where(uploads.c.sha256 == digest),
                    ~exists().where(approvals.c.attachments.contains(digest)),
                )
            )


def _too_many() -> Refusal:
    return malformed("attachments", "too_many", f"A message may have {MAX_FILES} attachments.")


def _media_type(filename: str, declared: str) -> str:
    declared = declared.partition(";")[0].strip().lower()
    if declared in ("", _BYTES, "application/x-www-form-urlencoded"):  # What curl says of anything.
        guessed, compression = mimetypes.guess_type(filename)
        declared = guessed if guessed and not compression else _BYTES
    return declared if _MEDIA_TYPE.fullmatch(declared) else _BYTES
