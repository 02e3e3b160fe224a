"""The `settings` table. Each change is a new row, and the newest row of a key is what counts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from pydantic import JsonValue, TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, Connection, func, select

from sayso.config.load import Keys
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.store import AnyRow, Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import settings


class Reset(Enum):
    """Stands in place of a value, to go back to what the file says."""

    TO_THE_FILE = "reset"


RESET = Reset.TO_THE_FILE
Value = JsonValue | Reset

_KEY = TypeAdapter(Keys)
_VALUE: TypeAdapter[JsonValue] = TypeAdapter(JsonValue)
_NEWEST_OF_EACH_KEY = select(func.max(settings.c.version)).group_by(settings.c.key)
_HEAD = Compiled(
    first_of(select(settings.c.version, settings.c.at).order_by(settings.c.version.desc()))
)


@dataclass(frozen=True)
class Change:
    version: int
    key: Keys
    value: Value
    at: datetime
    by: str


def head(connection: Connection) -> object:
    """Something that differs after each change, also once the database has gone back in time."""
    return _HEAD.rows(connection)


def newest(connection: Connection) -> dict[Keys, Change]:
    """The last change of each key, oldest first."""
    return {
        each.key: each for each in find(connection, settings.c.version.in_(_NEWEST_OF_EACH_KEY))
    }


def find(connection: Connection, *where: ColumnElement[bool]) -> list[Change]:
    """The changes that meet the conditions, oldest first."""
    rows = connection.execute(select(settings).where(*where).order_by(settings.c.version))
    return [_change_of(row) for row in rows]


def value_before(connection: Connection, change: Change) -> Value:
    earlier = is_of([change.key]) & (settings.c.version < change.version)
    last = select(func.max(settings.c.version)).where(earlier).correlate(None).scalar_subquery()
    return next((each.value for each in find(connection, settings.c.version == last)), RESET)


def is_of(keys: Iterable[Keys]) -> ColumnElement[bool]:
    return settings.c.key.in_([_json(key) for key in keys])


def is_below(key: Keys) -> ColumnElement[bool]:
    start = _json(key).removesuffix("]") + ","
    return func.substr(settings.c.key, 1, len(start)) == start  # SQLite's LIKE ignores case.


def add(transaction: Transaction, by: Actor, action: str, key: Keys, value: Value) -> None:
    """Store a change, and audit it under `action`. The log holds its version, and no text."""
    connection = transaction.connection
    version = (connection.scalar(select(func.max(settings.c.version))) or 0) + 1
    row = {"key": _json(key), "value": None if value is RESET else _json(value)}
    connection.execute(
        settings.insert().values(**row, version=version, at=transaction.now, changed_by=by.name)
    )
    audit.record(transaction, by, action, ".".join(key[:3]), version=version)


def erase(transaction: Transaction, by: Actor, key: Keys) -> None:
    """Take a key's values out of the settings and out of their history."""
    transaction.connection.execute(settings.update().where(is_of([key])).values(value=None))
    add(transaction, by, "settings.erased", key, RESET)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _change_of(row: AnyRow) -> Change:
    try:
        key = _KEY.validate_json(row.key)
        value = RESET if row.value is None else _VALUE.validate_json(row.value)
    except ValidationError:  # Written by hand. Under a key that is not live, it is only reported.
        key, value = (f"row {row.version}",), None
    return Change(row.version, key, value, row.at, row.changed_by)
