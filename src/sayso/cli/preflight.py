"""Checks before `sayso run`, so that a mistake fails once and not in three processes."""

from pathlib import Path

from sayso.cli.write_access import require_write_credentials_differ
from sayso.config import Config, load_config
from sayso.desk.decision import Desk
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.errors import ConfigError
from sayso.inbox.server_services import ServerServices
from sayso.processes.listener import listen
from sayso.roles import PROCESSES, Role
from sayso.store import health


def check_before_start(path: Path) -> None:
    """Raises if the config, a template, a help page, a source or the port cannot be used."""
    as_role = {role: load_config(path, role) for role in PROCESSES}
    require_bots_differ(as_role[Role.SERVER], as_role[Role.COURIER])
    require_write_credentials_differ(as_role[Role.SERVER], as_role[Role.COURIER])
    services = ServerServices(as_role[Role.SERVER])
    try:
        for desk in services.desks.values():
            _check_desk(desk)
        _check_sources(services)
        listen(services.config.server).close()
    finally:
        services.database.close()


def _check_desk(desk: Desk) -> None:
    """Raises if a desk's templates or help pages cannot be used."""
    desk.replies.check()
    try:
        desk.help_pages.passages()
    except SourceUnavailable as error:
        raise ConfigError(f"desks.{desk.name}.answers: {error}") from None


def require_bots_differ(server: Config, courier: Config) -> None:
    """Raises if an account sends with the review bot's token, which the server holds."""
    review_tokens = [
        server.telegram and server.telegram.token,
        server.slack and server.slack.bot_token,
    ]
    for name, account in courier.accounts.items():
        if any(token and token in vars(account).values() for token in review_tokens):
            problem = "this is the review bot's token, with which the server could send."
            raise ConfigError(f"accounts.{name}: {problem} Give the account a bot of its own.")


def _check_sources(services: ServerServices) -> None:
    with services.database.read() as connection:
        reports = health.reports(connection)
    for name, source in services.sources.items():
        try:
            source.id_shapes()
        except SourceUnavailable as error:
            # A source that has worked before is only down, and mail must be taken in meanwhile.
            last = reports.get(("records", name))
            if isinstance(error, SourceMisconfigured) or not (last and last.ok_at):
                raise ConfigError(f"records.{name}: {error}") from None
