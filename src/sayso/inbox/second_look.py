"""Has a desk decide again on the mail that waits, after its settings have changed.

Nothing that a person wrote, edited, approved or rejected is touched.
"""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from sayso.desk.reasons import Reason
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Broken
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.services import Services
from sayso.inbox.settings import changes
from sayso.store.tables import approvals, inbound, settings
from sayso.store.tables import audit as entries

SETTINGS_CHANGED = Broken(Status.SUPERSEDED, "settings_changed")

# The reasons to stop that a playbook, a wording or a help page can take away.
_UP_TO_THE_SETTINGS = (
    Reason.OUT_OF_SCOPE,
    Reason.SECOND_ISSUE,
    Reason.UNKNOWN_STATUS,
    Reason.MISSING_FACT,
    Reason.MISSING_POLICY,
    Reason.NEEDS_JUDGEMENT,
    Reason.NO_ANSWER,
    Reason.HAS_ATTACHMENT,
)
_UNTOUCHED_CARDS = select(approvals.c.id).filter_by(
    status=Status.PENDING, creator_kind="desk", edited_by=None, step=0
)
_IS_UNTOUCHED = inbound.c.approval_id.in_(_UNTOUCHED_CARDS) | (
    conversations.IS_OPEN_STOP
    & inbound.c.approval_id.is_(None)
    & or_(*map(conversations.has_reason, _UP_TO_THE_SETTINGS))
)


def outdated(services: Services, reviewer: Actor) -> list[Conversation]:
    """List the waiting mail of the reviewer's desks that was decided before their last change."""
    with services.database.read() as connection:
        return _outdated(services, connection, reviewer)


def look_again(services: Services, reviewer: Actor) -> int:
    """Have that mail decided afresh, and return how many there are."""
    services.settings.require_named(reviewer)
    with services.database.write() as transaction:
        found = _outdated(services, transaction.connection, reviewer)
        for conversation in found:
            if card := queries.get(transaction.connection, conversation.approval_id or ""):
                services.state_machine.withdraw(transaction, card, SETTINGS_CHANGED, reviewer)
            # Only the classifier picks passages.
            stage = Stage.CLASSIFY if "question" in conversation.requests else Stage.DECIDE
            audit.record(transaction, reviewer, "mail.rerun", conversation.id)
            conversations.send_back(transaction, conversation, stage, attention=Attention.WANTED)
    return len(found)


def _outdated(services: Services, connection: Connection, reviewer: Actor) -> list[Conversation]:
    found = []
    for name, desk in services.config.desks.items():
        its_changes = select(func.max(settings.c.at)).where(changes.is_below(("desks", name)))
        is_theirs = services.settings.may_change(reviewer, ("desks", name))
        if is_theirs and (changed_at := connection.scalar(its_changes)):
            found += conversations.find(
                connection,
                inbound.c.mailbox == desk.mailbox,
                inbound.c.joined_to.is_(None),
                _IS_UNTOUCHED,
                ~_was_decided_since(changed_at),
            )
    return [each for each in found if not each.is_erased]


def _was_decided_since(moment: datetime) -> ColumnElement[bool]:
    return exists().where(
        entries.c.subject_id == inbound.c.id,
        entries.c.action.in_(("mail.draft", "mail.manual_review")),
        entries.c.at > moment,
    )
