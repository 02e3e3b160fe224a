"""The inbox on a phone: search, notes, live settings, passkeys and push."""

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    pass
