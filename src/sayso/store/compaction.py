"""Removes the traces of erased text from SQLite's files.

Even with `secure_delete`, a page that was split keeps stale copies of its rows, which only a
rewrite of the file removes.
"""

from contextlib import suppress

from sqlalchemy.exc import OperationalError

from sayso.store import Database
from sayso.store.database import LOCK_WAIT_SECONDS

# A rewrite holds the write lock, and at this size for about a second.
REWRITTEN_UP_TO = 100_000_000

# Short, since writers queue behind a checkpoint that waits for a reader.
_CHECKPOINT_TIMEOUT_MILLISECONDS = 1000


def compact(database: Database, *, at_any_size: bool = False) -> bool:
    """Rewrite a SQLite file and empty its log. False if traces may remain.

    PostgreSQL is left to its own vacuum.
    """
    if not database.is_sqlite:
        return True
    with suppress(OperationalError), database.read() as connection:
        run = connection.exec_driver_sql
        size = run("PRAGMA page_count").scalar_one() * run("PRAGMA page_size").scalar_one()
        is_rewritten = at_any_size or size <= REWRITTEN_UP_TO
        if is_rewritten:
            # Between its pages, the search index keeps the start of words that it no longer has.
            run("INSERT INTO search_index (search_index) VALUES ('rebuild')")
            run("VACUUM")
        run(f"PRAGMA busy_timeout = {_CHECKPOINT_TIMEOUT_MILLISECONDS}")
        try:
            is_held_up = run("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one()
        finally:
            run(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
        return bool(is_rewritten and not is_held_up)
    return False
