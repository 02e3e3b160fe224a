"""`sayso enrol`."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from sayso.cli.access import ReviewerName
from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, choose, console_config
from sayso.errors import ConfigError, SaysoError
from sayso.roles import Role

Chat = Annotated[str | None, typer.Option(metavar="NAME", help="telegram or slack.")]
Forget = Annotated[bool, typer.Option("--forget", help="Undo the reviewer's enrolment.")]


def enrol(
    reviewer: ReviewerName = None,
    chat: Chat = None,
    forget: Forget = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Print a one-time link or code that ties a chat account to a reviewer."""
    from sayso.config import load_config
    from sayso.office import Office
    from sayso.review.chat.people import CODE_LIFETIME, People
    from sayso.review.chat.surfaces import open_surfaces

    settings = console_config(config)
    if not (settings.telegram or settings.slack):
        raise ConfigError("The config has no bot. Add a `telegram` or `slack` section.")
    name = choose("reviewer", "--reviewer", reviewer, settings.reviewers)
    # As the server, since a Telegram link holds the bot's name, and asking it takes the token.
    surfaces = {each.name.lower(): each for each in open_surfaces(load_config(config, Role.SERVER))}
    with closing(surfaces[choose("chat", "--chat", chat, surfaces)]) as surface:
        people = People(Office(settings), surface)
        if not forget:
            print(surface.invitation(people.new_code(name)))
            how = "opens this link" if surface.name == "Telegram" else "sends this to the app"
            minutes = CODE_LIFETIME.seconds // 60
            words = f"Whoever {how} reviews as {name}. It works once, for {minutes} minutes."
        elif people.forget(name):
            words = f"{name} no longer reviews from the account that they enrolled."
        else:
            raise SaysoError(f"{name} has not enrolled. Remove any id of theirs from the config.")
    print(words, file=sys.stderr)
