"""One tap on Send: approves exactly what stood on the screen, as a new draft if that was typed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from sayso.gate import audit, files, queries, restores
from sayso.gate.actor import Actor
from sayso.gate.approval import EDITED, UNDONE, Approval, Broken, Conditions, Proposal
from sayso.gate.draft import Draft
from sayso.gate.refusal import Refusal, conflict, malformed
from sayso.gate.status import WITHDRAWN, Status
from sayso.inbox import (
    composing,
    conversations,
    edits,
    footing,
    known_recipients,
    renewals,
    snippets,
    targets,
    uploads,
)
from sayso.inbox.composing import Words, Writing
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.footing import Difference, Footing
from sayso.inbox.server_services import ServerServices
from sayso.inbox.targets import Target
from sayso.store import Transaction
from sayso.text import hidden_in, unix_newlines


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
    with services.database.read() as connection:
        theirs = targets.target_of(connection, seen.key)
    return (theirs.conversation, theirs.card) == (target.conversation, target.card) or (
        theirs.key == target.key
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
        base = targets.base_of(services, connection, target, origin)
        draft = _draft_of(services, connection, base, writing.words)
        was_undone = origin is not None and origin.reason == UNDONE
        if not was_undone and (first := _first_result(target, seen, draft, reviewer)):
            return first
    if origin and not targets.is_a_mail(services, origin):
        raise footing.out_of_date()
    _require_words(services, target, seen, draft)
    now = _with_all_changes(services, target, writing, base, was_undone=was_undone)
    is_the_desks = origin is not None and origin.draft == draft and not targets.author_of(origin)
    if now.changes and is_the_desks and target.conversation:
        return _withdraw(services, target)
    if now.changes:
        return now
    if obstacle := target.obstacle():
        raise obstacle
    if not target.conversation and target.card and _has_expired(services, target.card):
        renewed = renewals.renew(services, target.card.id, reviewer)
        target = replace(target, card=renewed)
    proposal = _proposal(services, target, origin, base, draft, now, reviewer)
    with services.database.write() as transaction:
        present = targets.target_of(transaction.connection, id)
        if present.card != target.card or _state_of(present) != _state_of(target):
            if first := _first_result(present, seen, draft, reviewer):
                return first
            raise footing.out_of_date()
        if services.checks.news(transaction.connection, proposal.conditions):
            raise footing.out_of_date()
        card = _card_for(services, transaction, target, proposal, writing.words, reviewer)
        if _needs_a_second_look(services, transaction.connection, card, origin, base):
            return card
        return services.decisions.approve_in(transaction, card, reviewer)


def approve_as_typed(
    services: ServerServices, id: str, reviewer: Actor, seen_hash: str, typed: Mapping[str, str]
) -> Approval:
    """Approve a draft that is edited by field, such as an action, with what was typed over them.

    An edit stays pending unless its card would show just what was typed.
    """
    decisions = services.decisions
    old = decisions.get_to_decide(id, reviewer)
    values = {each.name: each.value for each in edits.form_of(services, old)}
    typed = edits_in(services, old, typed)
    if not typed:
        return decisions.approve(id, reviewer, seen_hash, may_undo=True)
    try:
        new = decisions.edit(id, reviewer, seen_hash, typed)
    except Refusal:
        old = decisions.get(id, reviewer)
        if old.reason != EDITED:
            raise
        new = decisions.get(old.superseded_by or "", reviewer)
        if (new.edited_by, new.draft) != (reviewer.name, edits.revise(services, old, typed).draft):
            raise  # Otherwise it is the second half of a double tap.
    shown = values | typed
    is_as_typed = all(
        _is_same(each.value, shown.get(each.name, "")) for each in edits.form_of(services, new)
    )
    is_plain = hidden_in("".join(typed.values())) <= hidden_in("".join(values.values()))
    # What an edit changes of an order, and what money then moves, is worked out by the server.
    is_alike = new.recipient_label == old.recipient_label and not new.conditions.action
    has_copies = not typed.keys().isdisjoint(("cc", "bcc"))
    if is_as_typed and is_plain and is_alike and not has_copies:
        return decisions.approve(new.id, reviewer, new.message_hash, may_undo=True)
    return new


def edits_in(services: ServerServices, card: Approval, typed: Mapping[str, str]) -> dict[str, str]:
    """Return those of a form's values that differ from its card's."""
    values = {each.name: each.value for each in edits.form_of(services, card)}
    return {name: each for name, each in typed.items() if not _is_same(each, values.get(name))}


def is_untouched(services: ServerServices, writing: Writing) -> bool:
    """Say whether a composer holds nothing but its card."""
    with services.database.read() as connection:
        origin = queries.get(connection, writing.footing.origin or "")
    if origin is None:
        return False
    return not _typed_over(origin.draft, writing.words) and (
        writing.words.files == origin.draft.attachments
    )


def _is_same(typed: str, shown: str | None) -> bool:
    """Compare two texts, apart from the line ends and outer spaces that browsers change."""

    def lines(text: str) -> list[str]:
        return [line.rstrip() for line in unix_newlines(text).strip().split("\n")]

    return shown is not None and lines(typed) == lines(shown)


def _typed_over(base: Draft, words: Words) -> dict[str, str]:
    shown = Words.of(base)
    inputs = {
        "to": (words.to, shown.to),
        "cc": (words.cc, shown.cc),
        "subject": (words.subject, shown.subject),
        "message_text": (words.text, shown.text),
    }
    return {name: new.strip() for name, (new, old) in inputs.items() if not _is_same(new, old)}


def _draft_of(services: ServerServices, connection: Connection, base: Draft, words: Words) -> Draft:
    """Lay the inputs over a mail. Nothing is added to them, not even a signature."""
    typed = _typed_over(base, words)
    draft = edits.changed(services.drafters[base.account], base, typed) if typed else base
    draft = replace(draft, attachments=words.files)
    draft.check()
    uploads.check_limits(draft.attachments)
    for file in draft.attachments:
        if files.content_of(connection, file) is None:
            problem = f"{file.filename} is no longer stored."
            raise malformed("files", "unknown_file", problem, "Take it off, and attach it again.")
    return draft


def _require_words(services: ServerServices, target: Target, seen: Footing, draft: Draft) -> None:
    body = draft.message_text.rstrip().removesuffix(composing.signature_of(services, target))
    if body.strip() in ("", seen.greeting):
        raise malformed("message_text", "empty", "The reply says nothing yet.", "Write it first.")


def _first_result(target: Target, seen: Footing, draft: Draft, reviewer: Actor) -> Approval | None:
    """Return the card that this very tap has made or approved already, if there is one."""
    card = target.card
    if card is None or card.draft != draft or target.standing == seen.standing != "":
        is_leaving = card and card.draft == draft and card.status is Status.APPROVED
        return card if is_leaving else None
    if card.status is Status.PENDING:
        is_new = card.id != seen.origin and targets.author_of(card) == reviewer.name
        return card if is_new else None
    return None if card.status in WITHDRAWN | {Status.FAILED} else card


def _with_all_changes(
    services: ServerServices, target: Target, writing: Writing, base: Draft, *, was_undone: bool
) -> Writing:
    """List what has changed since the page was made: in the facts, and by people's doing."""
    seen, desk = writing.footing, target.desk_in(services)
    now = composing.catch_up(services, target, writing)
    changes, used = list(now.changes), list(writing.words.used)
    for key in writing.words.used:
        quoted = snippets.passage_in(key)
        if quoted and not (desk and snippets.passage_with(desk, key)):
            changes.append(footing.passage_difference(desk, quoted))
            used.remove(key)
    if target.standing != seen.standing and target.news:
        changes.append(target.news)
    elif was_undone:
        changes.append(Difference("Its send was undone", "", "Nothing has been sent"))
    if target.conversation and target.conversation.step != seen.step:
        changes.append(Difference("Its task", "", "It has been done or opened again"))
    if not changes and footing.envelope_of(base) != seen.envelope:
        changes.append(Difference("The sender, Bcc or thread", "", "As shown now"))
    present = {
        "standing": target.standing,
        "step": target.conversation.step if target.conversation else 0,
        "origin": target.card.id if was_undone and target.card else seen.origin,
    }
    words = replace(writing.words, used=tuple(used))
    return Writing(words, now.footing.model_copy(update=present), tuple(changes))


