"""What has happened in the database since a chat last looked.

It starts from what waits and then follows the audit log, so it needs no memory across a restart,
and a look costs the same however long the history is.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select

from sayso.gate import queries
from sayso.gate.status import Status
from sayso.inbound import items
from sayso.review.chat.posts import Posts
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import alerts, approvals, audit, audit_head, chat_posts, inbound, restores

_MISSED = timedelta(days=7)
_BATCH = 1000
_RESTORES = select(func.count()).select_from(restores)

# An idle chat runs this and nothing else. It gives a row for each request, and at least one.
_HEADS = Compiled(
    select(
        audit_head.c.seq.label("audit"),
        select(func.max(alerts.c.seq)).scalar_subquery().label("alert"),
        _RESTORES.scalar_subquery().label("restores"),
        chat_posts.c.id.label("request"),
    ).select_from(audit_head.outerjoin(chat_posts, chat_posts.c.subject == bindparam("inbox")))
)
_ENTRIES = Compiled(
    select(audit.c.actor, audit.c.action, audit.c.subject_id).where(
        audit.c.seq > bindparam("after"), audit.c.seq <= bindparam("until")
    )
)


@dataclass
class Happened:
    subjects: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    requests_changed: bool = False
    absences_changed: bool = False
    reviewer_acted: bool = False
    has_more: bool = False
    was_restored: bool = False  # The database went back in time, and the positions mean nothing.


class News:
    def __init__(self, database: Database, posts: Posts) -> None:
        self._database, self._posts = database, posts
        self._audit_seq = self._alert_seq = self._restores = 0
        self._requests: set[str | None] = set()

    def start(self, first_started: datetime) -> list[str]:
        """The ids of all that waits, or that the chat shows as waiting."""
        missed_since = max(first_started, self._database.now() - _MISSED)
        is_open = queries.has_status((Status.PENDING, Status.SEND_UNKNOWN))
        missed = (approvals.c.status == Status.EXPIRED) & (approvals.c.changed_at > missed_since)
        waiting = (
            select(approvals.c.id).where(is_open).order_by(approvals.c.seq),
            select(approvals.c.id).where(missed, approvals.c.inbound_id.is_(None)),
            select(inbound.c.id).where(items.IS_OPEN_STOP).order_by(inbound.c.seq),
            select(inbound.c.id).where(items.IS_WAITING).order_by(inbound.c.seq),
        )
        with self._database.snapshot() as connection:
            self._audit_seq = connection.execute(select(audit_head.c.seq)).scalar_one()
            self._restores = connection.execute(_RESTORES).scalar_one()
            subjects = [subject for query in waiting for subject in connection.scalars(query)]
        return subjects + [post.subject for post in self._posts.live()]

    def read(self) -> Happened:
        happened = Happened()
        with self._database.read() as connection:
            rows = _HEADS.rows(connection, {"inbox": self._posts.inbox})
            heads, requests = rows[0], {row["request"] for row in rows}
            until = min(heads["audit"], self._audit_seq + _BATCH)
            if until > self._audit_seq:
                entries = _ENTRIES.rows(connection, {"after": self._audit_seq, "until": until})
                happened.subjects = [entry["subject_id"] for entry in entries]
                happened.absences_changed = any(e["action"].startswith("away.") for e in entries)
                happened.reviewer_acted = any(e["actor"].startswith("reviewer:") for e in entries)
            if (newest_alert := heads["alert"] or 0) > self._alert_seq:
                happened.alerts = self._open_alerts(connection, newest_alert)
        happened.requests_changed = requests != self._requests
        happened.was_restored = heads["restores"] != self._restores
        happened.has_more = until < heads["audit"]
        self._audit_seq, self._alert_seq, self._requests = until, newest_alert, requests
        return happened

    def _open_alerts(self, connection: Connection, newest: int) -> list[str]:
        seq = alerts.c.seq
        query = select(seq).where(seq > self._alert_seq, seq <= newest).filter_by(cleared_at=None)
        return [str(each) for each in connection.scalars(query.order_by(seq))]
