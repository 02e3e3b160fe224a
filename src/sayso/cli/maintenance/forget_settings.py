"""Erases one person in the live settings, and in all their earlier versions."""

from collections import Counter
from collections.abc import Collection

from pydantic import JsonValue

from sayso.cli.maintenance.person import Person
from sayso.config.live import desk_in
from sayso.config.load import Keys
from sayso.gate.actor import CONSOLE
from sayso.inbox.settings import changes
from sayso.inbox.settings.changes import Change
from sayso.review.kept_answers import trace_of
from sayso.store import Transaction


def erase_in_settings(
    transaction: Transaction, person: Person, conversations: Collection[str]
) -> Counter[str]:
    """Erases the answers that were kept from their mail, and their address in the desks' words.

    `conversations` are those of theirs that have just been erased. Returns what was done.
    """
    versions: dict[Keys, list[Change]] = {}
    for change in changes.find(transaction.connection):
        if desk_in(change.key):
            versions.setdefault(change.key, []).append(change)
    done: Counter[str] = Counter()
    for key, history in versions.items():
        values = [each.value for each in history]
        if key[2:3] == ("kept_answers",):
            if any(_is_theirs(key[-1], each, person, conversations) for each in values):
                changes.erase(transaction, CONSOLE, key)
                done["kept answers"] += 1
        elif person.is_named_in(values):
            changes.erase(transaction, CONSOLE, key)
            if (now := values[-1]) is not changes.RESET:
                changes.add(transaction, CONSOLE, "settings.changed", key, _redacted(now, person))
            done["their address in settings"] += 1
    return done


def _is_theirs(id: str, kept: object, person: Person, conversations: Collection[str]) -> bool:
    if not isinstance(kept, dict):
        return False
    has_asked = id in conversations or kept.get("asked_by") == trace_of(id, person.address)
    return has_asked or person.is_named_in(kept)


def _redacted(value: JsonValue, person: Person) -> JsonValue:
    if isinstance(value, dict):
        return {person.redact(key): _redacted(each, person) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, person) for each in value]
    return person.redact(value) if isinstance(value, str) else value
