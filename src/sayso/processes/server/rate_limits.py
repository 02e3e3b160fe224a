"""Limits on what one caller may use of a server. Only the event loop calls them, so none locks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

import structlog

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal

MAX_OPEN_REQUESTS = 300  # Of one caller. A call through MCP counts twice.
MAX_OPEN_OF_ALL_AGENTS = 600  # Fewer than the connections, which leaves room for reviewers.
MAX_BYTES_IN_FLIGHT = 100_000_000
MAX_FAILURES_A_MINUTE = 300

_MAX_ADDRESSES = 10_000

log = structlog.get_logger()


class ConcurrencyLimit:
    """An amount that each holder may have in use at once."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit = limit
        self._what = what
        self._in_use: Counter[str] = Counter()

    def take(self, holder: str, amount: int) -> None:
        """Add to what the holder has in use, or refuse with 429 if that would pass the limit."""
        if self._in_use[holder] + amount > self._limit:
            problem, fix = f"The cap is {self._limit:,} {self._what}.", "Let some of them finish."
            raise Refusal(429, "rate_limited", problem, required_action=fix)
        self._in_use[holder] += amount

    def release(self, holder: str, amount: int) -> None:
        self._in_use[holder] -= amount
        if not self._in_use[holder]:
            del self._in_use[holder]

    @contextmanager
    def one(self, holder: str) -> Iterator[None]:
        self.take(holder, 1)
        try:
            yield
        finally:
            self.release(holder, 1)


class OpenRequests:
    """Limits the open requests of each caller, and of all agents together."""

    def __init__(self) -> None:
        self._per_caller = ConcurrencyLimit(MAX_OPEN_REQUESTS, "open requests for one caller")
        self._all_agents = ConcurrencyLimit(MAX_OPEN_OF_ALL_AGENTS, "open requests for all agents")

    @contextmanager
    def one_of(self, caller: Actor) -> Iterator[None]:
        """Count one request of this caller for the length of the block."""
        with self._per_caller.one(str(caller)):
            if caller.kind == "agent":
                with self._all_agents.one(caller.kind):
                    yield
            else:
                yield


class FailedSignIns:
    """Limits the requests without a valid token that one address may make in a minute.

    A valid token is never turned away, since behind a proxy a reviewer may share an attacker's
    address.
    """

    def __init__(self) -> None:
        self._since: datetime | None = None
        self._counts: Counter[str] = Counter()

    def count(self, refusal: Refusal, address: str, now: datetime) -> Refusal:
        """Count a failure. Return its refusal, or a 429 if the address is over the limit."""
        if self._since is None or abs(now - self._since) >= timedelta(minutes=1):
            self._since, self._counts = now, Counter()
        if address not in self._counts and len(self._counts) >= _MAX_ADDRESSES:
            address = "others"
        self._counts[address] += 1
        if self._counts[address] <= MAX_FAILURES_A_MINUTE:
            return refusal
        problem = f"Over {MAX_FAILURES_A_MINUTE} requests in a minute came without a valid token."
        if self._counts[address] == MAX_FAILURES_A_MINUTE + 1:
            log.warning(problem, client=address)
        fix = refusal.body.get("required_action")
        return Refusal(429, "rate_limited", problem, reason=refusal.code, required_action=fix)
