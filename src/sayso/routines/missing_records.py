"""Has mail judged again that stopped only because its record was missing, once that is there."""

import json
import math

from sqlalchemy import Text, cast, select

from sayso.core import Core
from sayso.desk.decision import Desk
from sayso.desk.reasons import Reason
from sayso.desk.record import Extent, SourceUnavailable
from sayso.gate import audit
from sayso.gate.actor import SERVER
from sayso.inbound import items
from sayso.inbound.items import Stage
from sayso.inbound.settling import decide
from sayso.store.tables import inbound

_TRIES_A_ROUND = 50
_BACKOFF = 1.25  # A source that cannot tell of a change is asked at ever longer intervals.

# A number with no telling word beside it counts as an id only while it has a record.
_MISSING = (Reason.NO_MATCHING_RECORD, Reason.MISSING_REQUEST_ID, Reason.MISSING_STATUS)
_STOPS = select(inbound.c.id, inbound.c.mailbox, inbound.c.received_at).where(
    items.IS_OPEN_STOP, cast(inbound.c.reasons, Text).in_([json.dumps([each]) for each in _MISSING])
)


class MissingRecords:
    """Tries each such stop quietly whenever its records may have changed, and after a restart."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._tried: dict[str, object] = {}  # By item: the state of its records at the last try.

    def look_again(self) -> None:
        core = self._core
        with core.database.read() as connection:
            stops = connection.execute(_STOPS).all()
        mailboxes = {stop.mailbox for stop in stops} & core.desks.keys()
        extents = {mailbox: _extents(core.desks[mailbox]) for mailbox in mailboxes}
        states, now = {}, core.database.now()
        for stop in stops:
            if sources := extents.get(stop.mailbox):
                minutes = max(1, (now - stop.received_at).total_seconds() / 60)
                interval = int(math.log(minutes, _BACKOFF)) if None in sources else None
                states[stop.id] = (sources, interval)
        self._tried = {key: state for key, state in self._tried.items() if states.get(key) == state}
        for item_id in [each for each in states if each not in self._tried][:_TRIES_A_ROUND]:
            self._try(item_id)
            self._tried[item_id] = states[item_id]

    def _try(self, item_id: str) -> None:
        core = self._core
        with core.database.read() as connection:
            item = items.get(connection, item_id)
        if item is None or not item.is_open_stop or item.is_erased:
            return
        decision = decide(core, item)
        if decision.match is None or Reason.MISSING_STATUS in decision.reasons:
            return
        with core.database.write() as transaction:
            if items.get(transaction.connection, item_id) == item:
                audit.record(transaction, SERVER, "mail.rerun", item_id)
                items.send_back(transaction, item, Stage.DECIDE)


def _extents(desk: Desk) -> list[Extent | None]:
    """One for each of the desk's sources. Empty while one of them is down."""
    try:
        return [source.extent() for source in desk.sources.by_name.values()]
    except SourceUnavailable:
        return []
