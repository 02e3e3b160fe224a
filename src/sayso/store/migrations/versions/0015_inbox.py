"""The inbox on a phone: search, notes, live settings, passkeys and push."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    _share_the_queue()
    _guard_the_wait_for_undo()
    _decide_the_urgent_first()
    _add_search()
    _add_filings()
    _name_the_playbooks_of_drafts()
    _add_settings()
    _add_passkeys_and_push()


def _guard_the_wait_for_undo() -> None:
    """Refuse a claim before its time. A restore's move, to an unknown send, is no claim."""
    at = "COALESCE(NEW.attempted_at, OLD.approved_at)"
    refuse = (
        "BEGIN SELECT RAISE(ABORT, 'claim_is_too_early'); END"
        if op.get_bind().dialect.name == "sqlite"
        else "EXECUTE FUNCTION sayso_refuse()"
    )
    op.execute(
        "CREATE TRIGGER claim_is_too_early BEFORE UPDATE OF status ON approvals FOR EACH ROW "
        "WHEN (OLD.status = 'approved' AND NEW.status = 'sending' "
        "AND COALESCE(NEW.attempt_id, '') <> 'restored' "
        f"AND OLD.approved_at <= {at} AND {at} < OLD.send_after) {refuse}"
    )


def _decide_the_urgent_first() -> None:
    op.drop_index("inbound_stage_order", "inbound")
    order = ["stage", "is_urgent", "mails_ahead", "received_at", "seq"]
    op.create_index("inbound_stage_order", "inbound", order)


def _add_search() -> None:
    """Add the index empty. The server fills it in the background."""
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "search_entries",
        sa.Column("seq", serial, primary_key=True, autoincrement=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
    )
    dialect = op.get_bind().dialect
    if dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX search_index ON search_entries "
            "USING gin (array_to_tsvector(string_to_array(btrim(words), ' '))) "
            "WITH (gin_pending_list_limit = 256)"  # Kilobytes, all of which each search reads.
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE search_index USING fts5(words, content=search_entries, "
        "content_rowid=seq, tokenize=ascii, detail=none, columnsize=0)"
    )
    if (dialect.server_version_info or ()) >= (3, 46):  # Else words linger until `compact`.
        op.execute("INSERT INTO search_index (search_index, rank) VALUES ('secure-delete', 1)")
    add = "INSERT INTO search_index (rowid, words) VALUES (NEW.seq, NEW.words);"
    drop = (
        "INSERT INTO search_index (search_index, rowid, words) "
        "VALUES ('delete', OLD.seq, OLD.words);"
    )
    for event, body in (("insert", add), ("update", drop + add), ("delete", drop)):
        op.execute(
            f"CREATE TRIGGER search_{event} AFTER {event} ON search_entries BEGIN {body} END"
        )


def _add_filings() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "filings",
        sa.Column("seq", serial, primary_key=True, autoincrement=False),
        sa.Column("mailbox", sa.Text(), nullable=False),
        sa.Column("answered_at", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
    )


def _add_settings() -> None:
    op.create_table(
        "settings",
        sa.Column("version", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text()),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("changed_by", sa.Text(), nullable=False),
    )
    op.create_index("settings_key", "settings", ["key", "version"])


def _add_passkeys_and_push() -> None:
    op.add_column("tokens", sa.Column("name", sa.Text()))
    op.add_column("tokens", sa.Column("used_at", sa.BigInteger()))
    op.create_table(
        "passkeys",
        sa.Column("token_id", sa.Text(), primary_key=True),
        sa.Column("credential_id", sa.Text(), nullable=False),
        sa.Column("public_key", sa.Text(), nullable=False),
        sa.Column("sign_count", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "spent_challenges",
        sa.Column("challenge", sa.Text(), primary_key=True),
        sa.Column("spent_at", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "push_subscriptions",
        sa.Column("token_id", sa.Text(), primary_key=True),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("p256dh", sa.Text(), nullable=False),
        sa.Column("auth", sa.Text(), nullable=False),
        sa.Column("told", sa.JSON(), nullable=False),
        sa.Column("pushed_at", sa.BigInteger()),
    )


def _name_the_playbooks_of_drafts() -> None:
    op.add_column("approvals", sa.Column("playbooks", sa.JSON()))
    op.execute(
        "UPDATE approvals SET playbooks = "
        "(SELECT playbooks FROM inbound WHERE inbound.id = approvals.inbound_id) "
        "WHERE creator_kind = 'desk'"
    )


def _share_the_queue() -> None:
    """Add snoozes, notes, holds, and since when the customer of merged mails has waited."""
    for name in ("waiting_since", "snoozed_until"):
        op.add_column("inbound", sa.Column(name, sa.BigInteger()))
    op.add_column(
        "inbound",
        sa.Column("snoozed_as_urgent", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.execute(
        "CREATE INDEX inbound_snoozed ON inbound (snoozed_until) WHERE snoozed_until IS NOT NULL"
    )
    op.execute(
        "CREATE INDEX approvals_without_mail ON approvals (status, changed_at) "
        "WHERE inbound_id IS NULL"
    )
    op.execute(
        "UPDATE inbound SET waiting_since = (SELECT min(older.received_at) FROM inbound older "
        "WHERE older.thread_key = inbound.thread_key AND older.joined_to = inbound.id) "
        "WHERE id IN (SELECT joined_to FROM inbound WHERE joined_to IS NOT NULL)"
    )
    op.create_table(
        "notes",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("inbound_id", "author", "text")),
        sa.Column("written_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("notes_inbound", "notes", ["inbound_id"])
    op.create_table(
        "holds",
        sa.Column("reviewer", sa.Text(), primary_key=True),
        sa.Column("item", sa.Text(), nullable=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("opened_at", "until")),
    )
