"""Who does something: a reviewer, an agent, a desk, a rule, or Sayso itself."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["reviewer", "agent", "worker", "desk", "rule", "system"]


@dataclass(frozen=True)
class Actor:
    """One who acts. Only a `reviewer` is a person; a `worker` is Sayso's own agent process."""

    kind: Kind
    name: str
    person: str | None = None  # For whom an agent acts.
    token_id: str | None = field(default=None, compare=False)  # With which an agent came.

    @property
    def scope(self) -> str:
        """The owner of its keys, uploads and conversations. One agent may act for two people."""
        return f"{self}:{self.person}" if self.person else str(self)

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


SERVER = Actor("system", "server")
COURIER = Actor("system", "courier")
CONSOLE = Actor("system", "console")
