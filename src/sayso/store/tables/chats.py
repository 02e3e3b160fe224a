"""The review bots' posts and enrolments, which the server's key seals, and conversations."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Table, Text

from sayso.store.tables.columns import Instant, Serial, metadata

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
