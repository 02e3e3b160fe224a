"""What a service manager must know to run one installation, and what Sayso asks of a manager."""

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


@dataclass(frozen=True)
class Service:
    config_file: Path
    state_dir: Path
    written: tuple[Path, ...]  # The folders that it writes to, `state_dir` among them.
    user: str | None = None  # None in a user's own manager.
    program: tuple[str, ...] = PROGRAM

    @property
    def command(self) -> list[str]:
        return [*self.program, "run", "--config", str(self.config_file)]

    @property
    def mark(self) -> str:
        """Tells our file from a stranger's, and this installation's from another's."""
        return f"{MARK} ({sha256(bytes(self.config_file)).hexdigest()[:12]})"


class Manager(Protocol):
    @property
    def file(self) -> Path: ...

    def text(self, service: Service) -> str: ...

    def start(self) -> None:
        """Now and from now on. One that runs is restarted."""

    def remove(self) -> None:
        """Stops it, and deletes its file."""

    def advice(self, service: Service) -> list[str]: ...


def service_for(config_file: Path) -> Service:
    config_file = config_file.absolute().parent.resolve() / config_file.name
    config = _without_this_shell(config_file)
    written = tuple(dict.fromkeys(_written_by(config)))
    for text in (*PROGRAM, *map(str, (config_file, *written))):
        if not text.replace("\xa0", " ").isprintable():
            fix = "Rename that folder."
            raise ConfigError(f"A service's file cannot hold the path {text!r}. {fix}")
    return Service(config_file, written[0], written)


def _without_this_shell(config_file: Path) -> Config:
    for role in PROCESSES:
        load_config(config_file, role)  # So that any other mistake is told as it is.
    try:
        as_role = {role: load_config(config_file, role, environment={}) for role in PROCESSES}
    except ConfigError as error:
        fix = "A service does not inherit this shell's variables, so it must be in that .env."
        raise ConfigError(f"{error} {fix}") from None
    return as_role[Role.COURIER]


def _written_by(config: Config) -> list[Path]:
    folders = [config.state_dir]
    for mailbox in config.mailboxes.values():
        if mailbox.kind == "maildir":
            folders += (vars(mailbox)[key] for key in ("path", "outbox"))
    if file := sqlite_file(config.database_url):
        folders.append(file.parent)
    return [folder.resolve() for folder in folders]


# MERGED: Commands for a person to copy, and those that Sayso runs for them.

_TIMEOUT_SECONDS = 120


def failure_of(command: Sequence[str], **options: Any) -> str | None:
    """Runs it. None if it succeeded."""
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
    if failure := failure_of(command, **options):
        raise SaysoError(f"`{command_line(command)}` failed: {failure}.")


# MERGED: Puts a service's file in place and takes it away, but never a file that is not ours.


_USER_NAME = re.compile(r"[A-Za-z_][\w.-]{0,31}", re.ASCII)


def user_for(config_file: Path, named: str | None) -> str:
    """Whom a system service runs as."""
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
    text = manager.text(service)
    with _plain_failures(manager.file):
        if (old := _ours(manager.file)) and service.mark not in old:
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
    """False if there was none."""
    with _plain_failures(manager.file):
        if _ours(manager.file) is None:
            return False
        manager.remove()
    return True


def _ours(file: Path) -> str | None:
    """Its text, or None if there is no such file."""
    if not os.path.lexists(file):
        return None
    is_plain = file.is_file() and not file.is_symlink()
    text = file.read_text(encoding="utf-8", errors="replace") if is_plain else ""
    if MARK not in text:
        fix = "Move it away, or choose another --name."
        raise SaysoError(f"{file} was not written by Sayso, and is left as it is. {fix}")
    return text


def _prepare(service: Service) -> None:
    """As the service's user, who must own these folders and be able to start the program."""
    as_user = _as_user(service.user) if service.user else {}
    if as_user and (failure := failure_of([*service.program, "--version"], **as_user)):
        fix = "Install Sayso, and its Python, where that user can read them."
        raise SaysoError(f"{service.user} cannot run {service.program[0]}: {failure}. {fix}")
    for file in (service.config_file, service.config_file.with_name(".env")):
        if as_user and file.exists() and failure_of(["test", "-r", str(file)], **as_user):
            raise SaysoError(f"{service.user} cannot read {file}. Make that user its owner.")
    must_succeed(["mkdir", "-p", *map(str, service.written)], umask=0o077, **as_user)


def _as_user(name: str) -> dict[str, Any]:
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
def _plain_failures(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Check who owns its folder. --system needs sudo."
        raise SaysoError(f"Cannot change {file}: {error.strerror}. {fix}") from None
