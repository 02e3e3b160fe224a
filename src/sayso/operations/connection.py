"""Connecting a mailbox from the browser. Only the grant to read passes through the server."""

import shlex
from typing import Any

from pydantic import Field

from sayso.assistant.principal import Principal
from sayso.channels.oauth.consent import CodeFlow
from sayso.channels.oauth.settings import OAuthSettings
from sayso.channels.opening import open_vault
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, conflict, forbidden, malformed
from sayso.office import Office
from sayso.operations import handoffs
from sayso.operations.arguments import Arguments
from sayso.operations.handoffs import Handoff

LONGEST_ADDRESS = 8000

# Nothing listens here: the browser may be on any machine, so the person pastes where it ends.
_REDIRECT_PORT = 58470


class StartConnection(Arguments):
    """Start connecting, or reconnecting, a Google or Microsoft mailbox of the person asking.
    They finish it themselves, on the Credentials screen."""

    mailbox: str | None = Field(
        default=None, max_length=64, description="Its name in Sayso. Needed if they have several."
    )


def start(office: Office, principal: Principal, asked: StartConnection) -> dict[str, Any]:
    person = handoffs.person_asking(principal, "sayso connect NAME")
    name = asked.mailbox or _their_only_mailbox(office, principal, person)
    _connectable(office, person, name)
    return handoffs.start(office, principal, "connection", name) | {"mailbox": name}


class Connection(CodeFlow):
    """The sign-in of one handoff. It is the same at each request, so nothing of it is stored."""

    def __init__(self, office: Office, handoff: Handoff) -> None:
        self._office, self._handoff = office, handoff
        mailbox = _connectable(office, handoff.token.actor, handoff.target)
        self.app = mailbox.app("read")
        command = f"sayso connect {shlex.quote(handoff.target)} --only send"
        self.send_command = command if len(mailbox.apps()) > 1 else None
        state = office.tokens.seal("oauth-state", handoff.token.id)
        verifier = office.tokens.seal("oauth-verifier", handoff.token.id)
        super().__init__(self.app, _REDIRECT_PORT, state, verifier)

    def complete(self, address: str) -> None:
        """A wrong address or a refused grant leaves the handoff open for another try."""
        if len(address) > LONGEST_ADDRESS:
            problem = f"An address holds {LONGEST_ADDRESS:,} characters at most."
            raise malformed("address", "too_long", problem, "Paste the address alone.")
        granted = self.finish(address)
        handoffs.close(self._office, self._handoff, "used")
        open_vault(self._office, self._handoff.target).store(self.app, granted)


def _their_only_mailbox(office: Office, principal: Principal, person: Actor) -> str:
    owned = [name for name in office.config.mailboxes if office.policy.owns(person, name)]
    names = office.policy.grants_of(principal.actor).mailboxes.get(person.name) or owned
    if not names:
        raise forbidden("You own no mailbox.", "Ask whoever runs Sayso to add yours to its config.")
    if len(names) > 1:
        fix = f"Send mailbox, as one of: {', '.join(names)}."
        raise malformed("mailbox", "required_field_missing", "There are several mailboxes.", fix)
    return names[0]


def _connectable(office: Office, person: Actor, name: str) -> OAuthSettings:
    mailbox = office.config.mailboxes.get(name)
    if mailbox is None or not office.policy.owns(person, name):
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
