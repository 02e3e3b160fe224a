"""The file, and putting it back. What may be sent afterwards is in test_after_restore.py."""

import json
import subprocess
import sys
from contextlib import closing
from zipfile import ZipFile

import pytest

from sayso.cli.maintenance import archive
from sayso.config import load_config
from sayso.errors import SaysoError
from sayso.gate.keys import Keys
from sayso.inbox.server_services import ServerServices
from sayso.roles import Role
from sayso.store import Database, leases
from sayso.store.migrate import open_database, revision_of, revisions, upgrade
from tests.cli.maintenance.steps import (
    back_up,
    files_in,
    go_back_to,
    restore_once_stopped,
    rows_of,
    succeeds,
)
from tests.support.api import Api
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.site import Site

MANIFEST = "sayso-backup.json"


def elsewhere(sayso, database_url=None):
    folder = sayso.site.folder / "elsewhere"
    folder.mkdir()
    mailbox = {"path": str(sayso.mailbox.inbox), "outbox": str(sayso.mailbox.outbox)}
    site = Site(folder, sayso.mailbox, database_url)
    site.configure(mailbox=mailbox)
    return site


def rewritten(backup, change):
    with ZipFile(backup) as old:
        members = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(members[MANIFEST])
    change(members, manifest)
    with ZipFile(copy := backup.with_name("changed.backup"), "w") as new:
        for name, content in (members | {MANIFEST: json.dumps(manifest)}).items():
            new.writestr(name, content)
    return copy


@both_databases
def test_a_backup_restores_into_the_other_kind_of_database(sayso, database_url, postgres):
    digest = sayso.bot.upload(bytes(range(256))).json()["sha256"]
    card = sayso.owner.approve(sayso.bot.draft(message_text="Grüße 🙂", attachments=[digest]))
    sayso.sent_reply()
    backup, before = back_up(sayso), rows_of(sayso.site)
    site = elsewhere(sayso, None if database_url else postgres.new_database(migrated=False))

    succeeds(site, "restore", backup)

    after = rows_of(site)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"audit", "audit_head", "health", "restores"}
    assert backup.stat().st_mode & 0o777 == 0o600
    with closing(InProcess(site)) as restored:
        owner = Api(restored.client, sayso.owner.token)
        assert owner.get(f"/approvals/{card['id']}/attachments/1").content == bytes(range(256))
        owner.approve(restored.bot.draft(subject="Afterwards"))
        restored.run_until_idle()
    assert len(sayso.sent()) == 3
    succeeds(site, "audit", "verify")


def test_a_backup_of_an_older_release_is_migrated(local_site):
    state = local_site.folder / "state"
    Keys(state).signing_key()
    with closing(Database(local_site.database_url)) as old:
        with old.write() as transaction:
            upgrade(transaction.connection, "0002")
            transaction.connection.exec_driver_sql(
                "INSERT INTO messages (mailbox, provider_id, folder, received_at, kind) "
                "VALUES ('support', 'one', 'inbox', 0, 'from_before')"
            )
        succeeds(local_site, "backup", local_site.folder / "old.backup")
        with old.read() as connection:
            assert revision_of(connection) == "0002"

    succeeds(local_site, "restore", local_site.folder / "old.backup", "--replace")

    with local_site.database() as connection:
        assert revision_of(connection) == revisions()[-1]
    assert [row[2] for row in rows_of(local_site)["messages"]] == ["one"]


