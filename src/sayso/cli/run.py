"""`sayso run` and `sayso demo`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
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
        if len(settings.reviewers) == 1:
            threading.Thread(target=_offer_sign_in, args=(settings, stop), daemon=True).start()
    supervise(config, stop)


def _welcome(config: Path, settings: "Config") -> str:
    from sayso.hosting.shell import command_line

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
    """Only for a terminal, and never for a log, which others may read."""
    from sayso.office import SIGN_IN_LIFETIME, Office
    from sayso.runtime.listener import wait_until_listening

    if wait_until_listening(settings.server, stop):
        office = Office(settings)
        with closing(office.database):
            link = office.sign_in_link(next(iter(settings.reviewers)))
        lasts = f"It works once, for {SIGN_IN_LIFETIME.seconds // 60} minutes."
        print(f"\nOpen this link to sign in. {lasts}\n{link}\n", file=sys.stderr)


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
