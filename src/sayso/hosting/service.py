"""What a service manager must know to run one installation, and what Sayso asks of a manager."""

import sys
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from sayso.config import Config, load_config
from sayso.config.schema import sqlite_file
from sayso.errors import ConfigError
from sayso.roles import PROCESSES, Role

MARK = "Written by `sayso service install`"
PROGRAM = (sys.executable, "-P", "-m", "sayso")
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
