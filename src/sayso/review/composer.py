"""The composer: a mail as it will leave, in inputs, with the words that can be put into it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sayso.desk.decision import Desk
from sayso.desk.sources import Match
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.draft import Attachment, Draft
from sayso.gate.mail_draft import EmailDetails
from sayso.gate.refusal import Refusal
from sayso.gate.status import Status
from sayso.inbox import composing, footing, known_recipients, renewals, snippets, targets, uploads
from sayso.inbox.composing import Writing
from sayso.inbox.conversations import Conversation
from sayso.inbox.footing import Difference
from sayso.inbox.server_services import ServerServices
from sayso.inbox.snippets import Snippet
from sayso.inbox.targets import Target
from sayso.review.card_warnings import stranger_warnings
from sayso.review.current_records import current_records
from sayso.review.quotes import field_line
from sayso.text import visible

MAX_CHANGE = 1000  # Characters of a changed value. A whole mail stands in the thread.


@dataclass(frozen=True)
class Composer:
    """The inputs' values are raw, to be typed over. Warnings and changes have passed `visible`."""

    action: str  # Where its form is posted.
    key: str  # The same for each card of one conversation.
    seal: str
    sender: str
    to: str
    cc: str
    bcc: str
    subject: str
    text: str
    opening: str
    signature: str
    files: tuple[Attachment, ...]
    used: tuple[str, ...]
    is_typed: bool  # It has come back from the reviewer, unsent.
    warnings: tuple[str, ...]  # Beyond those of its card.
    changes: tuple[Difference, ...]
    saved_replies: tuple[Snippet, ...]
    passages: tuple[Snippet, ...]
    search: str
    max_bytes: int = uploads.MAX_BYTES  # Of all its files.

    @property
    def passages_url(self) -> str:
        return f"{self.action}/passages"


def composer_of(
    services: ServerServices, reviewer: Actor, subject: Approval | Conversation
) -> Composer | None:
    """Open the composer for a card or a conversation. None if this reviewer can send no mail."""
    with services.database.read() as connection:
        target = targets.target_of(connection, subject.id)
    if not _is_open_to(services, reviewer, target):
        return None
    if isinstance(subject, Approval) and not (
        target.card and target.card.id == subject.id and targets.is_a_mail(services, subject)
    ):
        return None
    try:
        return composer_for(services, subject.id, target)
    except Refusal:  # The mail has no address that a reply could go to.
        return None


def composer_for(
    services: ServerServices,
    id: str,
    target: Target,
    typed: Writing | None = None,
    search: str = "",
) -> Composer:
    """Build the composer for the page of the card or the conversation with this id."""
    match = _record_in_time(services, target)
    writing = typed or composing.begin(services, target, match)
    words, desk, mail = writing.words, target.desk_in(services), target.conversation
    with services.database.read() as connection:
        origin = queries.get(connection, writing.footing.origin or "")
        base = targets.base_of(services, connection, target, origin)
    record = composing.record_to_state(services, target, match, words.to.strip())
    opening = composing.greeting_of(services, target, record)
    signature = composing.signature_of(services, target.account)
    details = EmailDetails.model_validate(base.details)
    told = tuple(dict.fromkeys(map(_legible, writing.changes))) or writing.footing.told
    envelope = footing.envelope_of(base)
    shown = {"envelope": envelope, "greeting": opening, "files": words.files, "told": told}
    saved = tuple(snippets.saved_replies(desk, mail, record)) if desk and mail else ()
    if (card := target.pending) and card != origin and mail and not card.draft.is_action:
        text = card.draft.message_text.removesuffix(signature).rstrip()
        saved = (Snippet("fresh", "The newer card's words", text, is_whole=True), *saved)
    return Composer(
        action=f"/{'cards' if id.startswith('apr_') else 'mail'}/{id}/send",
        key=target.key,
        seal=footing.seal(services.tokens, writing.footing.model_copy(update=shown)),
        sender=details.from_address,
        to=words.to,
        cc=words.cc,
        bcc=", ".join(details.bcc) if words.bcc is None else words.bcc,
        subject=words.subject,
        text=words.text or f"{opening}\n\n\n\n{signature}",
        opening=opening,
        signature=signature,
        files=words.files,
        used=words.used,
        is_typed=typed is not None,
        warnings=tuple(map(field_line, _warnings(services, target, origin, base, writing))),
        changes=told,
        saved_replies=saved,
        passages=_passages(desk, mail, search) if desk and mail else (),
        search=search,
    )


def with_snippet(composer: Composer, snippet: Snippet) -> Composer:
    """Put a snippet in above the signature. A whole letter replaces a lone greeting."""
    body = composer.text.rstrip().removesuffix(composer.signature).strip()
    above = "" if snippet.is_whole and body == composer.opening else body
    below = composer.signature if composer.text.rstrip().endswith(composer.signature) else ""
    text = "\n\n".join(filter(None, (above, snippet.text, below)))
    return replace(composer, text=text, used=(*composer.used, snippet.key))


def _legible(change: Difference) -> Difference:
    was, now = (
        visible(each if len(each) <= MAX_CHANGE else f"{each[:MAX_CHANGE]}…")
        for each in (change.was, change.now)
    )
    return Difference(field_line(change.what), was, now)


def _passages(desk: Desk, mail: Conversation, search: str) -> tuple[Snippet, ...]:
    """List the passages that a search finds. Before any, those that fit the mail come first."""
    if search:
        return snippets.passages_about(desk, search)
    found = mail.answer.classification
    asked = found.words_of(mail.requests[0]) if found and mail.requests else ""
    fitting = snippets.passages_about(desk, f"{asked} {mail.subject}")
    return fitting or snippets.passages_about(desk, "")


def _record_in_time(services: ServerServices, target: Target) -> Match | None:
    """Return a conversation's record, unless its source would keep the page waiting."""
    desk, mail = target.desk_in(services), target.conversation
    is_there = desk and mail and current_records(desk.sources, mail.request_id, "").named
    return composing.record_of(services, target) if is_there else None


def _is_open_to(services: ServerServices, reviewer: Actor, target: Target) -> bool:
    card, mail = target.card, target.conversation
    if target.obstacle() or target.account not in services.config.mailboxes:
        return False
    if mail:
        is_answered = card is not None and card.status is Status.SENT and not mail.needs_a_person
        return services.stops.may_act(mail, reviewer) and not is_answered
    if card is None or not services.policy.may_decide_on(reviewer, card):
        return False
    with services.database.read() as connection:
        now = services.database.now()
        return bool(target.pending) or not renewals.why_not_renew(services, connection, card, now)


def _warnings(
    services: ServerServices, target: Target, origin: Approval | None, base: Draft, writing: Writing
) -> Iterator[str]:
    """Warn of the recipient, where no card's warnings do."""
    conditions = writing.footing.conditions
    has_its_card = origin and target.pending and origin.id == target.pending.id
    if has_its_card or conditions.record or conditions.desk:
        return
    recipients = services.drafters[base.account].recipients(base)
    with services.database.read() as connection:
        if target.conversation:
            yield from stranger_warnings(connection, base.recipient_id, target.conversation)
        creator = origin.creator if origin else None
        yield from known_recipients.warnings_for(
            connection, services.config, base, creator, recipients
        )