def test_a_backup_overwrites_nothing_unasked_and_leaves_no_half(sayso, monkeypatch):
    backup = back_up(sayso)
    first, names = backup.read_bytes(), set(backup.parent.iterdir())

    def fill_the_disk(file, *_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(archive, "write", fill_the_disk)
    refusals = [
        sayso_command(sayso.site, "backup", *arguments).err
        for arguments in (
            [backup],
            [backup, "--replace"],
            [backup.parent / "state/sayso.db", "--replace"],
            [backup.parent / "no/such/folder"],
        )
    ]

    causes = ("exists already", "No space left", "Sayso's own files", "No such file")
    assert [cause in refusal for cause, refusal in zip(causes, refusals, strict=True)] == [True] * 4
    assert (backup.read_bytes(), set(backup.parent.iterdir())) == (first, names)


def test_a_folder_where_sayso_never_ran_gives_no_empty_backup(local_site):
    result = sayso_command(local_site, "backup", local_site.folder / "sayso.backup")

    assert (result.status, "holds no Sayso" in result.err) == (1, True)
    assert list(local_site.folder.glob("s[at]*")) == [local_site.config_file]


def test_a_damaged_or_newer_backup_is_refused_and_nothing_is_touched(sayso):
    sayso.sent_reply()
    backup = back_up(sayso)
    site = elsewhere(sayso)
    succeeds(site, "restore", backup)
    whole = backup.read_bytes()
    at = whole.index(b"tables/bodies.jsonl") + 100
    elsewhere_key = "server/../../../planted"

    def refusal(path):
        before = files_in(site.folder)
        result = sayso_command(site, "restore", path, "--replace")
        assert (result.status, files_in(site.folder)) == (1, before)
        return result.err

    def plant(members, manifest):
        members[f"keys/{elsewhere_key}"] = b"x"
        manifest["keys"].append(elsewhere_key)

    for change in (
        lambda members, _: members.pop("tables/approvals.jsonl"),
        lambda members, _: members.pop("keys/server/signing.key"),
        lambda members, _: members.update({"tables/approvals.jsonl": b""}),
        lambda members, _: members.update({"tables/audit.jsonl": b"[1]\n"}),
        plant,
    ):
        assert "is damaged" in refusal(rewritten(backup, change))
    for newer in ({"format": archive.FORMAT + 1}, {"revision": "9999"}):
        assert "newer Sayso" in refusal(rewritten(backup, lambda _, m, new=newer: m.update(new)))
    for content in (b"", whole[:-30], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
        backup.write_bytes(content)
        assert "is damaged" in refusal(backup)
    assert "Cannot read" in refusal(backup.with_name("missing"))


@both_databases
def test_a_database_is_replaced_only_when_stopped_and_asked_for_and_is_kept(sayso, database_url):
    backup = back_up(sayso)
    since = sayso.bot.draft()
    before = rows_of(sayso.site)

    running = sayso_command(sayso.site, "restore", backup, "--replace")
    sayso.close()
    unasked = restore_once_stopped(sayso.site, backup)
    assert ("is running" in running.err, "--replace" in unasked.err) == (True, True)
    assert rows_of(sayso.site) == before

    assert restore_once_stopped(sayso.site, backup, "--replace").status == 0

    assert rows_of(sayso.site)["approvals"] == []
    (kept,) = sayso.site.folder.glob("state/replaced-*")
    assert (kept / "keys/server/signing.key").exists()
    site = elsewhere(sayso)
    if database_url:
        succeeds(site, "restore", kept / "sayso.backup")
    else:
        kept.rename(site.folder / "state")
    assert since["id"] in str(rows_of(site)["approvals"])


@both_databases
def test_replaced_keys_stay_out_of_the_folder_that_containers_share(sayso):
    state, backup = sayso.site.folder / "state", back_up(sayso)
    (state / "old-keys").mkdir()

    go_back_to(sayso, backup)

    (kept,) = state.glob("replaced-*")
    held = [name for path in kept.glob("*.backup") for name in ZipFile(path).namelist()]
    assert [name for name in (*held, *map(str, kept.rglob("*"))) if name.endswith(".key")] == []
    assert (state / "old-keys" / kept.name / "keys/server/signing.key").exists()


def test_a_database_that_cannot_be_read_any_more_is_replaced(sayso):
    backup = back_up(sayso)
    site = elsewhere(sayso)
    (site.folder / "state").mkdir()
    (site.folder / "state/sayso.db").write_bytes(b"rubbish" * 1000)

    succeeds(site, "restore", backup, "--replace")

    succeeds(site, "audit", "verify")


def test_nothing_starts_while_a_restore_runs(tmp_path):
    with leases.lock_exclusive(tmp_path), pytest.raises(SaysoError, match="being restored"):
        open_database(f"sqlite:///{tmp_path}/sayso.db")


KILLED = """
import os, sys
from sayso.cli import main
from sayso.cli.maintenance import restore
from sayso.gate.keys import Keys

def recover_and_die(*given, recover=restore.recover):
    recover(*given)
    os._exit(9)

def write_and_die(keys, path, text, write=Keys.write):
    write(keys, path, text)
    if path == keys.signing_file and keys.restoring_file.exists():
        os._exit(9)

if sys.argv.pop(1) == "rows":
    restore.recover = recover_and_die
else:
    Keys.write = write_and_die
main()
"""


@pytest.mark.parametrize(
    ("database_url", "after"),
    [("sqlite", "rows"), ("sqlite", "keys"), ("postgresql", "keys")],
    indirect=["database_url"],
)
def test_a_restore_that_is_killed_sends_nothing_twice(sayso, after):
    sayso.owner.approve(sayso.bot.draft())
    backup = back_up(sayso)
    sayso.run_until_idle()
    sayso.close()
    assert "--replace" in restore_once_stopped(sayso.site, backup).err
    command = ["restore", backup, "--replace", "--config", sayso.site.config_file]

    assert subprocess.run([sys.executable, "-c", KILLED, after, *command]).returncode == 9

    if after == "keys":
        with pytest.raises(SaysoError, match="has not come to its end"):
            ServerServices(load_config(sayso.site.config_file, Role.SERVER))
        with pytest.raises(SaysoError, match="has not come to its end"):
            Keys(sayso.site.folder / "state").verifying_key()
    assert [row[2] for row in rows_of(sayso.site)["approvals"]] == ["sent"]
    assert restore_once_stopped(sayso.site, backup, "--replace").status == 0
    sayso.restart()
    sayso.run_until_idle()
    assert (len(sayso.sent()), list(sayso.site.folder.glob("state/.*"))) == (1, [])
