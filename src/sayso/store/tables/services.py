"""What the processes keep for their own work."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from sayso.store.tables.columns import Instant, metadata

health = Table(
    "health",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("ok_at", Instant),
    Column("problem", Text),
)

# What a mailbox's owner has granted through OAuth: one row to read, and one to send.
grants = Table(
    "grants",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("purpose", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),  # The tokens, under that purpose's key.
    Column("connected_at", Instant, nullable=False),
    Column("lapsed_at", Instant),
    Column("paused_until", Instant),  # The provider has asked to be left alone until then.
    # Held by whoever is refreshing the tokens.
    Column("lease_id", Text),
    Column("lease_until", Instant),
)

# The last good size of each source of records.
record_counts = Table(
    "record_counts",
    metadata,
    Column("source", Text, primary_key=True),
    Column("rows", BigInteger, nullable=False),
)

# How far the audit log has been read. One row while webhooks are configured, else none.
webhook_cursor = Table("webhook_cursor", metadata, Column("seq", BigInteger, nullable=False))

# A row goes once it is delivered or given up.
webhook_posts = Table(
    "webhook_posts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("receiver", Text, nullable=False),
    Column("url", Text),  # A callback's. A target's is in the config alone.
    Column("seq", BigInteger, nullable=False),  # That of its audit entry.
    Column("body", Text, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("due_at", Instant, nullable=False),
    Index("webhook_posts_due", "receiver", "due_at", "seq"),
)

# Where the server's routines have got to.
marks = Table(
    "marks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
