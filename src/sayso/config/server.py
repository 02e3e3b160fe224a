"""The keys of the server process: its address, its monitoring and its webhooks."""

import re
from base64 import b64decode
from ipaddress import ip_address
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

import idna
from pydantic import (
    AfterValidator,
    Field,
    SecretStr,
    field_validator,
)

from sayso.config.section import (
    HeldBy,
    Name,
    Names,
    Section,
    WebAddress,
)
from sayso.roles import Role

_THIS_MACHINE = re.compile(r"(?:.+\.)?localhost|host\.(?:docker|containers)\.internal")
_EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # Each with an address that reaches it.


class ServerSettings(Section):
    listen: str = "127.0.0.1:8470"
    """The host and port of the pages and the API, which speak plain HTTP."""
    public_url: WebAddress | None = None
    """The address at which people reach the pages, with no path. Links start with it."""

    @field_validator("listen")
    @classmethod
    def _is_host_and_port(cls, listen: str) -> str:
        match = re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})", listen)
        if not match or not 0 < int(match[2]) < 65536:
            raise ValueError("write a host and a port, such as 127.0.0.1:8470")
        return listen

    @field_validator("public_url")
    @classmethod
    def _is_a_host_alone(cls, url: str | None) -> str | None:
        if url and urlsplit(url).path:
            raise ValueError(
                "Sayso cannot be served under a path. Leave the path out, and give Sayso a name "
                "of its own, such as https://sayso.shop.example"
            )
        if url:
            _host_of(url)
            _ = urlsplit(url).port  # It raises for a port that is none.
        return url

    @property
    def public_host(self) -> str | None:
        return self.public_url and _host_of(self.public_url)

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])

    @property
    def local_url(self) -> str:
        """The address at which a program on this machine reaches the server."""
        host = _EVERY_INTERFACE.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def url(self) -> str:
        return self.public_url or self.local_url

    @property
    def is_reachable_by_phone(self) -> bool:
        """Whether `url` leads here from another device. If not, no chat should link to it."""
        host = _host_of(self.url)
        return not is_this_machine(host) and host not in _EVERY_INTERFACE

    @property
    def is_https(self) -> bool:
        return self.url.startswith("https:")

    @property
    def origin(self) -> str:
        """`url` as a browser spells it: in lower case and ASCII, without the usual port."""
        parts, host = urlsplit(self.url), _host_of(self.url)
        host = f"[{host}]" if ":" in host else host
        is_usual = parts.port in (None, 443 if self.is_https else 80)
        return f"{parts.scheme}://{host}" + ("" if is_usual else f":{parts.port}")

    def card_url(self, approval_id: str) -> str:
        return f"{self.url}/cards/{approval_id}"


def is_this_machine(host: str) -> bool:
    """Whether a host name or an IP address means whichever machine uses it."""
    if is_ip_address(host):
        return ip_address(host).is_loopback
    return _THIS_MACHINE.fullmatch(host) is not None


def is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _host_of(url: str) -> str:
    """The host of an address as a browser sends it. Raises ValueError."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    return host if host.isascii() else idna.encode(host, uts46=True).decode()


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


# --- Webhooks

# The values of `gate.status.Status`, which lies above this package. A test keeps the two equal.
StatusName = Literal[
    "pending",
    "approved",
    "sending",
    "send_unknown",
    "sent",
    "failed",
    "rejected",
    "expired",
    "superseded",
    "cancelled",
]

_ORIGIN = r"(?P<scheme>https?)://(?P<host>[\w.-]+|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?"
_QUERY = r'(?:\?[!"$-~]*)?'
# Servers disagree on what %, ;, \, empty and dot segments mean in a path, so none is allowed.
_PLAIN_PATH = r"(?P<path>(?:/(?!\.+(?:[/?]|$))[\w.~:@=+,-]+)*)/?"
_PLAIN_URL = re.compile(_ORIGIN + _PLAIN_PATH + _QUERY, re.ASCII | re.IGNORECASE)
_ANY_URL = re.compile(_ORIGIN + r'(?:/[!"$->@-~]*)?' + _QUERY, re.ASCII | re.IGNORECASE)


def _url_parts(url: str) -> tuple[str, ...]:
    """Scheme, host, port and each path segment. Empty for an address that is not plain."""
    if not (match := _PLAIN_URL.fullmatch(url)):
        return ()
    scheme = match["scheme"].lower()
    port = int(match["port"] or (443 if scheme == "https" else 80))
    return (scheme, match["host"].lower(), str(port), *match["path"].split("/")[1:])


def _prefix(url: str) -> str:
    if not _url_parts(url) or "?" in url:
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
    """The keys that a target and a callback share."""

    secret: Annotated[SecretStr, AfterValidator(_secret)]
    """Signs each post: whsec_ and 24 to 64 bytes in base64."""

    @property
    def signing_key(self) -> bytes:
        return _key_in(self.secret)


class Target(Receiver):
    """One address that is told of every change."""

    url: Annotated[SecretStr, AfterValidator(_target)]
    """Where to post."""
    statuses: tuple[StatusName, ...] = Field(default=get_args(StatusName), min_length=1)
    """The statuses that it hears of."""
    agents: Names | None = Field(default=None, min_length=1)
    """It hears only of these agents' drafts. By default of all, desks' too."""


class CallbackPrefix(Receiver):
    """The addresses that a draft may name, to be told once what became of it."""

    prefix: Annotated[str, AfterValidator(_prefix)]
    """Any agent may name an address under this one."""
    until: Literal["decided", "finished"] = "finished"
    """Whether it is called at the decision, or once the send has ended."""

    def covers(self, url: str) -> bool:
        """Whether an address lies under this prefix, by whole path segments."""
        own = _url_parts(self.prefix)
        return _url_parts(url)[: len(own)] == own


class WebhookSettings(Section):
    targets: dict[Name, Target] = Field(default={}, max_length=20)
    """Addresses that hear of every change, by name."""
    callbacks: dict[Name, CallbackPrefix] = Field(default={}, max_length=20)
    """Addresses that a draft may name, to hear once what became of it."""

    def prefix_of(self, url: str) -> str | None:
        """The name of the longest prefix that covers a callback's address."""
        covering = [name for name, each in self.callbacks.items() if each.covers(url)]
        lengths = {name: len(_url_parts(self.callbacks[name].prefix)) for name in covering}
        return max(covering, key=lengths.__getitem__, default=None)

    def allows_callback(self, url: str) -> bool:
        return self.prefix_of(url) is not None
