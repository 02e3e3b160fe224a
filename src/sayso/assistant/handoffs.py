"""Handoffs: steps that an agent starts and only one person's signed-in browser can finish.

There are two, connecting a mailbox and enrolling a chat account. Only a mailbox's grant to read
passes through the server, and the code that a bot accepts is made only for the browser.
"""

import shlex
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from sayso.assistant.access import Principal
from sayso.channels.oauth_settings import OAuthSettings
from sayso.channels.opening import open_token_store
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, conflict, malformed
from sayso.gate.tokens import Token, active, id_of, require_active
from sayso.inbox.server_services import ServerServices
from sayso.net.oauth.consent import CodeFlow
from sayso.review.chat.adapter import ChatAdapter
from sayso.review.chat.bot import open_adapters
from sayso.review.chat.people import People
from sayso.store.tables import tokens
from sayso.text import timestamp

LIFETIME = timedelta(minutes=30)
Purpose = Literal["connection", "enrolment"]
LONGEST_ADDRESS = 8000

_VALUE_KEYS = {"connection": "handoff_token", "enrolment": "enrollment_token"}
_IS_HANDOFF = tokens.c.kind == "handoff"
# Nothing listens here: the browser may be on any machine, so the person pastes where it ends.
_REDIRECT_PORT = 58470


@dataclass(frozen=True)
class Handoff:
    """An open handoff, stored as a token."""

    token: Token
    path: str = field(repr=False)
    # These four make up the token's holder, so its keyed hash covers them.
    person: str
    agent: str
    purpose: str
    target: str  # A mailbox, or a chat service.


class Connection(CodeFlow):
    """The OAuth sign-in of a handoff. It is derived anew at each request, so nothing is stored."""

    def __init__(self, services: ServerServices, handoff: Handoff) -> None:
        self._services, self._handoff = services, handoff
        mailbox = connectable_mailbox(services, handoff.token.actor, handoff.target)
        self.app = mailbox.app("read")
        command = f"sayso connect {shlex.quote(handoff.target)} --only send"
        self.send_command = command if len(mailbox.apps()) > 1 else None
        state = services.tokens.seal("oauth-state", handoff.token.id)
        verifier = services.tokens.seal("oauth-verifier", handoff.token.id)
        super().__init__(self.app, _REDIRECT_PORT, state, verifier)

    def complete(self, address: str) -> None:
        """Store the grant, given the URL at which the sign-in ended. A failure can be retried."""
        if len(address) > LONGEST_ADDRESS:
            problem = f"An address holds {LONGEST_ADDRESS:,} characters at most."
            raise malformed("address", "too_long", problem, "Paste the address alone.")
        granted = self.finish(address)
        close(self._services, self._handoff, "used")
        open_token_store(self._services, self._handoff.target).store(self.app, granted)


def person_asking(principal: Principal, command: str) -> Actor:
    """Return the person behind the agent, or refuse and name the `command` to run instead."""
    if principal.person is None:
        problem = "This is done for one person, and none is identified."
        fix = f"Sign in to Sayso and ask again there, or run `{command}` where Sayso is installed."
        raise Refusal(403, "forbidden", problem, reason="no_person", required_action=fix)
    return Actor("reviewer", principal.person)


def start(
    services: ServerServices, principal: Principal, purpose: Purpose, target: str
) -> dict[str, Any]:
    """Open a handoff, in place of any for the same thing, and return what the agent is told."""
    holder = f"{principal.person}:{principal.agent}:{purpose}:{target}"
    with services.database.write() as transaction:
        now = transaction.now
        require_active(transaction, principal.token_id)
        for earlier in active(transaction.connection, now, _IS_HANDOFF, tokens.c.holder == holder):
            services.tokens.revoke(transaction, earlier, principal.actor)
        value = services.tokens.issue(
            transaction, "handoff", holder, principal.actor, LIFETIME, principal.token_id
        )
    url = services.config.server.url
    return {
        "id": id_of(value),
        "expires_at": timestamp(now + LIFETIME),
        _VALUE_KEYS[purpose]: value,
        "url": url + _path(value),
        "next_step": f"Sign in as {principal.person} and finish it at {url}/credentials",
    }


