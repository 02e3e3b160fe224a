"""Puts a service's file in place and takes it away, but never a file that is not ours."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sayso.disk import staged_beside
from sayso.errors import ConfigError, SaysoError
from sayso.hosting.service import MARK, Manager, Service
from sayso.hosting.shell import failure_of, must_succeed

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
