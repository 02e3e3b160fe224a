"""A clock that was ahead and is put right leaves leases and retries far in the future."""

from datetime import datetime, timedelta

from sayso.gate.claims import LEASE
from sayso.store import Database
from sayso.store.tables import approvals, inbound

_JITTER = timedelta(seconds=2)


class Timers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last: datetime | None = None

    def follow_the_clock(self) -> None:
        """At the start too, since it may have been put back. An early retry is harmless."""
        now = self._database.now()
        if self._last is None or now < self._last - _JITTER:
            self._pull_in()
        self._last = now

    def _pull_in(self) -> None:
        is_capped = approvals.c.reason.is_not_distinct_from("capped")
        with self._database.write() as transaction:
            latest = transaction.now + 2 * LEASE
            for timer, *only in (
                (approvals.c.lease_until, approvals.c.status == "sending"),
                (approvals.c.due_at, ~is_capped),
                (inbound.c.due_at,),
            ):
                late = timer.table.update().where(timer > latest, *only)
                transaction.connection.execute(late.values({timer.name: transaction.now}))
