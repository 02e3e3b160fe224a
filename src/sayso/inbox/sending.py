"""One tap on Send: approves exactly what stood on the screen, as a new draft if that was typed."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from sayso.gate import files, queries, restores
from sayso.gate.actor import Actor
from sayso.gate.approval import UNDONE, Approval, Conditions
from sayso.gate.draft import Draft
from sayso.gate.refusal import conflict, malformed
from sayso.gate.status import WITHDRAWN, Status
from sayso.inbox import (
    composing,
    edits,
    footing,
    known_recipients,
    renewals,
    snippets,
    targets,
    typed_cards,
    uploads,
)
from sayso.inbox.composing import Writing
from sayso.inbox.footing import Difference, Footing
from sayso.inbox.server_services import ServerServices
from sayso.inbox.targets import Target
from sayso.text import hidden_in


@dataclass(frozen=True)
class Outdated:
    """Nothing was typed and the desk's words no longer hold, so its fresh card is to be shown."""

    conversation_id: str


def target_for(services: ServerServices, id: str, reviewer: Actor) -> Target:
    """Find what a composer answers, if the reviewer may decide on it."""
    with services.database.read() as connection:
        target = targets.target_of(connection, id)
        if target.conversation:
            services.stops.decidable(connection, target.conversation.id, reviewer)
    if not target.conversation:
        services.decisions.get_to_decide(id, reviewer)
    if target.account not in services.config.mailboxes:
        raise conflict("not_a_mail", "This is no mail from one of your mailboxes.")
    return target


def is_about(services: ServerServices, seen: Footing, target: Target) -> bool:
    """Say whether a footing was sealed for this target, or for an earlier form of it."""
    if seen.key == target.key:
        return True
    with services.database.read() as connection:
        return targets.target_of(connection, seen.key).newest_id == target.newest_id


def is_untouched(services: ServerServices, writing: Writing) -> bool:
    """Say whether a composer holds nothing but its card."""
    with services.database.read() as connection:
        origin = queries.get(connection, writing.footing.origin or "")
    words = writing.words
    return bool(
        origin and not words.typed_over(origin.draft) and words.files == origin.draft.attachments
    )


def send(
    services: ServerServices, id: str, reviewer: Actor, writing: Writing
) -> Approval | Writing | Outdated:
    """Send a composer's words, after the wait for an Undo. Raises Refusal, and then sends nothing.

    The approval that it returns is still pending if it needs a second look. If anything has changed
    under the words, they come back with that instead. A repeat gives the first result.
    """
    target, seen = target_for(services, id, reviewer), writing.footing
    with services.database.read() as connection:
        origin = queries.get(connection, seen.origin or "")
        if origin and not targets.is_a_mail(services, origin):
            raise conflict("tampered", "The stored message was changed. Nothing was sent.")
        base = targets.base_of(services, connection, target, origin)
        draft = _draft_of(services, connection, base, writing)
    if first := _first_result(target, seen, origin, draft, reviewer):
        return first
    now = _with_all_changes(services, target, writing, origin, base)
    is_the_desks = origin and origin.draft == draft and not targets.author_of(origin)
    if now.changes and is_the_desks and target.conversation:
        if target.pending:  # Ahead of the job that would.
            services.decisions.withdraw_if_broken(target.pending)
        return Outdated(target.key)
    if now.changes:
        return now
    if obstacle := target.obstacle():
        raise obstacle
    target = _renewed(services, target, reviewer)
    proposal = typed_cards.proposal_for(services, target, origin, base, draft, now, reviewer)
    with services.database.write() as transaction:
        connection = transaction.connection
        present = targets.target_of(connection, id)
        if first := _first_result(present, seen, origin, draft, reviewer):
            return first
        if present.state != target.state or services.checks.news(connection, proposal.conditions):
            raise footing.out_of_date()
        card = typed_cards.add(services, transaction, target, proposal, now, reviewer)
        if _needs_a_second_look(services, connection, card, origin, base):
            return card
        return services.decisions.approve_in(transaction, card, reviewer)


