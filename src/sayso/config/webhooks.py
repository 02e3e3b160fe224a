"""Where news of approvals may be posted."""

import re
from base64 import b64decode
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from sayso.config.section import Name, Names, Section
from sayso.gate.status import Status

_ORIGIN = r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?"
_QUERY = r'(?:\?[!"$-~]*)?'
# Servers disagree on what %, ;, \, empty and dot segments mean in a path, so none is allowed.
_PLAIN_PATH = r"(?P<path>(?:/(?!\.+(?:[/?]|$))[\w.~:@=+,-]+)*)/?"
_PLAIN_URL = re.compile(_ORIGIN + _PLAIN_PATH + _QUERY, re.ASCII | re.IGNORECASE)
_ANY_URL = re.compile(_ORIGIN + r'(?:/[!"$->@-~]*)?' + _QUERY, re.ASCII | re.IGNORECASE)


def _steps(url: str) -> tuple[str, ...]:
    """Scheme, host, port and each path segment. Empty for an address that is not plain."""
    if not (match := _PLAIN_URL.fullmatch(url)):
        return ()
    scheme = match["scheme"].lower()
    port = int(match["port"] or (443 if scheme == "https" else 80))
    return (scheme, match["host"].lower(), str(port), *match["path"].split("/")[1:])


def _prefix(url: str) -> str:
    if not _steps(url) or "?" in url:
        raise ValueError("write a plain address with no query, such as https://example.com/hooks/")
    return url


def _target(url: SecretStr) -> SecretStr:
    if not _ANY_URL.fullmatch(url.get_secret_value()):
        raise ValueError("write a whole address with no password, such as https://example.com/in")
    return url


def _key_in(secret: SecretStr) -> bytes:
    return b64decode(secret.get_secret_value().removeprefix("whsec_").rstrip("=") + "==")


def _secret(secret: SecretStr) -> SecretStr:
    shape = r"(whsec_)?([A-Za-z0-9+/]{4}){8,21}([A-Za-z0-9+/]{2,3})?={0,2}"
    if not re.fullmatch(shape, secret.get_secret_value()):
        raise ValueError("write whsec_ and the output of `openssl rand -base64 32`")
    return secret


class Receiver(Section):
    secret: Annotated[SecretStr, AfterValidator(_secret)]
    """Signs each post: whsec_ and 24 to 64 bytes in base64."""

    @property
    def signing_key(self) -> bytes:
        return _key_in(self.secret)


class Target(Receiver):
    """One address that hears of every change."""

    url: Annotated[SecretStr, AfterValidator(_target)]
    """Where to post."""
    statuses: tuple[Status, ...] = Field(default=tuple(Status), min_length=1)
    """The statuses that it hears of."""
    agents: Names | None = Field(default=None, min_length=1)
    """It hears only of these agents' drafts. By default of all, desks' too."""


class CallbackPrefix(Receiver):
    """The addresses that a draft may name, to hear once what became of it."""

    prefix: Annotated[str, AfterValidator(_prefix)]
    """Any agent may name an address under this one."""
    until: Literal["decided", "finished"] = "finished"
    """Whether it is called at the decision, or once the send has ended."""

    def covers(self, url: str) -> bool:
        own = _steps(self.prefix)
        return _steps(url)[: len(own)] == own


class WebhookSettings(Section):
    targets: dict[Name, Target] = Field(default={}, max_length=20)
    """Addresses that hear of every change, by name."""
    callbacks: dict[Name, CallbackPrefix] = Field(default={}, max_length=20)
    """Addresses that a draft may name, to hear once what became of it."""

    def prefix_of(self, url: str) -> str | None:
        """The name of the longest prefix that covers a callback's address."""
        covering = [name for name, each in self.callbacks.items() if each.covers(url)]
        lengths = {name: len(_steps(self.callbacks[name].prefix)) for name in covering}
        return max(covering, key=lengths.__getitem__, default=None)

    def allows_callback(self, url: str) -> bool:
        return self.prefix_of(url) is not None
