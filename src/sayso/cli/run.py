"""`sayso run` and `sayso demo`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile
from sayso.errors import ConfigError, SaysoError
from sayso.roles import Role

if TYPE_CHECKING:
    from sayso.config import Config


class Process(StrEnum):
    SERVER = "server"
    AGENT = "agent"
    COURIER = "courier"


def run(
    process: Annotated[Process | None, typer.Argument(help="Run only this one.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Run Sayso: the server, the agent and the courier."""
    from sayso.runtime.signals import stop_event

    stop = stop_event()  # First, so that an early SIGTERM is a clean stop too.

    from sayso.config import load_config
    from sayso.runtime import log

    settings = load_config(config, Role(process or Role.SERVER))
    as_json = settings.monitoring.log_format == "json"
    log.start_logging(process or "sayso", as_json=as_json)
    log.log_uncaught_errors()
    with _failure_logged() if as_json else nullcontext():
        if process is None:
            _supervise(config, settings, stop)
            return
        if as_json:  # Not in the supervisor, whose children write there.
            log.reserve_standard_error()
        import_module(f"sayso.{process}.process").run(settings, stop)


def _supervise(config: Path, settings: "Config", stop: threading.Event) -> None:
    from sayso.cli.preflight import check_before_start
    from sayso.runtime.supervisor import supervise

    check_before_start(config)
    if sys.stderr.isatty() and settings.monitoring.log_format == "text":
        print(_welcome(config, settings), file=sys.stderr)
    supervise(config, stop)


def _welcome(config: Path, settings: "Config") -> str:
    from sayso.hosting.shell import command_line

    login = ["sayso", "login"]
    if len(settings.reviewers) > 1:
        login += ["--reviewer", next(iter(settings.reviewers))]
    if config != DEFAULT_CONFIG:
        login += ["--config", str(config)]
    return (
        f"The queue is at {settings.server.url}\n"
        f"For a link that signs you in, run this in another terminal: {command_line(login)}\n"
        "Ctrl-C stops Sayso. `sayso service install` keeps it running.\n"
    )


@contextmanager
def _failure_logged() -> Iterator[None]:
    import structlog

    try:
        yield
    except SaysoError as error:
        structlog.get_logger().error(str(error))
        raise typer.Exit(2 if isinstance(error, ConfigError) else 1) from None


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port.")] = 8470,
    browser: Annotated[bool, typer.Option(help="Open the queue in a browser.")] = True,
) -> None:
    """Try the whole product on sample mail and records, with no account and no key."""
    from sayso.demo.launch import launch

    launch(port, open_browser=browser)