def _draft_of(
    services: ServerServices, connection: Connection, base: Draft, writing: Writing
) -> Draft:
    """Lay the inputs over a mail. Nothing is added to them, not even a signature."""
    typed = writing.words.typed_over(base)
    draft = edits.changed(services.drafters[base.account], base, typed) if typed else base
    draft = replace(draft, attachments=writing.words.files)
    body = draft.message_text.rstrip().removesuffix(composing.signature_of(services, base.account))
    if body.strip() in ("", writing.footing.greeting):
        raise malformed("message_text", "empty", "The reply says nothing yet.", "Write it first.")
    draft.check()
    uploads.check_limits(draft.attachments)
    for file in draft.attachments:
        if files.content_of(connection, file) is None:
            problem = f"{file.filename} is no longer stored."
            raise malformed("files", "unknown_file", problem, "Take it off, and attach it again.")
    return draft


def _first_result(
    target: Target, seen: Footing, origin: Approval | None, draft: Draft, reviewer: Actor
) -> Approval | None:
    """Return the card that this very tap has made or approved already, if there is one."""
    card = target.card
    if card is None or card.draft != draft or card.status in WITHDRAWN | {Status.FAILED}:
        return None
    was_on_the_page = target.standing == seen.standing
    if card.status is Status.PENDING:  # It was left for a second look.
        is_typed = origin is None or origin.draft != draft
        is_theirs = targets.author_of(card) == reviewer.name
        return card if is_typed and is_theirs and not was_on_the_page else None
    # A mail that has bounced may be sent once more.
    return None if card.status is Status.SENT and was_on_the_page else card


def _with_all_changes(
    services: ServerServices, target: Target, writing: Writing, origin: Approval | None, base: Draft
) -> Writing:
    """List what has changed since the page was made: in the facts, and by people's doing."""
    seen, desk = writing.footing, target.desk_in(services)
    now = composing.catch_up(services, target, writing)
    changes, used = list(now.changes), list(writing.words.used)
    present: dict[str, object] = {"standing": target.standing}
    for key in writing.words.used:
        quoted = snippets.passage_in(key)
        if quoted and not (desk and snippets.passage_with(desk, key)):
            changes.append(footing.passage_difference(desk, quoted))
            used.remove(key)
    is_only_renewed = origin and target.pending and target.pending.draft == origin.draft
    if origin and origin.reason == UNDONE:
        changes.append(Difference("Its send was undone", "", "Nothing has been sent"))
        present["origin"] = origin.superseded_by
    if target.news and target.standing != seen.standing and not is_only_renewed:
        changes.append(target.news)
    if target.reading not in ("", seen.reading):  # The desk no longer vouches for these words.
        changes.append(Difference("What it is about", seen.reading, target.reading))
        own = Conditions(thread=now.footing.conditions.thread)
        present |= {"reading": target.reading, "origin": None, "conditions": own}
    if not changes and footing.envelope_of(base) != seen.envelope:
        changes.append(Difference("The sender, Bcc or thread", "", "As shown now"))
    words = replace(writing.words, used=tuple(used))
    return Writing(words, now.footing.model_copy(update=present), tuple(changes))


def _renewed(services: ServerServices, target: Target, reviewer: Actor) -> Target:
    """Renew an expired draft that answers no mail of a desk, as its own button would."""
    card = target.card
    if target.conversation or card is None:
        return target
    if card.status is Status.PENDING and services.database.now() < card.ends_at:
        return target
    return replace(target, card=renewals.renew(services, card.id, reviewer))


def _needs_a_second_look(
    services: ServerServices,
    connection: Connection,
    card: Approval,
    origin: Approval | None,
    base: Draft,
) -> bool:
    """Say whether a card holds something, or has a warning, that was not on the screen."""
    draft, recipients_of = card.draft, services.drafters[base.account].recipients
    added = [each for each in recipients_of(draft) if each not in recipients_of(base)]
    if any(known_recipients.warnings_for(connection, services.config, draft, card.creator, added)):
        return True
    if hidden_in(draft.subject + draft.message_text) - hidden_in(base.subject + base.message_text):
        return True
    was_in_doubt = origin and restores.restore_casting_doubt(connection, origin)
    if not was_in_doubt and restores.restore_casting_doubt(connection, card):
        return True
    return footing.envelope_of(draft) != footing.envelope_of(base)
