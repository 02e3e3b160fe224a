"""What an operator does, and what can be seen of it from outside."""

import subprocess
import sys
from pathlib import Path

from sayso.gate import queries
from sayso.review.card import card_of
from sayso.store.tables import metadata
from tests.support.commands import sayso_command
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


def is_warned(sayso, card):
    with sayso.office.database.read() as connection:
        approval = queries.get(connection, card["id"])
    return any("may have been sent already" in w for w in card_of(sayso.office, approval).warnings)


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
