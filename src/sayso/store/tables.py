"""The tables as they are today. A test keeps them equal to what the migrations build."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    literal_column,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def to_milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


class Instant(TypeDecorator[datetime]):
    """Milliseconds since 1970, so that a signed time reads back the same from any database."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else to_milliseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        try:
            return None if value is None else _EPOCH + value * _MILLISECOND
        except (TypeError, OverflowError):  # One damaged row must not hide the others.
            return _EPOCH


def _index_where(name: str, column: Column[Any], where: ColumnElement[bool]) -> None:
    Index(name, column, sqlite_where=where, postgresql_where=where)


def _index_where_set(name: str, column: Column[Any]) -> None:
    _index_where(name, column, column.is_not(None))


metadata = MetaData()

Serial = BigInteger().with_variant(Integer, "sqlite")
NullableJson = JSON(none_as_null=True)


# --- Drafts, their approvals, and the record of who did what.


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
    Column("step", Integer, nullable=False, server_default="0"),  # As in `inbound`.
    Column("playbooks", NullableJson),  # Those that wrote it. Unlike `conditions`, never erased.
    Column("renewed_by", Text),
    Column("proposed_hash", Text),  # The likeness of its first version, before any edit.
    Column("deadline", Instant),
    Column("created_with", Text),  # The id of its agent's token.
    # What its agent says of it. Neither is sent, hashed or signed.
    Column("agent_reason", Text),
    Column("agent_mail", Text),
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
    Column("result", NullableJson),
    Column("reason", Text),
    Column("note", Text),
    Column("changed_at", Instant, nullable=False),
    Column("erased_at", Instant),
    Index("approvals_id", "id", unique=True),
    Index("approvals_status", "status", "seq"),
    Index("approvals_hash", "message_hash"),
    Index("approvals_proposed", "proposed_hash"),
    Index("approvals_creator", "creator_kind", "created_by", "created_at"),
)
_index_where_set("approvals_inbound", approvals.c.inbound_id)
_index_where_set("approvals_renewed", approvals.c.renewed_by)
_ANSWERS_NO_MAIL = approvals.c.inbound_id.is_(None)
Index(
    "approvals_without_mail",
    approvals.c.status,
    approvals.c.changed_at,
    sqlite_where=_ANSWERS_NO_MAIL,
    postgresql_where=_ANSWERS_NO_MAIL,
)
_index_where_set("approvals_due", approvals.c.due_at)
_index_where_set("approvals_attempted", approvals.c.attempted_at)

DRAFT_IS_KEPT = approvals.c.erased_at.is_(None)
ASKS_FOR_A_CODE = approvals.c.conditions.contains('"challenge":{')
# SQLite uses a partial index only if the query spells its condition out, with no parameter.
DRAFT_HAS_FILES = approvals.c.attachments != literal_column("'[]'")
IS_ORDER_ACTION = approvals.c.step == literal_column("-1")
_index_where("approvals_actions", approvals.c.thread_key, IS_ORDER_ACTION)
_index_where("approvals_kept", approvals.c.created_at, DRAFT_IS_KEPT)
_index_where("approvals_with_files", approvals.c.seq, DRAFT_HAS_FILES)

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

# Known recipients: everyone whom a message has been sent to.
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
    Column("name", Text),  # Of a browser or a passkey, such as "Safari on iPhone".
    Column("used_at", Instant),
    Index("tokens_made_with", "made_with"),
)

# The public half of each passkey. Its token says whose it is, and seals it.
passkeys = Table(
    "passkeys",
    metadata,
    Column("token_id", Text, primary_key=True),
    Column("credential_id", Text, nullable=False),
    Column("public_key", Text, nullable=False),
    Column("sign_count", BigInteger, nullable=False),
)

# The challenges that a passkey has answered, for as long as they could be answered again.
spent_challenges = Table(
    "spent_challenges",
    metadata,
    Column("challenge", Text, primary_key=True),
    Column("spent_at", Instant, nullable=False),
)

