"""The state that one server's requests share, and the dependencies that hand it to routes."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Annotated, TypeVar

from anyio import move_on_after, to_thread
from fastapi import Depends, Request

from sayso.inbox.server_services import ServerServices
from sayso.processes.server.rate_limits import FailedSignIns, OpenRequests
from sayso.review.health import CheckResult, StallDetector, health_problems
from sayso.store.changes import Changes

Found = TypeVar("Found")

_RECHECK_SECONDS = 3  # A lease or a turn can time out without any write to wake a waiter.


@dataclass(frozen=True)
class ServerContext:
    services: ServerServices
    changes: Changes
    started_at: datetime
    stalls: StallDetector = field(default_factory=StallDetector)
    open_requests: OpenRequests = field(default_factory=OpenRequests)
    failed_sign_ins: FailedSignIns = field(default_factory=FailedSignIns)
    caller_has_left: Callable[[], Awaitable[bool]] | None = None

    async def watch(
        self, look: Callable[[], Found], is_done: Callable[[Found], bool], timeout: float
    ) -> Found:
        """Call `look` after each write until its result `is_done` or time is up, and return that.

        While it waits, it holds none of the threads that other requests need.
        """
        deadline = time.monotonic() + timeout
        while True:
            seen = self.changes.version
            found = await to_thread.run_sync(look)
            if is_done(found) or self.changes.stopped or time.monotonic() >= deadline:
                return found
            if self.caller_has_left and await self.caller_has_left():
                return found
            await self._wait_for_change(seen, min(deadline - time.monotonic(), _RECHECK_SECONDS))

    async def _wait_for_change(self, seen: int, timeout: float) -> None:
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        with (
            self.changes.calling(lambda: loop.call_soon_threadsafe(changed.set)),
            move_on_after(timeout),
        ):
            if self.changes.version == seen:
                await changed.wait()

    def health_problems(self) -> list[CheckResult]:
        """Return what is wrong with the running installation."""
        config, database = self.services.config, self.services.database
        with database.read() as connection:
            return health_problems(config, connection, database.now(), self.started_at, self.stalls)


async def server_of(request: Request) -> ServerContext:
    server: ServerContext = request.app.state.server
    return server


async def services_of(request: Request) -> ServerServices:
    return (await server_of(request)).services


async def _server_for_request(request: Request) -> ServerContext:
    return replace(await server_of(request), caller_has_left=request.is_disconnected)


TheServer = Annotated[ServerContext, Depends(_server_for_request)]
TheServices = Annotated[ServerServices, Depends(services_of)]
