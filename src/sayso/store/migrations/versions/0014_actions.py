"""Actions: the result of a send, and the tools that the courier has published."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("result", sa.JSON()))
