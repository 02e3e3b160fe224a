"""The history of a conversation or a card, and the audit log's entries in plain words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sayso.desk.classification import Classification, RequestType
from sayso.desk.reasons import Reason
from sayso.gate import audit, queries
from sayso.gate.approval import Approval
from sayso.gate.audit import Entry
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.review.requests import requests_in_words
from sayso.store.tables import approvals

EVENTS = {
    "mail.received": "Received",
    "mail.ignored": "Ignored",
    "mail.draft": "Found answerable",
    "mail.manual_review": "Stopped",
    "mail.returned": "Returned to the queue",
    "mail.joined": "Joined to a later mail",
    "mail.rerun": "Run again",
    "mail.overruled": "Request chosen",
    "mail.record_picked": "Record picked",
    "mail.reply_written": "Reply written",
    "mail.taken": "Assigned",
    "mail.released": "Left to anyone",
    "mail.snoozed": "Snoozed",
    "mail.woken": "Back from its snooze",
    "mail.handled": "Marked as handled",
    "mail.corrected": "Found to hold a second issue",
    "lessons.imported": "Examples imported",
    "lessons.undone": "Learning undone",
    "task.opened": "Task opened",
    "task.done": "Task done",
    "task.dropped": "Task dropped",
    "task.too_late": "Task found to be too late",
    "approval.pending": "Card made",
    "approval.approved": "Approved",
    "approval.rejected": "Rejected",
    "approval.expired": "Expired",
    "approval.superseded": "Superseded",
    "approval.cancelled": "Cancelled",
    "approval.sending": "Claimed for sending",
    "approval.sent": "Sent",
    "approval.failed": "Failed",
    "approval.send_unknown": "Left without confirmation",
    "send.delayed": "Kept waiting",
    "send.bounced": "Bounce noted",
    "send.confirmed_late": "Found to have left after all",
    "draft.renewed": "Renewed as a new card",
    "card.renewed": "Card's buttons renewed",
    "text.erased": "Text erased",
    "token.issued": "Token issued",
    "token.revoked": "Token ended",
    "handoff.used": "Agent's request finished",
    "handoff.declined": "Agent's request declined",
    "chat.enrolled": "Chat account enrolled",
    "chat.forgotten": "Chat account removed",
    "grant.stored": "Connected",
    "operation.called": "Operation called",
    "operation.refused": "Operation refused",
    "settings.changed": "Setting changed",
    "settings.reset": "Setting put back to the file's",
    "settings.erased": "Setting erased",
    "colleague.invited": "Colleague invited",
    "colleague.removed": "Colleague removed",
    "colleague.resealed": "Invitation sealed with the new key",
    "keys.rotated": "Keys rotated",
    "alert.cleared": "Alert dismissed",
    "away.begun": "Went away",
    "away.ended": "Came back",
    "sending.paused": "Sending paused",
    "sending.resumed": "Sending resumed",
    "backup.restored": "Backup restored",
    "backup.rolled_back": "Database found to have gone back in time",
    "backup.settled": "Restore settled",
    "person.forgotten": "A person forgotten",
}


# Where one action stands for several events: by the entry's `reason`, or its token's `kind`.
_VARIANTS = {
    ("approval.superseded", "edited"): "Edited",
    ("approval.superseded", "undone"): "Undone",
    ("approval.approved", "not_sent"): "Not sent yet",  # The courier approves nothing.
    ("token.issued", "session"): "Signed in",
    ("token.revoked", "session"): "Signed out",
    ("token.issued", "signin"): "Sign-in link made",
    ("token.revoked", "signin"): "Sign-in link used up",
    ("token.issued", "passkey"): "Passkey added",
    ("token.revoked", "passkey"): "Passkey removed",
    ("token.issued", "enrol"): "Enrolment code made",
    ("token.revoked", "enrol"): "Enrolment code used up",
    ("token.issued", "handoff"): "Agent's request made",
    ("token.revoked", "handoff"): "Agent's request closed",
}
# What is said of an action, in place of the words for a message.
_OF_AN_ACTION = {
    "Claimed for sending": "Begun",
    "Sent": "Done",
    "Not sent yet": "Not done yet",
    "Left without confirmation": "Outcome unknown",
    "Cancelled": "Withdrawn",  # Or it would read as if the order had been.
    "Found to have left after all": "Found to have been done after all",
}
_CAUSES_OF_AN_ACTION = {
    "facts_changed": "The order changed.",
    "tampered": "The stored action was changed.",
    "queued": "It waits for a pause to end, for the courier or for another action.",
    "reconciled": "The answer was lost, but the change was found.",
    "left_before_restore": "It was done before a restore.",
}
_CAUSES = {
    "edited": "A new version takes its place.",
    "undone": "A copy waits in its place.",
    "facts_changed": "The record changed.",
    "corrected": "Its request was corrected.",
    "other_record": "Another record was chosen.",
    "passage_changed": "The help page changed.",
    "file_changed": "The invoice changed.",
    "further_record": "The sender has a further record.",
    "playbook_off": "Its playbook was switched off.",
    "settings_changed": "The settings changed.",
    "task_done": "Its task was done first.",
    "task_dropped": "Its task was dropped.",
    "tool_changed": "The tool's schema or description changed.",
    "actions_changed": "The desk's actions were set up differently.",
    "unanswered": "The mail was closed unanswered.",
    "newer_mail": "The customer wrote again.",
    "newer_message": "A newer message came.",
    "already_answered": "It had been answered already.",
    "unseen": "Nobody was shown it in time.",
    "tampered": "The stored message was changed.",
    "account_changed": "Its account left the config.",
    "forgotten": "A person in it was forgotten.",
    "capped": "It waits for its turn under the cap on sending.",
    "held": "Its record or its mailbox could not be checked yet.",
    "queued": "It waits for a pause to end, for the courier or for another send.",
    "not_sent": "The provider did not take it.",
    "reconciled": "The confirmation was lost, but the message was found.",
    "decided": "By a reviewer's word.",
    "restored": "A backup was restored.",
    "left_before_restore": "It was sent before a restore.",
}
_FACTS = {
    "to": "Handed to {}.",
    "until": "Until {:.10}.",
    "status": "Status {}.",
    "purpose": "Purpose: {}.",
    "target": "For {}.",
    "surface": "On {}.",
    "person": "For {}.",
    "correlation_id": "Reference {}.",
    "made_at": "It was made at {}.",
    "count": "Lessons: {}.",
}
_ACTORS = {"reviewer": "{}", "desk": "the desk {}", "rule": "the rule {}", "agent": "agent {}"}
_SYSTEM = {"console": "the command line", "retention": "the retention rule"}
_REASON_WORDS = {reason.value: reason.words for reason in Reason}


def event_in_words(event: Entry, *, of_an_action: bool = False) -> str:
    if event.action == "mail.corrected" and "requests" in event.data:
        return "Request corrected"
    variant = (event.action, str(event.data.get("reason") or event.data.get("kind")))
    words = _VARIANTS.get(variant) or EVENTS.get(event.action, event.action)
    return _OF_AN_ACTION.get(words, words) if of_an_action else words


def actor_in_words(actor: str) -> str:
    """Name an actor as it reads after "by"."""
    kind, _, name = actor.partition(":")
    return _ACTORS[kind].format(name) if kind in _ACTORS else _SYSTEM.get(name, f"the {name}")


def details_in_words(event: Entry, *, of_an_action: bool = False) -> str:
    return " ".join(_details(event, _CAUSES | _CAUSES_OF_AN_ACTION if of_an_action else _CAUSES))


@dataclass(frozen=True)
class Step:
    key: str  # The same however much happens afterwards.
    action: str
    words: str
    at: datetime | None = None
    by: str = ""  # Empty where Sayso only did its usual work.
    details: str = ""
    card_id: str | None = None  # The card that this step made.


@dataclass(frozen=True)
class Story:
    """What was verified for one conversation, who approved which text, and how it ended."""

    message_id: str | None
    replies: list[Approval]  # With its actions, the oldest first.
    steps: list[Step]


def story_of(services: Services, conversation: Conversation) -> Story:
    with services.database.snapshot() as connection:
        mails = conversations.merged(connection, conversation)
        ids = [*(each.id for each in mails), *filter(None, [conversation.joined_to])]
        replies = queries.find(connection, approvals.c.inbound_id.in_(ids))
        events = audit.history(connection, [*ids, *(reply.id for reply in replies)])
        return Story(
            message_id=stored.parsed_mail_of(connection, conversation.seq).mail.headers.message_id,
            replies=replies,
            steps=list(_steps(events, mails, replies)),
        )


def steps_of_card(services: Services, card: Approval) -> list[Step]:
    with services.database.read() as connection:
        return list(_steps(audit.history(connection, [card.id]), [], [card]))


def _details(event: Entry, causes: Mapping[str, str]) -> Iterator[str]:
    data = event.data
    for code in data.get("reasons", ()):
        yield _REASON_WORDS.get(code, code).removesuffix(" The customer is still waiting.")
    if cause := data.get("reason") or data.get("code"):
        yield causes.get(cause, _sentence(cause))
    if event.action == "alert.cleared":
        yield _sentence(data.get("kind", ""))
    if event.action.startswith("task."):
        kind = data["kind"]
        yield f"It is about {'a refund' if kind == 'refund' else requests_in_words([kind])}."
    if "requests" in data:
        yield f"Now taken for {requests_in_words(data['requests'])}."
    if "supersedes" in data:
        yield "It replaces an earlier version."
    if event.action not in ("mail.joined", "draft.renewed"):  # Their `to` is no person.
        yield from (words.format(str(data[key])) for key, words in _FACTS.items() if key in data)


def _sentence(code: str) -> str:
    return f"{code.replace('_', ' ').capitalize()}."


def _steps(
    events: list[Entry], mails: Iterable[Conversation], cards: Iterable[Approval]
) -> Iterator[Step]:
    """Turn audit entries into steps, and add one for the classification.

    The log has no entry for that, and only the latest is stored. It is shown without a time, where
    the mail was last received or run again.
    """
    by_id, seen = {mail.id: mail for mail in mails}, Counter[str]()
    actions = {card.id for card in cards if card.draft.is_action}
    set_out = {
        event.subject_id: event
        for event in events
        if event.action in ("mail.received", "mail.rerun")
    }
    # A correction rewrites the stored classification, and logs what that was.
    predicted = {e.subject_id: e.data["predicted"] for e in events if "predicted" in e.data}
    for event in events:
        seen[event.subject_id] += 1
        key, mail = f"{event.subject_id}-{seen[event.subject_id]}", by_id.get(event.subject_id)
        if mail and seen[mail.id] == 1:
            yield Step(f"{key}-in", "mail.received", f"Arrived in {mail.mailbox}", mail.received_at)
        if not (mail and event.action == "mail.received"):
            yield _step(key, event, of_an_action=event.subject_id in actions)
        if mail and event is set_out.get(mail.id) and (found := mail.answer.classification):
            yield Step(
                f"{mail.id}-read", "mail.classified", _classified(found, predicted.get(mail.id))
            )


def _step(key: str, event: Entry, *, of_an_action: bool) -> Step:
    is_routine = event.actor in ("system:server", "system:courier")
    return Step(
        key,
        event.action,
        event_in_words(event, of_an_action=of_an_action),
        event.at,
        by="" if is_routine else actor_in_words(event.actor),
        details=details_in_words(event, of_an_action=of_an_action),
        card_id=event.subject_id if event.action == "approval.pending" else None,
    )


def _classified(found: Classification, predicted: Sequence[RequestType] | None) -> str:
    requests = found.requests if predicted is None else predicted
    doubt = "" if found.is_sure else ", with doubts"
    return f"Classified as {requests_in_words(requests) + doubt if requests else 'unclear'}"
