"""The files that the config names, in a backup and on a new machine."""

import shutil
from contextlib import closing

import pytest

from sayso.cli.preflight import check_before_start
from tests.cli.maintenance.steps import back_up, go_back_to, succeeds
from tests.cli.maintenance.test_backup import elsewhere, rewritten
from tests.support.commands import sayso_command
from tests.support.in_process import InProcess

TEMPLATE = "Grüß Gott! Number {request_id} is {status}."


@pytest.fixture
def wording(sayso):
    (folder := sayso.site.folder / "wording/ask").mkdir(parents=True)
    (folder / "en.txt").write_text("Which number?")
    (folder.parent / "en.txt").write_bytes(TEMPLATE.encode("utf-16"))
    (folder.parent / "passwords.txt").write_text("No template.")
    sayso.restart(desk={"templates": "wording"})
    return folder.parent


def test_a_new_machine_starts_and_replies_in_the_owners_words(sayso, wording):
    backup, site = back_up(sayso), elsewhere(sayso)
    site.configure(desk={"templates": "texts/replies"})

    succeeds(site, "restore", backup)

    check_before_start(site.config_file)
    folder = site.folder / "texts/replies"
    assert sorted(map(str, folder.rglob("*.txt"))) == [f"{folder}/ask/en.txt", f"{folder}/en.txt"]
    with closing(InProcess(site)) as restored:
        restored.receive()
        assert restored.card()["message_text"].startswith("Grüß Gott! Number 1042")


def test_an_empty_folder_of_templates_is_made_again(sayso):
    (sayso.site.folder / "wording").mkdir()
    sayso.restart(desk={"templates": "wording"})
    backup = back_up(sayso)
    (sayso.site.folder / "wording").rmdir()
    go_back_to(sayso, backup)
    check_before_start(sayso.site.config_file)


def test_templates_that_stand_are_not_touched(sayso, wording):
    backup = back_up(sayso)
    (wording / "en.txt").write_text("Newer: {status}")
    shutil.rmtree(wording / "ask")

    go_back_to(sayso, backup)

    assert ((wording / "en.txt").read_text(), (wording / "ask").exists()) == (
        "Newer: {status}",
        False,
    )


def test_a_certificate_and_a_key_file_come_back_private(sayso):
    site, names = sayso.site, ("ca.pem", "google.json")
    imap = {"kind": "imap", "address": "b@shop.example", "password": "any", "ca_file": "ca.pem"}
    site.settings["mailboxes"]["billing"] = imap | {
        "imap": "imaps://127.0.0.1:1",
        "smtp": "smtps://127.0.0.1:1",
    }
    sheet = {"kind": "google_sheet", "spreadsheet": "a" * 44, "service_account_file": "google.json"}
    site.settings["records"]["sheet"] = sheet | {
        "range": "Orders",
        "columns": site.settings["records"]["requests"]["columns"],
    }
    site.configure()
    (site.folder / "ca.pem").write_text("ca.pem")
    assert "google.json cannot be read" in sayso_command(site, "backup", site.folder / "first").err
    (site.folder / "google.json").write_text("google.json")
    backup = back_up(sayso)
    sayso.close()
    for name in names:
        (site.folder / name).unlink()

    succeeds(site, "restore", backup, "--replace")

    files = [site.folder / name for name in names]
    assert [(f.read_text(), f.stat().st_mode & 0o777) for f in files] == [(n, 0o600) for n in names]


def test_records_that_are_not_there_yet_are_named_and_do_not_keep_it_from_starting(sayso):
    sayso.run_desk()
    backup, site = back_up(sayso), elsewhere(sayso)
    site.records_file.unlink()

    result = sayso_command(site, "restore", backup)

    assert (result.status, "`records.requests.path` names" in result.err) == (0, True)
    check_before_start(site.config_file)


def test_a_backup_writes_no_file_but_a_template_into_the_folder(sayso, wording):
    def plant(members, manifest):
        members["files/desks.main.templates/../en.txt"] = b"x"
        manifest["files"]["desks.main.templates"].append("../en.txt")

    backup, site = rewritten(back_up(sayso), plant), elsewhere(sayso)
    site.configure(desk={"templates": "wording"})

    assert "is damaged" in sayso_command(site, "restore", backup).err
