"""What code knows about a turn, whatever the model may say."""

from typing import Literal

from pydantic import BaseModel

from sayso.assistant.resolution import Obstacle
from sayso.assistant.subject import Subject

StepOutcome = Literal["ok", "invalid_arguments", "denied", "refused", "no_mailbox"]


class Source(BaseModel):
    """A message that was read."""

    ref: str  # What the model calls it: "m1", and so on through the conversation.
    id: str
    subject: str
    sender: str
    date: str
    link: str
    was_opened: bool = False  # Asked for by itself, and not only met in a search.


class Step(BaseModel):
    tool: str
    outcome: StepOutcome


class Findings(BaseModel):
    mailbox: str | None = None
    address: str | None = None
    obstacle: Obstacle | None = None
    subject: Subject | None = None
    exhausted: bool = True
    read: list[Source] = []
    steps: list[Step] = []
    notes: list[str] = []  # They reach the person word for word.
    model_text: str = ""
    failure: str | None = None

    @property
    def mailbox_is_gone(self) -> bool:
        """Such a turn's model is told nothing of the turns before it."""
        return self.mailbox is None and self.obstacle is not None and self.obstacle.cause == "gone"

    def note(self, words: str) -> None:
        if words not in self.notes:
            self.notes.append(words)
