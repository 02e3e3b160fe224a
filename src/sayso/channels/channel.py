"""The contract of a channel: a `Drafter` in the server, and a `Carrier` in the courier.

Only the carrier holds the credential that sends.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, ConfigDict, ValidationError

from sayso.gate.approval import Conditions
from sayso.gate.draft import MAX_TEXT, Attachment, Draft, check_text
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent
from sayso.gate.refusal import malformed
from sayso.text import storable, unix_newlines

if TYPE_CHECKING:  # Loading the config imports this module, and must not import the database.
    from sayso.config import Config
    from sayso.store import Database

Fields = tuple[tuple[str, str], ...]
Parsed = TypeVar("Parsed", bound=BaseModel)


class Context(Protocol):
    """What a drafter or a carrier may use of the process that it runs in."""

    @property
    def config(self) -> "Config": ...

    @property
    def database(self) -> "Database": ...


class Details(BaseModel):
    """The base for a channel's own fields. An unknown one is refused, never dropped unseen."""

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
        """Validate `details` as `shape`. Raises a Refusal that names the first wrong field."""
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
        """Raise a Refusal if one of these fields is filled in."""
        for name in unsupported:
            if getattr(self, name):
                problem = f"This channel cannot send {name}."
                raise malformed(name, "not_supported", problem, f"Leave {name} out.")


@dataclass(frozen=True)
class Prepared:
    """A checked draft, with what the gate needs to know about it."""

    draft: Draft
    recipient_label: str  # Found out by the server, and never taken from the agent.
    thread_key: str  # While one send with this key is unknown, the others wait.
    conditions: Conditions = field(default_factory=Conditions)


class Drafter(Protocol):
    """Makes one account's drafts, in the server. Made as `draft.Drafter(settings, context)`."""

    details: type[BaseModel]  # What an agent may put in `details`.

    def prepare(self, ask: Ask) -> Prepared:
        """Make the exact draft, which holds all that decides where it goes. Raises Refusal."""

    def with_text(self, draft: Draft, text: str) -> Draft:
        """Apply a reviewer's edit, under the rules of `prepare`."""

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        """List everyone whom the draft reaches, as permissions and standing rules name them."""

    def envelope(self, draft: Draft) -> Fields:
        """List for the card all that is sent, apart from the text and the attachments."""


@dataclass(frozen=True)
class FormField:
    """One part of a draft, as a card labels it and a reviewer edits it."""

    name: str  # Unique in its draft.
    label: str
    value: str
    kind: Literal["text", "long_text", "number", "boolean", "choice", "json"] = "text"
    choices: tuple[str, ...] = ()
    is_editable: bool = True
    is_message: bool = False  # Whether it is the draft's text, which a card shows as it is.
    is_left_out: bool = False  # An optional argument that the draft lacks. Typing one adds it.


def message_field(draft: Draft) -> FormField:
    """The field for a draft's text."""
    return FormField("message_text", "Text", draft.message_text, "long_text", is_message=True)


def changed_values(form: Iterable[FormField], values: Mapping[str, str]) -> dict[str, str]:
    """Return the typed values that differ from the form's. Refuses any that it has no place for."""
    fields = {each.name: each for each in form}
    changed = {}
    for name, typed in values.items():
        if name not in fields:
            name = storable(name[:100])
            fix = f"It has: {', '.join(fields)[:500]}."
            raise malformed(name, "unknown_field", f"This draft has no field {name}.", fix)
        check_text(name, typed, MAX_TEXT)
        if (text := unix_newlines(typed)) == unix_newlines(fields[name].value):
            continue
        if not fields[name].is_editable:
            raise malformed(
                name, "not_editable", f"{name} cannot be changed.", "Leave it as it is."
            )
        changed[name] = text
    return changed


@runtime_checkable
class HasForm(Protocol):
    """A drafter whose drafts can be edited by field."""

    def form(self, draft: Draft) -> tuple[FormField, ...]:
        """List the draft's fields. If its text is arguments, they stand in its place."""

    def with_fields(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        """Apply what a reviewer typed, by field name, under the rules of `prepare`."""


@runtime_checkable
class HasThreadKey(Protocol):
    """A drafter whose thread key depends on what a reviewer can edit."""

    def thread_key(self, draft: Draft) -> str: ...


class Carrier(ABC):
    """Sends for one account, in the courier. Made as `send.Carrier(settings, context, name)`."""

    listens = False  # Whether people write to the account, so that `listen` must be kept running.

    @abstractmethod
    def check(self) -> None:
        """Raise SaysoError unless a send could start. Sends nothing."""

    @abstractmethod
    def accepts(self, draft: Draft) -> bool:
        """Tell whether the account's config still leads where the approved draft says."""

    @abstractmethod
    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        """Try once. Ask `still_claimed` right before the write that cannot be taken back."""

    def find_sent(self, outgoing: Outgoing) -> Sent | NotSent | None:
        """Look for proof that a message left, or that it never will.

        None proves nothing. Raises SaysoError if the provider cannot be asked.
        """
        return None

    def listen(self) -> None:
        """Wait a while for incoming messages, and store them."""
        return

    def catch_up(self, conditions: Conditions) -> str | None:
        """Take in new messages, if a condition depends on them. Return why not, if it cannot."""
        return None

    def file_copy(self, outgoing: Outgoing) -> None:
        """Keep a copy where the provider keeps none. Safe to repeat."""
        return

    def close(self) -> None:
        """End any connection or program that it keeps open."""
        return
