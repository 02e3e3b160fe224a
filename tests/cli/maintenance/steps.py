"""What an operator does, and what can be seen of it from outside."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

from sayso.gate import queries
from sayso.review.card import card_of
from sayso.store.database import sqlite
from sayso.store.tables import metadata
from tests.support.commands import sayso_command
from tests.support.postgres import find_binaries
from tests.support.waiting import eventually


def succeeds(site, *arguments):
    result = sayso_command(site, *arguments)
    assert result.status == 0, result.err
    return result.out


def back_up(sayso, name="sayso.backup"):
    succeeds(sayso.site, "backup", sayso.site.folder / name)
    return sayso.site.folder / name


def restore_once_stopped(site, *arguments):
    def unless_running():  # A closed connection takes PostgreSQL a moment to notice.
        result = sayso_command(site, "restore", *arguments)
        return None if "is running" in result.err else result

    return eventually(unless_running, "the last connection to end")


def go_back_to(sayso, backup):
    sayso.close()
    result = restore_once_stopped(sayso.site, backup, "--replace")
    assert result.status == 0, result.err
    sayso.restart()
    return result.out


def snapshot(site):
    """Copies the database with its own tools. Returns what puts the copy back."""
    url, copy = site.database_url, site.folder / "snapshot"
    if url.startswith("sqlite"):
        live = url.removeprefix("sqlite:///")
        copy_sqlite(live, copy)
        return lambda: copy_sqlite(copy, live)
    dump = subprocess.check_output([find_binaries() / "pg_dump", "--data-only", url], text=True)
    script = (
        "SELECT pg_advisory_xact_lock(x'53415953'::int); SET session_replication_role = replica;"
        + "".join(f"DELETE FROM {table};" for table in ("alembic_version", *metadata.tables))
        + f"\n{dump}"
    )
    psql = [find_binaries() / "psql", "-1q", "-vON_ERROR_STOP=1", "-f-", url]
    return lambda: subprocess.run(psql, input=script, text=True, check=True, stdout=subprocess.PIPE)


def copy_sqlite(source, target):
    with closing(sqlite.connect(source)) as old, closing(sqlite.connect(target, timeout=60)) as new:
        old.backup(new)


def sent_and_forgotten(sayso):
    """An approval that has left, and that the database shows as approved again."""
    card = sayso.owner.approve(sayso.bot.draft())
    roll_back = snapshot(sayso.site)
    sayso.run_until_idle()
    roll_back()
    assert (sayso.owner.status(card), len(sayso.sent())) == ("approved", 1)
    return card


def is_warned(sayso, card):
    with sayso.services.database.read() as connection:
        approval = queries.get(connection, card["id"])
    return any(
        "may have been sent already" in w for w in card_of(sayso.services, approval).warnings
    )


def rows_of(site):
    with site.database() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(table.select())), key=repr)
            for table in metadata.sorted_tables
        }


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def still_stored(site, *words):
    """Which of the words a row holds, or any byte of SQLite's files."""
    stored = str(rows_of(site)).encode()
    # Closing one of those files in this process would drop SQLite's locks on it.
    read = "import sys; [sys.stdout.buffer.write(open(p, 'rb').read()) for p in sys.argv[1:]]"
    paths = site.folder.glob("state/sayso.db*")
    stored += subprocess.check_output([sys.executable, "-S", "-c", read, *paths])
    return [word for word in words if word.lower().encode() in stored.lower()]
