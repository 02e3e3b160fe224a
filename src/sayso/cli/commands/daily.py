"""Commands for every day: `review`, `ask`, `pause` and `resume`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, choose, choose_reviewer, console_config
from sayso.errors import ConfigError, SaysoError

_WAIT_SECONDS = 60
_ASK_AS_YOURSELF = "This was asked with SAYSO_TOKEN. To ask as yourself, give --as PERSON."


def review(
    reviewer: Annotated[
        str | None, typer.Option("--reviewer", "--as", metavar="NAME", help="Who is deciding.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Go through the queue in the terminal."""
    from sayso.gate.actor import Actor
    from sayso.inbox.server_services import ServerServices
    from sayso.review.terminal import TerminalReview

    services = ServerServices(console_config(config))
    name = choose_reviewer("--reviewer", reviewer, services)
    TerminalReview(services, Actor("reviewer", name)).run()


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
        turn = _wait_for_answer(url, token, question)
    print(visible(turn["answer"]))
    if turn["no_mailbox"] in ("none_connected", "gone") and not _uses_token_variable(person):
        _suggest_mailboxes(config, person)
    elif sys.stderr.isatty():
        print(f"To go on: --conversation {turn['conversation_id']}", file=sys.stderr)
    raise typer.Exit(0 if turn["is_answered"] and not turn["no_mailbox"] else 1)


def pause(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Stop all sending at once. Mail still comes in, and cards can still be decided."""
    from sayso.gate import pause as switch
    from sayso.gate.actor import CONSOLE
    from sayso.store.migrate import open_database

    with open_database(console_config(config).database_url).write() as transaction:
        has_changed = switch.pause(transaction, CONSOLE)
    print(
        f"Sending is {'now' if has_changed else 'already'} paused. `sayso resume` starts it again."
    )


def resume(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Start sending again."""
    from sayso.gate import pause as switch
    from sayso.gate.actor import CONSOLE
    from sayso.store.migrate import open_database

    with open_database(console_config(config).database_url).write() as transaction:
        was_paused = switch.resume(transaction, CONSOLE)
    print("Sending goes on." if was_paused else "Sending was not paused.")


def _uses_token_variable(person: str | None) -> bool:
    return person is None and bool(os.environ.get("SAYSO_TOKEN"))


def _suggest_mailboxes(path: Path, person: str | None) -> None:
    config = console_config(path)
    name = choose("reviewer", "--as", person, config.reviewers)
    if own := [each for each in config.mailboxes if name in config.owners_of(each)]:
        print(f"To choose, give --mailbox one of: {', '.join(own)}.", file=sys.stderr)


@contextmanager
def _credentials(path: Path, person: str | None) -> Iterator[tuple[str | None, str | None]]:
    """Yields the server's URL and a token that lasts for this one question.

    Both are None if SAYSO_TOKEN is to be used, which also works away from the state folder.
    """
    if _uses_token_variable(person):
        yield None, None
        return
    from sayso.gate.actor import CONSOLE
    from sayso.inbox.server_services import ServerServices

    config = console_config(path)
    name, services = choose("reviewer", "--as", person, config.reviewers), ServerServices(config)
    lifetime = timedelta(seconds=config.limits.turn_seconds + 2 * _WAIT_SECONDS)
    token = services.issue_token("reviewer", name, lifetime)
    try:
        yield config.server.local_url, token
    finally:
        if issued := services.identify(token, ["reviewer"]):
            with services.database.write() as transaction:
                services.tokens.revoke(transaction, issued, CONSOLE)


def _wait_for_answer(
    url: str | None, token: str | None, question: dict[str, Any]
) -> dict[str, Any]:
    from sayso.client.calls import Call, Refused
    from sayso.client.transport import TIMEOUT_SECONDS, Transport

    wait, as_json = {"timeout": _WAIT_SECONDS}, {"Content-Type": "application/json"}
    body = json.dumps(question).encode()
    with closing(Transport(url, token, TIMEOUT_SECONDS)) as transport:
        try:
            turn = transport.send(
                Call("POST", "/assistant/turns", wait, as_json, body, 3 * _WAIT_SECONDS)
            )
        except Refused as refusal:
            if token is None and refusal.status in (401, 403):
                raise SaysoError(f"{refusal} {_ASK_AS_YOURSELF}") from None
            raise ConfigError(str(refusal)) if refusal.status == 400 else refusal from None
        while turn["state"] != "done":
            turn = transport.send(
                Call("GET", f"/assistant/turns/{turn['id']}", wait, waits=_WAIT_SECONDS)
            )
    return turn