# The signed-in browsers that get notifications.
push_subscriptions = Table(
    "push_subscriptions",
    metadata,
    Column("token_id", Text, primary_key=True),  # Of the session.
    Column("endpoint", Text, nullable=False),
    Column("p256dh", Text, nullable=False),
    Column("auth", Text, nullable=False),
    Column("told", JSON, nullable=False),  # The ids of what it knows to be waiting.
    Column("pushed_at", Instant),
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


# --- Incoming mail, and what reviewers have said about it.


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
_index_where_set("messages_copy", messages.c.approval_id)

MESSAGE_IS_KEPT = messages.c.correspondents.is_not(None)  # From its sorting until its erasure.
_index_where("messages_kept", messages.c.received_at, MESSAGE_IS_KEPT)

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
    Column("requests", NullableJson),
    Column("playbooks", NullableJson),
    Column("guesses", NullableJson),
    Column("chosen", NullableJson),
    Column("is_urgent", Boolean, nullable=False, server_default=false()),
    Column("is_spam", Boolean, nullable=False, server_default=false()),
    Column("is_about_an_order", Boolean, nullable=False, server_default=false()),
    # Which of its replies is in hand: 0 for the answer, then one for each confirmation.
    Column("step", Integer, nullable=False, server_default="0"),
    Column("waiting_since", Instant),  # Set if an older, unanswered mail was merged into it.
    Column("snoozed_until", Instant),
    Column("snoozed_as_urgent", Boolean, nullable=False, server_default=false()),
    Index("inbound_id", "id", unique=True),
    Index("inbound_stage", "stage", "seq"),
    Index("inbound_stage_order", "stage", "is_urgent", "mails_ahead", "received_at", "seq"),
    Index("inbound_record", "request_id", "seq"),
    Index("inbound_outcome", "outcome", "seq"),
    Index("inbound_open", "outcome", "handled_at", "seq"),
    Index("inbound_thread", "thread_key"),
    Index("inbound_customer", "customer", "received_at"),
)
_index_where_set("inbound_due", inbound.c.due_at)
_index_where_set("inbound_snoozed", inbound.c.snoozed_until)

# Reviewers' private notes.
notes = Table(
    "notes",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("inbound_id", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("written_at", Instant, nullable=False),
    Index("notes_inbound", "inbound_id"),
)

# The item of the queue that each reviewer opened last.
holds = Table(
    "holds",
    metadata,
    Column("reviewer", Text, primary_key=True),
    Column("item", Text, nullable=False),
    Column("opened_at", Instant, nullable=False),
    Column("until", Instant, nullable=False),
)

# Answered mail that is yet to be marked read or archived in its mailbox.
filings = Table(
    "filings",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),  # That of its message.
    Column("mailbox", Text, nullable=False),
    Column("answered_at", Instant, nullable=False),
    Column("due_at", Instant, nullable=False),
)

# What a search finds each conversation by: see `text_search`. The index on `words`, which is named
# `search_index`, differs by database, and so stands only in its migration.
search_entries = Table(
    "search_entries",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),  # As in `inbound`.
    Column("head", Text, nullable=False),
    Column("words", Text, nullable=False),
)

# What a reply has promised, and a person has to do.
tasks = Table(
    "tasks",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("inbound_id", Text, nullable=False),
    Column("request_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("opened_at", Instant, nullable=False),
    Column("closed_at", Instant),
    Column("closed_by", Text),
    Column("step", Integer),  # That of the reply which confirms it.
    Column("action_id", Text),  # The newest approval that would take its step.
    Index("tasks_id", "id", unique=True),
    Index("tasks_inbound", "inbound_id"),
    Index("tasks_record", "request_id"),
    Index("tasks_state", "state", "seq"),
)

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
    Column("predicted", NullableJson),
    Column("requests", NullableJson),
)

# What the local classifier learns from. The text of a corrected mail stays in `bodies`.
lessons = Table(
    "lessons",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("mailbox", Text, nullable=False),
    Column("inbound_id", Text),  # The corrected mail. Else the next four tell of an import.
    Column("import_id", Text),
    Column("file", Text),
    Column("subject", Text),
    Column("text", Text),
    Column("requests", JSON, nullable=False),
    Column("taught_by", Text, nullable=False),
    Column("taught_at", Instant, nullable=False),
    Column("model", Text),  # The weights that made `reading`.
    Column("reading", Text),  # Its vector and scores, which the agent made and alone understands.
    Column("use", Text, nullable=False),
    Index("lessons_id", "id", unique=True),
    Index("lessons_mailbox", "mailbox", "taught_at"),
    Index("lessons_inbound", "inbound_id"),
)

