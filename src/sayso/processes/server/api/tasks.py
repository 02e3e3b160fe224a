"""The steps that replies have promised, and that a person has to take."""

from fastapi import APIRouter

from sayso.inbox import tasks
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.mail_schemas import TaskRecord
from sayso.processes.server.api.schemas import Listed
from sayso.processes.server.context import TheServices
from sayso.store.tables import inbound

router = APIRouter(prefix="/tasks", tags=["tasks"])


@router.get("")
def list_open_tasks(services: TheServices, reviewer: Reviewer) -> Listed[TaskRecord]:
    """Those of the mailboxes that you own: the urgent first, and then the oldest."""
    theirs = inbound.c.mailbox.in_(services.policy.accounts_of(reviewer))
    with services.database.read() as connection:
        found = tasks.find(connection, theirs, tasks.IS_OPEN)
    found.sort(key=lambda task: not task.is_urgent)
    return Listed(items=[TaskRecord.of(task) for task in found])


@router.post("/{id}/done")
def finish_task(id: str, services: TheServices, reviewer: Reviewer) -> TaskRecord:
    """Say that it is done. The desk makes the confirmation's card, which still needs approval."""
    return TaskRecord.of(services.stops.finish_task(id, reviewer))


@router.post("/{id}/drop")
def drop_task(id: str, services: TheServices, reviewer: Reviewer) -> TaskRecord:
    """Close it with no confirmation."""
    return TaskRecord.of(services.stops.drop_task(id, reviewer))
