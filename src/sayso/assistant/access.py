"""Who is asking, and which mailbox they may read. There is no fallback to another mailbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from sayso.config import Config
from sayso.config.sources import MailboxSettings
from sayso.gate.actor import Actor
from sayso.log import describe
from sayso.net.oauth.app import GrantLapsed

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

# The ways in which a question names a mailbox, in each supported language.
_BOX = (
    r"(?:mail ?box(?:es)?|inbox(?:es)?|postfach|posteingang|bo[îi]te(?: e?-?mail| de r[ée]ception)?"
    r"|messagerie|buz[oó]n|bandeja(?: de entrada)?|casella(?: di posta)?"
    r"|caixa(?: de (?:correio|entrada|e-?mail))?|postvak|postbus)"
)
_MY = r"(?:my|our|mein\w{0,2}|unser\w{0,2}|m[ao]n?|notre|mi[ao]?|meu|minha|mijn|onze)"
_IN = r"(?:in|im|dans|en|em|n[ao]|nell?a?)"
# What is sought in a mailbox. "A delay in orders" is not.
_MAIL = (
    r"(?:anything|what|new|look|search|find|check|e?-?mails?|messages?|was|neu\w*|nachricht\w*"
    r"|quoi|neuf|qué|nuevo|mensaje\w*|cosa|nuovo|messagg\w+|novo|mensage\w+|wat|nieuw|bericht\w*)"
)
_QUOTE = "[\"'`“”„‘’«»]"
_ADDRESS = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
# A name may be an everyday word, such as "billing", so it counts only where it stands for a place.
_AS_A_PLACE = (
    rf"{_QUOTE}?NAME(?:['’]s)?{_QUOTE}?[ -]?(?:e?-?mail )?{_BOX}",
    rf"{_BOX}:? (?:(?:of|called|named|von|d[eiao]l?|van) )?{_QUOTE}?NAME{_QUOTE}?",
    rf"{_MY} NAME (?:e?-?mails?|account)",
    rf"{_IN} the NAME account",
    rf"{_MAIL}(?: \w+){{0,3}} {_IN} (?:{_MY} |the )?{_QUOTE}?NAME{_QUOTE}?(?=\s*(?:[,.?!:;]|$)|"
    r" (?:for|about|from|with|and|or|that|this|last|please|today|yesterday"
    r"|nach|von|mit|heute|de|sobre|van|over)\b)",
)
_WROTE_IT = re.compile(r"\b(?:from|by|sender|von|d[ea]|van):? <?\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Principal:
    """The agent for which a tool or an operation runs, and the person behind it."""

    agent: str
    person: str | None = None  # Known from a sign-in or a token, never from what an agent says.
    expires_at: datetime | None = None  # Of the token with which it came.
    token_id: str | None = None  # Of that token, or of the asking person's credential.

    @property
    def actor(self) -> Actor:
        return Actor("agent", self.agent, self.person)


class Obstacle(BaseModel):
    """Why a turn may read no mailbox."""

    cause: Cause
    words: str  # Which it was, and the step that helps.

    @property
    def notice(self) -> str:
        return self.words if self.cause == "other_named" else f"{NOTICE}\n{self.words}"


def resolve(config: Config, principal: Principal, chosen: str | None) -> str | Obstacle:
    """Return the one mailbox that the principal may read, or why there is none."""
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
    """Return the obstacle for a chosen mailbox that the person may no longer read."""
    problem = f"The mailbox chosen for this conversation, '{mailbox}', is gone or is not yours."
    return Obstacle(cause="gone", words=f"{problem} Start a new conversation, and choose again.")


def other_named(mailbox: str) -> Obstacle:
    """Return the obstacle for a question about another mailbox than this one."""
    problem = f"Your question names another mailbox than '{mailbox}', so I have read neither."
    step = "Choose that one, in the page or with --mailbox, for a new conversation."
    return Obstacle(
        cause="other_named",
        words=f"{problem} {step} If you do mean this one, add “in the {mailbox} mailbox”.",
    )


def connected_by(config: Config, principal: Principal) -> tuple[str, ...]:
    """Return the mailboxes that the config connects to this agent for this person."""
    grants = config.agents.get(principal.agent)
    return tuple(dict.fromkeys(grants.mailboxes.get(principal.person or "", ()))) if grants else ()


def obstacle_from(mailbox: str, error: Exception) -> Obstacle:
    """Return the obstacle for an error in reading the mailbox."""
    if isinstance(error, GrantLapsed):
        return Obstacle(cause="grant_lapsed", words=f"The grant of '{mailbox}' has lapsed. {error}")
    words = f"The lookup in '{mailbox}' failed. {describe(error)} Ask again, or run `sayso doctor`."
    return Obstacle(cause="lookup_failed", words=words)


def may_read(config: Config, person: str | None, mailbox: str) -> bool:
    return mailbox in config.mailboxes and person in config.owners_of(mailbox)


def named_in(question: str, mailboxes: Mapping[str, MailboxSettings]) -> list[str]:
    """Return the mailboxes that a question names by name, address or provider.

    An unknown address that the question calls a mailbox is returned too.
    """
    named = [name for name, box in mailboxes.items() if _is_named(question, name, box)]
    known = {address for box in mailboxes.values() for address in box.own_addresses}
    called = re.findall(rf"\b{_BOX}:? (?:of )?({_ADDRESS})|({_ADDRESS}) {_BOX}\b", question, re.I)
    addresses = ((one or other).lower() for one, other in called)
    return [*named, *(each for each in addresses if each not in known)]


def _is_named(question: str, name: str, mailbox: MailboxSettings) -> bool:
    short_names = (name, mailbox.address.partition("@")[0])
    spellings = ["[-_ ]".join(map(re.escape, re.split("[-_ ]", each))) for each in short_names]
    spellings += map(re.escape, mailbox.own_addresses)
    if mailbox.kind in ("gmail", "outlook"):
        spellings.append(mailbox.kind)
    places = "|".join(_AS_A_PLACE).replace("NAME", f"(?:{'|'.join(spellings)})")
    if re.search(rf"(?<![\w@-])(?:{places})(?![\w@-])", question, re.IGNORECASE):
        return True
    return any(
        match[0].lower() in mailbox.own_addresses
        and not _WROTE_IT.search(question[max(0, match.start() - 12) : match.start()])
        for match in re.finditer(_ADDRESS, question)
    )
