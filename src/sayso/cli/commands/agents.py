"""Commands for agents and scripts: `draft`, `attach` and `mcp`.

They speak HTTP to a running Sayso, and need neither the config nor the keys.
"""

import json
import os
import re
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sayso.cli.options import console_config
from sayso.errors import ConfigError, SaysoError

if TYPE_CHECKING:
    from sayso.client import Approval, Client

_MAX_INPUT = 1_000_000  # Characters; far more than the server takes, so nothing is cut unseen.

# It has no default: a sayso.yaml in the folder where an agent works must not attract its token.
AddressFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Gives the address if SAYSO_URL is not set."),
]

_AT_A_TERMINAL = (
    "This waits for an MCP client on standard input; Ctrl-D ends it. For a client's settings, run "
    "`sayso token create --agent NAME --mcp stdio`."
)


def _option(metavar: str, explanation: str) -> Any:
    return typer.Option(metavar=metavar, help=explanation, show_default=False)


def draft(
    to: Annotated[str, _option("RECIPIENT", "An address, a chat or a channel.")],
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="The message. Default: standard input.")
    ] = "-",
    subject: Annotated[str, _option("TEXT", "The subject, where there is one.")] = "",
    account: Annotated[str | None, _option("NAME", "The sender, if you have several.")] = None,
    channel: Annotated[str | None, _option("NAME", "Such as email.")] = None,
    cc: Annotated[list[str] | None, _option("ADDRESS", "Gets a copy. May be repeated.")] = None,
    bcc: Annotated[list[str] | None, _option("ADDRESS", "The same, as a blind copy.")] = None,
    in_reply_to: Annotated[str | None, _option("ID", "The Message-ID to answer.")] = None,
    attach: Annotated[
        list[str] | None,
        _option("FILE", "A file, or a digest from `sayso attach`. May be repeated."),
    ] = None,
    details: Annotated[str, _option("JSON", "The channel's own fields.")] = "{}",
    reason: Annotated[str | None, _option("TEXT", "Why. It is shown, and never sent.")] = None,
    mail: Annotated[str | None, _option("TEXT", "The mail that you act on. Only shown.")] = None,
    deadline: Annotated[str | None, _option("TIME", "Nothing is sent after it.")] = None,
    callback_url: Annotated[str | None, _option("URL", "Is told the outcome.")] = None,
    key: Annotated[str | None, _option("TEXT", "Only one draft is made with this key.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait; exit with 0 only if sent.")] = False,
    timeout: Annotated[float | None, _option("SECONDS", "Wait this long at most.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole record.")] = False,
    config: AddressFile = None,
) -> None:
    """Propose a message for approval, and print its id. Reads SAYSO_URL and SAYSO_TOKEN."""
    from sayso.client import Client

    waits = wait or timeout is not None
    if timeout is not None and not timeout >= 0:
        raise ConfigError("Give --timeout a number of seconds, 0 or more.")
    with Client(address_in(config)) as sayso:
        approval = sayso.draft(
            to,
            _standard_input() if text == "-" else text,
            subject=subject,
            account=account,
            channel=channel,
            details=_json_object(details),
            attachments=[_digest_of(sayso, each) for each in attach or ()],
            cc=cc or (),
            bcc=bcc or (),
            in_reply_to=in_reply_to,
            callback_url=callback_url,
            idempotency_key=key,
            agent_reason=reason,
            agent_mail=mail,
            deadline=None if deadline is None else _moment(deadline),
        )
        if waits:
            print(f"{approval.id}: {approval.status_text}", file=sys.stderr)
            approval = sayso.wait(approval.id, until="finished", timeout=timeout)
    _report(approval, as_json)
    if waits and approval.status != "sent":
        raise typer.Exit(1)


def attach(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Up to 18 MB.")],
    config: AddressFile = None,
) -> None:
    """Upload a file, and print the digest by which a draft can cite it within a day."""
    from sayso.client import Client

    with Client(address_in(config)) as sayso:
        print(_upload(sayso, file))


def address_in(config: Path | None) -> str | None:
    """Returns the address in the config. None leaves it to the client, which reads SAYSO_URL."""
    if config is None or os.environ.get("SAYSO_URL"):
        return None
    return console_config(config).server.local_url


def mcp(config: AddressFile = None) -> None:
    """Serve the MCP tools on standard input and output. Reads SAYSO_URL and SAYSO_TOKEN."""
    from sayso.client.transport import connection_settings

    settings = connection_settings(address_in(config), None)
    if sys.stdin.isatty():
        print(_AT_A_TERMINAL, file=sys.stderr)

    import anyio

    from sayso.processes.mcp import serve_stdio

    anyio.run(serve_stdio, settings)


def _standard_input() -> str:
    if sys.stdin.isatty():
        print("Type the message, then Ctrl-D.", file=sys.stderr)
    try:
        return sys.stdin.read(_MAX_INPUT)
    except UnicodeDecodeError:
        raise SaysoError("Standard input is not text. Send a file with --attach.") from None


def _json_object(text: str) -> dict[str, Any]:
    try:
        if isinstance(value := json.loads(text), dict):
            return value
    except (ValueError, RecursionError):
        pass
    raise ConfigError("""Give --details one JSON object, such as '{"thread_id": "17"}'.""")


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.astimezone()
    except (ValueError, OverflowError):
        raise ConfigError("Give --deadline a time, such as 2027-01-04T17:00.") from None


def _digest_of(sayso: "Client", name: str) -> str:
    """Returns a digest as it is given, or uploads the file with that name."""
    return name if re.fullmatch(r"(sha256:)?[0-9a-f]{64}", name) else _upload(sayso, Path(name))


def _upload(sayso: "Client", file: Path) -> str:
    try:
        return sayso.attach(file).sha256
    except OSError as error:
        raise SaysoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


def _report(approval: "Approval", as_json: bool) -> None:
    from sayso.text import one_line

    record = json.dumps(asdict(approval), default=lambda at: at.isoformat().replace("+00:00", "Z"))
    print(record if as_json else approval.id)
    edit = f" {approval.edited_by} edited the text." if approval.edited_by else ""
    note = f" Note: {one_line(approval.note)}" if approval.note else ""
    print(f"{approval.status_text}{edit}{note}", file=sys.stderr)
