"""On whose behalf a tool or an operation runs."""

from dataclasses import dataclass
from datetime import datetime

from sayso.gate.actor import Actor


@dataclass(frozen=True)
class Principal:
    agent: str
    person: str | None = None  # Known from a sign-in or a token, never from what an agent says.
    expires_at: datetime | None = None  # Of the token with which it came.
    token_id: str | None = None  # Of that token, or of the asking person's credential.

    @property
    def actor(self) -> Actor:
        return Actor("agent", self.agent, self.person)
