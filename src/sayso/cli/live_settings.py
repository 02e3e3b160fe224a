"""The live settings for commands that run without a server, and what `doctor` says of them."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, make_url
from sqlalchemy.exc import SQLAlchemyError

from sayso.config import Config
from sayso.config.load import Keys
from sayso.errors import SaysoError
from sayso.inbox.settings import changes
from sayso.inbox.settings.snapshot import Snapshot, snapshot_of
from sayso.review.health import CheckResult
from sayso.store import Database
from sayso.store.migrate import revision_of, revisions
from sayso.text import visible

Found = TypeVar("Found")

_PART = "settings"


def with_live_settings(file: Config) -> Config:
    """Return the config as the desks use it now, without its colleagues."""
    newest = peek(file, changes.newest, "settings from the browser")
    return snapshot_of(file, newest or {}, None).config


def peek(config: Config, read: Callable[[Connection], Found], what: str) -> Found | None:
    """Read from the database if there is a current one. It creates, migrates and stores nothing."""
    try:
        url = make_url(config.database_url)
        if url.drivername == "sqlite" and not Path(url.database or "").exists():
            return None
        with closing(Database(config.database_url)) as database, database.read() as connection:
            return read(connection) if revision_of(connection) == revisions()[-1] else None
    except (SQLAlchemyError, SaysoError, ValueError):
        print(f"The database cannot be read, so no {what} are used.", file=sys.stderr)
        return None


def check_settings(now: Snapshot) -> Iterator[CheckResult]:
    """Say which keys of the file are overridden, who is invited, and what is stored in vain."""
    if now.values:
        keys = ", ".join(_in_brief(list(now.values)))
        yield CheckResult("ok", _PART, f"Changed in the browser, in place of the file: {keys}.")
    if invited := list(filter(now.config.is_invited, now.config.reviewers)):
        yield CheckResult("ok", _PART, f"Invited in the browser: {', '.join(invited)}.")
    for key, unfit in now.unfit.items():
        words = f"{'.'.join(key)} is stored, but not used. {unfit.why} Discard it under /settings."
        yield CheckResult("warn", _PART, visible(words))


def _in_brief(keys: list[Keys]) -> Iterator[str]:
    """Name each playbook, but only count a desk's phrases, pages and kept answers."""
    counts = Counter(key if key[2:3] == ("playbooks",) else key[:3] for key in sorted(keys))
    for key, count in counts.items():
        yield ".".join(key) + ("" if key in keys else f" ({count:,})")
