import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from sayso.errors import ConfigError, SaysoError
from sayso.gate import pause
from sayso.gate.actor import CONSOLE
from sayso.inbox import conversations
from sayso.store.changes import Changes
from sayso.store.database import Database, journal_mode
from sayso.store.migrate import open_database, upgrade
from sayso.store.tables import lessons, metadata
from tests.support.waiting import eventually, free_port


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/new/sayso.db"
    return request.getfixturevalue("postgres").new_database(migrated=False)


def test_the_migrations_build_exactly_the_tables_of_today(empty_url):
    with open_database(empty_url).read() as connection:
        options = {"include_name": lambda name, *_: not (name or "").startswith("search_index")}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_several_starts_at_once_create_one_database(empty_url):
    with ThreadPoolExecutor(4) as pool:
        databases = list(pool.map(open_database, [empty_url] * 4))
    with databases[0].read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM audit_head").scalar() == 1


NEWER = "UPDATE alembic_version SET version_num = '9999'"


@pytest.mark.parametrize("ending", ["connection.close()", "os._exit(0)"])
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_not_one_byte_of_a_newer_releases_sqlite_changes(tmp_path, sqlite_url, journal, ending):
    path = tmp_path / "state" / "sayso.db"
    newer_release = (
        "import os, sqlite3, sys; connection = sqlite3.connect(sys.argv[1], isolation_level=None);"
        f"connection.execute('PRAGMA journal_mode={journal}'); connection.execute(sys.argv[2]);"
    )
    subprocess.run([sys.executable, "-c", newer_release + ending, path, NEWER], check=True)

    def contents():  # The third file is an index to the log, which any reader may rebuild.
        return {p.name: p.read_bytes() for p in path.parent.iterdir() if p.name != "sayso.db-shm"}

    before = contents()
    with pytest.raises(SaysoError, match="newer Sayso"):
        open_database(f"sqlite:///{path}")

    assert contents() == before


def test_no_row_of_a_newer_releases_postgresql_is_written(postgresql_url):
    with closing(open_database(postgresql_url)) as newer:
        with newer.write() as transaction:
            transaction.connection.exec_driver_sql(NEWER)
            # From here on, any write at all would be another error than the refusal.
            name = postgresql_url.rpartition("/")[2]
            transaction.connection.exec_driver_sql(
                f"ALTER DATABASE {name} SET default_transaction_read_only = on"
            )
        with pytest.raises(SaysoError, match="newer Sayso"):
            open_database(postgresql_url)


def test_a_write_elsewhere_wakes_those_who_wait(empty_url):
    stop, writer = threading.Event(), open_database(empty_url)
    changes = Changes(open_database(empty_url), stop)

    def write():
        with writer.write() as transaction:
            pause.pause(transaction, CONSOLE) or pause.resume(transaction, CONSOLE)

    for _ in range(2):  # The first may be the watcher's own start.
        seen = changes.version
        eventually(lambda: write() or changes.version != seen)  # noqa: B023
    stop.set()
    assert changes.version > seen


def test_sqlite_is_private_and_syncs_every_commit(tmp_path):
    with open_database(f"sqlite:///{tmp_path}/sayso.db").read() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == journal_mode().lower()
    assert (tmp_path / "sayso.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("version", "mode"),
    [
        ((3, 40, 1), "DELETE"),
        ((3, 44, 5), "DELETE"),
        ((3, 44, 6), "WAL"),
        ((3, 45, 0), "DELETE"),
        ((3, 50, 7), "WAL"),
        ((3, 51, 2), "DELETE"),
        ((3, 51, 3), "WAL"),
    ],
)
def test_wal_is_used_only_where_sqlite_has_mended_it(version, mode):
    assert journal_mode(version) == mode


def test_an_unreachable_database_is_one_line_without_its_password():
    with pytest.raises(SaysoError, match="Cannot open the database") as caught:
        open_database(f"postgresql://sayso:hunter2@127.0.0.1:{free_port()}/sayso")
    assert "hunter2" not in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("url", ["mysql://host/db", "no url at all", "sqlite://"])
def test_another_kind_of_database_is_refused(url):
    with pytest.raises(ConfigError, match="postgresql://"):
        open_database(url)


OLD_ANSWERS = [
    ("status_request", None, ("status",), "status_request"),
    ("mixed_or_unclear", None, ("status",), "mixed_or_unclear"),
    ("mixed_or_unclear", "billing", ("status", "other"), "mixed_or_unclear"),
    ("other", "cancellation", ("cancel",), "other"),
    ("other", None, ("other",), "other"),
]


def test_answers_and_corrections_from_before_playbooks_open_as_requests(empty_url):
    mail = (
        "INSERT INTO inbound (seq, id, mailbox, thread_key, sender, customer, subject, received_at,"
        " stage, reasons, answer, overruled_by)"
        " VALUES (:seq, :id, 'support', '', '', '', '', 0, 'done', '[]', :answer, 'owner')"
    )
    with closing(Database(empty_url)) as old, old.write() as transaction:
        execute = transaction.connection.execute
        upgrade(transaction.connection, "0012")
        for seq, (category, topic, *_) in enumerate(OLD_ANSWERS):
            found = {"category": category, "topic": topic, "sentence": "Well?", "language": "de"}
            answer = json.dumps({"classification": found, "wording": None})
            execute(text(mail), {"seq": seq, "id": f"in_{seq}", "answer": answer})
        execute(text("INSERT INTO bodies VALUES (1, '{}', '')"))
        execute(text("INSERT INTO corrections VALUES ('in_1', 'status_only', 'owner', 0)"))
        execute(text("INSERT INTO corrections VALUES ('in_2', 'second_issue', 'owner', 0)"))

    with closing(open_database(empty_url)) as database, database.read() as connection:
        opened = conversations.find(connection)
        taught = connection.execute(select(lessons.c.inbound_id, lessons.c.requests)).all()

    answers = [each.answer.classification for each in opened]
    assert [(each.requests, each.category) for each in answers] == [a[2:] for a in OLD_ANSWERS]
    assert [each.requests for each in opened] == [each.requests for each in answers]
    assert [each.is_sure for each in answers] == [True, False, False, False, False]
    assert {(each.found[0].words, each.language) for each in answers} == {("Well?", "de")}
    assert (opened[0].chosen.requests, taught) == (("status",), [("in_1", ["status"])])
