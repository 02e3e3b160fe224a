"""What a bot asks of a chat service, and the messages and events that pass between them.

A message is made of styled spans. No markup is ever parsed, so none can be forged.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from sayso.config.reviewers import ChatSettings
from sayso.errors import SaysoError

MAX_SPANS = 150  # At most every second one is styled, and Telegram keeps 100 styles.
TIMEOUT_SECONDS = 20
COMMANDS = {
    "queue": "List what waits, the urgent and the oldest first",
    "next": "Show the next card that was held back",
    "away": "Get no messages until a day, and name a deputy if you like",
    "back": "End your absence",
    "login": "Get a sign-in link for the browser",
    "pause": "Stop all sending",
    "resume": "Let sending go on",
    "help": "List the commands",
}


# `value` and `block` hold other people's text. An adapter shows them as code, in which neither
# chat makes a link, a mention or a command.
Style = Literal["plain", "bold", "link", "value", "block"]


@dataclass(frozen=True)
class Span:
    text: str
    style: Style = "plain"


Spans = tuple[Span, ...]


@dataclass(frozen=True)
class Button:
    label: str
    token: str
    group: int = 0  # Buttons of different groups never share a row.


@dataclass(frozen=True)
class Message:
    spans: Spans
    buttons: tuple[Button, ...] = ()
    reply_to: str | None = None


def units(text: str) -> int:
    """Return the length in UTF-16, which is the strictest way that a chat counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def size(spans: Iterable[Span]) -> int:
    return sum(units(span.text) for span in spans)


def split(spans: Iterable[Span], limit: int) -> Iterator[Spans]:
    """Split spans into parts of at most `limit` units, losing no character."""
    part: list[Span] = []
    for span in spans:
        rest = span.text
        while rest:
            room = limit - size(part)
            piece = _head(rest, room) if len(part) < MAX_SPANS else ""
            if part and piece != rest and (len(rest) < limit // 4 or room < limit // 8):
                piece = ""  # A short line moves to the next part whole.
            if piece:
                part.append(Span(piece, span.style))
            if rest := rest[len(piece) :]:
                yield tuple(part)
                part = []
    if part:
        yield tuple(part)


class ChatError(SaysoError):
    """The chat cannot be written to for now."""


class Throttled(ChatError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The chat service asks for a pause of {seconds:g} seconds.")
        self.seconds = min(max(seconds, 1), 3600)


class MessageRefused(ChatError):
    """The fault lies with this one message, so others may go ahead of it."""


class Confirmation(str):
    """An answer that tells no more than the chat is about to show, so it need not be dismissed."""


@dataclass(frozen=True)
class Posted:
    ref: str
    is_intact: bool = True  # False if the service says that it shows another text.


@dataclass(frozen=True)
class ButtonPress:
    account: str
    chat: str  # A private chat goes by the id of the person's account.
    token: str
    answer: Callable[[str], None]


@dataclass(frozen=True)
class TextMessage:
    account: str
    chat: str
    text: str  # Empty if the message is not plain text.
    reply_to: str | None
    answer: Callable[[str], None]


Handler = Callable[[ButtonPress | TextMessage], None]


class ChatAdapter(Protocol):
    """One chat service, such as Telegram or Slack."""

    name: str
    bot: str  # Tells this bot's messages from those of one that was configured before it.
    limit: int  # UTF-16 units in a message.
    group: str | None
    accounts: Mapping[str, str]  # By reviewer, from the config.
    settings: ChatSettings
    command_sign: str

    def spell(self, text: str) -> str:
        """Spell out the characters that the service would drop or change."""

    def post(self, chat: str, message: Message) -> Posted: ...

    def post_photo(self, chat: str, jpeg: bytes, caption: str, under: str) -> None:
        """Post a photo as a reply to a message, and notify nobody."""

    def edit(self, chat: str, ref: str, message: Message) -> None:
        """Change a message. One that is deleted, or already reads so, counts as edited."""

    def listen(self, handle: Handler, stop: threading.Event) -> None:
        """Listen for one round. Raises ChatError while no event can be received."""

    def check(self) -> None: ...

    def invitation(self, code: str) -> str:
        """Return what a person opens or sends to enrol."""

    def close(self) -> None: ...


def _head(text: str, room: int) -> str:
    """Return as much as fits, up to the end of a line or a word where one is near."""
    head = text[:room]
    while (excess := units(head) - room) > 0:
        head = head[: -((excess + 1) // 2)]
    if len(head) == len(text):
        return head
    for gap in "\n ":
        if (end := head.rfind(gap) + 1) > len(head) // 2:
            return head[:end]
    return head
