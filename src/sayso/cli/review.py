"""`sayso review`."""

from typing import Annotated

import typer

from sayso.cli.options import DEFAULT_CONFIG, ConfigFile, choose, console_config


def review(
    reviewer: Annotated[
        str | None, typer.Option("--reviewer", "--as", metavar="NAME", help="Who is deciding.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Go through the queue in the terminal."""
    from sayso.gate.actor import Actor
    from sayso.office import Office
    from sayso.review.terminal import TerminalReview

    settings = console_config(config)
    name = choose("reviewer", "--reviewer", reviewer, settings.reviewers)
    TerminalReview(Office(settings), Actor("reviewer", name)).run()
