"""A change of an approval, as the audit log tells it and as a receiver reads it."""

import json
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.state_words import state_in_words
from sayso.gate.status import STILL_WAITING, Status, Until
from sayso.store import AnyRow

_STATUS_OF = {f"approval.{status}": status for status in Status}


@dataclass(frozen=True)
class Event:
    seq: int
    link: str  # Its hash in the audit chain, which no other event shares.
    at: datetime
    approval: Approval  # With the status and reason of that moment.
    versions: tuple[str, ...]  # Its id, and those of the drafts that it replaced, newest first.

    def ends_the_wait(self, until: Until) -> bool:
        """An edit ends nothing: the wait passes to the new version."""
        status = self.approval.status
        has_successor = status is Status.SUPERSEDED and self.approval.superseded_by
        return status not in STILL_WAITING[until] and not has_successor

    def body(self) -> str:
        """Ids and states only. The message stays behind the API's checks on who may read it."""
        approval = self.approval
        is_superseded = approval.status is Status.SUPERSEDED
        data = {
            "id": approval.id,
            "first_id": self.versions[-1],
            "status": approval.status,
            "status_text": state_in_words(approval),
            "reason": approval.reason,
            "channel": approval.draft.channel,
            "account": approval.draft.account,
            "message_hash": approval.message_hash,
            "created_by": approval.created_by,
            "supersedes": approval.supersedes,
            "superseded_by": approval.superseded_by if is_superseded else None,
        }
        timestamp = self.at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        event = {"type": f"approval.{approval.status}", "timestamp": timestamp, "data": data}
        return json.dumps(event, separators=(",", ":"))


def event_in(connection: Connection, entry: AnyRow) -> Event | None:
    """None for an audit entry about anything else."""
    status = _STATUS_OF.get(entry.action)
    if status is None or not (approval := queries.get(connection, entry.subject_id)):
        return None
    then = replace(approval, status=status, reason=json.loads(entry.data).get("reason"))
    return Event(entry.seq, entry.hash, entry.at, then, _versions(connection, approval))


def _versions(connection: Connection, approval: Approval) -> tuple[str, ...]:
    ids = [approval.id]
    while (
        older := queries.get(connection, approval.supersedes or "")
    ) and older.seq < approval.seq:
        approval = older
        ids.append(approval.id)
    return tuple(ids)
