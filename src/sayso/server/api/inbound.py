"""The mail that came to the desks, and what a person can do with a stop."""

from functools import partial
from typing import Literal

from fastapi import APIRouter

from sayso.desk.reasons import Outcome
from sayso.gate.actor import Actor
from sayso.inbound import items
from sayso.office import Office
from sayso.server.api.access import Reviewer
from sayso.server.api.shapes import (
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
from sayso.server.context import TheOffice, TheServer

router = APIRouter(prefix="/inbound", tags=["inbound"])


@router.get("")
def list_inbound(
    office: TheOffice,
    reviewer: Reviewer,
    outcome: Outcome | Literal[""] = "",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Page[InboundRecord]:
    """The mail of the mailboxes that you own, ignored mail too."""
    mailboxes = office.policy.accounts_of(reviewer)
    with office.database.read() as connection:
        found = items.newest(connection, mailboxes, outcome or None, int(cursor or 0), limit + 1)
    return page_of(found, limit, InboundRecord.of)


@router.post("/handled")
def mark_all_handled(body: Ids, office: TheOffice, reviewer: Reviewer) -> Count:
    """Take several stops out of the queue. One that has moved on meanwhile is not counted."""
    return Count(count=office.stops.mark_all_handled(body.ids, reviewer))


@router.post("/draft-again")
def draft_all_again(office: TheOffice, reviewer: Reviewer) -> Count:
    """Fresh cards for the mail of your desks whose reply has expired, or that waits for one."""
    return Count(count=office.stops.draft_all_again(reviewer))


@router.get("/{id}")
async def get_inbound(
    id: str, server: TheServer, reviewer: Reviewer, timeout: Timeout = 0
) -> InboundRecord:
    """One mail. With `timeout`, as soon as the desk has judged it."""
    look = partial(_record, id, server.office, reviewer)
    return await server.watch(look, lambda record: record.outcome is not None, timeout)


@router.post("/{id}/handled")
def mark_handled(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Take a stop out of the queue."""
    office.stops.mark_handled(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/rerun")
def run_again(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Have the desk judge a stop again, on the records as they are now."""
    office.stops.run_again(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/status-only")
def only_asks_for_status(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Overrule the classifier, where it alone stopped the mail."""
    office.stops.only_asks_for_status(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/reply", status_code=201)
def write_reply(id: str, body: NewText, office: TheOffice, reviewer: Reviewer) -> ApprovalRecord:
    """Draft your own reply to a stop. It still needs approval."""
    return ApprovalRecord.of(office.stops.write_reply(id, reviewer, body.message_text))


@router.post("/{id}/pick")
def pick_record(id: str, body: Pick, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Have the desk judge a stop as if it had named one of the sender's records."""
    office.stops.pick_record(id, reviewer, body.request_id)
    return _record(id, office, reviewer)


@router.post("/{id}/ask-for-number", status_code=201)
def ask_for_number(id: str, office: TheOffice, reviewer: Reviewer) -> ApprovalRecord:
    """Draft a reply that asks for the number. It still needs approval."""
    return ApprovalRecord.of(office.stops.ask_for_number(id, reviewer))


@router.get("/{id}/saved-replies")
def list_saved_replies(id: str, office: TheOffice, reviewer: Reviewer) -> Listed[str]:
    """The names of its desk's saved replies."""
    return Listed(items=office.stops.saved_replies(office.stops.get(id, reviewer)))


@router.post("/{id}/saved-reply", status_code=201)
def use_saved_reply(
    id: str, body: SavedReply, office: TheOffice, reviewer: Reviewer
) -> ApprovalRecord:
    """Draft one of the saved replies. It still needs approval."""
    return ApprovalRecord.of(office.stops.use_saved_reply(id, reviewer, body.name))


@router.post("/{id}/make-card")
def make_card(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Have the desk make the card that a mail is waiting for, whatever the hour."""
    office.stops.make_card(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/take")
def take(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Tell the team that you have this stop. It locks nobody out."""
    office.stops.take(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/release")
def release(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Say that nobody has this stop."""
    office.stops.release(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/second-issue")
def report_second_issue(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Say that its card was rejected for a second issue, which counts as a correction."""
    office.stops.report_second_issue(id, reviewer)
    return _record(id, office, reviewer)


@router.post("/{id}/ignore-sender")
def ignore_sender(id: str, office: TheOffice, reviewer: Reviewer) -> InboundRecord:
    """Ignore this sender's open stops and all their further mail."""
    office.stops.ignore_sender(id, reviewer)
    return _record(id, office, reviewer)


def _record(item_id: str, office: Office, reviewer: Actor) -> InboundRecord:
    return InboundRecord.of(office.stops.get(item_id, reviewer))
