"""Recognises a request that was made before, so that it makes no second card."""

from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import Connection, bindparam, select

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Proposal
from sayso.gate.refusal import Refusal
from sayso.gate.status import OPEN, UNCLAIMED, Status
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals, callbacks, request_keys

MAX_CALLBACKS = 20
RENEWAL_STANDS_FOR = timedelta(days=1)  # After it was sent.

_WITH_KEY = Compiled(
    select(request_keys).filter_by(creator=bindparam("creator"), key=bindparam("key"))
)
# The creator is compared afterwards, or SQLite would walk through all that it ever drafted.
_PENDING_ALIKE = Compiled(
    select(approvals).filter_by(status=Status.PENDING, message_hash=bindparam("digest"))
)
_RENEWED_ALIKE = Compiled(
    select(approvals).where(
        approvals.c.renewed_by.is_not(None),
        (approvals.c.proposed_hash == bindparam("likeness"))
        | (approvals.c.message_hash == bindparam("digest")),
    )
)


def find_by_key(
    connection: Connection,
    creator: Actor,
    key: str | None,
    request_hash: str | None = None,
    fits: Callable[[Approval], bool] = lambda _: True,
) -> Approval | None:
    """The approval that this request made before. Refuses a key that another request used.

    For a key that was stored without a hash, `fits` tells by its approval whether it is the same.
    """
    rows = _WITH_KEY.rows(connection, {"creator": creator.scope, "key": key}) if key else []
    first = queries.get(connection, rows[0]["approval_id"]) if rows else None
    if first is None:
        return None
    stored = rows[0]["request_hash"]
    if (stored == request_hash) if stored and request_hash else fits(first):
        return first
    problem = f"This key was used for another request, which made {first.id}. Nothing was drafted."
    fix = "Give a new message a new key. To learn what became of the first, get it by its id."
    raise Refusal(
        409, "conflict", problem, field="Idempotency-Key", reason="key_reused", required_action=fix
    )


def find_pending_duplicate(transaction: Transaction, proposal: Proposal) -> Approval | None:
    """A pending approval of the same draft, creator and conditions."""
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


def find_renewal(transaction: Transaction, proposal: Proposal) -> Approval | None:
    """The renewal of this very draft, if it is under way or has just been sent.

    An agent that was told "expired" may propose again, unaware that an approver has renewed it.
    """
    now, draft = transaction.now, proposal.draft
    hashes = {"likeness": draft.likeness(), "digest": draft.digest()}
    for each in queries.fetch(transaction.connection, _RENEWED_ALIKE, **hashes):
        is_fresh = each.status is Status.SENT and now < each.changed_at + RENEWAL_STANDS_FOR
        has_run_out = each.status in UNCLAIMED and each.ends_at <= now
        is_live = each.status in OPEN and not has_run_out
        is_the_same = (each.creator, each.conditions) == (proposal.creator, proposal.conditions)
        if is_the_same and (is_live or is_fresh):
            return each
    return None


def record_request(
    transaction: Transaction,
    approval: Approval,
    creator: Actor,
    key: str | None,
    request_hash: str | None,
    callback_url: str | None,
) -> None:
    """Store a request's key and callback. Those of a repeated request count as well."""
    connection = transaction.connection
    if key:
        row = {"creator": creator.scope, "key": key, "approval_id": approval.id}
        connection.execute(request_keys.insert().values(**row, request_hash=request_hash))
    if callback_url:
        urls = connection.scalars(select(callbacks.c.url).filter_by(approval_id=approval.id)).all()
        if callback_url not in urls and len(urls) < MAX_CALLBACKS:
            connection.execute(callbacks.insert().values(approval_id=approval.id, url=callback_url))
