"""Runs the three processes, each without the others' secrets, and restarts one that dies."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import structlog

from sayso.config import variables_of
from sayso.processes.signals import SUPERVISED
from sayso.roles import PROCESSES, Role

_STOP_SECONDS = 25
_MAX_PAUSE_SECONDS = 30
_STEADY_SECONDS = 10

# Credentials that libraries take from the environment unasked, and who may see each.
_IMPLICIT = {
    "SAYSO_TOKEN": (),
    "PGPASSWORD": (Role.SERVER, Role.COURIER),
    "PGPASSFILE": (Role.SERVER, Role.COURIER),
    "HF_TOKEN": (Role.AGENT,),
    "ANTHROPIC_API_KEY": (Role.AGENT,),
    "OPENAI_API_KEY": (Role.AGENT,),
    "GEMINI_API_KEY": (Role.AGENT,),
    "GOOGLE_API_KEY": (Role.AGENT,),
}

log = structlog.get_logger()


@dataclass
class _Child:
    role: Role
    command: list[str]
    environment: dict[str, str]
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    restart_at: float = 0
    quick_deaths: int = 0


def environments(config_path: Path) -> dict[Role, dict[str, str]]:
    """Return each process's environment: ours, less the variables meant for the others."""
    needed = {role: variables_of(config_path, role) for role in PROCESSES}
    named = set[str]().union(*needed.values())
    result = {}
    for role in PROCESSES:
        implicit = {name for name, holders in _IMPLICIT.items() if role not in holders}
        withheld = (named | implicit) - needed[role]
        kept = {name: value for name, value in os.environ.items() if name not in withheld}
        result[role] = kept | {SUPERVISED: "1"}
    return result


def supervise(
    config_path: Path, stop: threading.Event, modules: Mapping[Role, str] | None = None
) -> None:
    """Keep the processes running until `stop` is set. `modules` replaces `sayso` for a role."""
    children = []
    for role, environment in environments(config_path).items():
        # -P: a file in the working folder must not be able to pose as a module.
        module = [sys.executable, "-P", "-m", (modules or {}).get(role, "sayso")]
        command = [*module, "run", role, "--config", str(config_path.absolute())]
        children.append(_Child(role, command, environment))
    try:
        while not stop.is_set():
            for child in children:
                _keep_alive(child)
            stop.wait(0.5)
    finally:
        _stop_all([child.process for child in children if child.process])


def _keep_alive(child: _Child) -> None:
    """Start the child if it is due, or plan its restart if it has ended."""
    now = time.monotonic()
    if child.process is None:
        if now >= child.restart_at:
            child.process = subprocess.Popen(
                child.command, stdin=subprocess.PIPE, env=child.environment
            )
            child.started_at = now
        return
    status = child.process.poll()
    if status is None:
        return
    _close_input(child.process)
    child.process = None
    # Only a process that gives up by itself is slowed down; one that was killed is not to blame.
    gave_up = status > 0 and now - child.started_at < _STEADY_SECONDS
    child.quick_deaths = child.quick_deaths + 1 if gave_up else 0
    child.restart_at = now + min(2**child.quick_deaths - 1, _MAX_PAUSE_SECONDS)
    log.warning(f"The {child.role} ended with status {status}, and will be started again.")


def _stop_all(processes: list[subprocess.Popen[bytes]]) -> None:
    """Ask the processes to stop by closing their input, and kill those that do not in time."""
    for process in processes:
        _close_input(process)
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _close_input(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        process.stdin.close()
