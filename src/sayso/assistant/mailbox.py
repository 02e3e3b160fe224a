"""Reads the mailbox that a turn or an outside agent may read, and keeps track of the sources."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, TypeVar
from urllib.parse import quote

from sayso.assistant import access
from sayso.assistant.access import NOTICE, Obstacle, Principal
from sayso.assistant.answer import Findings, Source
from sayso.assistant.mail_tools import MAIL_TOOLS, FetchedMail, ToolResult
from sayso.assistant.redaction import redact
from sayso.channels.opening import open_browser
from sayso.channels.search import Browser
from sayso.gate.refusal import Refusal, forbidden
from sayso.gate.validation import validated
from sayso.inbox.services import Services

Result = TypeVar("Result")


class NoMailbox(Refusal):
    """The refusal for a request that may read no mailbox."""

    def __init__(self, obstacle: Obstacle) -> None:
        cause, step = obstacle.cause, obstacle.words
        super().__init__(409, "no_mailbox", NOTICE, reason=cause, required_action=step)
        self.obstacle = obstacle


def resolve(services: Services, principal: Principal, chosen: str | None) -> str:
    """Return the mailbox that the principal may read, or raise NoMailbox."""
    mailbox = access.resolve(services.config, principal, chosen)
    if isinstance(mailbox, Obstacle):
        raise NoMailbox(mailbox)
    return mailbox


def require_connected(services: Services, principal: Principal, chosen: str | None) -> None:
    """Refuse an agent's choice of a mailbox that was not connected for it."""
    if chosen is not None and chosen not in access.connected_by(services.config, principal):
        raise forbidden("That mailbox is not connected for you.", "Leave mailbox out.")


def with_browser(services: Services, mailbox: str, action: Callable[[Browser], Result]) -> Result:
    """Open the mailbox and run `action` on it. A provider's error becomes NoMailbox."""
    try:
        with closing(open_browser(services, mailbox)) as browser:
            return action(browser)
    except Refusal:
        raise
    except Exception as error:
        raise NoMailbox(access.obstacle_from(mailbox, error)) from None


def for_outside_agent(
    services: Services,
    principal: Principal,
    tool: str,
    chosen: str | None,
    arguments: Mapping[str, Any],
) -> Any:
    """Run a mailbox tool for an agent's token, and return the redacted result."""
    if not services.policy.permissions_of(principal.actor).mailboxes:
        raise forbidden("You may read no mailbox.", "Ask the owner for a grant.")
    call = validated(MAIL_TOOLS[tool], arguments)
    require_connected(services, principal, chosen)
    mailbox = resolve(services, principal, chosen)
    result = with_browser(services, mailbox, call.run)
    shown = [
        each | {"link": each["link"] or _message_url(services, mailbox, each["id"])}
        for each in result.shown
    ]
    return redact({"mailbox": mailbox, "messages": shown, "search_exhausted": result.exhausted})


def note_read(
    services: Services,
    findings: Findings,
    earlier: Sequence[Source],
    result: ToolResult,
    *,
    opened: bool,
) -> list[dict[str, Any]]:
    """Add a tool's messages to the turn's sources, and return them as the model sees them."""
    sources = {each.id: each for each in findings.read}
    for read in result.messages:
        if read.id not in sources:
            number = 1 + max((int(each.ref[1:]) for each in (*earlier, *findings.read)), default=0)
            sources[read.id] = _source(services, findings.mailbox or "", read, f"m{number}")
            findings.read.append(sources[read.id])
        sources[read.id].was_opened |= opened
    hidden = ("link", "message_id")
    return [
        {k: v for k, v in each.items() if k not in hidden} | {"id": sources[each["id"]].ref}
        for each in result.shown
    ]


def _source(services: Services, mailbox: str, read: FetchedMail, ref: str) -> Source:
    return Source(
        ref=ref,
        id=read.id,
        subject=read.subject[:10_000],
        sender=read.headers.sender.address[:400],
        date=read.received_at.isoformat(timespec="seconds"),
        link=read.link or _message_url(services, mailbox, read.id),
    )


def _message_url(services: Services, mailbox: str, message_id: str) -> str:
    """Return our own page for a message, since IMAP and Maildir have no web client."""
    place = f"mailbox={quote(mailbox, safe='')}&id={quote(message_id, safe='')}"
    return f"{services.config.server.url}/ask/message?{place}"
