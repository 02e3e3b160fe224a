"""What it means that a reviewer opens an item: they hold it, and its card is made afresh."""

from fastapi import Request, Response

from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.inbox import holds, waiting
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.web.render import see
from sayso.review.teamwork import item_id_of

# A browser sends the first two when it fetches ahead. Our script sends the last as it refreshes.
_UNATTENDED = ("purpose", "sec-purpose", "x-sayso-live")


def is_opened_by_a_person(request: Request) -> bool:
    is_a_visit = request.headers.get("sec-fetch-mode", "navigate") == "navigate"
    return is_a_visit and not any(name in request.headers for name in _UNATTENDED)


def on_opening(
    request: Request, services: ServerServices, reviewer: Actor, item: Approval | Conversation
) -> Response | None:
    """Note that a page of this item is asked for. Returns the way to its fresh card, if any."""
    item_id = item_id_of(item)
    if not is_opened_by_a_person(request):
        holds.prolong(services.database, item_id, reviewer.name)
        return None
    if isinstance(item, Approval):
        may_decide = services.policy.may_decide_on(reviewer, item)
    else:
        may_decide = services.stops.may_act(item, reviewer)
    if not may_decide:
        return None
    with services.database.write() as transaction:
        holds.take(transaction, item_id, reviewer.name)
    if not waiting.freshen(services, item, reviewer):
        return None
    return see(f"/mail/{item_id}/result", request.query_params.get("done"))
