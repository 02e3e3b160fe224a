"""Options and helpers that several commands share."""

from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.errors import ConfigError
from sayso.roles import Role

if TYPE_CHECKING:
    from sayso.config import Config
    from sayso.inbox.server_services import ServerServices

DEFAULT_CONFIG = Path("sayso.yaml")

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config file.")]
ReviewerName = Annotated[str | None, typer.Option(metavar="NAME", help="A reviewer of the config.")]
DeskName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The desk, if there are several.")
]


class Job(StrEnum):
    """What an OAuth grant for a mailbox is for."""

    READ = "read"
    SEND = "send"


def console_config(path: Path) -> "Config":
    """Starts logging, and loads the config without any mailbox's or model's secret."""
    import logging

    from sayso.config import load_config
    from sayso.log import start_logging

    start_logging("sayso", logging.WARNING)
    return load_config(path, Role.CONSOLE)


def choose(what: str, option: str, name: str | None, known: Collection[str]) -> str:
    """Returns the name given with `option`, or else the only one that is `known`."""
    if name is None and len(known) == 1:
        return next(iter(known))
    if name is not None and name in known:
        return name
    if not known:
        raise ConfigError(f"The config has no {what}. Add one under `{what}s`.")
    problem = f"There is no {what} '{name}'." if name else f"There are several {what}s."
    raise ConfigError(f"{problem} Give {option} one of: {', '.join(known)}.")


def choose_reviewer(option: str, name: str | None, services: "ServerServices") -> str:
    """Like `choose`. An invited colleague must be named, and never makes the owner ambiguous."""
    config = services.config if name else services.settings.file
    return choose("reviewer", option, name, config.reviewers)
