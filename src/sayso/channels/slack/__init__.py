"""`kind: slack`: a message in a channel or a thread, from an app of its own."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso.channels.setting_types import LookupToken, SecureAddress, SendToken, Timeout
from sayso.config.accounts import AccountSettings


def conversation_id(text: str) -> str:
    # A name can pass to another channel between the approval and the send.
    if not re.fullmatch(r"[CGD][A-Z0-9]{2,30}", text):
        raise ValueError("write a channel ID, such as C012AB3CD, not a name")
    return text


def _member_id(text: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]{2,30}", text):
        raise ValueError("write the app's member ID, such as U012AB3CD, not a name")
    return text


class Settings(AccountSettings):
    token: SendToken
    """The bot token of an app that posts. Only the courier gets it."""
    user_id: Annotated[str, AfterValidator(_member_id)]
    """That app's member ID."""
    names: dict[
        Annotated[str, AfterValidator(conversation_id)],
        Annotated[str, Field(min_length=1, max_length=100)],
    ] = Field(default_factory=dict)
    """What cards call each channel ID."""
    lookup_token: LookupToken = None
    """A token that may only read, with which cards give a channel's own name."""
    api_url: SecureAddress = "https://slack.com/api"
    """Where the Web API is."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""

    @property
    def origin(self) -> dict[str, str]:
        """What the config adds to a draft's `details`."""
        return {"api_url": self.api_url, "user_id": self.user_id}
