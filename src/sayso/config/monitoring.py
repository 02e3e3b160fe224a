"""Logs, metrics and the heartbeat."""

import re
from typing import Annotated, Literal

from pydantic import SecretStr, field_validator

from sayso.config.section import HeldBy, Section
from sayso.roles import Role


class MonitoringSettings(Section):
    log_format: Literal["text", "json"] = "text"
    """How the processes write their logs."""
    metrics_token: Annotated[SecretStr | None, HeldBy(Role.SERVER)] = None
    """The secret with which a scraper reads `/metrics`, of 16 characters or more."""
    heartbeat_url: Annotated[SecretStr | None, HeldBy(Role.SERVER)] = None
    """Is fetched about once a minute while Sayso is healthy."""

    @field_validator("heartbeat_url")
    @classmethod
    def _is_a_web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.fullmatch(r"https?://[^\s/?#]+([/?]\S*)?", url.get_secret_value()):
            raise ValueError("write the whole address that your monitor gave, from https:// on")
        return url

    @field_validator("metrics_token")
    @classmethod
    def _is_a_secret_of_its_own(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        fix = "Make one with `openssl rand -hex 24`"
        if token.get_secret_value().startswith("sayso_"):
            raise ValueError(f"a scraper must not hold a token that can draft or approve. {fix}")
        if not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
            raise ValueError(f"it needs 16 or more ASCII characters, and no space. {fix}")
        return token
