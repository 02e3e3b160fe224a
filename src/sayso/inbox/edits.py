"""The fields of a card, and what a reviewer's edit makes of its draft.

An edit is checked as a new draft is, under the grant of whoever made the first.
"""

from sayso.channels.channel import (
    Drafter,
    FormField,
    HasForm,
    HasThreadKey,
    changed_values,
    message_field,
)
from sayso.gate import mail_draft
from sayso.gate.approval import Approval
from sayso.gate.decisions import Change, Revision
from sayso.gate.draft import MAX_TEXT, Draft, check_text
from sayso.gate.refusal import conflict, malformed
from sayso.inbox import action_edits
from sayso.inbox.bounds import require_not_to_itself, require_within_grant
from sayso.inbox.services import Services


def form_of(services: Services, approval: Approval) -> tuple[FormField, ...]:
    """List the fields by which a card is edited. On most chats that is the text alone."""
    drafter = _drafter_of(services, approval.draft)
    if drafter is None or approval.erased_at:
        return ()
    if approval.conditions.action:
        return action_edits.form_of(services, approval)
    if isinstance(drafter, HasForm):
        return drafter.form(approval.draft)
    return (message_field(approval.draft),)


def revise(services: Services, old: Approval, change: Change) -> Revision:
    """Apply a new text, or values by field name. Raises Refusal, and stores nothing."""
    drafter = _drafter_of(services, old.draft)
    if drafter is None:
        raise conflict("account_changed", "Its account has left the config.", "Reject it.")
    if old.conditions.action:
        return action_edits.revise(services, old, change)
    return revision_to(services, old, changed(drafter, old.draft, change))


def revision_to(services: Services, old: Approval, draft: Draft) -> Revision:
    """Check a draft that is to take the place of a message. Raises Refusal."""
    drafter = services.drafters[draft.account]
    draft.check()
    if old.creator_kind == "agent":
        require_within_grant(services, old.creator, draft)
    if draft.channel == mail_draft.CHANNEL:
        added = {*drafter.recipients(draft)} - {*drafter.recipients(old.draft)}
        if added and old.inbound_id:
            require_not_to_itself(services, draft)
        _require_entitled(old, added)
    is_to_the_same = draft.recipient_id == old.draft.recipient_id
    label = old.recipient_label if is_to_the_same else draft.recipient_id
    return Revision(draft, label, _thread_key(drafter, old, draft), old.conditions)


def _drafter_of(services: Services, draft: Draft) -> Drafter | None:
    is_configured = services.config.channels.get(draft.account) == draft.channel
    return services.drafters[draft.account] if is_configured else None


def _thread_key(drafter: Drafter, old: Approval, draft: Draft) -> str:
    if isinstance(drafter, HasThreadKey):
        return drafter.thread_key(draft)
    is_a_new_mail = old.thread_key == mail_draft.new_thread_key(old.draft)
    return mail_draft.new_thread_key(draft) if is_a_new_mail else old.thread_key


def changed(drafter: Drafter, draft: Draft, change: Change) -> Draft:
    """Return a draft with a new text, or with new values in its fields."""
    if isinstance(change, str):
        check_text("message_text", change, MAX_TEXT)
        return drafter.with_text(draft, change)
    if isinstance(drafter, HasForm):
        return drafter.with_fields(draft, change)
    text = message_field(draft)
    return drafter.with_text(draft, changed_values([text], change).get(text.name, text.value))


def _require_entitled(old: Approval, added: set[str]) -> None:
    """Refuse a further recipient whom a reply to a customer must not reach."""
    if record := old.conditions.record:
        added -= {each.lower() for each in record.contacts}
        rule = f"This reply states facts of {record.request_id}, so it goes only to its contacts"
    elif old.creator_kind == "desk":
        rule = "The desk's reply goes only to whoever wrote"
    else:
        return
    if added:
        fix = "To write to someone else, reject it and write your own reply."
        raise malformed("to", "not_a_contact", f"{rule}, and not to {min(added)}.", fix)
