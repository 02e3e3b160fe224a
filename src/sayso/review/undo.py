"""The send that a reviewer can still take back, which every page offers."""

from dataclasses import dataclass

from sayso.gate import queries
from sayso.gate.approval import UNDO_WAIT
from sayso.gate.status import Status
from sayso.inbox.services import Services
from sayso.review.quotes import field_line
from sayso.store.tables import approvals


@dataclass(frozen=True)
class JustSent:
    id: str
    words: str
    seconds_left: float


def just_sent_by(services: Services, reviewer: str) -> JustSent | None:
    """Return the reviewer's last send, if it still waits for an Undo."""
    now = services.database.now()
    recent = approvals.c.approved_by == reviewer, approvals.c.approved_at > now - UNDO_WAIT
    with services.database.read() as connection:
        found = queries.find(connection, approvals.c.status == Status.APPROVED, *recent)
    waiting = [each for each in found if each.seconds_to_undo(now)]
    if not waiting:
        return None
    last = max(waiting, key=lambda each: each.seconds_to_undo(now))
    words = "Approved" if last.draft.is_action else f"Sending to {last.recipient_label}"
    return JustSent(last.id, field_line(words), last.seconds_to_undo(now))
