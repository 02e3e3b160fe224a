"""Drafts, their approvals, and the record of who did what."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text, literal_column

from sayso.store.tables.columns import Instant, Serial, index_where, index_where_set, metadata

approvals = Table(
    "approvals",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("status", Text, nullable=False),
    # The draft. JSON is kept as text here, so that a damaged value can still be read and refused.
    Column("channel", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("recipient_id", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("message_text", Text, nullable=False),
    Column("attachments", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("message_hash", Text, nullable=False),
    # Fixed with the draft.
    Column("conditions", Text, nullable=False),
    Column("recipient_label", Text, nullable=False),
    Column("thread_key", Text, nullable=False),
    Column("creator_kind", Text, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("created_for", Text),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Column("desk", Text),
    Column("inbound_id", Text),
    Column("supersedes", Text),
    Column("edited_by", Text),
    # What became of it.
    Column("superseded_by", Text),
    Column("approved_by", Text),
    Column("approved_at", Instant),
    Column("send_after", Instant),
    Column("send_by", Instant),
    Column("signature", Text),
    Column("attempt_id", Text),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("attempted_at", Instant),
    Column("lease_until", Instant),
    Column("due_at", Instant),  # The courier's next step: a send, a search or a copy in Sent.
    Column("sent_at", Instant),
    Column("provider_message_id", Text),
    Column("reason", Text),
    Column("note", Text),
    Column("changed_at", Instant, nullable=False),
    Column("erased_at", Instant),
    Index("approvals_id", "id", unique=True),
    Index("approvals_status", "status", "seq"),
    Index("approvals_creator", "creator_kind", "created_by", "created_at"),
)
index_where_set("approvals_inbound", approvals.c.inbound_id)
index_where_set("approvals_due", approvals.c.due_at)
index_where_set("approvals_attempted", approvals.c.attempted_at)

DRAFT_IS_KEPT = approvals.c.erased_at.is_(None)
# SQLite uses a partial index only if the query spells its condition out, with no parameter.
DRAFT_HAS_FILES = approvals.c.attachments != literal_column("'[]'")
index_where("approvals_kept", approvals.c.created_at, DRAFT_IS_KEPT)
index_where("approvals_with_files", approvals.c.seq, DRAFT_HAS_FILES)

request_keys = Table(
    "request_keys",
    metadata,
    Column("creator", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("approval_id", Text, nullable=False),
    Column("request_hash", Text),  # Of the request as its caller sent it.
)

callbacks = Table(
    "callbacks",
    metadata,
    Column("approval_id", Text, primary_key=True),
    Column("url", Text, primary_key=True),
)

uploads = Table(
    "uploads",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("filename", Text, nullable=False),
    Column("content_type", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("uploaded_at", Instant, nullable=False),
)

# Everyone whom a message has been sent to.
acquaintances = Table(
    "acquaintances",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("recipient", Text, primary_key=True),
    Column("domain", Text, nullable=False),
    Column("account", Text, primary_key=True, server_default=""),  # Empty where it is not known.
)

files = Table(
    "files",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    Column("at", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject_id", Text, nullable=False),
    Column("data", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("audit_subject", "subject_id"),
)

# One row. Without it, a chain cut short at its end would still verify.
audit_head = Table(
    "audit_head",
    metadata,
    Column("seq", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
)

# A row here stops all sending.
pauses = Table(
    "pauses",
    metadata,
    Column("cause", Text, primary_key=True),
    Column("paused_by", Text, nullable=False),
    Column("paused_at", Instant, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("approval_id", Text),
    Column("message", Text, nullable=False),
    Column("raised_at", Instant, nullable=False),
    Column("cleared_at", Instant),
    Index("alerts_open", "cleared_at"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("expires_at", Instant),
    Column("revoked_at", Instant),
    Column("made_with", Text),  # The id of the credential with which it was made.
    Index("tokens_made_with", "made_with"),
)

# Each restore of this database.
restores = Table(
    "restores",
    metadata,
    Column("restored_at", Instant, primary_key=True, autoincrement=False),
    Column("backup_at", Instant, nullable=False),
    # The newest approval at the restore, and when its operator called it settled.
    Column("after_seq", BigInteger, nullable=False),
    Column("until_seq", BigInteger),
)
