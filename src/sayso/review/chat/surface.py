"""What the engine asks of a chat service, and what it hears from one."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from sayso.config.chat import ChatSettings
from sayso.errors import SaysoError
from sayso.review.chat.message import Message

TIMEOUT_SECONDS = 20

COMMANDS = {
    "queue": "List what waits, oldest first",
    "next": "Show the next card that was held back",
    "away": "Get no messages until a day, and name a deputy if you like",
    "back": "End your absence",
    "login": "Get a sign-in link for the browser",
    "pause": "Stop all sending",
    "resume": "Let sending go on",
    "help": "List the commands",
}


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
class Press:
    account: str
    chat: str  # A private chat goes by the id of the person's account.
    token: str
    answer: Callable[[str], None]


@dataclass(frozen=True)
class Said:
    account: str
    chat: str
    text: str  # Empty if the message is not plain text.
    reply_to: str | None
    answer: Callable[[str], None]


Hear = Callable[[Press | Said], None]


class Surface(Protocol):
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

    def edit(self, chat: str, ref: str, message: Message) -> None:
        """A message that has been deleted, or is already so, counts as edited."""

    def listen(self, hear: Hear, stop: threading.Event) -> None:
        """One round of listening. It raises ChatError while nothing can be heard."""

    def check(self) -> None: ...

    def invitation(self, code: str) -> str:
        """What a person opens or sends to enrol."""

    def close(self) -> None: ...
