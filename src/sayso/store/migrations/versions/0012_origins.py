"""Where credentials, request keys and known recipients came from; a fair queue; provider pauses."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for table, name in (
        ("tokens", "made_with"),
        ("turns", "token_id"),
        ("chat_enrolments", "token_id"),
        ("request_keys", "request_hash"),
        ("inbound", "saved_reply"),
    ):
        op.add_column(table, sa.Column(name, sa.Text()))
    op.execute("UPDATE chat_enrolments SET token_id = surface || ':' || reviewer")
    op.add_column("grants", sa.Column("paused_until", sa.BigInteger()))
    op.add_column(
        "inbound", sa.Column("mails_ahead", sa.Integer(), nullable=False, server_default="0")
    )
    op.create_index("tokens_made_with", "tokens", ["made_with"])
    op.create_index("inbound_stage_order", "inbound", ["stage", "mails_ahead", "seq"])
    op.create_index("inbound_record", "inbound", ["request_id", "seq"])
    _keep_acquaintances_by_account()


def _keep_acquaintances_by_account() -> None:
    key = ["channel", "recipient", "account"]
    op.add_column(
        "acquaintances", sa.Column("account", sa.Text(), nullable=False, server_default="")
    )
    if op.get_bind().dialect.name == "postgresql":  # In place, so that the roles keep their rights.
        op.drop_constraint("acquaintances_pkey", "acquaintances")
        op.create_primary_key("acquaintances_pkey", "acquaintances", key)
    else:
        op.rename_table("acquaintances", "old_acquaintances")
        op.create_table(
            "acquaintances",
            sa.Column("channel", sa.Text(), nullable=False),
            sa.Column("recipient", sa.Text(), nullable=False),
            sa.Column("domain", sa.Text(), nullable=False),
            sa.Column("account", sa.Text(), nullable=False, server_default=""),
            sa.PrimaryKeyConstraint(*key),
        )
        op.execute("INSERT INTO acquaintances SELECT * FROM old_acquaintances")
        op.drop_table("old_acquaintances")
    op.execute(
        """
        INSERT INTO acquaintances (channel, recipient, domain, account)
        SELECT DISTINCT known.channel, known.recipient, known.domain, approvals.account
          FROM approvals
          JOIN acquaintances AS known
            ON known.channel = approvals.channel AND known.recipient = lower(approvals.recipient_id)
         WHERE approvals.status = 'sent'
        """
    )
