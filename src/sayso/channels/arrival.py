"""Tells old mail that only looks new: a sync tool or a migration has given it today's date."""

from datetime import datetime, timedelta
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime

MAX_HEAD_BYTES = 16_000  # The last server's Received header comes first.

_CLOCK_SLACK = timedelta(hours=1)  # Between the clock that dated `start` and the mail server's.


def came_before(head: bytes, start: datetime) -> bool:
    """Go by the newest Received header. A mail that has none may be new."""
    last_hop = str(BytesHeaderParser().parsebytes(head[:MAX_HEAD_BYTES])["Received"])
    try:
        received = parsedate_to_datetime(last_hop.rpartition(";")[2])
        return (received + _CLOCK_SLACK).timestamp() < start.timestamp()
    except (ValueError, OverflowError):
        return False
