"""`sayso run` itself: secrets, health, stopping, and what it says when it cannot start."""

import signal
import socket
from contextlib import closing
from pathlib import Path

import pexpect
import pytest

from tests.support.installation import SAYSO, Installation, children_of
from tests.support.site import Site
from tests.support.waiting import eventually


@pytest.fixture
def sayso(local_site):
    with closing(Installation(local_site)) as installation:
        yield installation


def is_down(sayso, part):
    return sayso.health() and f"Not working: {part}." in sayso.client.get("/healthz").text


def is_gone(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or ") Z " in stat.read_text()


def test_each_process_inherits_only_its_own_secrets_and_all_stop_on_sigterm(sayso, linux):
    nowhere = "127.0.0.1:9"
    imap = {"kind": "imap", "address": "a@shop.example", "imap": f"imaps://{nowhere}"}
    imap |= {"smtp": f"smtps://{nowhere}", "password": "${READ}", "smtp_password": "${SEND}"}
    sayso.site.configure(
        desks={},
        database="${DATABASE}",
        mailboxes={"other": imap},
        telegram={"token": "${BOT}", "api_url": f"http://{nowhere}"},
        model={
            "provider": "openai-compatible",
            "name": "m",
            "base_url": f"http://{nowhere}",
            "api_key": "${MODEL}",
        },
    )
    secrets = dict.fromkeys(("READ", "SEND", "BOT", "MODEL", "SAYSO_TOKEN"), "secret")
    secrets["DATABASE"] = sayso.site.database_url
    sayso.start("all", environment=secrets)
    eventually(lambda: is_down(sayso, "mailbox"))
    children = children_of(sayso.processes["all"])

    def held_by(pid):
        variables = Path(f"/proc/{pid}/environ").read_text().split("\0")
        return {each.partition("=")[0] for each in variables} & set(secrets)

    assert {role: held_by(pid) for role, pid in children.items()} == {
        "server": {"DATABASE", "READ", "BOT"},
        "agent": {"MODEL"},
        "courier": {"DATABASE", "READ", "SEND"},
    }
    assert sayso.stop() == [0]
    assert all(map(is_gone, children.values()))
    assert "Traceback" not in sayso.log()


def test_the_processes_do_not_outlive_a_killed_supervisor(sayso, linux):
    sayso.site.configure(desks={})
    children = children_of(sayso.start("all").healthy().processes["all"])
    sayso.stop(how=signal.SIGKILL)
    assert eventually(lambda: all(map(is_gone, children.values())))


def test_health_needs_all_three_processes(sayso):
    sayso.site.configure(desks={})
    sayso.start("server", "courier")
    eventually(lambda: is_down(sayso, "agent"))
    assert sayso.health() == 503
    assert sayso.start("agent").healthy().stop() == [0, 0, 0]


def test_mail_waits_and_the_queue_says_why_while_the_model_is_missing(sayso):
    sayso.site.configure(classifier={"base_model": "no-such-folder"})
    sayso.start("all", environment={"SAYSO_CACHE_DIR": str(sayso.site.folder)}).healthy()
    ada = sayso.new_customer()
    ada.writes()
    sayso.client.post(sayso.command("login", "--reviewer", "owner").stdout.strip())

    page = eventually(lambda: "no-such-folder" in (text := sayso.client.get("/").text) and text)

    assert "New mail has to wait." in page
    assert [item["outcome"] for item in eventually(sayso.owner.mails)] == [None]


def test_a_wrong_password_is_one_line_in_the_log(tmp_path, server_mailbox):
    site = Site(tmp_path, server_mailbox)
    site.set_secrets({"MAIL_PASSWORD": "not-the-password"})
    with closing(Installation(site).start("server", "courier")) as sayso:
        eventually(lambda: "refused the sign-in" in sayso.log())
        eventually(sayso.health)
        assert sayso.health() == 503
    assert 1 <= sum(b"LOGIN" in each for each in server_mailbox.imap.commands) <= 2
    assert sayso.log().count("refused the sign-in") == 1
    assert "Traceback" not in sayso.log()
    assert "not-the-password" not in sayso.log()


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("sayso.yaml", "reviewers:", "reviewer:", "unknown key. Did you mean 'reviewers'?"),
        ("sayso.yaml", "requests.csv", "orders.csv", "There is no file"),
        ("requests.csv", "status", "state", "has no column 'status'. Did you mean 'state'?"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start_in_one_line(sayso, file, old, new, complaint):
    path = sayso.site.folder / file
    path.write_text(path.read_text().replace(old, new))
    result = sayso.command("run")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert complaint in result.stderr


def test_a_port_in_use_is_one_line(sayso):
    with socket.create_server(("127.0.0.1", sayso.site.port)):
        result = sayso.command("run")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "change `server.listen`" in result.stderr


def test_on_a_terminal_it_says_how_to_sign_in_and_ctrl_c_stops_it(sayso):
    sayso.site.configure(desks={})
    program, *words = SAYSO
    options = {"cwd": sayso.site.folder, "encoding": "utf-8", "timeout": 60}
    with pexpect.spawn(program, [*words, "run"], **options) as terminal:
        terminal.expect_exact(f"The queue is at {sayso.url}")
        terminal.expect_exact("sayso login --reviewer owner\r\n")
        sayso.healthy()
        terminal.sendintr()
        assert "Traceback" not in terminal.read()
        assert terminal.wait() == 0
