"""The mail that came to the desks, and what a person can do with a stop."""

from functools import partial
from typing import Literal

from fastapi import APIRouter

from sayso.desk.reasons import Outcome
from sayso.gate.actor import Actor
from sayso.inbox import conversations
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.schemas import (
    ApprovalRecord,
    Count,
    Cursor,
    Ids,
    InboundRecord,
    Limit,
    Listed,
    NewText,
    Page,
    Pick,
    SavedReply,
    Timeout,
    page_of,
)
from sayso.processes.server.context import TheServer, TheServices

router = APIRouter(prefix="/inbound", tags=["inbound"])


@router.get("")
def list_inbound(
    services: TheServices,
    reviewer: Reviewer,
    outcome: Outcome | Literal[""] = "",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Page[InboundRecord]:
    """The mail of the mailboxes that you own, ignored mail too."""
    mailboxes = services.policy.accounts_of(reviewer)
    with services.database.read() as connection:
        found = conversations.newest(
            connection, mailboxes, outcome or None, int(cursor or 0), limit + 1
        )
    return page_of(found, limit, InboundRecord.of)


@router.post("/handled")
def mark_all_handled(body: Ids, services: TheServices, reviewer: Reviewer) -> Count:
    """Take several stops out of the queue. One that has moved on meanwhile is not counted."""
    return Count(count=services.stops.mark_all_handled(body.ids, reviewer))


@router.post("/draft-again")
def draft_all_again(services: TheServices, reviewer: Reviewer) -> Count:
    """Fresh cards for the mail of your desks whose reply has expired, or that waits for one."""
    return Count(count=services.stops.draft_all_again(reviewer))


@router.get("/{id}")
async def get_inbound(
    id: str, server: TheServer, reviewer: Reviewer, timeout: Timeout = 0
) -> InboundRecord:
    """One mail. With `timeout`, as soon as the desk has judged it."""
    look = partial(_record, id, server.services, reviewer)
    return await server.watch(look, lambda record: record.outcome is not None, timeout)


@router.post("/{id}/handled")
def mark_handled(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Take a stop out of the queue."""
    services.stops.mark_handled(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/rerun")
def run_again(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Have the desk judge a stop again, on the records as they are now."""
    services.stops.run_again(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/status-only")
def only_asks_for_status(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Overrule the classifier, where it alone stopped the mail."""
    services.stops.only_asks_for_status(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/reply", status_code=201)
def write_reply(
    id: str, body: NewText, services: TheServices, reviewer: Reviewer
) -> ApprovalRecord:
    """Draft your own reply to a stop. It still needs approval."""
    return ApprovalRecord.of(services.stops.write_reply(id, reviewer, body.message_text))


@router.post("/{id}/pick")
def pick_record(id: str, body: Pick, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Have the desk judge a stop as if it had named one of the sender's records."""
    services.stops.pick_record(id, reviewer, body.request_id)
    return _record(id, services, reviewer)


@router.post("/{id}/ask-for-number", status_code=201)
def ask_for_number(id: str, services: TheServices, reviewer: Reviewer) -> ApprovalRecord:
    """Draft a reply that asks for the number. It still needs approval."""
    return ApprovalRecord.of(services.stops.ask_for_number(id, reviewer))


@router.get("/{id}/saved-replies")
def list_saved_replies(id: str, services: TheServices, reviewer: Reviewer) -> Listed[str]:
    """The names of its desk's saved replies."""
    return Listed(items=services.stops.saved_replies(services.stops.get(id, reviewer)))


@router.post("/{id}/saved-reply", status_code=201)
def use_saved_reply(
    id: str, body: SavedReply, services: TheServices, reviewer: Reviewer
) -> ApprovalRecord:
    """Draft one of the saved replies. It still needs approval."""
    return ApprovalRecord.of(services.stops.use_saved_reply(id, reviewer, body.name))


@router.post("/{id}/make-card")
def make_card(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Have the desk make the card that a mail is waiting for, whatever the hour."""
    services.stops.make_card(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/take")
def take(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Tell the team that you have this stop. It locks nobody out."""
    services.stops.take(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/release")
def release(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Say that nobody has this stop."""
    services.stops.release(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/second-issue")
def report_second_issue(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Say that its card was rejected for a second issue, which counts as a correction."""
    services.stops.report_second_issue(id, reviewer)
    return _record(id, services, reviewer)


@router.post("/{id}/ignore-sender")
def ignore_sender(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Ignore this sender's open stops and all their further mail."""
    services.stops.ignore_sender(id, reviewer)
    return _record(id, services, reviewer)


def _record(conversation_id: str, services: ServerServices, reviewer: Actor) -> InboundRecord:
    return InboundRecord.of(services.stops.get(conversation_id, reviewer))
