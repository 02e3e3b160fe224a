"""What a reviewer should know before approving a card. The caller makes each line `visible`."""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import Connection

from sayso.desk.decision import reply_address
from sayso.desk.guesses import Guess
from sayso.gate import queries, restores
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations, renewals, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.decide import NOT_LOOKED_UP, NOT_ON_THE_RECORD
from sayso.mail.addresses import is_among, is_named_in
from sayso.review.quotes import facts_of
from sayso.review.refunds import IS_REVIEWERS_REFUND, is_reviewers_refund
from sayso.review.requests import quoted, record_in_words, requests_in_words
from sayso.review.tasks import tasks_beside
from sayso.review.wording import wording_of
from sayso.store.tables import approvals, inbound

OLD_MAIL = timedelta(days=7)
MAX_OPEN_REQUESTS = 3

_MAX_QUOTED = 120
_ONLY_THE_STATUS = Guess(requests=("status",))
# By the reason for which the earlier card was withdrawn.
_REPLACED_SINCE = {
    "facts_changed": "The record changed",
    "passage_changed": "The help page changed",
    "file_changed": "The invoice changed",
    "further_record": "The sender has a further record",
    "newer_mail": "The customer wrote again",
    "newer_message": "The customer wrote again",
}


def warnings_of(
    connection: Connection, card: Approval, conversation: Conversation | None
) -> Iterator[str]:
    if card.status is Status.PENDING and (
        restore := restores.restore_casting_doubt(connection, card)
    ):
        done = wording_of(card).done
        yield f"This may have been {done} already. {restore.gap} Check before you approve."
    if card.erased_at:
        return
    yield from _history_warnings(connection, card)
    if card.status is Status.PENDING and (other := renewals.possible_double(connection, card)):
        yield _double_warning(other)
    if conversation is None:
        return
    if not (card.conditions.record or card.conditions.desk or card.draft.is_action):
        yield "A person wrote or chose these words. They were not checked against a record."
        yield from stranger_warnings(connection, card.draft.recipient_id, conversation)
    # A confirmation or a refund follows an answer that has had these.
    if card.step <= 0 and not is_reviewers_refund(card):
        yield from _choice_warnings(card, conversation)
        yield from _age_warnings(connection, card, conversation)
    yield from _open_request_warnings(connection, card, conversation)


def previous_card(connection: Connection, card: Approval) -> Approval | None:
    """Return the card that this one replaces, or else the last one for the same reply."""
    if card.supersedes or not card.inbound_id or is_reviewers_refund(card):
        return queries.get(connection, card.supersedes or "")
    same = (approvals.c.inbound_id == card.inbound_id) & (approvals.c.step == card.step)
    earlier = same & ~IS_REVIEWERS_REFUND & (approvals.c.seq + 0 < card.seq)
    return next(iter(queries.find(connection, earlier, newest_first=True, limit=1)), None)


def _history_warnings(connection: Connection, card: Approval) -> Iterator[str]:
    """Say who edited the card, and what has changed since the one before."""
    earlier = previous_card(connection, card)
    if card.renewed_by and card.status is Status.PENDING:
        yield f"This had expired, and {card.renewed_by} renewed it. Check that it is still wanted."
    if card.edited_by and card.draft.is_action:
        yield f"Edited by {card.edited_by}, so it is not what was first proposed."
    elif card.edited_by:
        yield f"Edited by {card.edited_by}. Sayso has not checked the new words."
    elif earlier and earlier.reason in _REPLACED_SINCE:
        yield f"{_REPLACED_SINCE[earlier.reason]}, so this replaces an earlier card."
    earlier = earlier and _first_with_this_text(connection, earlier, card.draft.message_text)
    then, now = earlier.conditions.record if earlier else None, card.conditions.record
    if not (earlier and then and now and then.request_id == now.request_id):
        return
    # A card from before the record had details says nothing of them.
    old, new = facts_of(then), facts_of(now) if then.details else now.facts
    changed = [name for name in old | new if old.get(name, "") != new.get(name, "")]
    for name in changed:
        was, is_now = old.get(name, ""), new.get(name, "")
        yield f"Changed in the record: {name.replace('_', ' ')} was “{was}”, and is now “{is_now}”."
    is_worded_as_before = earlier.draft.message_text == card.draft.message_text
    if changed and is_worded_as_before and not card.draft.is_action:
        yield "These words were written before that change. Check that they still hold."


