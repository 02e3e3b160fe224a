"""A server that the courier starts: what it is given, and when it ends."""

import json
import os
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from sayso.config import load_config, variables_of
from sayso.errors import ConfigError, SaysoError
from sayso.processes.courier.dispatch import Dispatcher, open_carrier
from sayso.roles import Role
from tests.support.emulators import tool_server
from tests.support.waiting import eventually

SECRET = "sk_live_0123456789"


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_it_gets_its_own_secrets_alone_and_shows_them_to_nobody(billing, monkeypatch, capfd):
    monkeypatch.setenv("BILLING", SECRET)
    monkeypatch.setenv("SMTP", "the mailbox's")
    billing.start(env={"STRIPE": "${BILLING}", "LC_ALL": "POSIX"})

    record = billing.call("look_around", {})

    seen = record["result"]["structuredContent"]["environment"]
    assert seen == {"PATH": os.environ["PATH"], "STRIPE": "[redacted]", "LC_ALL": "POSIX"}
    assert SECRET not in json.dumps(record) + "".join(capfd.readouterr())


def test_only_the_courier_reads_how_to_reach_it(site, monkeypatch):
    for name in ("ARGUMENT", "VARIABLE", "PART", "HEADER"):
        monkeypatch.setenv(name, SECRET)
    program = {"command": ["server", "${ARGUMENT}"], "env": {"KEY": "${VARIABLE}"}}
    address = {"url": "https://mcp.example/${PART}", "secret_headers": {"X-Key": "${HEADER}"}}
    common = {"kind": "mcp", "tools": ["refund"]}
    site.configure(accounts={"one": common | program, "two": common | address})
    assert len(variables_of(site.config_file, Role.COURIER)) == 4
    for role in (Role.SERVER, Role.AGENT, Role.CONSOLE):
        assert variables_of(site.config_file, role) == set()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "either `command`"),
        ({"command": ["a"], "url": "https://mcp.example"}, "either `command`"),
        ({"command": "python server.py"}, "must be a list"),
        ({"command": ["a"], "secret_headers": {"X-Key": "k"}}, "Use `env`"),
        ({"url": "https://mcp.example", "env": {"KEY": "k"}}, "Use `secret_headers`"),
        ({"url": "http://mcp.example", "secret_headers": {"X-Key": "k"}}, "https://"),
        ({"command": ["a"], "errors_are_final": ["refnud"]}, "not under `tools`"),
    ],
)
def test_a_mistake_in_the_config_is_named(site, settings, words):
    site.configure(accounts={"billing": {"kind": "mcp", "tools": ["refund"]} | settings})
    with pytest.raises(ConfigError, match=words):
        load_config(site.config_file, Role.COURIER)


def test_a_relative_command_is_found_beside_the_config(billing):
    folder = billing.sayso.site.folder
    with pytest.raises(SaysoError, match="not found"):
        billing.start(command=["./serve", "billing"])
    (folder / "serve").write_text(f"#!{sys.executable}\n{Path(tool_server.__file__).read_text()}")
    (folder / "serve").chmod(0o700)
    billing.publish()
    assert billing.call("look_around", {})["result"]["structuredContent"]["folder"] == str(folder)


def test_a_server_that_never_answers_is_given_up_and_ended(billing, linux, monkeypatch):
    monkeypatch.setattr("sayso.channels.mcp.session.START_SECONDS", 0)
    hung = ["sh", "-c", "echo $$ > billing/pid; exec sleep 600"]
    with pytest.raises(SaysoError, match="did not answer in time"):
        billing.start(command=hung, timeout_seconds=1)
    eventually(lambda: not is_running(billing.pid))


def test_a_busy_server_ends_when_its_courier_is_killed(billing, linux):
    billing.configure()
    script = (
        "import sys; from pathlib import Path; from sayso.config import load_config; "
        "from sayso.roles import Role; from sayso.channels.mcp.session import Session; "
        "settings = load_config(Path(sys.argv[1]), Role.COURIER).accounts['billing']; "
        "Session(settings, print).call('hang', {})"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, billing.sayso.site.config_file]
    ) as courier:
        try:
            eventually(lambda: billing.calls)
            assert is_running(billing.pid)
        finally:
            courier.kill()
    eventually(lambda: not is_running(billing.pid))


def test_an_announced_change_is_looked_at_without_waiting(billing, monkeypatch):
    monkeypatch.setattr("sayso.channels.mcp.send.LOOK_SECONDS", 600)
    billing.configure()
    carrier = open_carrier(billing.sayso.courier_services, "billing")
    with closing(carrier):
        carrier.publish()
        approved = billing.approved("announce", {})
        Dispatcher(
            billing.sayso.courier_services, billing.sayso.claims, "billing", carrier
        ).send_next()
        waiting = threading.Thread(target=carrier.wait_for_change, daemon=True)
        waiting.start()
        eventually(lambda: not waiting.is_alive())
    assert billing.sayso.owner.status(approved) == "sent"
