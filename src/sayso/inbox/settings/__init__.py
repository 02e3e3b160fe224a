"""Live settings: values in the database that stand in place of the file's, with no restart."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import structlog
from sqlalchemy import Connection

from sayso.config import Config
from sayso.config.live import InvalidSetting, desk_in, value_at
from sayso.config.load import Keys
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, conflict, forbidden
from sayso.inbox.settings import changes
from sayso.inbox.settings.changes import RESET, Reset, Value
from sayso.inbox.settings.invitations import Seals, is_of_a_colleague
from sayso.inbox.settings.snapshot import Snapshot, checked, snapshot_of
from sayso.store import Database, Transaction
from sayso.text import storable

__all__ = ["RESET", "Setting", "Settings", "Value"]

MAX_VALUE_CHARACTERS = 6_000_000  # A help page may be as large as a file.
MAX_STORED_KEYS = 10_000

log = structlog.get_logger()


@dataclass(frozen=True)
class Setting:
    """One key, with its values as plain JSON. None stands for an entry that is not there."""

    value: Any
    in_the_file: Any
    is_changed: bool
    version: int  # Of all settings. A form hands it back as `seen`.


class Settings:
    """Reads and changes the live settings. It keeps one snapshot, until `refresh` finds a newer."""

    def __init__(
        self,
        file: Config,
        database: Database,
        on_change: Callable[[Config], None],
        seals: Seals | None = None,
    ) -> None:
        self.file = file
        self.current = Snapshot(file)
        self._database = database
        self._on_change = on_change
        self._seals = seals
        self._lock = threading.Lock()
        self._head: object = None

    def refresh(self, connection: Connection | None = None) -> None:
        """Take up what any process has changed. If nothing has, this costs one small query."""
        if connection is None:
            with self._database.read() as own:
                self.refresh(own)
        elif changes.head(connection) != self._head:
            with self._lock:
                if (head := changes.head(connection)) != self._head:  # Or a thread came first.
                    self._adopt(snapshot_of(self.file, changes.newest(connection), self._seals))
                    self._head = head

    def as_of(self, transaction: Transaction) -> Snapshot:
        """Return the settings as they stand under the write lock."""
        return snapshot_of(self.file, changes.newest(transaction.connection), self._seals)

    def read(self, key: Keys) -> Setting:
        now = self.current
        in_the_file = value_at(self.file, key)
        return Setting(value_at(now.config, key), in_the_file, key in now.values, now.version)

    def may_change(self, reviewer: Actor, key: Keys) -> bool:
        """Whether the file names the reviewer, as an owner of every desk that the key concerns.

        What concerns all desks, or a desk that is gone, is also up to the file's first reviewer.
        """
        file, name = self.file, reviewer.name
        if reviewer.kind != "reviewer" or name not in file.reviewers:
            return False
        if desk := file.desks.get(desk_in(key) or ""):
            return name in file.owners_of(desk.mailbox)
        owns_all = all(name in file.owners_of(each.mailbox) for each in file.desks.values())
        return owns_all or name == file.first_reviewer

    def require_named(self, reviewer: Actor) -> None:
        if reviewer.kind != "reviewer" or reviewer.name not in self.file.reviewers:
            raise forbidden("Invited colleagues cannot change settings.", "Ask who invited you.")

    def require_editor(self, reviewer: Actor, key: Keys) -> None:
        self.require_named(reviewer)
        if not self.may_change(reviewer, key):
            raise forbidden("This setting concerns a desk that is not yours.", "Ask its owner.")

    def trying(self, values: Mapping[Keys, Value]) -> Config:
        """Return the config as it would be with these values. Refuses as `save` would."""
        return self._with(self.current, values)

    def save(self, by: Actor, seen: int, values: Mapping[Keys, Value]) -> bool:
        """Store all of the values or none, and return whether that changed anything.

        `seen` is the version that the reviewer had before them. Refuses with 409 if one of the keys
        has been given another value since, and with 400 if a value cannot be used.
        """
        for key in values:
            self.require_editor(by, key)
        with self._database.write() as transaction:
            newest = changes.newest(transaction.connection)
            before = snapshot_of(self.file, newest, self._seals)
            after = self._with(before, values)
            news = {}
            for key, value in values.items():
                if is_of_a_colleague(key) and key[1] in before.invitations:
                    raise forbidden("This is a colleague.", "Remove them under Colleagues.")
                stored = RESET if _agree(after, self.file, key) else value
                was_stored = key in before.values or key in before.unfit
                if not _agree(after, before.config, key) or (stored is RESET and was_stored):
                    news[key] = stored
            for key, value in news.items():
                if key in newest and newest[key].version > seen:
                    problem = f"{newest[key].by} changed this while you had it open."
                    raise conflict("changed_meanwhile", problem, "Nothing was saved.")
                action = "settings.reset" if value is RESET else "settings.changed"
                changes.add(transaction, by, action, key, value)
        self.refresh()
        return bool(news)

    def _with(self, before: Snapshot, values: Mapping[Keys, Value]) -> Config:
        merged = {**before.values, **values}
        kept = {key: value for key, value in merged.items() if not isinstance(value, Reset)}
        try:
            for key in values.keys() & kept.keys():
                _require_storable(key, kept[key], len(kept))
            return checked(self.file, kept)
        except InvalidSetting as error:
            raise Refusal(400, "invalid_setting", str(error), field=".".join(error.keys)) from None

    def _adopt(self, snapshot: Snapshot) -> None:
        for key in snapshot.unfit.keys() - self.current.unfit.keys():
            why = snapshot.unfit[key].why
            log.warning(f"A stored setting is not used. {why}", key=".".join(key[:3]))
        self._on_change(snapshot.config)
        self.current = snapshot


def _agree(one: Config, other: Config, key: Keys) -> bool:
    """Whether a key has one value in both. As text, since the order of saved replies counts."""
    return json.dumps(value_at(one, key)) == json.dumps(value_at(other, key))


def _require_storable(key: Keys, value: object, stored_keys: int) -> None:
    text = json.dumps([key, value], ensure_ascii=False)
    if len(text) > MAX_VALUE_CHARACTERS:
        raise InvalidSetting(key, f"This is over {MAX_VALUE_CHARACTERS:,} characters. Shorten it.")
    if storable(text) != text or "\\u0000" in text.replace("\\\\", ""):
        raise InvalidSetting(key, "This holds a character that cannot be stored. Type it afresh.")
    if stored_keys > MAX_STORED_KEYS:
        raise InvalidSetting(key, f"Sayso keeps {MAX_STORED_KEYS:,} changed settings. Remove one.")
