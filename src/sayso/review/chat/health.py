"""What the pages say of one part of a bot."""

import structlog

from sayso.store import Database, health

log = structlog.get_logger()


class BotHealth:
    """It is written only when it changes."""

    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self._database = database
        self._problem: str | None = None

    def report(self, problem: str | None) -> None:
        if problem != self._problem:
            health.report(self._database, "chat", self.name, problem, ok=problem is None)
            (log.error if problem else log.info)(problem or "Working again.", job=self.name)
            self._problem = problem
