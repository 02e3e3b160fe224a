"""Incoming mail, and what reviewers have said about it."""

from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, Table, Text, false

from sayso.store.tables.columns import (
    Instant,
    NullableJson,
    Serial,
    index_where,
    index_where_set,
    metadata,
)

cursors = Table(
    "cursors",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("folder", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("since", Instant),
    Column("position", Text, nullable=False),
)

failed_fetches = Table(
    "failed_fetches",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("provider_id", Text, primary_key=True),
    Column("folder", Text, nullable=False),
    Column("tries", Integer, nullable=False),
    Column("due_at", Instant, nullable=False),
)

# Everything seen in a mailbox, in the order of its arrival here.
messages = Table(
    "messages",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("mailbox", Text, nullable=False),
    Column("provider_id", Text, nullable=False),
    Column("provider_thread_id", Text),
    Column("folder", Text, nullable=False),
    Column("received_at", Instant, nullable=False),
    Column("problem", Text),
    Column("kind", Text, nullable=False),
    Column("fingerprint", Text),
    Column("thread_key", Text),
    Column("message_id", Text),
    Column("approval_id", Text),  # Set on a copy of what Sayso sent.
    Column("parents", NullableJson),
    Column("correspondents", NullableJson),
    Column("tries", Integer, nullable=False, server_default="0"),  # To sort it, after a restart.
    Index("messages_provider", "mailbox", "provider_id", unique=True),
    Index("messages_kind", "kind", "seq"),
    Index("messages_fingerprint", "fingerprint"),
    Index("messages_message_id", "message_id"),
    Index("messages_thread", "thread_key", "seq"),
)
index_where_set("messages_copy", messages.c.approval_id)

MESSAGE_IS_KEPT = messages.c.correspondents.is_not(None)  # From its sorting until its erasure.
index_where("messages_kept", messages.c.received_at, MESSAGE_IS_KEPT)

# Apart from `messages`, so that an update there never rewrites megabytes.
bodies = Table(
    "bodies",
    metadata,
    Column("message_seq", Serial, primary_key=True, autoincrement=False),
    Column("reading", Text),
    Column("raw", LargeBinary, nullable=False),
)

thread_links = Table(
    "thread_links",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("link", Text, primary_key=True),
    Column("thread_key", Text, nullable=False),
    Index("thread_links_thread", "thread_key"),
)

# One row for each distinct mail that came to a desk.
inbound = Table(
    "inbound",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),  # That of its message.
    Column("id", Text, nullable=False),
    Column("mailbox", Text, nullable=False),
    Column("thread_key", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("customer", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("received_at", Instant, nullable=False),
    Column("stage", Text, nullable=False),
    Column("due_at", Instant),
    Column("tries", Integer, nullable=False, server_default="0"),
    Column("lease_id", Text),
    Column("answer", NullableJson),
    Column("overruled_by", Text),
    Column("joined_to", Text),
    Column("outcome", Text),
    Column("reasons", NullableJson, nullable=False),
    Column("note", Text),
    Column("request_id", Text),
    Column("facts", NullableJson),
    Column("approval_id", Text),
    Column("handled_by", Text),
    Column("handled_at", Instant),
    Column("choices", NullableJson),  # The sender's recent records, where the mail names none.
    Column("picked_id", Text),
    Column("picked_by", Text),
    Column("taken_by", Text),
    Column("attention", Text),
    Column("is_known", Boolean, nullable=False, server_default=false()),
    Column("awaits_number", Boolean, nullable=False, server_default=false()),
    Column("saved_reply", Text),  # The name of the one on its card.
    Column("mails_ahead", Integer, nullable=False, server_default="0"),  # Its sender's, on arrival.
    Index("inbound_id", "id", unique=True),
    Index("inbound_stage", "stage", "seq"),
    Index("inbound_stage_order", "stage", "mails_ahead", "seq"),
    Index("inbound_record", "request_id", "seq"),
    Index("inbound_outcome", "outcome", "seq"),
    Index("inbound_open", "outcome", "handled_at", "seq"),
    Index("inbound_thread", "thread_key"),
    Index("inbound_customer", "customer", "received_at"),
)
index_where_set("inbound_due", inbound.c.due_at)

ignored_senders = Table(
    "ignored_senders",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("ignored_by", Text, nullable=False),
    Column("ignored_at", Instant, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("inbound_id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("corrected_by", Text, nullable=False),
    Column("corrected_at", Instant, nullable=False),
)

absences = Table(
    "absences",
    metadata,
    Column("reviewer", Text, primary_key=True),
    Column("until", Instant, nullable=False),
    Column("deputy", Text),
)
