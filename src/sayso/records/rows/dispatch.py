"""Reads what has left from sheets that have no one status for the whole order."""

from collections.abc import Collection, Sequence

from sayso.desk.stages import Stage, is_early, stage_in
from sayso.desk.statuses import sense_of
from sayso.records.rows.cancellations import says_no, says_yes
from sayso.records.rows.dates import is_date

SHIPPED, PARTLY_SHIPPED, NOT_SHIPPED = "shipped", "partly shipped", "not shipped yet"

# Any other status of a row, such as "on hold", may concern the whole order.
_WAITING = (
    "not shipped yet",
    "waiting for stock",
    "pending",
    "processing",
    "in progress",
    "being prepared",
    "packed",
    "ready to ship",
)


def status_by_mark(cell: str) -> str:
    """Return the status that a cell under "Shipped" stands for: a day, a yes or nothing."""
    if says_no(cell):
        return NOT_SHIPPED
    return SHIPPED if says_yes(cell) or is_date(cell) else cell


def joint_status(statuses: Collection[str]) -> str | None:
    """Return an order's status from those of its items. None if they do not add up to one."""
    have_left = [stage_in(each) in (Stage.SHIPPED, Stage.DELIVERED) for each in statuses]
    waiting = [each for each in statuses if sense_of(each) in _WAITING]
    if sum(have_left) + len(waiting) < len(statuses):
        return None
    return SHIPPED if all(have_left) else PARTLY_SHIPPED if any(have_left) else NOT_SHIPPED


def item_statuses(statuses: Sequence[str], dispatches: Sequence[str]) -> Sequence[str]:
    """Return the status of each row's item, from the rows' statuses and days of dispatch."""
    if len(set(filter(None, statuses))) > 1:
        return statuses
    marks = list(map(status_by_mark, dispatches))
    # With "shipped", or with a status on the first row alone, one day stands for all the rows.
    is_open = all(stage_in(each) is Stage.PARTLY_SHIPPED or is_early(each) for each in statuses)
    return marks if is_open and len(set(marks)) > 1 else [""] * len(statuses)
