"""What the desks have learnt from corrections and imports, and how to undo it."""

from fastapi import APIRouter

from sayso.inbox import lessons
from sayso.inbox.lessons import Lesson
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.schemas import Count, Cursor, Limit, Page, page_of
from sayso.processes.server.context import TheServices

router = APIRouter(prefix="/lessons", tags=["lessons"])


@router.get("")
def list_lessons(
    services: TheServices, reviewer: Reviewer, limit: Limit = 100, cursor: Cursor = ""
) -> Page[Lesson]:
    """What was learnt in the mailboxes that you own, and whether each lesson is in use."""
    mailboxes = services.policy.accounts_of(reviewer)
    with services.database.read() as connection:
        found = lessons.find(connection, mailboxes, limit + 1, int(cursor or 0))
    return page_of(found, limit, lambda lesson: lesson)


@router.post("/undo")
def undo_all_lessons(services: TheServices, reviewer: Reviewer) -> Count:
    """Unlearn everything, on each desk that you approve for."""
    return Count(count=services.corrections.undo_all(reviewer))


@router.post("/{id}/undo")
def undo_lesson(id: str, services: TheServices, reviewer: Reviewer) -> Count:
    """Unlearn one lesson or, given an `import_id`, a whole import."""
    return Count(count=services.corrections.undo(id, reviewer))