def _withdraw(services: ServerServices, target: Target) -> Outdated:
    """Withdraw a desk's card whose conditions have broken, ahead of the job that would."""
    if card := target.pending:
        services.decisions.withdraw_if_broken(card)
    return Outdated(target.key)


def _has_expired(services: ServerServices, card: Approval) -> bool:
    return card.status is Status.EXPIRED or card.ends_at <= services.database.now()


def _state_of(target: Target) -> object:
    mail = target.conversation
    return mail and (mail.id, mail.outcome, mail.step, mail.handled_at)


def _proposal(
    services: ServerServices,
    target: Target,
    origin: Approval | None,
    base: Draft,
    draft: Draft,
    now: Writing,
    reviewer: Actor,
) -> Proposal:
    """Say whose draft the words make, and what it is signed with."""
    mail, card = target.conversation, target.card
    if mail is None:
        assert card is not None
        lifetime = card.lifetime_left(services.database.now(), services.policy.lifetime(None))
        edit = vars(edits.revision_to(services, card, draft))
        edited_by = card.edited_by if draft == card.draft else reviewer.name
        return replace(card.successor(lifetime), edited_by=edited_by, **edit)
    desk = services.config.desk_of(mail.mailbox)
    recipients_of = services.drafters[mail.mailbox].recipients
    is_readdressed = recipients_of(draft) != recipients_of(base)
    if is_readdressed:
        services.policy.require_proposer(reviewer, mail.mailbox, recipients_of(draft))
        edits.require_not_to_itself(services, draft)
    own = Proposal(
        draft=draft,
        creator=reviewer,
        recipient_label=draft.recipient_id,
        thread_key=mail.thread_key,
        lifetime=services.policy.lifetime(desk),
        conditions=Conditions(thread=now.footing.conditions.thread),
        desk=desk,
        inbound_id=mail.id,
        supersedes=target.pending.id if target.pending else None,
        step=mail.step,
    )
    conditions = _conditions(now)
    record = conditions.record
    is_to_contacts = not record or {*recipients_of(draft)} <= {*map(str.lower, record.contacts)}
    if is_readdressed or not is_to_contacts:
        return own
    # The desk vouches for its words only while it has their record, and their mail is the newest.
    has_its_record = origin is not None and bool(record) >= bool(origin.conditions.record)
    if origin is None or origin.draft is not base or not has_its_record:
        return replace(own, conditions=conditions.model_copy(update={"desk": None}))
    return replace(
        own,
        creator=origin.creator,
        recipient_label=origin.recipient_label,
        conditions=conditions,
        edited_by=origin.edited_by if draft == origin.draft else reviewer.name,
    )


