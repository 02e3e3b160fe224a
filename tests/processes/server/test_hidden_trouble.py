"""Trouble that could pass for health: locks, full disks, wrong clocks and sends that wait."""

import resource
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from sayso.gate.outcome import Unknown
from sayso.store import Database, database, health
from tests.processes.server.test_health import health_after
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.installation import run_command
from tests.support.mails import ADA, mail
from tests.support.site import Site

WRITING_COMMANDS = (["pause"], ["login", "--reviewer", "owner"], ["forget", ADA])


@contextmanager
def locked(site):
    with closing(Database(site.database_url)) as other_program, other_program.write():
        yield


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "state").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("no tmpfs can be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@both_databases
def test_a_locked_database_fails_doctor_and_ends_a_command_in_one_line(site, monkeypatch):
    site.configure(desks={})
    assert sayso_command(site, "doctor").status == 0

    with locked(site):
        monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.2)
        doctor = sayso_command(site, "doctor")
        results = [sayso_command(site, *command) for command in WRITING_COMMANDS]

    assert (doctor.status, "FAIL  database: The database is locked" in doctor.out) == (1, True)
    assert {(each.status, each.err[:22], each.err.count("\n")) for each in results} == {
        (1, "The database is locked", 1)
    }


def test_a_full_disk_shows_in_doctor_the_commands_and_the_health_pages(small_disk, mailbox):
    site = Site(small_disk.parent, mailbox)
    site.configure(desks={})
    with closing(InProcess(site)) as sayso:
        browser = Browser(sayso)
        assert health_after(sayso) == (200, None)
        with suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(9_000_000))

        doctor = sayso_command(site, "doctor")
        results = [sayso_command(site, *command) for command in WRITING_COMMANDS]

        assert (doctor.status, "FAIL  database: The disk is full" in doctor.out) == (1, True)
        assert {(each.status, each.err[:16]) for each in results} == {(1, "The disk is full")}
        assert sayso.client.get("/healthz").json()["message"] == "Not working: disk."
        assert all("The disk is full" in browser.read(page) for page in ("/", "/connections"))
        (small_disk / "filler").unlink()
        assert sayso_command(site, "doctor").status == 0


def test_a_database_that_may_not_grow_fails_doctor(site):
    site.configure(desks={})
    size = (site.folder / "state/sayso.db").stat().st_size

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    result = run_command("doctor", "--config", site.config_file, preexec_fn=limit)

    assert (result.returncode, "FAIL  database: The disk is full" in result.stdout) == (1, True)


def test_a_heartbeat_from_the_future_hides_no_hung_courier(sayso):
    sayso.restart(monitoring={"metrics_token": "m" * 20})
    assert health_after(sayso, 86_400) == (200, None)
    sayso.run_server_job("silence")

    sayso.clock.advance(seconds=-86_400 + 60)  # The clock is put right, and the courier hangs.
    for _ in range(3):
        sayso.run_server_job("silence")
        sayso.clock.advance(minutes=3)
        health.report(sayso.courier_services.database, "process", "agent")

    assert sayso.client.get("/healthz").json()["message"] == "Not working: courier."
    assert sayso.owner.alerts() == ["intake_stalled"]
    metrics = sayso.client.get("/metrics", headers={"Authorization": f"Bearer {'m' * 20}"}).text
    assert 'heartbeat_timestamp_seconds{process="courier"} 0.0' in metrics


def test_a_read_from_the_future_hides_no_hung_reader(sayso):
    assert health_after(sayso, 3600) == (200, None)
    assert health_after(sayso, -3000, reads=False) == (503, "Not working: mailbox.")
    assert health_after(sayso) == (200, None)


def after_a_while(sayso, card):
    health_after(sayso, 3)
    sayso.run_server_job("upkeep")
    return sayso.owner.now(card)


def test_a_reply_that_waits_for_a_backlog_says_so_everywhere(site, monkeypatch):
    with closing(SteppedChat("telegram", site)) as chat:
        sayso, is_fetching, go_on = chat.sayso, threading.Event(), threading.Event()
        sayso.receive()
        chat.message(button="Approve")
        reply = sayso.owner.approve(sayso.card())
        behind = sayso.owner.approve(sayso.bot.draft(recipient_id="ben@customer.example"))
        chat.message("about to be sent")
        sayso.mailbox.deliver(mail("Good morning.", sender="cleo@customer.example"))
        monkeypatch.setattr(
            "sayso.channels.maildir.read.Reader.fetch",
            lambda *_: is_fetching.set() or (go_on.wait() and None),
        )
        (courier := threading.Thread(target=sayso.post.send_next)).start()
        try:
            assert is_fetching.wait(60)
            held = after_a_while(sayso, reply)
            assert (held["reason"], "backlog" in held["note"]) == ("held", True)
            assert "Earlier messages" in sayso.owner.now(behind)["note"]
            pages = (f"/cards/{reply['id']}", "/", "/connections")
            assert [page for page in pages if "backlog" not in Browser(sayso).read(page)] == []
            assert chat.message("backlog")
        finally:
            go_on.set()
            courier.join()
        assert (sayso.owner.status(reply), sayso.owner.now(reply)["note"]) == ("sent", None)


@both_databases
def test_the_note_of_a_message_that_waits_follows_its_cause(sayso, monkeypatch):
    monkeypatch.setattr("sayso.channels.maildir.send.Sender.send", lambda *_: Unknown("Lost."))
    sayso.owner.approve(sayso.bot.draft())
    sayso.post.send_next()
    card = sayso.owner.approve(sayso.bot.draft(message_text="It leaves tomorrow."))
    assert "never confirmed" in after_a_while(sayso, card)["note"]
    assert "An approved message waits" in Browser(sayso).read("/connections")

    sayso.clock.advance(seconds=20)
    sayso.run_server_job("upkeep")
    assert "courier process" in sayso.owner.now(card)["note"]

    sayso_command(sayso.site, "pause")
    paused = after_a_while(sayso, card)
    assert (paused["reason"], paused["note"]) == ("queued", "All sending is paused.")
    assert "about to be sent" not in paused["status_text"]
