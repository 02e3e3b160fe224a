"""Lends mails to the agent, one at a time, and takes back its answers."""

import secrets
from datetime import timedelta

from sqlalchemy import Connection

from sayso.core import Core
from sayso.desk.answer import Answer, checked_answer
from sayso.desk.job import Job, JobResult
from sayso.gate.refusal import conflict
from sayso.inbound import items, model_cap
from sayso.inbound.cases import mails_of
from sayso.inbound.items import Item, Stage
from sayso.store import Transaction

LEASE = timedelta(seconds=10)
MAX_TRIES = 8  # With the backoff below, an outage is waited out for about four minutes.
_UNANSWERED = {"answer": None, "due_at": None, "tries": 0, "lease_id": None}


def lease(core: Core) -> Job | None:
    while item := _take_next(core):
        desk = core.desks[item.mailbox]
        with core.database.read() as connection:
            case = mails_of(connection, item)
        if item.lease_id:
            task = vars(desk.task(case)) | {"local_only": model_cap.is_over(core, item)}
            return Job(id=item.id, lease_id=item.lease_id, is_retry=item.tries > 1, **task)
    return None


def renew(core: Core, leases: dict[str, str]) -> None:
    for job_id, lease_id in leases.items():
        with core.database.write() as transaction:
            if item := _held(transaction.connection, job_id, lease_id):
                items.update(transaction, item, due_at=transaction.now + LEASE)


def finish(core: Core, job_id: str, result: JobResult) -> None:
    with core.database.write() as transaction:
        item = _held(transaction.connection, job_id, result.lease_id)
        if item is None:
            raise conflict("lease_lost", "This job has gone to another worker, or has changed.")
        if result.not_tried:
            again = {"tries": item.tries - 1, "due_at": transaction.now + LEASE}
            items.update(transaction, item, lease_id=None, **again)
            return
        if result.try_later and item.tries < MAX_TRIES:
            backoff = timedelta(seconds=2**item.tries)
            items.update(transaction, item, lease_id=None, due_at=transaction.now + backoff)
            return
        case = mails_of(transaction.connection, item)
        _answered(transaction, item, checked_answer(case, result.classification, result.wording))


def _take_next(core: Core) -> Item | None:
    with core.database.read() as connection:
        if not items.next_due(connection, Stage.CLASSIFY, core.desks, core.database.now()):
            return None
    with core.database.write_aside() as transaction:
        connection, now = transaction.connection, transaction.now
        item = items.next_due(connection, Stage.CLASSIFY, core.desks, now, skip_locked=True)
        if item is None:
            return None
        if item.tries >= MAX_TRIES:  # It may be what kills the worker.
            items.update(transaction, item, stage=Stage.DECIDE, **_UNANSWERED)
        else:
            loan = {"lease_id": secrets.token_hex(8), "due_at": now + LEASE}
            items.update(transaction, item, tries=item.tries + 1, **loan)
        return items.get(connection, item.id)


def _held(connection: Connection, job_id: str, lease_id: str) -> Item | None:
    item = items.get(connection, job_id)
    return item if item and item.stage is Stage.CLASSIFY and item.lease_id == lease_id else None


def _answered(transaction: Transaction, item: Item, answer: Answer) -> None:
    items.send_back(
        transaction,
        item,
        Stage.DECIDE,
        attention=item.attention,
        answer=answer.model_dump(mode="json"),
    )
