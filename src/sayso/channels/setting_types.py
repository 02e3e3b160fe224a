"""The types that a channel's `Settings` are written with."""

import re
from typing import Annotated

import httpx2
from pydantic import AfterValidator, Field, SecretStr

from sayso.config.section import WITH_VARIABLES, HeldBy
from sayso.net.setting_types import (
    HeaderValue,
    SecretHeaderValue,
    SecureAddress,
    Timeout,
    requestable,
)
from sayso.roles import Role

__all__ = [
    "Headers",
    "LookupToken",
    "SecretHeaders",
    "SecureAddress",
    "SendToken",
    "Timeout",
    "WholeUrl",
]

_OURS = ("content-type", "content-length", "transfer-encoding", "host", "idempotency-key")


def _is_one_word(token: SecretStr) -> SecretStr:
    # It is empty for the roles that do not hold it.
    if not re.fullmatch(r"[!-~]{0,2000}", token.get_secret_value()):
        raise ValueError("this is not a token. Copy it again, without spaces")
    return token


def _whole_url(text: str) -> str:
    """Normalise a URL to the form that is requested, so that the card shows just that."""
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?][^\s#]*)?", text):
        raise ValueError("write a whole address with no password, such as https://example.com/buy")
    return str(httpx2.URL(requestable(text)))


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
        raise ValueError("a header's name holds up to 100 letters, digits, - and _")
    if name.lower() in _OURS:
        raise ValueError("Sayso sets this header itself. Leave it out")
    return name


_Token = Annotated[SecretStr, AfterValidator(_is_one_word)]
SendToken = Annotated[_Token, HeldBy(Role.COURIER)]
LookupToken = Annotated[_Token | None, HeldBy(Role.SERVER)]

WholeUrl = Annotated[str, Field(max_length=2000), AfterValidator(_whole_url)]
_HeaderName = Annotated[str, AfterValidator(_header_name)]
Headers = Annotated[dict[_HeaderName, HeaderValue], WITH_VARIABLES]
SecretHeaders = Annotated[
    dict[_HeaderName, SecretHeaderValue], WITH_VARIABLES, HeldBy(Role.COURIER)
]
