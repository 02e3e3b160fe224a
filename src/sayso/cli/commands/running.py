"""Commands that run Sayso: `run`, `demo`, `service` and `env`."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile
from sayso.errors import ConfigError, SaysoError
from sayso.roles import Role

if TYPE_CHECKING:
    from sayso.cli.hosting.installer import Manager
    from sayso.config import Config

_ON_WINDOWS = (
    "Windows has neither systemd nor launchd. In Task Scheduler, create a task that starts at "
    "log-on, has no time limit, restarts if it fails, and runs: {}"
)

service = typer.Typer(help="Keep Sayso running, with systemd or launchd.", no_args_is_help=True)

_Name = Annotated[
    str, typer.Option("--name", metavar="NAME", help="The service's name, if you run several.")
]
_System = Annotated[
    bool, typer.Option("--system", help="For the whole machine, from boot on. Needs sudo.")
]


class ManagerName(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


_Manager = Annotated[
    ManagerName | None, typer.Option(help="By default launchd on macOS, and systemd elsewhere.")
]


class Process(StrEnum):
    SERVER = "server"
    AGENT = "agent"
    COURIER = "courier"


def run(
    process: Annotated[Process | None, typer.Argument(help="Run only this one.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Run Sayso: the server, the agent and the courier."""
    from sayso.processes.signals import stop_event

    stop = stop_event()  # First, so that an early SIGTERM is a clean stop too.

    from sayso import log
    from sayso.config import load_config

    settings = load_config(config, Role(process or Role.SERVER))
    as_json = settings.monitoring.log_format == "json"
    log.start_logging(process or "sayso", as_json=as_json)
    log.log_uncaught_errors()
    with _logging_failures() if as_json else nullcontext():
        if process is None:
            _supervise(config, settings, stop)
            return
        if as_json:  # Not in the supervisor, whose children write there.
            log.reserve_standard_error()
        import_module(f"sayso.processes.{process}.process").run(settings, stop)


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port.")] = 8470,
    browser: Annotated[bool, typer.Option(help="Open the queue in a browser.")] = True,
) -> None:
    """Try the whole product on sample mail and records, with no account and no key."""
    from sayso.cli.demo.launch import launch

    launch(port, open_browser=browser)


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
    from sayso.cli.hosting import installer
    from sayso.cli.snippets import command_line

    if user and not system:
        raise ConfigError("--user goes with --system. Without both, the service runs as you.")
    definition = installer.service_for(config)
    if sys.platform == "win32":
        raise ConfigError(_ON_WINDOWS.format(command_line(definition.command)))
    if system:
        definition = replace(definition, user=installer.user_for(config, user))
    chosen = _manager(manager, name, system)
    if only_print:
        print(chosen.text(definition), end="")
        return
    installer.install(chosen, definition)
    print(f"Sayso is installed in {chosen.file}, and starting.")
    print(*chosen.advice(definition), sep="\n", file=sys.stderr)


@service.command()
def uninstall(
    system: _System = False,
    name: _Name = "sayso",
    manager: _Manager = None,
    config: Annotated[Path | None, typer.Option("--config", hidden=True)] = None,
) -> None:
    """Stop the service and remove it. The config and the state stay."""
    from sayso.cli.hosting import installer

    if sys.platform == "win32":
        raise ConfigError("Sayso installs no service on Windows. Look in Task Scheduler.")
    chosen = _manager(manager, name, system)
    if installer.uninstall(chosen):
        print(f"Sayso is stopped, and {chosen.file} is removed.")
    else:
        print(f"There is no {chosen.file}. If it was installed with --system or --name, give that.")


def env(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Split the secrets into server.env, agent.env and courier.env, for containers."""
    from sayso.cli.hosting.env_files import write_env_files

    for file, names in write_env_files(config).items():
        print(f"{file}: {', '.join(names) or 'no variables'}")


def _supervise(config: Path, settings: "Config", stop: threading.Event) -> None:
    from sayso.cli.preflight import check_before_start
    from sayso.processes.supervisor import supervise

    check_before_start(config)
    if sys.stderr.isatty() and settings.monitoring.log_format == "text":
        print(_welcome(config, settings), file=sys.stderr)
        if len(settings.reviewers) == 1:
            threading.Thread(target=_offer_sign_in, args=(settings, stop), daemon=True).start()
    supervise(config, stop)


def _welcome(config: Path, settings: "Config") -> str:
    from sayso.cli.snippets import command_line

    login = ["sayso", "login"]
    if len(settings.reviewers) > 1:
        login += ["--reviewer", next(iter(settings.reviewers))]
    if config != DEFAULT_CONFIG:
        login += ["--config", str(config)]
    how = "For a link that signs you in, run this in another terminal"
    if len(settings.reviewers) == 1:
        how = "A link that signs you in follows in a moment. For another one, run"
    return (
        f"The queue is at {settings.server.url}\n"
        f"{how}: {command_line(login)}\n"
        "Ctrl-C stops Sayso. `sayso service install` keeps it running.\n"
    )


def _offer_sign_in(settings: "Config", stop: threading.Event) -> None:
    """Prints a sign-in link once the server listens.

    Only for a terminal, since others may read a log.
    """
    from sayso.cli import phone
    from sayso.inbox.server_services import SIGN_IN_LIFETIME, ServerServices
    from sayso.processes.listener import wait_until_listening

    if wait_until_listening(settings.server, stop):
        services = ServerServices(settings)
        with closing(services.database):
            link = services.sign_in_link(next(iter(settings.reviewers)))
        lasts = f"It works once, for {SIGN_IN_LIFETIME.seconds // 60} minutes."
        print(f"\nOpen this link to sign in. {lasts}\n{link}\n", file=sys.stderr)
        phone.show_qr_code(settings.server, link)


@contextmanager
def _logging_failures() -> Iterator[None]:
    """Logs a failure as JSON, where `main` would print it as plain text."""
    import structlog

    try:
        yield
    except SaysoError as error:
        structlog.get_logger().error(str(error))
        raise typer.Exit(2 if isinstance(error, ConfigError) else 1) from None


def _manager(named: ManagerName | None, name: str, system: bool) -> "Manager":
    from sayso.cli.hosting.launchd import Launchd
    from sayso.cli.hosting.systemd import Systemd

    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ConfigError("--name takes up to 64 letters, digits, _ and -, such as sayso-shop.")
    is_launchd = named is ManagerName.LAUNCHD if named else sys.platform == "darwin"
    return Launchd(name, system=system) if is_launchd else Systemd(name, system=system)
