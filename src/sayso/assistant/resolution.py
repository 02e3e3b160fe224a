"""Which mailbox a turn may read. There is no fallback: it is this one, or none."""

from typing import Literal

from pydantic import BaseModel

from sayso.assistant.principal import Principal
from sayso.channels.mailbox import GrantLapsed
from sayso.config import Config
from sayso.runtime.log import describe

NOTICE = (
    "No mailbox is connected. "
    "Connect or reconnect your mailbox before asking me to use email tools."
)

Cause = Literal[
    "no_person",
    "none_connected",
    "none_chosen",
    "gone",
    "grant_lapsed",
    "lookup_failed",
    "other_named",
]


class Obstacle(BaseModel):
    cause: Cause
    words: str  # Which it was, and the step that helps.

    @property
    def notice(self) -> str:
        return self.words if self.cause == "other_named" else f"{NOTICE}\n{self.words}"


def resolve(config: Config, principal: Principal, chosen: str | None) -> str | Obstacle:
    agent, person = principal.agent, principal.person
    if person is None:
        step = f"Use a token made with `sayso token create --agent {agent} --for PERSON`."
        return Obstacle(cause="no_person", words=f"No person is identified. {step}")
    if chosen is not None:
        if may_read(config, person, chosen):
            return chosen
        return gone(chosen)
    connected = connected_by(config, principal)
    if len(connected) > 1:
        step = f"Choose one of {', '.join(connected)}, in the page or with --mailbox."
        return Obstacle(cause="none_chosen", words=f"None is chosen, and you have several. {step}")
    if connected and may_read(config, person, connected[0]):
        return connected[0]
    step = f"Name one that you own under agents.{agent}.mailboxes.{person}, or choose one."
    return Obstacle(cause="none_connected", words=f"None is connected for you on '{agent}'. {step}")


def gone(mailbox: str) -> Obstacle:
    problem = f"The mailbox chosen for this conversation, '{mailbox}', is gone or is not yours."
    return Obstacle(cause="gone", words=f"{problem} Start a new conversation, and choose again.")


def other_named(mailbox: str) -> Obstacle:
    problem = f"Your question names another mailbox than '{mailbox}', so I have read neither."
    step = "Choose that one, in the page or with --mailbox, for a new conversation."
    return Obstacle(
        cause="other_named",
        words=f"{problem} {step} If you do mean this one, add “in the {mailbox} mailbox”.",
    )


def connected_by(config: Config, principal: Principal) -> tuple[str, ...]:
    grants = config.agents.get(principal.agent)
    return tuple(dict.fromkeys(grants.mailboxes.get(principal.person or "", ()))) if grants else ()


def obstacle_from(mailbox: str, error: Exception) -> Obstacle:
    if isinstance(error, GrantLapsed):
        return Obstacle(cause="grant_lapsed", words=f"The grant of '{mailbox}' has lapsed. {error}")
    words = f"The lookup in '{mailbox}' failed. {describe(error)} Ask again, or run `sayso doctor`."
    return Obstacle(cause="lookup_failed", words=words)


def may_read(config: Config, person: str | None, mailbox: str) -> bool:
    return mailbox in config.mailboxes and person in config.owners_of(mailbox)
