"""Turns what an agent asks to send into a pending approval, within its permissions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from hashlib import sha256
from typing import Any

from sayso.channels import mcp
from sayso.channels.channel import Ask
from sayso.config.section import did_you_mean
from sayso.gate import idempotency
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Proposal
from sayso.gate.canonical import canonical_bytes
from sayso.gate.draft import MAX_SUBJECT, MAX_TEXT, Attachment, check_text
from sayso.gate.refusal import Refusal, malformed
from sayso.inbox import uploads
from sayso.inbox.bounds import require_within_grant
from sayso.inbox.server_services import ServerServices

MAX_RECIPIENT = 500
MAX_AGENT_REASON = 2000
MAX_AGENT_MAIL = 20_000

_LAST_YEAR = 2999
_HASHED_IF_GIVEN = ("agent_reason", "agent_mail", "deadline")  # Stored hashes lack them.


@dataclass(frozen=True)
class DraftRequest:
    recipient_id: str
    message_text: str
    channel: str | None = None
    account: str | None = None
    subject: str = ""
    attachments: Sequence[str] = ()  # Digests of uploads.
    details: Mapping[str, Any] = field(default_factory=dict)
    callback_url: str | None = None
    idempotency_key: str | None = None
    needs_a_person: bool = False
    agent_reason: str | None = None
    agent_mail: str | None = None  # Quoted, or named by its Message-ID.
    deadline: datetime | None = None

    def digest(self) -> str:
        """Hash the request as it came, so that no later change of config or thread alters it."""
        values = vars(self) | {"deadline": self.deadline and self.deadline.isoformat()}
        given = {
            name: each for name, each in values.items() if each or name not in _HASHED_IF_GIVEN
        }
        return sha256(canonical_bytes("sayso.request.v1", given)).hexdigest()


def propose(services: ServerServices, creator: Actor, wanted: DraftRequest) -> Approval:
    """Check a request and hand its draft to the gate. A repeated key gives the first approval."""
    key = wanted.idempotency_key
    request_hash = wanted.digest() if key else None
    with services.database.read() as connection:
        fits = partial(_could_have_made, services, wanted)
        if first := idempotency.find_by_key(connection, creator, key, request_hash, fits):
            return first
    check_text("recipient_id", wanted.recipient_id, MAX_RECIPIENT)
    check_text("subject", wanted.subject, MAX_SUBJECT)
    check_text("message_text", wanted.message_text, MAX_TEXT)
    check_text("agent_reason", wanted.agent_reason or "", MAX_AGENT_REASON)
    check_text("agent_mail", wanted.agent_mail or "", MAX_AGENT_MAIL)
    _check_deadline(wanted.deadline, services.database.now())
    account = _account_for(services, creator, wanted)
    services.policy.require_proposer(creator, account)
    if wanted.callback_url and not services.config.webhooks.allows_callback(wanted.callback_url):
        problem = "The callback_url lies under no configured prefix."
        fix = "Have the owner add its prefix to `webhooks`."
        raise malformed("callback_url", "not_allowed", problem, fix)
    with services.database.read() as connection:
        attachments = uploads.cited(connection, creator, wanted.attachments)
        lifetime = services.lifetime_of(connection, account, creator)
    drafter = services.drafters[account]
    prepared = drafter.prepare(_ask(wanted, account, attachments))
    require_within_grant(services, creator, prepared.draft)
    proposal = Proposal(
        draft=prepared.draft,
        creator=creator,
        recipient_label=prepared.recipient_label,
        thread_key=prepared.thread_key,
        lifetime=lifetime,
        conditions=prepared.conditions,
        needs_a_person=wanted.needs_a_person,
        deadline=wanted.deadline,
        agent_reason=(wanted.agent_reason or "").strip() or None,
        agent_mail=(wanted.agent_mail or "").strip() or None,
    )
    recipients = drafter.recipients(prepared.draft)
    return services.decisions.propose(proposal, recipients, key, wanted.callback_url, request_hash)


def _check_deadline(deadline: datetime | None, now: datetime) -> None:
    if deadline and not (deadline.year <= _LAST_YEAR and now < deadline):
        problem = f"The deadline must lie in the future, and by the year {_LAST_YEAR}."
        fix = f"Name another, or leave it out. It is now {now.isoformat(timespec='seconds')}."
        raise malformed("deadline", "invalid_value", problem, fix)


def _ask(wanted: DraftRequest, account: str, attachments: tuple[Attachment, ...]) -> Ask:
    texts = (wanted.recipient_id, wanted.subject, wanted.message_text)
    return Ask(account, *texts, attachments, wanted.details)


def _could_have_made(services: ServerServices, wanted: DraftRequest, first: Approval) -> bool:
    """Say whether a request matches an earlier draft, as far as that can still be told."""
    draft = first.draft
    if first.erased_at or draft.account not in services.drafters:
        return True
    files = [uploads.digest_in(each) for each in wanted.attachments]
    if (
        wanted.account not in (None, draft.account)
        or wanted.subject != draft.subject
        or files != [each.sha256 for each in draft.attachments]
    ):
        return False
    drafter = services.drafters[draft.account]
    try:
        again = drafter.prepare(_ask(wanted, draft.account, draft.attachments)).draft
    except Refusal:  # As when its chat has moved on since.
        again = drafter.with_text(draft, wanted.message_text)
    is_to_the_same = drafter.recipients(again) == drafter.recipients(draft)
    return is_to_the_same and again.message_text == draft.message_text


def accounts_for(services: ServerServices, creator: Actor, wanted: DraftRequest) -> list[str]:
    """List the creator's accounts that a request may mean.

    An MCP server without such a tool counts only if nothing else fits, so it competes for no mail.
    """
    config = services.config

    def lacks_the_tool(name: str) -> bool:
        settings = config.accounts.get(name)
        return isinstance(settings, mcp.Settings) and wanted.recipient_id not in settings.tools

    fitting = [
        name
        for name in services.policy.usable_by(creator)
        if wanted.account in (None, name) and wanted.channel in (None, config.channels[name])
    ]
    return [name for name in fitting if not lacks_the_tool(name)] or fitting


def _account_for(services: ServerServices, creator: Actor, wanted: DraftRequest) -> str:
    """Return the account to send from: the one named, or else the only one that fits."""
    channels = services.config.channels
    usable = services.policy.usable_by(creator)
    if wanted.channel is not None and wanted.channel not in channels.values():
        fix = f"Use one of: {', '.join(sorted({channels[name] for name in usable}))}."
        raise malformed("channel", "unknown_channel", "No account has this channel.", fix)
    if wanted.account is None:
        fitting = accounts_for(services, creator, wanted)
        if len(fitting) == 1:
            return fitting[0]
        problem = f"You have {len(fitting)} such accounts."
        fix = f"Name one of: {', '.join(fitting)}." if fitting else "Ask the owner for a grant."
        raise malformed("account", "required_field_missing", problem, fix)
    if wanted.account not in channels:
        fix = f"Name one of your accounts.{did_you_mean(wanted.account[:100], usable)}"
        raise malformed("account", "unknown_account", "There is no such account.", fix)
    if wanted.channel not in (None, channels[wanted.account]):
        problem = f"'{wanted.account}' sends by {channels[wanted.account]}."
        raise malformed("channel", "wrong_channel", problem, "Leave channel out.")
    return wanted.account
