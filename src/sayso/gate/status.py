"""The states of an approval. The database refuses any move that is not listed here."""

from enum import StrEnum
from typing import Literal


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    SENDING = "sending"
    SEND_UNKNOWN = "send_unknown"
    SENT = "sent"
    FAILED = "failed"
    REJECTED = "rejected"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"
    CANCELLED = "cancelled"


WITHDRAWN = frozenset((Status.REJECTED, Status.EXPIRED, Status.SUPERSEDED, Status.CANCELLED))
UNCLAIMED = frozenset((Status.PENDING, Status.APPROVED))
IN_FLIGHT = frozenset((Status.SENDING, Status.SEND_UNKNOWN))
OPEN = UNCLAIMED | IN_FLIGHT  # All that are not final.

# What an agent can wait for, and the states in which that has not come yet.
Until = Literal["decided", "finished"]
STILL_WAITING: dict[Until, frozenset[Status]] = {
    "decided": frozenset((Status.PENDING,)),
    "finished": UNCLAIMED | {Status.SENDING},
}

MOVES = {
    Status.PENDING: WITHDRAWN | {Status.APPROVED},
    Status.APPROVED: WITHDRAWN | {Status.SENDING},
    Status.SENDING: frozenset((Status.SENT, Status.FAILED, Status.SEND_UNKNOWN, Status.APPROVED)),
    Status.SEND_UNKNOWN: frozenset((Status.SENT, Status.FAILED)),
}
