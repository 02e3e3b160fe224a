"""Types for the settings that say where a provider is and how to reach it."""

import re
from typing import Annotated
from urllib.parse import urlsplit

import httpx2
from pydantic import AfterValidator, Field, SecretStr

from sayso.config.section import WebAddress
from sayso.net.http import is_loopback

Timeout = Annotated[float, Field(gt=0, le=600)]

ClientId = Annotated[str, Field(pattern=r"^[!-~]{1,200}$")]
Tenant = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]{0,200}$")]


def require_host_and_port(url: str) -> None:
    """Raise ValueError for a host or port that no socket accepts.

    For a typo such as `mail..example`, connecting would not raise the OSError that callers expect.
    """
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        _ = parts.port
    except ValueError:
        raise _unusable() from None


def requestable(url: str) -> str:
    """Return the URL, or raise ValueError if no request can be made to it."""
    require_host_and_port(url)
    try:
        httpx2.URL(url)
    except httpx2.InvalidURL:
        raise _unusable() from None
    return url


def _keeps_tokens_private(url: str) -> str:
    if not requestable(url).startswith("https://") and not is_loopback(url):
        raise ValueError("tokens are sent there, so it must start with https://")
    return url


def _fits_a_header(value: str | SecretStr) -> str | SecretStr:
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    if not re.fullmatch(r"[!-~]([ -~]{0,3998}[!-~])?", text):
        raise ValueError("write 1 to 4,000 ASCII characters, with no space at either end")
    return value


SecureAddress = Annotated[WebAddress, AfterValidator(_keeps_tokens_private)]
HeaderValue = Annotated[str, AfterValidator(_fits_a_header)]
SecretHeaderValue = Annotated[SecretStr, AfterValidator(_fits_a_header)]


def _unusable() -> ValueError:
    return ValueError("this address cannot be reached. Check its host and port")
