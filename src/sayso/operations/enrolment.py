"""Enrolling a chat account. The code that a bot accepts is made only for a signed-in browser."""

from contextlib import closing
from typing import Any, Literal

from pydantic import Field

from sayso.assistant.principal import Principal
from sayso.gate.actor import Actor
from sayso.gate.refusal import conflict, malformed
from sayso.gate.tokens import Token
from sayso.office import Office
from sayso.operations import handoffs
from sayso.operations.arguments import Arguments
from sayso.operations.handoffs import Handoff
from sayso.review.chat.people import People
from sayso.review.chat.surface import Surface
from sayso.review.chat.surfaces import open_surfaces


class StartEnrolment(Arguments):
    """Start tying a Telegram or Slack account to the person asking, so that they can review
    drafts there. They finish it themselves, on the Credentials screen."""

    chat: Literal["telegram", "slack"] | None = Field(
        default=None, description="Needed if Sayso has a bot on both."
    )


def start(office: Office, principal: Principal, asked: StartEnrolment) -> dict[str, Any]:
    person = handoffs.person_asking(principal, "sayso enrol")
    with closing(_open_surface(office, person, asked.chat)) as surface:
        chat = surface.name.lower()
    return handoffs.start(office, principal, "enrolment", chat) | {"chat": chat}


def invitation(office: Office, handoff: Handoff, session: Token) -> str:
    """What the person opens or sends. A bot that is down leaves the handoff open."""
    with closing(_open_surface(office, handoff.token.actor, handoff.target)) as surface:
        words = surface.invitation(People(office, surface).new_code(handoff.person, session.id))
    handoffs.close(office, handoff, "used")
    return words


def _open_surface(office: Office, person: Actor, chat: str | None) -> Surface:
    config = office.config
    bots = {"telegram": config.telegram, "slack": config.slack}
    named = [name for name, bot in bots.items() if bot and chat in (None, name)]
    if not named:
        fix = f"Ask whoever runs Sayso to add a `{chat or 'telegram'}` section to its config."
        raise conflict("no_bot", f"Sayso has no {chat or 'chat'} bot.", fix)
    if len(named) > 1:
        fix = f"Send chat, as one of: {', '.join(named)}."
        raise malformed("chat", "required_field_missing", "Sayso has several bots.", fix)
    (surface,) = open_surfaces(config.model_copy(update=dict.fromkeys(bots.keys() - named)))
    if person.name in surface.accounts:
        surface.close()
        fix = "To use another, ask whoever runs Sayso to remove your id from its config."
        raise conflict("set_in_config", f"The config names your {surface.name} account.", fix)
    return surface
