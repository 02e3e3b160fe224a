"""What a conversation's page says of the team: who is there, who has it, its snooze and notes."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta

from sayso.config.reviewers import WorkingHours
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.inbox import conversations, holds, notes
from sayso.inbox.conversations import Conversation
from sayso.inbox.notes import MAX_CHARACTERS, Note
from sayso.inbox.server_services import ServerServices

_MORNING = time(8)
_LATER = timedelta(hours=3)


@dataclass(frozen=True)
class SnoozeChoice:
    label: str
    until: datetime
    in_words: str


@dataclass(frozen=True)
class Teamwork:
    """For a card that answers no mail, only who else is there is set."""

    reviewer: str
    others_here: list[str]
    mail_id: str | None = None
    assignee: str | None = None
    snoozed_until: str | None = None  # In words.
    notes: tuple[Note, ...] = ()
    longest_note: int = MAX_CHARACTERS
    # What this reviewer can do:
    may_write: bool = False
    assignees: tuple[str, ...] = ()
    snoozes: tuple[SnoozeChoice, ...] = ()


def teamwork_of(
    services: ServerServices, reviewer: Actor, item: Approval | Conversation
) -> Teamwork:
    """Gather it for an item that the reviewer may read."""
    now, hours = services.database.now(), services.config.working_hours
    with services.database.read() as connection:
        holders = holds.of_others(connection, reviewer.name, now)
        mail = conversations.get(connection, item_id_of(item))
        if mail is None:
            return Teamwork(reviewer.name, holders.get(item.id, []))
        mail = conversations.standing_for(connection, mail)
        is_unfinished = conversations.is_unfinished(connection, mail)
        its_notes = notes.of(connection, mail)
    deciders = services.team.deciders_of(mail.mailbox)
    may_arrange = is_unfinished and reviewer.name in deciders
    until = mail.snoozed_until if is_unfinished else None
    return Teamwork(
        reviewer=reviewer.name,
        others_here=holders.get(mail.id, []) if is_unfinished else [],
        mail_id=mail.id,
        assignee=mail.taken_by if is_unfinished and mail.taken_by in deciders else None,
        snoozed_until=time_in_words(hours, until, now) if until else None,
        notes=tuple(its_notes),
        may_write=reviewer.name in deciders and not mail.is_erased,
        assignees=tuple(deciders) if may_arrange and len(deciders) > 1 else (),
        snoozes=snooze_choices(hours, now) if may_arrange else (),
    )


def item_id_of(item: Approval | Conversation) -> str:
    """Return the id under which an item is held: its conversation's, if it has one."""
    return (item.inbound_id if isinstance(item, Approval) else item.joined_to) or item.id


def snooze_choices(hours: WorkingHours, now: datetime) -> tuple[SnoozeChoice, ...]:
    """Offer a few times in the business's zone. A day starts when its work does, or else at 8."""
    today = hours.day_of(now)

    def morning(days_ahead: int) -> datetime:
        day = today + timedelta(days=days_ahead)
        opening = hours.next_opening(hours.start_of(day)) if hours.days else None
        if opening and hours.day_of(opening) == day:
            return opening
        return datetime.combine(day, _MORNING, hours.zone)

    times = {
        now.replace(second=0, microsecond=0) + _LATER: "In 3 hours",
        morning(3): "In 3 days",
        morning(7 - today.weekday()): "Next week",
        morning(1): "Tomorrow",  # Last, so that on a Sunday it takes the place of "Next week".
    }
    return tuple(
        SnoozeChoice(label, until, time_in_words(hours, until, now))
        for until, label in sorted(times.items())
    )


def time_in_words(hours: WorkingHours, moment: datetime, now: datetime) -> str:
    """Name a coming time in the business's zone, with no more of its date than is needed."""
    local, days = moment.astimezone(hours.zone), (hours.day_of(moment) - hours.day_of(now)).days
    day = "" if days == 0 else f"{local:%a} " if days < 7 else f"{local:%a} {local.day} {local:%b} "
    return f"{day}{local:%H:%M}"
