"""`kind: http`: requests to endpoints that the config names. An agent gives only the body."""

import re
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    model_validator,
)

from sayso.channels.channel import Details
from sayso.channels.setting_types import Headers, SecretHeaders, Timeout, WholeUrl
from sayso.config.accounts import AccountSettings
from sayso.config.section import VARIABLE, Name, Section, config_error
from sayso.net.http import is_loopback

_CREDENTIAL = re.compile(r"authoriz|auth$|token$|secret|password|cookie|(api|access)[-_]?key")
_ORIGIN = re.compile(r"https?://[^/?]*")
_MAY_HAVE_ACTED = (408, 409)  # A 409 is also the answer to a key whose request is under way.


def _proves_a_refusal(status: int) -> int:
    if not 400 <= status < 500 or status in _MAY_HAVE_ACTED:
        raise ValueError("this proves no refusal. Name a status of 400 to 499, but not 408 or 409")
    return status


class Target(Details):
    """The `details` of a draft. All of them come from the config."""

    method: str
    url: str
    content_type: str
    headers: dict[str, str]


class Endpoint(Section):
    url: WholeUrl
    """Where the request goes. With a `${NAME}` after its host, cards show the host alone."""
    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    """The request's method."""
    content_type: str = Field(
        default="application/json",
        max_length=200,
        pattern=r"^[a-z]+/[a-z0-9.+-]+(; ?charset=(utf|UTF)-8)?$",
    )
    """The type of the body, which is always UTF-8."""
    headers: Headers = Field(default_factory=dict, max_length=20)
    """Headers that are on the card. Put here any that chooses an account or a destination."""
    secret_headers: SecretHeaders = Field(default_factory=dict, max_length=20)
    """Headers that only the courier gets."""
    refusal_statuses: tuple[Annotated[int, AfterValidator(_proves_a_refusal)], ...] = ()
    """The 4xx statuses with which this endpoint has surely done nothing."""

    _has_secret_url: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_a_secret_url(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Note a variable after the host. An agent that knew it could call the hook itself."""
        endpoint = validate(given)
        if isinstance(given, dict):
            endpoint._has_secret_url = bool(VARIABLE.search(_ORIGIN.sub("", given["url"], 1)))
        return endpoint

    @model_validator(mode="after")
    def _headers_are_sound(self) -> Self:
        names = [name.lower() for name in (*self.headers, *self.secret_headers)]
        if len(set(names)) < len(names):
            raise config_error("a header is named twice. Keep one.", "headers")
        if name := next((each for each in self.headers if _CREDENTIAL.search(each.lower())), None):
            problem = f"agents and reviewers see these. Move {name} to 'secret_headers'."
            raise config_error(problem, "headers")
        if self.secret_headers and self.url.startswith("http:") and not is_loopback(self.url):
            raise config_error("secrets are sent there, so it must start with https://.", "url")
        return self

    @property
    def target(self) -> Target:
        url = self.url
        if self._has_secret_url:  # The hash binds an approval to the whole address all the same.
            origin, digest = _ORIGIN.findall(url)[0], sha256(url.encode()).hexdigest()
            url = f"{origin}/[secret {digest[:16]}]"
        return Target(
            method=self.method, url=url, content_type=self.content_type, headers=self.headers
        )


class Settings(AccountSettings):
    endpoints: dict[Name, Endpoint] = Field(min_length=1, max_length=100)
    """The requests that an agent may propose, by name."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""
