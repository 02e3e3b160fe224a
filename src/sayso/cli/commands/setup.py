"""Commands that set an installation up: `init`, `connect`, `records` and `schema`."""

import json
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, Job, console_config
from sayso.errors import ConfigError, SaysoError

if TYPE_CHECKING:
    from sayso.config import Config

_Text = str | None

records = typer.Typer(help="See the records as the desk does.", no_args_is_help=True)

SourceName = Annotated[
    str | None, typer.Option("--source", metavar="NAME", help="One source, not all.")
]


def _flag(metavar: str, words: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=words)


def _column(words: str) -> Any:
    return _flag("COLUMN", f"The column with {words}")


def _secret(words: str, variable: str) -> Any:
    return _flag("FILE", f"A file with {words}. Or set {variable}.")


def init(
    context: typer.Context,
    address: Annotated[_Text, _flag("ADDRESS", "The mailbox's address.", "--address")] = None,
    password_file: Annotated[_Text, _secret("its password", "MAIL_PASSWORD")] = None,
    smtp_password_file: Annotated[
        _Text, _secret("another password for sending", "MAIL_SMTP_PASSWORD")
    ] = None,
    username: Annotated[_Text, _flag("NAME", "Who signs in, if not the address.")] = None,
    imap: Annotated[_Text, _flag("SERVER", "HOST, HOST:PORT or a URL. Default: found.")] = None,
    smtp: Annotated[_Text, _flag("SERVER", "The server that sends. Goes with --imap.")] = None,
    ca_file: Annotated[_Text, _flag("FILE", "A private issuer of their certificates.")] = None,
    dns_server: Annotated[_Text, _flag("IP[:PORT]", "Ask this one for DNS records.")] = None,
    oauth: Annotated[_Text, _flag("PROVIDER", "google or microsoft, for no password.")] = None,
    client_id: Annotated[_Text, _flag("ID", "The OAuth client, or the app that reads.")] = None,
    client_secret_file: Annotated[
        _Text, _secret("the client's secret", "GOOGLE_CLIENT_SECRET")
    ] = None,
    send_client_id: Annotated[_Text, _flag("ID", "At Microsoft, the app that sends.")] = None,
    tenant: Annotated[_Text, _flag("ID", "At Microsoft, the directory's id or domain.")] = None,
    from_name: Annotated[_Text, _flag("NAME", "The name that recipients see.")] = None,
    answered_mail: Annotated[
        _Text, _flag("WHAT", "leave (the default), mark-read or archive, once a reply is sent.")
    ] = None,
    records: Annotated[
        _Text, _flag("FILE", "A spreadsheet, a Google Sheet's link, shopify or woocommerce.")
    ] = None,
    sheet: Annotated[_Text, _flag("NAME", "Its sheet or tab with the orders.")] = None,
    encoding: Annotated[_Text, _flag("NAME", "A text file's code page, such as cp1250.")] = None,
    service_account_file: Annotated[_Text, _flag("FILE", "The key for a Google Sheet.")] = None,
    id_column: Annotated[_Text, _column("the order's number. Default: guessed.")] = None,
    status_column: Annotated[_Text, _column("the status.")] = None,
    contacts_column: Annotated[_Text, _column("the customer's address. Several: A,B.")] = None,
    name_column: Annotated[_Text, _column("the name for the greeting, or none.")] = None,
    date_column: Annotated[_Text, _column("the day of the order, or none.")] = None,
    shop: Annotated[_Text, _flag("SHOP", "The Shopify name, or WooCommerce URL.", "--shop")] = None,
    shop_api_url: Annotated[_Text, _flag("URL", "Shopify's API, if not at the shop.")] = None,
    shop_key: Annotated[_Text, _flag("ID", "The client id or consumer key that reads.")] = None,
    shop_secret_file: Annotated[_Text, _secret("its secret", "SHOP_SECRET")] = None,
    actions: Annotated[
        bool | None, typer.Option(help="Change orders in that shop, once approved. Default: no.")
    ] = None,
    shop_write_key: Annotated[_Text, _flag("ID", "A second id or key, that writes.")] = None,
    shop_write_secret_file: Annotated[_Text, _secret("its secret", "SHOP_WRITE_SECRET")] = None,
    answers: Annotated[_Text, _flag("PATH", "A file or folder with your help pages.")] = None,
    playbooks: Annotated[_Text, _flag("NAMES", "all, or NAME,NAME. Default: status.")] = None,
    find_by_sender: Annotated[
        bool | None, typer.Option(help="Match a mail with no number to its sender's order.")
    ] = None,
    gate: Annotated[
        bool | None, typer.Option("--gate", help="No records and no desk: only the gate.")
    ] = None,
    agent: Annotated[_Text, _flag("NAME", "Who gets a token. With --gate: my-agent.")] = None,
    telegram: Annotated[
        bool | None, typer.Option(help="Review in Telegram, with the token in TELEGRAM_TOKEN.")
    ] = None,
    telegram_token_file: Annotated[_Text, _flag("FILE", "Or with the token in this file.")] = None,
    telegram_api_url: Annotated[_Text, _flag("URL", "A Bot API server of your own.")] = None,
    hours: Annotated[_Text, _flag("TEXT", "Such as 'mon-fri 9-17'. Default: always.")] = None,
    time_zone: Annotated[_Text, _flag("ZONE", "Default: this machine's.")] = None,
    llm: Annotated[
        _Text, _flag("PROVIDER", "no (the default), anthropic, openai, gemini, openai-compatible.")
    ] = None,
    model: Annotated[_Text, _flag("NAME", "The LLM, as its provider names it.")] = None,
    model_url: Annotated[_Text, _flag("URL", "The address of its server.")] = None,
    model_key_file: Annotated[_Text, _secret("its API key", "MODEL_KEY")] = None,
    reviewer: Annotated[_Text, _flag("NAME", "Who approves. Default: owner.")] = None,
    listen: Annotated[_Text, _flag("HOST:PORT", "Default: 127.0.0.1, port 8470 if free.")] = None,
    public_url: Annotated[_Text, _flag("URL", "The HTTPS address for a phone.")] = None,
    check: Annotated[
        bool, typer.Option(help="Sign in to the mailbox, shop, bot and LLM, as a test.")
    ] = True,
    no_input: Annotated[
        bool, typer.Option("--no-input", help="Ask nothing, even at a terminal.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Ask a few questions, and write sayso.yaml and .env.

    It overwrites neither, and sends no mail. A flag answers its question. Without a terminal,
    give --address, a password, and --records, --gate or --playbooks question.
    """
    from sayso.cli.wizard import set_up

    for name in ("records", "answers", "playbooks"):
        if gate and context.params[name] is not None:
            raise ConfigError(f"--gate sets up no desk, so it takes no --{name}. Give only one.")
    flags = {
        f"--{name.replace('_', '-')}": _as_typed(value)
        for name, value in context.params.items()
        if value is not None and name not in ("check", "no_input", "config")
    }
    is_interactive = not no_input and sys.stdin is not None and sys.stdin.isatty()
    set_up(config, flags, is_interactive=is_interactive, runs_checks=check)


def connect(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A mailbox, a calendar or a record source.")
    ],
    browser: Annotated[
        bool, typer.Option(help="Open a browser here, or paste the address from one elsewhere.")
    ] = True,
    device: Annotated[
        bool, typer.Option("--device", help="Type a short code elsewhere. Microsoft only.")
    ] = False,
    only: Annotated[Job | None, typer.Option(help="Renew one of the two grants.")] = None,
    records: Annotated[
        bool, typer.Option("--records", help="The record source, if a mailbox has its name.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Sign a mailbox, a calendar or a record source in with Google or Microsoft.

    Sayso may be running.
    """
    from sayso.cli.sign_in import connect_channel, connect_source

    settings = console_config(config)
    if records or (name in settings.records and name not in settings.channels):
        account = connect_source(settings, name, browser=browser, device=device)
    elif name in settings.channels:
        account = connect_channel(config, name, only, browser=browser, device=device)
    else:
        names = ", ".join(dict.fromkeys((*settings.channels, *settings.records)))
        raise ConfigError(f"There is no mailbox or record source '{name}'. Name one of: {names}.")
    print(f"{name} is connected as {account}. Nothing was sent.")


@records.command()
def check(source: SourceName = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Show the columns, id shapes, faulty rows, and one sample reply per status."""
    from sayso.cli.live_settings import with_live_settings
    from sayso.cli.record_report import describe_source
    from sayso.desk.record import SourceUnavailable
    from sayso.records import open_sources
    from sayso.text import visible

    settings = with_live_settings(console_config(config))
    sources, problems = open_sources(settings), []
    for name in _chosen_sources(settings, source):
        try:
            print(visible("\n".join(describe_source(settings, sources, name))))
        except SourceUnavailable as error:
            problems.append(f"records.{name}: {error}")
    if problems:
        raise SaysoError(visible(" ".join(problems)))


@records.command()
def lookup(
    record_id: Annotated[str, typer.Argument(metavar="ID", help="As a customer would type it.")],
    source: SourceName = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show one record: its contacts, and the facts that a reply may state."""
    from sayso.cli.record_report import describe_match
    from sayso.desk.sources import Sources
    from sayso.records import open_sources
    from sayso.text import visible

    settings = console_config(config)
    opened = open_sources(settings)
    sources = Sources({name: opened[name] for name in _chosen_sources(settings, source)})
    matches = sources.lookup(record_id) or [
        match
        for found in sources.ids_in("", f"Order number {record_id}")
        for match in sources.lookup(found.spelling)
    ]
    if not matches:
        raise SaysoError(f"No record has the id {visible(record_id)}. Try `sayso records check`.")
    print(visible("\n\n".join("\n".join(describe_match(match)) for match in matches)))
    if len(matches) > 1:
        print(f"\n{len(matches)} records match. A desk that reads more than one of them stops.")


@records.command()
def accept(source: SourceName = None, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Say that a source has rightly lost most of its rows, so that the desk goes on."""
    from sayso.records import open_sources
    from sayso.records.row_counts import note_count
    from sayso.store.migrate import open_database

    settings = console_config(config)
    sources = open_sources(settings)
    with closing(open_database(settings.database_url)) as database:
        for name in _chosen_sources(settings, source):
            if extent := sources[name].extent():
                note_count(database, name, extent.rows)
                print(f"{name} is taken as it is, with {extent.rows:,} rows.")
            else:
                print(f"{name} is asked for one record at a time, so its rows are not counted.")


def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the keys as tables, for people.")
    ] = False,
) -> None:
    """Print the JSON Schema of sayso.yaml, for an editor."""
    from sayso.config.json_schema import json_schema, markdown_reference

    print(markdown_reference().rstrip() if markdown else json.dumps(json_schema(), indent=1))


def _as_typed(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _chosen_sources(config: "Config", name: str | None) -> list[str]:
    if not config.records:
        raise ConfigError("The config has no source of records. Add one under `records`.")
    if name is not None and name not in config.records:
        settings = ", ".join(config.records)
        raise ConfigError(f"There are no records '{name}'. Give --source one of: {settings}.")
    return [name] if name else list(config.records)
