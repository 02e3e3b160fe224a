"""What a channel must offer. The server's half holds no send credential."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sayso.gate.approval import Conditions
from sayso.gate.draft import Attachment, Draft
from sayso.gate.outcome import Outcome, Outgoing, Sent
from sayso.gate.refusal import malformed

Fields = tuple[tuple[str, str], ...]
Parsed = TypeVar("Parsed", bound=BaseModel)


class Details(BaseModel):
    """A channel's own fields. One that is dropped unseen would make another message."""

    model_config = ConfigDict(frozen=True, extra="forbid")


@dataclass(frozen=True)
class Ask:
    """What an agent asked for, unchecked."""

    account: str
    recipient_id: str
    subject: str
    text: str
    attachments: tuple[Attachment, ...]
    details: Mapping[str, Any]

    def parsed(self, shape: type[Parsed]) -> Parsed:
        try:
            return shape.model_validate(self.details)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, ("details", *first["loc"])))[:100]
            name = name.encode(errors="replace").decode()
            reason = "required_field_missing" if first["type"] == "missing" else "invalid_value"
            problem = f"{name}: {first['msg'].removeprefix('Value error, ')}."
            fix = f"This channel takes: {', '.join(shape.model_fields) or 'no details'}."
            raise malformed(name, reason, problem, fix) from None

    def refuse_any(self, *unsupported: str) -> None:
        for name in unsupported:
            if getattr(self, name):
                problem = f"This channel cannot send {name}."
                raise malformed(name, "not_supported", problem, f"Leave {name} out.")


@dataclass(frozen=True)
class Prepared:
    draft: Draft
    recipient_label: str  # Found out by the server, and never taken from the agent.
    thread_key: str  # While one send with this key is unknown, the others wait.
    conditions: Conditions = field(default_factory=Conditions)


class Drafter(Protocol):
    """`draft.Drafter(settings, core)`: one for each account, in the server."""

    details: type[BaseModel]  # What an agent may put in `details`.

    def prepare(self, ask: Ask) -> Prepared:
        """The exact draft, with all that decides where it goes inside it. Raises Refusal."""

    def with_text(self, draft: Draft, text: str) -> Draft:
        """The draft after a reviewer's edit, under the rules of `prepare`."""

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        """Everyone whom it reaches, as grants and standing rules name them."""

    def envelope(self, draft: Draft) -> Fields:
        """For the card: all that is sent, apart from the text and the attachments."""


class Carrier(ABC):
    """`send.Carrier(settings, core, name)`: one for each account, in the courier alone."""

    listens = False  # Whether people write to the account, so that `listen` must be kept running.

    @abstractmethod
    def check(self) -> None:
        """Raise SaysoError unless a send could start. Sends nothing."""

    @abstractmethod
    def accepts(self, draft: Draft) -> bool:
        """False if the account's config now leads elsewhere than the approved draft says."""

    @abstractmethod
    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        """Try once. Ask `still_claimed` right before the write that cannot be taken back."""

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        """Proof that it left. None proves nothing; SaysoError means that it cannot be asked."""
        return None

    def listen(self) -> None:
        """Wait a while for incoming messages, and store them."""
        return

    def catch_up(self, conditions: Conditions) -> str | None:
        """Take in what has come since, if a condition depends on it. Returns why it cannot."""
        return None

    def file_copy(self, outgoing: Outgoing) -> None:
        """Keep a copy where the provider keeps none. Safe to repeat."""
        return
