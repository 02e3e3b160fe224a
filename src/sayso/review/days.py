"""The "from" and "to" of a filter, in the business's own days."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from sqlalchemy import ColumnElement

from sayso.config.hours import WorkingHours


def within_days(
    hours: WorkingHours, moment: ColumnElement[datetime], since: date | None, until: date | None
) -> Iterator[ColumnElement[bool]]:
    """Both days count, whichever of the two was picked first."""
    if since and until and until < since:
        since, until = until, since
    if since:
        yield moment >= hours.start_of(since)
    if until:
        yield moment < hours.start_of(until + timedelta(days=1))