def _double_warning(other: Approval) -> str:
    which = "was renewed" if other.renewed_by else "was made after this one expired"
    state = f"has been {wording_of(other).done}" if other.status is Status.SENT else "is still open"
    return (
        f"Another draft by {other.created_by} for {other.recipient_label} {which}, and {state} "
        f"({other.id}). Check that this is not the same thing twice."
    )


def _first_with_this_text(connection: Connection, card: Approval, text: str) -> Approval:
    """Return the first card with this text, whose record the text was written for."""
    while card.draft.message_text == text:
        before = previous_card(connection, card)
        if before is None or before.draft.message_text != text:
            break
        card = before
    return card


def stranger_warnings(
    connection: Connection, recipient: str, conversation: Conversation
) -> Iterator[str]:
    """Say what speaks against the recipient of a reply that rests on no record and no playbook."""
    reasons = set(conversation.reasons)
    asked_for = reply_address(stored.parsed_mail_of(connection, conversation.seq))
    if not is_named_in(recipient.lower(), [conversation.customer, asked_for]):
        yield f"This goes to {recipient}, and not to whoever wrote."
    elif reasons & NOT_ON_THE_RECORD:
        yield "This goes to someone who is not on the record that they asked about."
    elif not is_named_in(recipient.lower(), [conversation.customer]):
        yield "This goes to the mail's Reply-To address, and not to its sender."
    elif not (conversation.request_id or conversation.choices or reasons & NOT_LOOKED_UP):
        yield "The recipient was found on no record."


def _choice_warnings(card: Approval, conversation: Conversation) -> Iterator[str]:
    """Say what a reviewer chose in the desk's place, and what that leaves unanswered."""
    if conversation.picked_by and card.conditions.record:
        yield f"The mail does not name this record. {conversation.picked_by} picked it."
    chosen, reviewer = conversation.chosen, conversation.overruled_by
    if not (chosen and reviewer and (card.conditions.record or card.conditions.desk)):
        return
    if chosen == _ONLY_THE_STATUS:
        yield f"The classifier was overruled: {reviewer} said it only asks for the status."
    else:
        record = record_in_words(conversation, chosen.request_id)
        yield f"{reviewer} chose to answer it as {requests_in_words(chosen.requests, record)}."
    if set(chosen.requests) < set(conversation.requests):
        left_out = [each for each in conversation.requests if each not in chosen.requests]
        yield f"This reply leaves {requests_in_words(left_out)} unanswered."


def _age_warnings(
    connection: Connection, card: Approval, conversation: Conversation
) -> Iterator[str]:
    dated = stored.parsed_mail_of(connection, conversation.seq).mail.headers.date
    written = min(conversation.received_at, dated or conversation.received_at)
    if (age := card.created_at - written) > OLD_MAIL:
        yield (
            f"This mail is {age.days} days old, from {written:%Y-%m-%d}. "
            "It may have been answered already."
        )


def _open_request_warnings(
    connection: Connection, card: Approval, conversation: Conversation
) -> Iterator[str]:
    """Name the customer's other mail that still needs an answer, such as a cancellation."""
    if card.status is not Status.PENDING:
        return
    yield from tasks_beside(connection, conversation)
    contacts = card.conditions.record.contacts if card.conditions.record else ()
    others = [
        each
        for each in conversations.open_beside(connection, conversation, contacts)
        if each.reasons
    ]
    for other in others[:MAX_OPEN_REQUESTS]:
        is_theirs = is_among(other.customer, (conversation.customer, *contacts))
        whose = "This customer has" if is_theirs else "Someone who is not on this record has"
        yield f"{whose} another open request{_summary(other)}"
    if more := others[MAX_OPEN_REQUESTS:]:
        yield f"There are {len(more)} more."
    rest = inbound.c.id.not_in([conversation.id, *(each.id for each in others)])
    in_thread = inbound.c.thread_key == conversation.thread_key
    if conversations.find(connection, in_thread, rest, conversations.IS_OPEN_STOP, limit=1):
        yield "Another mail in this thread is waiting for a person."


def _summary(conversation: Conversation) -> str:
    found, requests = conversation.answer.classification, conversation.requests
    asks = f" ({requests_in_words(requests)})" if requests else ""
    shown_by = found.words_of(requests[0]) if found and requests else ""
    parts = dict.fromkeys(quoted(each, _MAX_QUOTED) for each in (conversation.subject, shown_by))
    words = ", ".join(filter(None, parts)) or "(no subject)"
    return f"{asks}, from {conversation.received_at:%Y-%m-%d}: {words}"
