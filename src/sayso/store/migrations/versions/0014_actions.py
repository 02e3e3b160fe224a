"""Actions: the result of a send, and the tools that the courier has published."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("result", sa.JSON()))
    op.add_column("tasks", sa.Column("action_id", sa.Text()))
    is_action = sa.text("step = -1")
    only: dict[str, Any] = {"sqlite_where": is_action, "postgresql_where": is_action}
    op.create_index("approvals_actions", "approvals", ["thread_key"], unique=False, **only)
