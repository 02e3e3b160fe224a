"""`sayso service` and `sayso env`."""

import re
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile
from sayso.errors import ConfigError

if TYPE_CHECKING:
    from sayso.hosting.service import Manager

service = typer.Typer(help="Keep Sayso running, with systemd or launchd.", no_args_is_help=True)


class ManagerName(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


_Name = Annotated[
    str, typer.Option("--name", metavar="NAME", help="The service's name, if you run several.")
]
_System = Annotated[
    bool, typer.Option("--system", help="For the whole machine, from boot on. Needs sudo.")
]
_Manager = Annotated[
    ManagerName | None, typer.Option(help="By default launchd on macOS, and systemd elsewhere.")
]

_ON_WINDOWS = (
    "Windows has neither systemd nor launchd. In Task Scheduler, create a task that starts at "
    "log-on, has no time limit, restarts if it fails, and runs: {}"
)


@service.command()
def install(
    system: _System = False,
    user: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --system: its user. Default: the config's owner."),
    ] = None,
    name: _Name = "sayso",
    manager: _Manager = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the service's file, and change nothing.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Start Sayso as a service, now and from now on. Run it again after a change of paths."""
    from sayso.hosting import installer
    from sayso.hosting.service import service_for
    from sayso.hosting.shell import command_line

    if user and not system:
        raise ConfigError("--user goes with --system. Without both, the service runs as you.")
    described = service_for(config)
    if sys.platform == "win32":
        raise ConfigError(_ON_WINDOWS.format(command_line(described.command)))
    if system:
        described = replace(described, user=installer.user_for(config, user))
    chosen = _manager(manager, name, system)
    if only_print:
        print(chosen.text(described), end="")
        return
    installer.install(chosen, described)
    print(f"Sayso is installed in {chosen.file}, and starting.")
    print(*chosen.advice(described), sep="\n", file=sys.stderr)


@service.command()
def uninstall(
    system: _System = False,
    name: _Name = "sayso",
    manager: _Manager = None,
    config: Annotated[Path | None, typer.Option("--config", hidden=True)] = None,
) -> None:
    """Stop the service and remove it. The config and the state stay."""
    from sayso.hosting import installer

    if sys.platform == "win32":
        raise ConfigError("Sayso installs no service on Windows. Look in Task Scheduler.")
    chosen = _manager(manager, name, system)
    if installer.uninstall(chosen):
        print(f"Sayso is stopped, and {chosen.file} is removed.")
    else:
        print(f"There is no {chosen.file}. If it was installed with --system or --name, give that.")


def env(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Split the secrets into server.env, agent.env and courier.env, for containers."""
    from sayso.hosting.env_files import write_env_files

    for file, names in write_env_files(config).items():
        print(f"{file}: {', '.join(names) or 'no variables'}")


def _manager(named: ManagerName | None, name: str, system: bool) -> "Manager":
    from sayso.hosting.launchd import Launchd
    from sayso.hosting.systemd import Systemd

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ConfigError("--name takes up to 64 letters, digits, _ and -, such as sayso-shop.")
    is_launchd = named is ManagerName.LAUNCHD if named else sys.platform == "darwin"
    return Launchd(name, system=system) if is_launchd else Systemd(name, system=system)
