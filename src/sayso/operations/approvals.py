"""An agent's own drafts, listed and counted."""

from collections import Counter
from datetime import timedelta
from typing import Any

from pydantic import Field
from sqlalchemy import func, select

from sayso.assistant.principal import Principal
from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.office import Office
from sayso.operations.arguments import Arguments
from sayso.store.tables import approvals
from sayso.text import timestamp


class ListApprovals(Arguments):
    """List the drafts that you proposed, newest first, with what has become of each."""

    status: Status | None = Field(default=None, description="Only those in this state.")
    limit: int = Field(default=20, ge=1, le=100)


class ReadStatistics(Arguments):
    """Count the drafts that you proposed lately, by state and by account."""

    days: int = Field(default=30, ge=1, le=3650, description="How far to look back.")


def list_approvals(office: Office, principal: Principal, asked: ListApprovals) -> dict[str, Any]:
    where = [office.policy.visible_to(principal.actor)]
    if asked.status:
        where.append(queries.has_status([asked.status]))
    with office.database.read() as connection:
        found = queries.find(connection, *where, limit=asked.limit + 1, newest_first=True)
    items = [_summary(office, approval) for approval in found[: asked.limit]]
    return {"items": items, "has_more": len(found) > asked.limit}


def read_statistics(office: Office, principal: Principal, asked: ReadStatistics) -> dict[str, Any]:
    since = office.database.now() - timedelta(days=asked.days)
    groups = (approvals.c.status, approvals.c.account)
    query = select(*groups, func.count()).group_by(*groups).order_by(*groups)
    query = query.where(office.policy.visible_to(principal.actor), approvals.c.created_at >= since)
    by_status, by_account = Counter[str](), Counter[str]()
    with office.database.read() as connection:
        for status, account, count in connection.execute(query):
            by_status[status] += count
            by_account[account] += count
    return {
        "days": asked.days,
        "drafts": by_status.total(),
        "by_status": dict(by_status),
        "by_account": dict(by_account),
    }


def _summary(office: Office, approval: Approval) -> dict[str, Any]:
    draft = approval.draft
    return {
        "id": approval.id,
        "status": approval.status.value,
        "channel": draft.channel,
        "account": draft.account,
        "recipient_id": draft.recipient_id,
        "subject": draft.subject,
        "created_at": timestamp(approval.created_at),
        "expires_at": timestamp(approval.expires_at),
        "url": office.config.server.card_url(approval.id),
    }
