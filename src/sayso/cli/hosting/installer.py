"""Installs and removes Sayso as a service. It never changes a file that it did not write."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from sayso.cli.snippets import PROGRAM, command_line
from sayso.config import Config, load_config
from sayso.config.schema import sqlite_file
from sayso.disk import staged_beside
from sayso.errors import ConfigError, SaysoError
from sayso.roles import PROCESSES, Role
from sayso.text import one_line

MARK = "Written by `sayso service install`"
STOP_SECONDS = 35  # Longer than `sayso run` gives its processes.

_TIMEOUT_SECONDS = 120

_USER_NAME = re.compile(r"[A-Za-z_][\w.-]{0,31}", re.ASCII)


@dataclass(frozen=True)
class Service:
    """What a service manager must know to run one installation."""

    config_file: Path
    state_dir: Path
    written: tuple[Path, ...]  # The folders that it writes to, `state_dir` among them.
    read: tuple[Path, ...] = ()  # The help pages, and the folders of invoices.
    user: str | None = None  # None in a user's own manager.
    program: tuple[str, ...] = PROGRAM

    @property
    def command(self) -> list[str]:
        return [*self.program, "run", "--config", str(self.config_file)]

    @property
    def mark(self) -> str:
        """The comment that identifies the file as Sayso's, and as this installation's."""
        return f"{MARK} ({sha256(bytes(self.config_file)).hexdigest()[:12]})"


class Manager(Protocol):
    """A service manager: systemd or launchd."""

    @property
    def file(self) -> Path: ...

    def text(self, service: Service) -> str: ...

    def start(self) -> None:
        """Starts or restarts the service, and has it start by itself from now on."""

    def remove(self) -> None:
        """Stops the service, and deletes its file."""

    def advice(self, service: Service) -> list[str]: ...


def service_for(config_file: Path) -> Service:
    """Describes the service for a config, and checks that it can run without this shell."""
    config_file = config_file.absolute().parent.resolve() / config_file.name
    config = _config_without_environment(config_file)
    written = tuple(dict.fromkeys(_folders_written(config)))
    for text in (*PROGRAM, *map(str, (config_file, *written))):
        if not text.replace("\xa0", " ").isprintable():
            fix = "Rename that folder."
            raise ConfigError(f"A service's file cannot hold the path {text!r}. {fix}")
    return Service(config_file, written[0], written, tuple(_paths_read(config)))


def user_for(config_file: Path, named: str | None) -> str:
    """Returns the user of a system service: the one named, or else the config's owner."""
    if sys.platform == "win32":
        raise NotImplementedError
    try:
        user = named or config_file.owner()
    except (OSError, KeyError):
        raise ConfigError(
            f"Cannot tell who owns {config_file}. Check it, or give --user."
        ) from None
    if named is None and user == "root":
        fix = "Give its folder to a user of its own, or name one with --user."
        raise ConfigError(f"{config_file} belongs to root, and Sayso needs no such rights. {fix}")
    if not _USER_NAME.fullmatch(user):
        raise ConfigError("--user takes a user's name: up to 32 letters, digits and . _ -")
    return user


def install(manager: Manager, service: Service) -> None:
    """Writes the service's file, and starts the service."""
    text = manager.text(service)
    with _explaining_failures(manager.file):
        if (old := _read_own_file(manager.file)) and service.mark not in old:
            fix = "Give this one another --name, or uninstall that one first."
            raise SaysoError(f"{manager.file} runs Sayso with another config. {fix}")
        manager.file.parent.mkdir(parents=True, exist_ok=True)
        with staged_beside(manager.file) as staged:
            _prepare(service)
            staged.write_text(text, encoding="utf-8")
            staged.chmod(0o644)
            staged.replace(manager.file)
    try:
        manager.start()
    except SaysoError as error:
        fix = "Mend that, and run this again."
        raise SaysoError(f"{manager.file} is written, but not started. {error} {fix}") from None


def uninstall(manager: Manager) -> bool:
    """Stops and removes the service. Returns False if there was none."""
    with _explaining_failures(manager.file):
        if _read_own_file(manager.file) is None:
            return False
        manager.remove()
    return True


def failure_of(command: Sequence[str], **options: Any) -> str | None:
    """Runs a command, and returns why it failed, or None if it succeeded."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            **options,
        )
    except OSError as error:
        return str(error.strerror)
    except subprocess.TimeoutExpired:
        return f"no answer in {_TIMEOUT_SECONDS} seconds"
    said = one_line(done.stderr.decode(errors="replace"))[-500:].rstrip(".")
    return (said or f"status {done.returncode}") if done.returncode else None


def must_succeed(command: Sequence[str], **options: Any) -> None:
    """Runs a command, and raises if it fails."""
    if failure := failure_of(command, **options):
        raise SaysoError(f"`{command_line(command)}` failed: {failure}.")


def _config_without_environment(config_file: Path) -> Config:
    for role in PROCESSES:
        load_config(config_file, role)  # So that any other mistake gets its usual message.
    try:
        as_role = {role: load_config(config_file, role, environment={}) for role in PROCESSES}
    except ConfigError as error:
        fix = "A service does not inherit this shell's variables, so it must be in that .env."
        raise ConfigError(f"{error} {fix}") from None
    return as_role[Role.COURIER]


def _folders_written(config: Config) -> list[Path]:
    folders = [config.state_dir]
    for mailbox in config.mailboxes.values():
        if mailbox.kind == "maildir":
            folders += (vars(mailbox)[key] for key in ("path", "outbox"))
    if file := sqlite_file(config.database_url):
        folders.append(file.parent)
    return [folder.resolve() for folder in folders]


def _paths_read(config: Config) -> Iterator[Path]:
    yield from filter(None, (desk.answers for desk in config.desks.values()))
    yield from filter(None, (records.invoices for records in config.records.values()))


def _read_own_file(file: Path) -> str | None:
    """Returns the file's text, or None if it is missing. Raises if Sayso did not write it."""
    if not os.path.lexists(file):
        return None
    is_plain = file.is_file() and not file.is_symlink()
    text = file.read_text(encoding="utf-8", errors="replace") if is_plain else ""
    if MARK not in text:
        fix = "Move it away, or choose another --name."
        raise SaysoError(f"{file} was not written by Sayso, and is left as it is. {fix}")
    return text


def _prepare(service: Service) -> None:
    """Checks that the service's user can start Sayso, and creates its folders as that user."""
    as_user = _as_user(service.user) if service.user else {}
    if as_user and (failure := failure_of([*service.program, "--version"], **as_user)):
        fix = "Install Sayso, and its Python, where that user can read them."
        raise SaysoError(f"{service.user} cannot run {service.program[0]}: {failure}. {fix}")
    for file in (service.config_file, service.config_file.with_name(".env"), *service.read):
        if as_user and file.exists() and failure_of(["test", "-r", str(file)], **as_user):
            raise SaysoError(f"{service.user} cannot read {file}. Make that user its owner.")
    must_succeed(["mkdir", "-p", *map(str, service.written)], umask=0o077, **as_user)


def _as_user(name: str) -> dict[str, Any]:
    """Returns the options with which `subprocess` runs a command as this user."""
    if sys.platform == "win32":
        raise NotImplementedError
    import pwd

    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise ConfigError(f"There is no user '{name}'. Create it, or name another.") from None
    if user.pw_uid == os.getuid():
        return {}
    groups = os.getgrouplist(name, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": groups, "cwd": "/"}


@contextmanager
def _explaining_failures(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Check who owns its folder. --system needs sudo."
        raise SaysoError(f"Cannot change {file}: {error.strerror}. {fix}") from None