absences = Table(
    "absences",
    metadata,
    Column("reviewer", Text, primary_key=True),
    Column("until", Instant, nullable=False),
    Column("deputy", Text),
)


# --- The review bots' posts and enrolments, which the server's key seals, and conversations.


# One message in one chat, such as a copy of a card, or a note that the bot keeps about the chat.
chat_posts = Table(
    "chat_posts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bot", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("mail", Text),
    Column("layout", Text, nullable=False),
    Column("refs", JSON, nullable=False),
    Column("stamp", Text),
    Column("is_altered", Boolean, nullable=False),
    Column("is_live", Boolean, nullable=False),
    Column("posted_at", Instant),
    Column("seal", Text, nullable=False),
    Index("chat_posts_subject", "subject"),
    Index("chat_posts_mail", "mail"),
    Index("chat_posts_live", "bot", "chat", "is_live"),
    Index("chat_posts_time", "bot", "chat", "posted_at"),
)

# Finds the post that a reviewer has replied to.
chat_messages = Table(
    "chat_messages",
    metadata,
    Column("bot", Text, primary_key=True),
    Column("chat", Text, primary_key=True),
    Column("ref", Text, primary_key=True),
    Column("post_id", Text, nullable=False),
)

chat_enrolments = Table(
    "chat_enrolments",
    metadata,
    Column("surface", Text, primary_key=True),
    Column("reviewer", Text, primary_key=True),
    Column("account", Text, nullable=False),
    Column("seal", Text, nullable=False),
    Column("token_id", Text),  # Of its code, which stands for it in `tokens.made_with`.
)

# Chats that have written to an account.
conversations = Table(
    "conversations",
    metadata,
    Column("account", Text, primary_key=True),
    Column("recipient_id", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("route", Text),  # Telegram's business connection.
    Column("newest", BigInteger, nullable=False),  # The last line that Sayso did not send.
    Column("heard_at", Instant),  # When the other side last wrote.
    Column("awaiting", BigInteger),  # That line, until it has an answer or a draft.
    Index("conversations_awaiting", "awaiting"),
)

conversation_lines = Table(
    "conversation_lines",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("account", Text, nullable=False),
    Column("recipient_id", Text, nullable=False),
    Column("event", Text, nullable=False),  # The same for a redelivery.
    Column("message_id", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("at", Instant, nullable=False),
    Index("conversation_lines_event", "account", "recipient_id", "event", unique=True),
    Index("conversation_lines_order", "account", "recipient_id", "seq"),
    Index("conversation_lines_age", "at"),
)

# The assistant's conversations.
turns = Table(
    "turns",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("conversation_id", Text, nullable=False),
    Column("asker", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("person", Text),
    Column("grant_ends_at", Instant),
    Column("token_id", Text),  # Of the credential with which it was asked.
    Column("chosen", Text),
    Column("question", Text, nullable=False),
    Column("matches", JSON),  # For the model, and only until the turn ends.
    Column("findings", JSON, nullable=False),
    Column("state", Text, nullable=False),
    Column("lease_id", Text),
    Column("asked_at", Instant, nullable=False),
    Column("deadline", Instant, nullable=False),
    Index("turns_id", "id", unique=True),
    Index("turns_conversation", "conversation_id"),
    Index("turns_asker", "asker", "asked_at"),
    Index("turns_state", "state", "deadline"),
)


# --- What the processes keep for their own work.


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

# The tools that the courier last found on each MCP server, by name. See `channels.mcp.catalog`.
tool_lists = Table(
    "tool_lists",
    metadata,
    Column("account", Text, primary_key=True),
    Column("tools", JSON, nullable=False),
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

# Where the server's background jobs have got to. See `checkpoints`.
marks = Table(
    "marks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Every change of a live setting. See `inbox.settings`.
settings = Table(
    "settings",
    metadata,
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("key", Text, nullable=False),  # A JSON list, such as ["digest", "at"].
    Column("value", Text),  # JSON. Without one, the file's value holds again.
    Column("at", Instant, nullable=False),
    Column("changed_by", Text, nullable=False),
    Index("settings_key", "key", "version"),
)
