"""One tap on Approve, for a draft that is edited by field: an action, a call or a chat message."""

from collections.abc import Mapping

from sayso.gate.actor import Actor
from sayso.gate.approval import EDITED, Approval
from sayso.gate.refusal import Refusal
from sayso.inbox import edits
from sayso.inbox.server_services import ServerServices
from sayso.text import hidden_in, is_as_served


def approve(
    services: ServerServices, id: str, reviewer: Actor, seen_hash: str, form: Mapping[str, str]
) -> Approval:
    """Approve a card, or what was typed over its fields. It waits for an Undo.

    An edit stays pending, for a second look, unless its card shows just what was typed.
    """
    old = services.decisions.get_to_decide(id, reviewer)
    typed = typed_in(services, old, form)
    if not typed:
        return services.decisions.approve(id, reviewer, seen_hash, may_undo=True)
    new = _edited_once(services, id, reviewer, seen_hash, typed)
    if _is_as_typed(services, old, new, typed):
        return services.decisions.approve(new.id, reviewer, new.message_hash, may_undo=True)
    return new


def typed_in(services: ServerServices, card: Approval, form: Mapping[str, str]) -> dict[str, str]:
    """Return those of a form's values that differ from its card's."""
    served = _values_of(services, card)
    return {
        name: value
        for name, value in form.items()
        if name not in served or not is_as_served(value, served[name])
    }


def _values_of(services: ServerServices, card: Approval) -> dict[str, str]:
    return {each.name: each.value for each in edits.form_of(services, card)}


def _edited_once(
    services: ServerServices, id: str, reviewer: Actor, seen_hash: str, typed: Mapping[str, str]
) -> Approval:
    """Edit a card, or return the version that the first half of a double tap has made."""
    try:
        return services.decisions.edit(id, reviewer, seen_hash, typed)
    except Refusal:
        old = services.decisions.get(id, reviewer)
        if old.reason != EDITED or old.message_hash != seen_hash:
            raise
        new = services.decisions.get(old.superseded_by or "", reviewer)
        if (new.edited_by, new.draft) != (reviewer.name, edits.revise(services, old, typed).draft):
            raise
        return new


def _is_as_typed(
    services: ServerServices, old: Approval, new: Approval, typed: Mapping[str, str]
) -> bool:
    # What an edit changes of an order, and what money then moves, is worked out by the server.
    if new.conditions.action:
        return False
    served, recipients_of = (
        _values_of(services, old),
        services.drafters[new.draft.account].recipients,
    )
    shown = served | dict(typed)
    return (
        recipients_of(new.draft) == recipients_of(old.draft)
        and hidden_in("".join(typed.values())) <= hidden_in("".join(served.values()))
        and all(
            is_as_served(shown.get(name, ""), value)
            for name, value in _values_of(services, new).items()
        )
    )
