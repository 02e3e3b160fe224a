"""The send that a reviewer can still take back, which every page offers."""

from dataclasses import dataclass

from sayso.desk.case import writer_name
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import UNDO_WAIT
from sayso.gate.status import Status
from sayso.inbox import conversations, stored, targets
from sayso.inbox.services import Services
from sayso.review.kept_answers import can_be_kept
from sayso.review.quotes import field_line
from sayso.store.tables import approvals


@dataclass(frozen=True)
class JustSent:
    id: str
    words: str
    about: tuple[str, ...]  # The ids under which a browser may have kept its words.
    mail_to_keep: str | None  # The question that it answers, if that answer is worth keeping.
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
    with services.database.read() as connection:
        mail = conversations.get(connection, last.inbound_id or "")
        name = writer_name(stored.parsed_mail_of(connection, mail.seq)) if mail else ""
    is_to_them = mail and name and last.draft.recipient_id == mail.customer
    recipient = _short_name(name) if is_to_them else last.recipient_label
    actor = Actor("reviewer", reviewer)
    is_worth_keeping = mail and targets.author_of(last) and can_be_kept(services, mail, actor)
    return JustSent(
        id=last.id,
        words=field_line("Approved." if last.draft.is_action else f"Sent to {recipient}."),
        about=tuple(filter(None, (last.inbound_id, last.id, last.supersedes))),
        mail_to_keep=last.inbound_id if is_worth_keeping else None,
        seconds_left=last.seconds_to_undo(now),
    )


def _short_name(name: str) -> str:
    """Return the first word of a name, unless that is a title, an initial or the family name."""
    first = name.partition(" ")[0]
    return name if first.endswith((".", ",")) else first
