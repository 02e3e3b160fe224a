"""Reading approvals."""

import json
import re
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from sayso.gate.actor import Actor
from sayso.gate.approval import ID_PATTERN, Approval, Conditions
from sayso.gate.draft import Attachment, Draft
from sayso.gate.status import Status
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals

_BY_ID = Compiled(select(approvals).where(approvals.c.id == bindparam("id")))
_NONE = Conditions()
_DRAFT_TEXTS = ("channel", "account", "recipient_id", "subject", "message_text")


def get(connection: Connection, approval_id: str) -> Approval | None:
    if not re.fullmatch(ID_PATTERN, approval_id):
        return None
    return next(iter(fetch(connection, _BY_ID, id=approval_id)), None)


def fetch(connection: Connection, query: Compiled, **values: object) -> list[Approval]:
    """The approvals that a compiled query returns."""
    return [_approval(row) for row in query.rows(connection, values)]


def find(
    connection: Connection,
    *where: ColumnElement[bool],
    limit: int | None = None,
    newest_first: bool = False,
) -> list[Approval]:
    """The approvals that meet these conditions, oldest first by default."""
    order = approvals.c.seq.desc() if newest_first else approvals.c.seq
    query = select(approvals).where(*where).order_by(order).limit(limit)
    return [_approval(row._asdict()) for row in connection.execute(query)]


def newest_version(connection: Connection, approval: Approval) -> Approval:
    """The last of the edits or fresh drafts that have replaced it, or else itself."""
    while (later := get(connection, approval.superseded_by or "")) and later.seq > approval.seq:
        approval = later
    return approval


def is_same_reply(approval: Approval) -> ColumnElement[bool]:
    """The condition for the drafts of one reply to a mail. A confirmation is another reply."""
    return (approvals.c.inbound_id == approval.inbound_id) & (approvals.c.step == approval.step)


def created_by(creator: Actor) -> ColumnElement[bool]:
    return (approvals.c.creator_kind == creator.kind) & (approvals.c.created_by == creator.name)


def owned_by(creator: Actor) -> ColumnElement[bool]:
    """The condition for a creator's own drafts. An agent's are separate for each person."""
    return created_by(creator) & (approvals.c.created_for == creator.person)


def has_status(statuses: Iterable[Status]) -> ColumnElement[bool]:
    return approvals.c.status.in_(sorted(statuses))


def has_status_unindexed(*statuses: Status) -> ColumnElement[bool]:
    """Like `has_status`, for a query that has a better index.

    Adding "" keeps SQLite off the status index, where it would walk through all that was ever sent.
    """
    return (approvals.c.status + "").in_(sorted(statuses))


def _approval(values: dict[str, Any]) -> Approval:
    """Build an approval from its row, even a damaged one."""
    texts = {name: str(values.pop(name)) for name in _DRAFT_TEXTS}
    attachments, details, conditions = map(values.pop, ("attachments", "details", "conditions"))
    try:
        draft = Draft(
            **texts,
            attachments=tuple(Attachment(**file) for file in json.loads(attachments)),
            details=dict(json.loads(details)),
        )
        values["conditions"] = (
            _NONE if conditions == "{}" else Conditions.model_validate_json(conditions)
        )
    except (TypeError, ValueError, RecursionError):
        # This fails its hash, and so is cancelled like any other changed draft.
        draft = Draft(**texts, attachments=(), details={"damaged": True})
        values["conditions"] = _NONE
    values.update(status=Status(values["status"]), draft=draft)
    return Approval(**values)
