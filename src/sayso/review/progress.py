"""Whether stored mail moves on through sorting, classifying and deciding."""

import threading
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, select

from sayso.config import Config
from sayso.inbound.items import Stage
from sayso.inbound.stored import Kind
from sayso.store.tables import inbound, messages

SORT = "sort"
STALLED_AFTER = timedelta(minutes=5)  # Longer than any backoff of one mail.

_Mark = tuple[int, int]  # The first mail in line, and its tries.


def lines(config: Config) -> dict[str, tuple[Table, ColumnElement[bool]]]:
    """The rows that wait for each step. Nobody works on those of a mailbox that is gone."""
    unsorted = (messages.c.kind == Kind.UNSORTED) & messages.c.mailbox.in_(list(config.mailboxes))
    has_desk = inbound.c.mailbox.in_([desk.mailbox for desk in config.desks.values()])
    return {SORT: (messages, unsorted)} | {
        stage.value: (inbound, (inbound.c.stage == stage) & has_desk)
        for stage in (Stage.CLASSIFY, Stage.DECIDE)
    }


class Progress:
    """Each step takes mail in order, so it has stalled when the first in line stays the same.

    A mail's age would not tell: a backlog is old and healthy.
    """

    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, _Mark], datetime] = {}
        self._one_at_a_time = threading.Lock()

    def stalled(
        self, config: Config, connection: Connection, now: datetime, excused: Collection[str]
    ) -> list[str]:
        marks = [
            (step, mark)
            for step, line in lines(config).items()
            if step not in excused and (mark := _first_in_line(connection, *line))
        ]
        with self._one_at_a_time:
            seen = self._first_seen = {
                each: min(self._first_seen.get(each, now), now) for each in marks
            }
        return [step for (step, _), at in seen.items() if now - at > _patience(config, step)]


def _first_in_line(
    connection: Connection, table: Table, waits: ColumnElement[bool]
) -> _Mark | None:
    query = select(table.c.seq, table.c.tries).where(waits).order_by(table.c.seq).limit(1)
    row = connection.execute(query).first()
    return (row.seq, row.tries) if row else None


def _patience(config: Config, step: str) -> timedelta:
    asks_model = step == Stage.CLASSIFY and any(desk.uses_model for desk in config.desks.values())
    if asks_model and config.model:  # One answer classifies, and one words the reply.
        return STALLED_AFTER + 2 * timedelta(seconds=config.model.timeout_seconds)
    return STALLED_AFTER
