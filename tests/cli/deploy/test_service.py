"""`sayso service`, in a home of its own, with a systemctl and a launchctl that only take notes."""

import os
import plistlib
import pwd
import shlex
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from sayso.cli.hosting import installer, launchd, systemd
from tests.support.commands import sayso_command
from tests.support.installation import Installation
from tests.support.mailboxes import LocalMailbox
from tests.support.site import Site

ME = pwd.getpwuid(os.getuid()).pw_name
ODD = 'My $HOME %h "shop" \\n <&> ü;'

FAKE = """#!/bin/sh
echo "$*" >> "$HOME/calls"
case "$1" in
  print) test -e "$HOME/loaded"; exit ;;
  bootstrap) touch "$HOME/loaded" ;;
  bootout) rm "$HOME/loaded" ;;
esac
if test -e "$HOME/broken"; then echo "Failed to connect to bus" >&2; exit 1; fi
"""


class Machine:
    def __init__(self, folder):
        self.home = folder / "home"
        self.unit = self.home / ".config/systemd/user/sayso.service"
        self.plist = self.home / "Library/LaunchAgents/local.sayso.plist"
        (self.home / "bin").mkdir(parents=True)
        for name in ("systemctl", "launchctl"):
            (self.home / "bin" / name).write_text(FAKE)
            (self.home / "bin" / name).chmod(0o755)
        self.site = self.new_site(ODD)

    def new_site(self, name):
        (folder := self.home / name).mkdir()
        return Site(folder, LocalMailbox(folder))

    def service(self, *words, manager="systemd", site=None):
        return sayso_command(site or self.site, "service", *words, "--manager", manager)

    def calls(self):
        """Since the last look."""
        file = self.home / "calls"
        lines = file.read_text().splitlines() if file.exists() else []
        file.unlink(missing_ok=True)
        return [line for line in lines if not line.startswith("print")]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("PATH", f"{machine.home / 'bin'}:{os.environ['PATH']}")
    for manager in (systemd, launchd):
        monkeypatch.setattr(manager, "SYSTEM_FOLDER", tmp_path / "system")
    return machine


def values_of(key, unit):
    return [line.partition("=")[2] for line in unit.splitlines() if line.startswith(f"{key}=")]


def words_in(value):
    assert "%" not in value.replace("%%", "")
    return shlex.split(value.replace("%%", "%"))


def test_a_users_unit_is_installed_started_and_removed(machine, monkeypatch):
    monkeypatch.setenv("LOGNAME", "olga")
    result = machine.service("install")
    assert (result.status, "loginctl enable-linger olga" in result.err) == (0, True)
    assert machine.calls() == [
        "--user daemon-reload",
        "--user enable sayso.service",
        "--user restart sayso.service",
    ]
    assert values_of("WantedBy", machine.unit.read_text("utf-8")) == ["default.target"]
    assert machine.service("install").status == 0
    machine.calls()

    assert machine.service("uninstall").status == 0
    assert machine.calls() == ["--user disable --now sayso.service", "--user daemon-reload"]
    assert (list(machine.unit.parent.iterdir()), machine.site.config_file.exists()) == ([], True)
    assert "There is no" in machine.service("uninstall").out


def test_the_units_command_runs_sayso_from_a_folder_with_any_name(machine):
    machine.site.configure(desks={})
    (value,) = values_of("ExecStart", machine.service("install", "--print").out)
    assert value.startswith(":")  # Or systemd would expand $HOME.
    assert (machine.unit.exists(), machine.calls()) == (False, [])
    with closing(Installation(machine.site)) as sayso:
        sayso.processes["all"] = subprocess.Popen(words_in(value[1:]), cwd="/", env={})
        sayso.healthy().reaches(sayso.owner.approve(sayso.bot.draft()), "sent")
        assert sayso.stop() == [0]


def test_a_system_unit_may_write_only_where_the_config_does(machine):
    assert machine.service("install", "--system", "--user", ME, "--name", "shop").status == 0
    unit = (systemd.SYSTEM_FOLDER / "shop.service").read_text("utf-8")
    folders = [machine.site.folder / name for name in ("state", "inbox", "outbox")]
    assert [words_in(v) for v in values_of("ReadWritePaths", unit)] == [[str(f)] for f in folders]
    assert (values_of("User", unit), values_of("ProtectSystem", unit)) == ([ME], ["strict"])
    assert stat.S_IMODE(folders[0].stat().st_mode) == 0o700
    assert machine.calls()[-1] == "restart shop.service"


