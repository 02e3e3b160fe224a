"""Requests, playbooks, tasks and lessons. The classifier's stored answers now name requests."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_BATCH_ROWS = 1000
_REQUEST_OF_TOPIC = {
    "address": "address_change",
    "cancellation": "cancel",
    "complaint": "complaint",
    "damage": "damaged",
    "documents": "documents",
    "legal": "complaint",
    "question": "question",
}

_inbound = sa.table(
    "inbound",
    sa.column("seq"),
    sa.column("outcome"),
    sa.column("approval_id"),
    sa.column("overruled_by"),
    *(sa.column(name, sa.JSON) for name in ("answer", "requests", "playbooks", "chosen")),
)


def upgrade() -> None:
    for name in ("requests", "playbooks", "guesses", "chosen"):
        op.add_column("inbound", sa.Column(name, sa.JSON()))
    for name in ("is_urgent", "is_spam", "is_about_an_order"):
        op.add_column(
            "inbound", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for table in ("inbound", "approvals"):
        op.add_column(table, sa.Column("step", sa.Integer(), nullable=False, server_default="0"))
    _create_tasks()
    _create_lessons()
    _learn_from_corrections()
    _name_requests()
    _name_the_status_playbook()


def _create_tasks() -> None:
    texts = ("id", "inbound_id", "request_id", "kind", "detail", "state", "stage")
    op.create_table(
        "tasks",
        sa.Column("seq", _SERIAL, primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("opened_at", sa.BigInteger(), nullable=False),
        sa.Column("closed_at", sa.BigInteger()),
        sa.Column("closed_by", sa.Text()),
        sa.Column("step", sa.Integer()),
    )
    op.create_index("tasks_id", "tasks", ["id"], unique=True)
    op.create_index("tasks_inbound", "tasks", ["inbound_id"])
    op.create_index("tasks_record", "tasks", ["request_id"])
    op.create_index("tasks_state", "tasks", ["state", "seq"])


def _create_lessons() -> None:
    required = ("id", "mailbox", "taught_by", "use")
    optional = ("inbound_id", "import_id", "file", "subject", "text", "model", "reading")
    op.create_table(
        "lessons",
        sa.Column("seq", _SERIAL, primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in required),
        *(sa.Column(name, sa.Text()) for name in optional),
        sa.Column("requests", sa.JSON(), nullable=False),
        sa.Column("taught_at", sa.BigInteger(), nullable=False),
    )
    op.create_index("lessons_id", "lessons", ["id"], unique=True)
    op.create_index("lessons_mailbox", "lessons", ["mailbox", "taught_at"])
    op.create_index("lessons_inbound", "lessons", ["inbound_id"])


def _learn_from_corrections() -> None:
    for name in ("predicted", "requests"):
        op.add_column("corrections", sa.Column(name, sa.JSON()))
    op.execute("""UPDATE corrections SET requests = '["status"]' WHERE kind = 'status_only'""")
    op.execute("""UPDATE corrections SET requests = '["status", "other"]' WHERE requests IS NULL""")
    op.execute(
        """
        INSERT INTO lessons (id, mailbox, inbound_id, requests, taught_by, taught_at, use)
        SELECT 'lsn_' || substr(inbound.id, 4), inbound.mailbox, inbound.id, corrections.requests,
               corrections.corrected_by, corrections.corrected_at, 'waiting'
          FROM corrections
          JOIN inbound ON inbound.id = corrections.inbound_id
          JOIN bodies ON bodies.message_seq = inbound.seq
         ORDER BY corrections.corrected_at
        """
    )


def _name_requests() -> None:
    connection, after = op.get_bind(), -1
    answered = sa.select(_inbound.c.seq, _inbound.c.answer).where(_inbound.c.answer.is_not(None))
    batch = answered.order_by(_inbound.c.seq).limit(_BATCH_ROWS)
    update = _inbound.update().where(_inbound.c.seq == sa.bindparam("its_seq"))
    while rows := connection.execute(batch.where(_inbound.c.seq > after)).all():
        after = rows[-1].seq
        connection.execute(update, [{"its_seq": seq} | _rewritten(old) for seq, old in rows])


def _rewritten(answer: dict[str, Any]) -> dict[str, Any]:
    old = answer.get("classification")
    if old is None:
        return {"answer": answer, "requests": []}
    is_other, topic = old["category"] == "other", old.get("topic")
    requests = [] if is_other else ["status"]
    if is_other or topic:
        requests.append(_REQUEST_OF_TOPIC.get(topic, "other"))
    classification = {
        "found": [{"type": each, "words": old["sentence"]} for each in requests],
        # A topic only explained a stop, so no playbook may answer on its word.
        "is_sure": old["category"] == "status_request" and not topic,
        "language": old["language"],
        "request_id": old.get("request_id"),
    }
    return {"answer": answer | {"classification": classification}, "requests": requests}


def _name_the_status_playbook() -> None:
    """It wrote every card of a desk so far, and was all that a reviewer could choose."""
    approvals = sa.table("approvals", sa.column("id"), sa.column("creator_kind"))
    of_a_desk = sa.select(approvals.c.id).where(approvals.c.creator_kind == "desk")
    is_waiting = (_inbound.c.outcome == "draft") & _inbound.c.approval_id.is_(None)
    drafted = _inbound.update().where(is_waiting | _inbound.c.approval_id.in_(of_a_desk))
    overruled = _inbound.update().where(_inbound.c.overruled_by.is_not(None))
    op.get_bind().execute(drafted, {"playbooks": ["status"]})
    op.get_bind().execute(overruled, {"chosen": {"requests": ["status"]}})
