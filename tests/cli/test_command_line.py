"""What a newcomer meets first: help, the version, and completion."""

import os
import re
import sys
from importlib.metadata import version
from pathlib import Path

import pexpect
import typer

from sayso.cli import app
from tests.support.installation import run_command


def test_help_begins_with_the_first_steps_and_names_every_command():
    listed = re.findall(r"^  ([a-z]+)  ", run_command("--help").stdout, re.MULTILINE)
    assert listed[:3] == ["demo", "init", "run"]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)


def test_help_and_completion_load_no_heavy_library():
    program = (sys.executable, "-X", "importtime", "-m", "sayso")
    asking = {"_SAYSO_COMPLETE": "complete_bash", "COMP_WORDS": "sayso ", "COMP_CWORD": "1"}
    for environment in ({}, asking):
        result = run_command("--help", program=program, env=os.environ | environment)
        loaded = set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))
        assert ("backup" in result.stdout, "typer" in loaded) == (True, True)
        assert not loaded & {"yaml", "sqlalchemy", "rich", "httpx2", "structlog"}


def test_the_version_is_the_packages():
    assert run_command("--version").stdout == f"sayso {version('sayso')}\n"


def test_tab_completes_commands_options_and_files_in_bash(tmp_path):
    (tmp_path / "shop.yaml").touch()
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {"HOME": str(tmp_path), "PATH": path, "PS1": "> ", "TERM": "dumb"}
    options = {"env": environment, "cwd": tmp_path, "encoding": "utf-8", "timeout": 60}
    with pexpect.spawn("bash", ["--norc"], **options) as bash:
        bash.sendline("sayso --install-completion && . ~/.bashrc && echo re''ady")
        bash.expect("ready")
        bash.send("sayso serv\tins\t--man\tlau\t--conf\tsho\t")
        bash.expect_exact("sayso service install --manager launchd --config shop.yaml")