def test_help_pages_that_the_services_user_cannot_read_are_missed_now(machine, monkeypatch):
    def denies_the_pages(command, **_):
        return "status 1" if command[-1].endswith("faq.md") else None

    monkeypatch.setattr(installer, "_as_user", lambda _: {"cwd": "/"})
    monkeypatch.setattr(installer, "failure_of", denies_the_pages)
    (machine.site.folder / "faq.md").touch()
    machine.site.configure(desk={"answers": "faq.md"})

    result = machine.service("install", "--system", "--user", "shop")

    assert (result.status, machine.calls()) == (1, [])
    assert "shop cannot read" in result.err


def test_a_launchd_job_is_installed_replaced_and_removed(machine):
    job, domain = f"gui/{os.getuid()}/local.sayso", f"gui/{os.getuid()}"
    starting = [f"enable {job}", f"bootstrap {domain} {machine.plist}"]
    assert machine.service("install", manager="launchd").status == 0
    assert machine.calls() == starting
    written = plistlib.loads(machine.plist.read_bytes())
    assert written["ProgramArguments"][-3:] == ["run", "--config", str(machine.site.config_file)]
    assert written["StandardErrorPath"] == str(machine.site.folder / "state/sayso.log")

    machine.service("install", manager="launchd")
    assert machine.calls() == [f"bootout {job}", *starting]
    machine.service("uninstall", manager="launchd")
    assert (machine.calls(), machine.plist.exists()) == ([f"bootout {job}"], False)


def test_a_launchd_daemon_runs_as_its_user(machine):
    machine.service("install", "--system", "--user", ME, manager="launchd")
    file = launchd.SYSTEM_FOLDER / "local.sayso.plist"
    assert plistlib.loads(file.read_bytes())["UserName"] == ME
    assert machine.calls()[-1] == f"bootstrap system {file}"


@pytest.mark.parametrize("action", ["install", "uninstall"])
@pytest.mark.parametrize("manager", ["systemd", "launchd"])
def test_a_foreign_file_is_left_as_it_is(machine, action, manager):
    file = machine.unit if manager == "systemd" else machine.plist
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    result = machine.service(action, manager=manager)
    assert (result.status, "was not written by Sayso" in result.err) == (1, True)
    assert (file.read_text(), machine.calls()) == ("mine", [])


def test_a_masked_unit_stays_masked(machine):
    machine.unit.parent.mkdir(parents=True)
    machine.unit.symlink_to(os.devnull)
    assert (machine.service("install").status, machine.unit.is_symlink()) == (1, True)


def test_a_second_installation_needs_a_name_of_its_own(machine):
    machine.service("install")
    first, other = machine.unit.read_bytes(), machine.new_site("other")
    assert "another --name" in machine.service("install", site=other).err
    assert machine.service("install", "--name", "other", site=other).status == 0
    assert machine.unit.read_bytes() == first


def test_a_secret_that_only_this_shell_has_is_missed_now_and_not_at_boot(machine, monkeypatch):
    machine.site.configure(model={"provider": "openai", "name": "m", "api_key": "${KEY}"})
    monkeypatch.setenv("KEY", "hunter2")
    result = machine.service("install")
    assert (result.status, "does not inherit" in result.err) == (2, True)
    machine.site.set_secrets({"KEY": "hunter2"})
    assert machine.service("install").status == 0
    assert b"hunter2" not in machine.unit.read_bytes()


def test_the_managers_refusal_is_passed_on(machine):
    (machine.home / "broken").touch()
    result = machine.service("install")
    assert result.status == 1
    assert "`systemctl --user daemon-reload` failed: Failed to connect to bus." in result.err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--name", "../other"), "--name takes"),
        (("--user", "olga"), "--user goes with --system"),
        (("--system", "--user", "a\nExecStartPre=b"), "--user takes"),
        (("--system", "--user", "nobody-of-this-name"), "There is no user"),
    ],
)
def test_a_bad_option_changes_nothing(machine, words, complaint):
    result = machine.service("install", *words)
    assert (result.status, complaint in result.err, machine.calls()) == (2, True, [])
    assert not list(machine.home.parent.rglob("*.service*"))


def test_a_line_break_in_a_path_cannot_add_a_line_to_the_unit(machine):
    result = machine.service("install", site=machine.new_site("a\nUser=root"))
    assert (result.status, "cannot hold the path" in result.err) == (2, True)


def test_a_system_service_is_not_run_as_root_unasked(machine, monkeypatch):
    monkeypatch.setattr("pathlib.Path.owner", lambda _: "root")
    assert "belongs to root" in machine.service("install", "--system").err


def test_windows_is_told_of_task_scheduler(machine, monkeypatch):
    machine.service("install", "--print")  # Imports all that it needs, as the system that this is.
    monkeypatch.setattr(sys, "platform", "win32")
    result = machine.service("install")
    assert (result.status, "Task Scheduler" in result.err, "run --config" in result.err) == (
        2,
        True,
        True,
    )