def find(services: ServerServices, reviewer: Actor, value: str) -> Handoff:
    """Return the reviewer's open handoff. Another person's is refused as if it did not exist."""
    handoff = _identify(services, reviewer, value)
    if handoff is None:
        raise _not_open()
    return handoff


def open_for(services: ServerServices, reviewer: Actor) -> list[Handoff]:
    """Return all of the reviewer's open handoffs."""
    with services.database.read() as connection:
        listed = active(connection, services.database.now(), _IS_HANDOFF)
    values = (services.tokens.handoff_value(each.id) for each in listed if each.actor == reviewer)
    return [handoff for value in values if (handoff := _identify(services, reviewer, value))]


def close(services: ServerServices, handoff: Handoff, outcome: Literal["used", "declined"]) -> None:
    """End a handoff. Of several who try at once, all but one are refused."""
    token = handoff.token
    with services.database.write() as transaction:
        if not active(transaction.connection, transaction.now, tokens.c.id == token.id):
            raise _not_open()
        services.tokens.revoke(transaction, token, token.actor)
        facts = {"purpose": handoff.purpose, "target": handoff.target}
        audit.record(transaction, token.actor, f"handoff.{outcome}", token.id, **facts)


def invitation(services: ServerServices, handoff: Handoff, session: Token) -> str:
    """Finish an enrolment, and return what the person opens or sends to the bot.

    If the bot is down, the handoff stays open.
    """
    with closing(open_chat(services, handoff.token.actor, handoff.target)) as adapter:
        words = adapter.invitation(People(services, adapter).new_code(handoff.person, session.id))
    close(services, handoff, "used")
    return words


def open_chat(services: ServerServices, person: Actor, chat: str | None) -> ChatAdapter:
    """Return the adapter of the chat in which the person can enrol, or refuse."""
    config = services.config
    bots = {"telegram": config.telegram, "slack": config.slack}
    named = [name for name, bot in bots.items() if bot and chat in (None, name)]
    if not named:
        fix = f"Ask whoever runs Sayso to add a `{chat or 'telegram'}` section to its config."
        raise conflict("no_bot", f"Sayso has no {chat or 'chat'} bot.", fix)
    if len(named) > 1:
        fix = f"Send chat, as one of: {', '.join(named)}."
        raise malformed("chat", "required_field_missing", "Sayso has several bots.", fix)
    (adapter,) = open_adapters(config.model_copy(update=dict.fromkeys(bots.keys() - named)))
    if person.name in adapter.accounts:
        adapter.close()
        fix = "To use another, ask whoever runs Sayso to remove your id from its config."
        raise conflict("set_in_config", f"The config names your {adapter.name} account.", fix)
    return adapter


def connectable_mailbox(services: ServerServices, person: Actor, name: str) -> OAuthSettings:
    """Return the mailbox's settings if it is the person's and uses OAuth, or else refuse."""
    mailbox = services.config.mailboxes.get(name)
    if mailbox is None or not services.policy.owns(person, name):
        problem = "You own no mailbox of that name."
        fix = "Name a mailbox of your own, or ask whoever runs Sayso to add you to its `owners`."
        raise Refusal(403, "forbidden", problem, reason="not_an_owner", required_action=fix)
    if isinstance(mailbox, OAuthSettings) and mailbox.oauth:
        return mailbox
    key = "password" if isinstance(mailbox, OAuthSettings) else "settings"
    fix = (
        f"Ask whoever runs Sayso to correct the {key} under `mailboxes.{name}` and restart it. "
        "Never type a password into a chat."
    )
    raise conflict("not_oauth", f"'{name}' does not sign in with Google or Microsoft.", fix)


def _identify(services: ServerServices, reviewer: Actor, value: str) -> Handoff | None:
    token = services.identify(value, ["handoff"])
    if token is None or token.actor != reviewer:
        return None
    return Handoff(token, _path(value), *token.holder.split(":"))


def _path(value: str) -> str:
    return f"/handoffs/{value}"


def _not_open() -> Refusal:
    problem = f"This link works once, for {LIFETIME.seconds // 60} minutes, and for one person."
    return Refusal(404, "not_found", problem, required_action="Ask your agent for a new one.")
