"""How much of one server a caller may take. Used on the event loop alone, so nothing is locked."""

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

_MOST_ADDRESSES = 10_000

log = structlog.get_logger()


class ConcurrencyLimit:
    """An amount that each holder may have in use at once."""

    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        self._in_use: Counter[str] = Counter()

    def take(self, holder: str, amount: int) -> None:
        if self._in_use[holder] + amount > self._most:
            problem, fix = f"The cap is {self._most:,} {self._what}.", "Let some of them finish."
            raise Refusal(429, "rate_limited", problem, required_action=fix)
        self._in_use[holder] += amount

    def give_back(self, holder: str, amount: int) -> None:
        self._in_use[holder] -= amount
        if not self._in_use[holder]:
            del self._in_use[holder]

    @contextmanager
    def one(self, holder: str) -> Iterator[None]:
        self.take(holder, 1)
        try:
            yield
        finally:
            self.give_back(holder, 1)


class OpenRequests:
    def __init__(self) -> None:
        self._of_each = ConcurrencyLimit(MAX_OPEN_REQUESTS, "open requests for one caller")
        self._of_agents = ConcurrencyLimit(MAX_OPEN_OF_ALL_AGENTS, "open requests for all agents")

    @contextmanager
    def one_of(self, caller: Actor) -> Iterator[None]:
        with self._of_each.one(str(caller)):
            if caller.kind == "agent":
                with self._of_agents.one(caller.kind):
                    yield
            else:
                yield


class FailedSignIns:
    """Only failures are refused. Behind a proxy a reviewer may share a stranger's address, so a
    valid token is never turned away."""

    def __init__(self) -> None:
        self._since: datetime | None = None
        self._counts: Counter[str] = Counter()

    def answer(self, refusal: Refusal, address: str, now: datetime) -> Refusal:
        if self._since is None or abs(now - self._since) >= timedelta(minutes=1):
            self._since, self._counts = now, Counter()
        if address not in self._counts and len(self._counts) >= _MOST_ADDRESSES:
            address = "others"
        self._counts[address] += 1
        if self._counts[address] <= MAX_FAILURES_A_MINUTE:
            return refusal
        problem = f"Over {MAX_FAILURES_A_MINUTE} requests in a minute came without a valid token."
        if self._counts[address] == MAX_FAILURES_A_MINUTE + 1:
            log.warning(problem, client=address)
        fix = refusal.body.get("required_action")
        return Refusal(429, "rate_limited", problem, reason=refusal.code, required_action=fix)
