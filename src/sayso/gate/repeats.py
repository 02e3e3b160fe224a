"""Knows a request that was made before, so that it makes no second card."""

from sqlalchemy import Connection, bindparam, select

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Proposal
from sayso.gate.status import Status
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals, callbacks, request_keys

MAX_CALLBACKS = 20

_WITH_KEY = Compiled(
    select(request_keys.c.approval_id).filter_by(creator=bindparam("creator"), key=bindparam("key"))
)
# The creator is compared afterwards, or SQLite would walk through all that it ever drafted.
_PENDING_ALIKE = Compiled(
    select(approvals).filter_by(status=Status.PENDING, message_hash=bindparam("digest"))
)


def with_key(connection: Connection, creator: Actor, key: str | None) -> Approval | None:
    rows = _WITH_KEY.rows(connection, {"creator": creator.scope, "key": key}) if key else []
    return queries.get(connection, rows[0]["approval_id"]) if rows else None


def still_pending(transaction: Transaction, proposal: Proposal) -> Approval | None:
    alike = queries.fetch(transaction.connection, _PENDING_ALIKE, digest=proposal.draft.digest())
    # Under other conditions it answers something else, and the older one is about to be withdrawn.
    return next(
        (
            each
            for each in alike
            if (each.creator, each.conditions) == (proposal.creator, proposal.conditions)
            and each.expires_at > transaction.now
        ),
        None,
    )


def note_request(
    transaction: Transaction,
    approval: Approval,
    creator: Actor,
    key: str | None,
    callback_url: str | None,
) -> None:
    """A repeat may come with a key or a callback of its own, and those count as well."""
    connection = transaction.connection
    if key:
        row = {"creator": creator.scope, "key": key, "approval_id": approval.id}
        connection.execute(request_keys.insert().values(row))
    if callback_url:
        urls = connection.scalars(select(callbacks.c.url).filter_by(approval_id=approval.id)).all()
        if callback_url not in urls and len(urls) < MAX_CALLBACKS:
            connection.execute(callbacks.insert().values(approval_id=approval.id, url=callback_url))
