"""What the commands share."""

from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.errors import ConfigError
from sayso.roles import Role

if TYPE_CHECKING:
    from sayso.config import Config


DEFAULT_CONFIG = Path("sayso.yaml")

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config file.")]
DeskName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The desk, if there are several.")
]


def console_config(path: Path) -> "Config":
    """The config without any mailbox's or model's secret, for a command that needs none."""
    import logging

    from sayso.config import load_config
    from sayso.log import start_logging

    start_logging("sayso", logging.WARNING)
    return load_config(path, Role.CONSOLE)


def chosen_desk(path: Path, name: str | None) -> str:
    return choose("desk", "--desk", name, console_config(path).desks)


def choose(what: str, option: str, name: str | None, known: Collection[str]) -> str:
    """The one that was named, or the only one there is."""
    if name is None and len(known) == 1:
        return next(iter(known))
    if name is not None and name in known:
        return name
    if not known:
        raise ConfigError(f"The config has no {what}. Add one under `{what}s`.")
    problem = f"There is no {what} '{name}'." if name else f"There are several {what}s."
    raise ConfigError(f"{problem} Give {option} one of: {', '.join(known)}.")


class Job(StrEnum):
    READ = "read"
    SEND = "send"
