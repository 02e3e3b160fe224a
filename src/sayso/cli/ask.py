"""`sayso ask`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, choose, console_config
from sayso.errors import ConfigError, SaysoError

_WAIT_SECONDS = 60
_ASK_AS_YOURSELF = "This was asked with SAYSO_TOKEN. To ask as yourself, give --as PERSON."


def ask(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The question.")],
    person: Annotated[
        str | None,
        typer.Option(
            "--as", metavar="PERSON", help="The reviewer who asks, in place of SAYSO_TOKEN."
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent, if there are several.")
    ] = None,
    mailbox: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read this mailbox of yours.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Go on with this conversation.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Ask the assistant of the running Sayso one question about a mailbox.

    Exits with 1 if it got no answer, or had no mailbox to read.
    """
    from sayso.text import visible

    question = {"text": text, "agent": agent, "mailbox": mailbox, "conversation_id": conversation}
    with _credentials(config, person) as (url, token):
        turn = _answered(url, token, question)
    print(visible(turn["answer"]))
    if turn["no_mailbox"] in ("none_connected", "gone") and not _uses_a_set_token(person):
        _name_the_mailboxes(config, person)
    elif sys.stderr.isatty():
        print(f"To go on: --conversation {turn['conversation_id']}", file=sys.stderr)
    raise typer.Exit(0 if turn["is_answered"] and not turn["no_mailbox"] else 1)


def _uses_a_set_token(person: str | None) -> bool:
    return person is None and bool(os.environ.get("SAYSO_TOKEN"))


def _name_the_mailboxes(path: Path, person: str | None) -> None:
    config = console_config(path)
    name = choose("reviewer", "--as", person, config.reviewers)
    if own := [each for each in config.mailboxes if name in config.owners_of(each)]:
        print(f"To choose, give --mailbox one of: {', '.join(own)}.", file=sys.stderr)


@contextmanager
def _credentials(path: Path, person: str | None) -> Iterator[tuple[str | None, str | None]]:
    """Beside the state folder, a token that lasts for this one question. Elsewhere, SAYSO_TOKEN."""
    if _uses_a_set_token(person):
        yield None, None
        return
    from datetime import timedelta

    from sayso.gate.actor import CONSOLE
    from sayso.office import Office

    config = console_config(path)
    name, office = choose("reviewer", "--as", person, config.reviewers), Office(config)
    lifetime = timedelta(seconds=config.limits.turn_seconds + 2 * _WAIT_SECONDS)
    token = office.issue_token("reviewer", name, lifetime)
    try:
        yield config.server.local_url, token
    finally:
        if issued := office.identify(token, ["reviewer"]):
            with office.database.write() as transaction:
                office.tokens.revoke(transaction, issued, CONSOLE)


def _answered(url: str | None, token: str | None, question: dict[str, Any]) -> dict[str, Any]:
    from sayso.client.calls import Call
    from sayso.client.errors import Refused
    from sayso.client.wire import TIMEOUT_SECONDS, Wire

    wait, as_json = {"timeout": _WAIT_SECONDS}, {"Content-Type": "application/json"}
    body = json.dumps(question).encode()
    with closing(Wire(url, token, TIMEOUT_SECONDS)) as wire:
        try:
            turn = wire.send(
                Call("POST", "/assistant/turns", wait, as_json, body, 3 * _WAIT_SECONDS)
            )
        except Refused as refusal:
            if token is None and refusal.status in (401, 403):
                raise SaysoError(f"{refusal} {_ASK_AS_YOURSELF}") from None
            raise ConfigError(str(refusal)) if refusal.status == 400 else refusal from None
        while turn["state"] != "done":
            turn = wire.send(
                Call("GET", f"/assistant/turns/{turn['id']}", wait, waits=_WAIT_SECONDS)
            )
    return turn