def _conditions(now: Writing) -> Conditions:
    """Add the facts and passages that were put into the words to what they rested on."""
    conditions, used = now.footing.conditions, now.words.used
    if any(map(snippets.has_facts, used)):
        conditions = conditions.model_copy(update={"record": now.footing.record})
    if desk := conditions.desk:
        passages = dict.fromkeys((*desk.passages, *filter(None, map(snippets.passage_in, used))))
        desk = desk.model_copy(update={"passages": tuple(passages)})
    return conditions.model_copy(update={"desk": desk})


def _card_for(
    services: ServerServices,
    transaction: Transaction,
    target: Target,
    proposal: Proposal,
    words: Words,
    reviewer: Actor,
) -> Approval:
    """Return the pending card if it is this very draft, or else make one in its place."""
    old = target.pending
    if old and old.draft == proposal.draft and _still_holds(services, transaction, old, proposal):
        return old
    if old:
        services.state_machine.move(transaction, old, Status.SUPERSEDED, reviewer, reason=EDITED)
    if target.conversation:
        _take_over(transaction, target.conversation, proposal, words, reviewer)
    return services.state_machine.add(transaction, proposal, reviewer)


def _still_holds(
    services: ServerServices, transaction: Transaction, card: Approval, proposal: Proposal
) -> bool:
    """Say whether a card is in time, and rests on what has just been checked."""
    without_thread = (
        each.conditions.model_copy(update={"thread": None}) for each in (card, proposal)
    )
    is_alike = next(without_thread) == next(without_thread)
    news: Broken | None = services.checks.news(transaction.connection, card.conditions)
    return is_alike and not news and transaction.now < card.ends_at


def _take_over(
    transaction: Transaction, mail: Conversation, proposal: Proposal, words: Words, reviewer: Actor
) -> None:
    """Note on a conversation that this is its reply. Its tasks stay as they are."""
    if proposal.creator == reviewer:
        audit.record(transaction, reviewer, "mail.reply_written", mail.id)
        conversations.set_result(transaction, mail, playbooks=())
    has_a_card = proposal.supersedes is not None
    asks = snippets.ASK_FOR_NUMBER in words.used or (has_a_card and mail.awaits_number)
    conversations.update(
        transaction, mail, stage=Stage.DONE, due_at=None, awaits_number=asks, saved_reply=None
    )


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
    warnings = known_recipients.warnings_for(
        connection, services.config, draft, card.creator, added
    )
    hides_more = hidden_in(draft.subject + draft.message_text) - hidden_in(
        base.subject + base.message_text
    )
    in_doubt = [
        bool(each and restores.restore_casting_doubt(connection, each)) for each in (origin, card)
    ]
    return bool(
        any(warnings)
        or hides_more
        or footing.envelope_of(draft) != footing.envelope_of(base)
        or in_doubt == [False, True]
    )
