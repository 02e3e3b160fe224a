"""Commands that give people and agents access: `login`, `address`, `token` and `enrol`."""

import re
import sys
from contextlib import closing
from datetime import timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.options import (
    DEFAULT_CONFIG,
    ConfigFile,
    ReviewerName,
    choose,
    choose_reviewer,
    console_config,
)
from sayso.errors import ConfigError, SaysoError
from sayso.roles import Role

if TYPE_CHECKING:
    from sayso.config import Config

token = typer.Typer(help="Make, list and end tokens for the API and MCP.", no_args_is_help=True)

Chat = Annotated[str | None, typer.Option(metavar="NAME", help="telegram or slack.")]
Forget = Annotated[bool, typer.Option("--forget", help="Undo the reviewer's enrolment.")]


class McpTransport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"


def login(reviewer: ReviewerName = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Print a one-time link that signs a browser in, and at a terminal its QR code."""
    from sayso.cli import phone
    from sayso.inbox.server_services import SIGN_IN_LIFETIME, ServerServices

    settings = console_config(config)
    services = ServerServices(settings)
    name = choose_reviewer("--reviewer", reviewer, services)
    link = services.sign_in_link(name)
    phone.show_qr_code(settings.server, link)
    print(link, flush=True)
    minutes = SIGN_IN_LIFETIME.seconds // 60
    print(f"This link signs in {name}. It works once, for {minutes} minutes.", file=sys.stderr)
    if advice := phone.advice(settings.server):
        print(advice, file=sys.stderr)


def address(
    url: Annotated[
        str | None, typer.Argument(metavar="URL", help="Such as https://sayso.shop.example.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Give the pages an HTTPS address that a phone can reach.

    Without a URL, it explains how to get one. It writes `server.public_url` into the config.
    """
    from sayso.cli.wizard.address import set_address

    is_interactive = sys.stdin is not None and sys.stdin.isatty()
    set_address(config, console_config(config).server, url, is_interactive=is_interactive)


@token.command()
def create(
    reviewer: ReviewerName = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Any name for an agent.")
    ] = None,
    person: Annotated[
        str | None, typer.Option("--for", metavar="PERSON", help="The reviewer for whom it acts.")
    ] = None,
    lifetime: Annotated[
        str | None, typer.Option(metavar="TIME", help="Such as 90m, 12h or 30d. Default: no end.")
    ] = None,
    mcp: Annotated[
        McpTransport | None, typer.Option(help="Print an MCP client's settings, with the token.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print one new token. It cannot be shown again."""
    from sayso.config.section import NAME_PATTERN, NAME_RULE
    from sayso.inbox.server_services import ServerServices

    if (reviewer is None) == (agent is None):
        raise ConfigError("Give either --reviewer NAME or --agent NAME.")
    if agent is None and (person is not None or mcp):
        raise ConfigError(f"{'--mcp' if mcp else '--for'} goes with --agent.")
    if agent is not None and not re.fullmatch(NAME_PATTERN, agent):
        raise ConfigError(f"An agent's name {NAME_RULE}.")
    settings = console_config(config)
    lasts = None if lifetime is None else _duration(lifetime)
    services = ServerServices(settings)
    if agent is None:
        name = choose_reviewer("--reviewer", reviewer, services)
        print(services.issue_token("reviewer", name, lasts))
        return
    holder = agent
    if person is not None:
        holder += f":{choose_reviewer('--for', person, services)}"
    print(_token_or_mcp_settings(settings, services.issue_token("agent", holder, lasts), mcp))
    if note := _warning_for(settings, agent, person):
        print(note, file=sys.stderr)


@token.command("list")
def list_tokens(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """List the tokens and signed-in browsers, without their values."""
    from sayso.inbox.server_services import ServerServices
    from sayso.review import credentials

    row = "{:<17} {:<9} {:<8} {:<17} {:<17} {}".format
    print(row("ID", "KIND", "STATE", "CREATED (UTC)", "EXPIRES", "HOLDER"))
    for each in credentials.credentials(ServerServices(console_config(config))):
        times = (
            f"{at:%Y-%m-%d %H:%M}" if at else "never" for at in (each.created_at, each.expires_at)
        )
        print(row(each.token.id, each.token.kind, each.state, *times, each.token.holder))


@token.command()
def revoke(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="From `sayso token list`.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """End a token at once, and all that were made with it. Their drafts stay as they are."""
    from sayso.gate.actor import CONSOLE
    from sayso.inbox.server_services import ServerServices
    from sayso.review import credentials

    token_id = token_id.removeprefix("sayso_").partition("_")[0]  # The whole token will do too.
    services = ServerServices(console_config(config))
    ended, *made_with_it = credentials.revoke(services, token_id, CONSOLE)
    print(f"Revoked {ended.id}, of {ended.holder}.")
    for each in made_with_it:
        print(f"Revoked {each.id}, of {each.holder}, which was made with it.")


def enrol(
    reviewer: ReviewerName = None,
    chat: Chat = None,
    forget: Forget = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print a one-time link or code that ties a chat account to a reviewer."""
    from sayso.config import load_config
    from sayso.inbox.server_services import ServerServices
    from sayso.review.chat.bot import open_adapters
    from sayso.review.chat.people import CODE_LIFETIME, People

    settings = console_config(config)
    if not (settings.telegram or settings.slack):
        raise ConfigError("The config has no bot. Add a `telegram` or `slack` section.")
    services = ServerServices(settings)
    name = choose_reviewer("--reviewer", reviewer, services)
    # As the server, since a Telegram link holds the bot's name, and asking it takes the token.
    adapters = {each.name.lower(): each for each in open_adapters(load_config(config, Role.SERVER))}
    with closing(adapters[choose("chat", "--chat", chat, adapters)]) as adapter:
        people = People(services, adapter)
        if not forget:
            print(adapter.invitation(people.new_code(name)))
            how = "opens this link" if adapter.name == "Telegram" else "sends this to the app"
            minutes = CODE_LIFETIME.seconds // 60
            words = f"Whoever {how} reviews as {name}. It works once, for {minutes} minutes."
        elif people.forget(name):
            words = f"{name} no longer reviews from the account that they enrolled."
        else:
            raise SaysoError(f"{name} has not enrolled. Remove any id of theirs from the config.")
    print(words, file=sys.stderr)


def _token_or_mcp_settings(settings: "Config", secret: str, mcp: McpTransport | None) -> str:
    from sayso.cli.snippets import mcp_http_settings, mcp_stdio_settings

    if mcp is None:
        return secret
    return (mcp_stdio_settings if mcp is McpTransport.STDIO else mcp_http_settings)(
        settings.server, secret
    )


def _warning_for(settings: "Config", agent: str, person: str | None) -> str | None:
    """Returns a warning if the token will do less or more than its maker probably expects."""
    from difflib import get_close_matches

    if (permissions := settings.agents.get(agent)) is None:
        if near := get_close_matches(agent.lower(), settings.agents, n=1, cutoff=0.8):
            return f"The grants and bounds of '{near[0]}' do not apply to '{agent}'. Is it a typo?"
    elif permissions.mailboxes and person is None:
        return f"Without --for {next(iter(permissions.mailboxes))}, this token reads no mailbox."
    return None


def _duration(text: str) -> timedelta:
    match = re.fullmatch(r"([1-9]\d{0,4}) ?([smhd])", text.strip().lower())
    if not match:
        raise ConfigError("Give --lifetime a number and a unit, such as 90m, 12h or 30d.")
    return timedelta(seconds=int(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]])
