"""Who changed which setting, from what to what, and the way back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from pydantic import JsonValue
from sqlalchemy import Connection, select

from sayso.config.live import desk_in, is_live, value_at
from sayso.config.load import Keys
from sayso.gate.actor import Actor
from sayso.gate.refusal import not_found
from sayso.inbox.services import Services
from sayso.inbox.settings import Settings, changes
from sayso.inbox.settings.changes import Change, Reset, Value
from sayso.inbox.settings.invitations import invitation_in
from sayso.review.settings.names import lines_of, name_of
from sayso.store.tables import settings as rows

PAGE_ROWS = 50

_SHOWN_LINES = 6
_SHOWN_CHARACTERS = 240


@dataclass(frozen=True)
class Difference:
    name: str
    before: Sequence[str]  # Only the lines that differ.
    after: Sequence[str]


@dataclass(frozen=True)
class Entry:
    """All that one save changed."""

    version: int
    at: datetime
    by: str
    desk: str | None  # Only where there are several.
    differences: list[Difference]
    can_be_undone: bool


def page(services: Services, reviewer: Actor, before: int = 0) -> tuple[list[Entry], int]:
    """Return the entries that the reviewer may see, newest first, and the next page's `before`."""
    settings = services.settings
    settings.require_named(reviewer)
    versions = select(rows.c.version).order_by(rows.c.version.desc()).limit(PAGE_ROWS)
    if before:
        versions = versions.where(rows.c.version < before)
    with services.database.read() as connection:
        found = changes.find(connection, rows.c.version.in_(versions))
        theirs = [each for each in found if _may_see(settings, reviewer, each)]
        saves = groupby(theirs, key=lambda each: (each.at, each.by))
        entries = [_entry(settings, connection, list(save)) for _, save in saves]
    older = found[0].version if len(found) == PAGE_ROWS else 0
    return [each for each in reversed(entries) if each.differences], older


def undo(services: Services, reviewer: Actor, version: int, seen: int) -> bool:
    """Put back what stood before a save, as a new change. Return whether a desk has changed."""
    services.settings.require_named(reviewer)
    with services.database.read() as connection:
        save = [
            each
            for one in changes.find(connection, rows.c.version == version)
            for each in changes.find(connection, rows.c.at == one.at, rows.c.changed_by == one.by)
            if is_live(each.key)
        ]
        values = {each.key: changes.value_before(connection, each) for each in reversed(save)}
    if not values:
        raise not_found("change")
    services.settings.save(reviewer, seen, values)
    return any(map(desk_in, values))


def _may_see(settings: Settings, reviewer: Actor, change: Change) -> bool:
    if invitation := invitation_in(change):
        return invitation.invited_by == reviewer.name or settings.may_change(reviewer, change.key)
    return is_live(change.key) and settings.may_change(reviewer, change.key)


def _entry(settings: Settings, connection: Connection, save: list[Change]) -> Entry:
    differences, can_be_undone = [], False
    for change in save:
        key, before = change.key, changes.value_before(connection, change)
        if invitation := invitation_in(change):
            is_resealed = isinstance(before, dict) and before.get("id") == invitation.id
            if invitation.is_removed or not is_resealed:
                invited = f"Invited to {', '.join(invitation.accounts)}"
                words = "Removed" if invitation.is_removed else invited
                differences.append(Difference(name_of(key), [], [words]))
        elif before != change.value:
            old, new = (
                lines_of(key, _plain(settings, key, each)) for each in (before, change.value)
            )
            differences.append(Difference(name_of(key), _only_in(old, new), _only_in(new, old)))
            can_be_undone |= old != lines_of(key, settings.read(key).value)
    first = save[0]
    desk = desk_in(first.key) if len(settings.file.desks) > 1 else None
    return Entry(first.version, first.at, first.by, desk, differences, can_be_undone)


def _plain(settings: Settings, key: Keys, value: Value) -> JsonValue:
    return value_at(settings.file, key) if isinstance(value, Reset) else value


def _only_in(lines: list[str], others: list[str]) -> list[str]:
    known = set(others)
    own = [line for line in lines if line not in known]
    cut = [
        each if len(each) <= _SHOWN_CHARACTERS else f"{each[:_SHOWN_CHARACTERS]}…" for each in own
    ]
    return cut if len(cut) <= _SHOWN_LINES else [*cut[:_SHOWN_LINES], "…"]
