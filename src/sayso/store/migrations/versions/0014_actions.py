"""Actions: the result of a send, and the tools that the courier has published."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("result", sa.JSON()))
    op.add_column("approvals", sa.Column("deadline", sa.BigInteger()))
    for name in ("renewed_by", "proposed_hash", "created_with", "agent_reason", "agent_mail"):
        op.add_column("approvals", sa.Column(name, sa.Text()))
    op.execute("UPDATE approvals SET proposed_hash = message_hash")
    op.create_index("approvals_hash", "approvals", ["message_hash"])
    op.create_index("approvals_proposed", "approvals", ["proposed_hash"])
    op.execute(
        "CREATE INDEX approvals_renewed ON approvals (renewed_by) WHERE renewed_by IS NOT NULL"
    )
    op.add_column("tasks", sa.Column("action_id", sa.Text()))
    is_action = sa.text("step = -1")
    only: dict[str, Any] = {"sqlite_where": is_action, "postgresql_where": is_action}
    op.create_index("approvals_actions", "approvals", ["thread_key"], unique=False, **only)
    op.create_table(
        "tool_lists",
        sa.Column("account", sa.Text(), primary_key=True),
        sa.Column("tools", sa.JSON(), nullable=False),
    )
