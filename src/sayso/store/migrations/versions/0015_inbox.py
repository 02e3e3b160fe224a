"""The inbox on a phone: search, notes, live settings, passkeys and push."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    _add_settings()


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
