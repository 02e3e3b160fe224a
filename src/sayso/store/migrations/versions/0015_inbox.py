"""The inbox on a phone: search, notes, live settings, passkeys and push."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    _name_the_playbooks_of_drafts()
    _add_settings()
    _add_passkeys_and_push()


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
