"""The chat services that a config names."""

from sayso.config import Config
from sayso.review.chat.surface import Surface
from sayso.review.slack.surface import Slack
from sayso.review.telegram.surface import Telegram


def open_surfaces(config: Config) -> list[Surface]:
    """`config` is the server's, which alone holds the tokens. Nothing is contacted yet."""
    surfaces: list[Surface] = []
    if config.telegram:
        surfaces.append(Telegram(config.telegram, config.reviewers))
    if config.slack:
        surfaces.append(Slack(config.slack, config.reviewers))
    return surfaces
