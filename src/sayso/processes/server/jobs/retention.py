"""Erases text once it is older than the config allows, and nothing is open that needs it."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, get_args

from sqlalchemy import Select, Table, exists, select

from sayso.assistant.turns import State
from sayso.desk.reasons import Outcome
from sayso.gate.actor import Actor
from sayso.inbox import erasure
from sayso.inbox.conversations import IS_WAITING
from sayso.inbox.erasure import BATCH_ROWS, IS_OPEN, LINE_IS_KEPT
from sayso.inbox.services import Services
from sayso.inbox.tasks import HAS_UNFINISHED_TASK
from sayso.store import Database, Transaction
from sayso.store.compaction import compact
from sayso.store.tables import (
    DRAFT_IS_KEPT,
    MESSAGE_IS_KEPT,
    approvals,
    inbound,
    lessons,
    messages,
    turns,
)
from sayso.store.tables import conversation_lines as lines

RETENTION = Actor("system", "retention")

_BATCH_PAUSE_SECONDS = 0.05  # SQLite's waiting writers poll, and would miss a shorter gap.

# Mails that are judged together share their outcome and their reply.
_CONVERSATION_IS_OPEN = exists().where(
    inbound.c.seq == messages.c.seq,
    inbound.c.outcome.is_(None)
    | IS_WAITING
    | HAS_UNFINISHED_TASK
    | ((inbound.c.outcome == Outcome.MANUAL_REVIEW) & inbound.c.handled_at.is_(None))
    | exists().where(approvals.c.id == inbound.c.approval_id, IS_OPEN),
)


def erase_old_text(services: Services) -> int:
    """Erase all that is due, and return the number of records."""
    days = services.config.retention.erase_after_days
    if days is None:
        return 0
    database = services.database
    before = database.now() - timedelta(days=days)
    count = (
        _in_batches(database, _old_drafts(before), _erase_drafts)
        + _in_batches(database, _old_mail(before), _erase_mail)
        + _in_batches(database, _old_lines(before), _erase_lines)
        + _in_batches(database, _old_turns(before), partial(_delete, turns))
        + _in_batches(database, _old_imports(before), partial(_delete, lessons))
    )
    if count:
        compact(database)
    return count


def _old_drafts(before: datetime) -> Select[Any]:
    is_old = (approvals.c.created_at < before) & (approvals.c.changed_at < before)
    query = select(approvals.c.id).where(DRAFT_IS_KEPT, is_old, ~IS_OPEN)
    return query.order_by(approvals.c.created_at)


def _old_mail(before: datetime) -> Select[Any]:
    query = select(messages.c.seq).where(MESSAGE_IS_KEPT, messages.c.received_at < before)
    return query.where(~_CONVERSATION_IS_OPEN).order_by(messages.c.received_at)


def _old_lines(before: datetime) -> Select[Any]:
    return select(lines.c.seq).where(lines.c.at < before, LINE_IS_KEPT).order_by(lines.c.at)


def _old_turns(before: datetime) -> Select[Any]:
    return select(turns.c.seq).where(turns.c.state.in_(get_args(State)), turns.c.deadline < before)


def _old_imports(before: datetime) -> Select[Any]:
    is_imported = lessons.c.inbound_id.is_(None)  # Any other lesson goes with its mail.
    return select(lessons.c.seq).where(is_imported, lessons.c.taught_at < before)


def _in_batches(
    database: Database, due: Select[Any], erase: Callable[[Transaction, list[Any]], int]
) -> int:
    """Erase the rows that `due` selects, pausing between batches to let other writers in."""
    with database.read() as connection:
        if connection.execute(due.limit(1)).first() is None:
            return 0
    count = 0
    while True:
        with database.write() as transaction:
            batch = list(transaction.connection.scalars(due.limit(BATCH_ROWS)))
            erased = erase(transaction, batch) if batch else 0
        if not erased:
            return count
        count += erased
        time.sleep(_BATCH_PAUSE_SECONDS)


def _erase_drafts(transaction: Transaction, ids: list[str]) -> int:
    return erasure.erase_drafts(transaction, ids, RETENTION)


def _erase_mail(transaction: Transaction, seqs: list[int]) -> int:
    light = erasure.first_few_megabytes(transaction.connection, seqs)
    erasure.erase_mail(transaction, light, RETENTION)
    return len(light)


def _erase_lines(transaction: Transaction, seqs: list[int]) -> int:
    erasure.erase_lines(transaction, seqs)
    return len(seqs)


def _delete(table: Table, transaction: Transaction, seqs: list[int]) -> int:
    return transaction.connection.execute(table.delete().where(table.c.seq.in_(seqs))).rowcount
