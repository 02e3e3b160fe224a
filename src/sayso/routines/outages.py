"""Tells the reviewers when Sayso has been away, since a chat drops the taps that nobody fetches."""

from datetime import datetime, timedelta

from sayso.config import Config
from sayso.config.hours import WorkingHours
from sayso.core import Core
from sayso.gate import alerts
from sayso.store import marks
from sayso.text import duration

# Between two notes, which are a minute apart. Telegram keeps a tap for 150 seconds.
LONGEST_QUIET_GAP = timedelta(minutes=3)
SHOWN_FOR = timedelta(hours=1)

_AWAKE = "awake at"
_SUBJECT = "the server process"  # No account's name, so every reviewer hears of it.


def note_awake(core: Core) -> None:
    with core.database.write() as transaction:
        noted = marks.get(transaction.connection, _AWAKE)
        marks.put(transaction, _AWAKE, transaction.now.isoformat())
        left_at = datetime.fromisoformat(noted) if noted else transaction.now
        if transaction.now - left_at > LONGEST_QUIET_GAP:
            message = _notice(core.config.working_hours, left_at, transaction.now)
            alerts.clear_for_account(transaction, _SUBJECT, "outage")  # Or it would hide this one.
            alerts.raise_for_account(transaction, "outage", _SUBJECT, message)


def has_passed(config: Config, alert: alerts.Alert, now: datetime) -> bool:
    """Outside working hours nobody has seen it yet."""
    before = now - SHOWN_FOR
    return alert.raised_at <= before and config.working_hours.is_open(before)


def _notice(hours: WorkingHours, left_at: datetime, now: datetime) -> str:
    start, end = (f"{moment.astimezone(hours.zone):%a %d %b %H:%M}" for moment in (left_at, now))
    return (
        f"Sayso was away for about {duration(now - left_at)}, from {start} to {end} "
        f"({hours.time_zone}). If you tapped a button in that time and nothing happened, tap it "
        "again. Mail that came meanwhile is being read."
    )
