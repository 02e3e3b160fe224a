"""`kind: http`: requests to endpoints that the config names.

An agent gives the body and the URL's parameters, and nothing else.
"""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    model_validator,
)

from sayso.channels import arguments
from sayso.channels.channel import Details
from sayso.channels.endpoint import urls
from sayso.channels.endpoint.body_schema import read_schema
from sayso.channels.setting_types import Headers, SecretHeaders, Timeout, WholeUrl
from sayso.config.accounts import AccountSettings
from sayso.config.section import VARIABLE, Name, Scope, Section, config_error, did_you_mean
from sayso.net.http import is_loopback

PLAIN_REFUSALS = (400, 401, 402, 403, 404, 405, 406, 410, 411, 412, 413, 414, 415, 422, 428, 429)

_CREDENTIAL = re.compile(r"authoriz|auth$|token$|secret|password|cookie|(api|access)[-_]?key")
_ORIGIN = re.compile(r"https?://[^/?]*")
_MAY_HAVE_ACTED = (408, 409)  # A 409 is also the answer to a key whose request is under way.


def is_json(content_type: str) -> bool:
    return bool(re.fullmatch(r"[^;]*[/+]json(;.*)?", content_type))


def _proves_a_refusal(status: int) -> int:
    if not 400 <= status < 500 or status in _MAY_HAVE_ACTED:
        raise ValueError("this proves no refusal. Name a status of 400 to 499, but not 408 or 409")
    return status


class Target(Details):
    """The `details` of a draft. All but the parameters come from the config."""

    method: str
    url: str
    content_type: str
    headers: dict[str, str]
    parameters: dict[str, str] = Field(default={})


class Endpoint(Section):
    url: WholeUrl
    """Where it goes. `{id}` is a parameter. With `${NAME}` after the host, cards hide the rest."""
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
    body_schema: Annotated[dict[str, Any], AfterValidator(read_schema)] | None = None
    """A JSON schema that the body must fit."""
    refusal_statuses: tuple[Annotated[int, AfterValidator(_proves_a_refusal)], ...] | None = None
    """The 4xx statuses with which it has surely done nothing. By default 400, 422 and the like."""

    _parameters: tuple[str, ...] = ()
    _url_secrets: tuple[str, ...] = ()

    @model_validator(mode="wrap")
    @classmethod
    def _read_the_url_as_written(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """Note its parameters, and each variable after the host.

        That is a secret, since an agent that knew it could call the hook itself.
        """
        endpoint = validate(given)
        if isinstance(given, dict) and isinstance(info.context, Scope):
            hidden = VARIABLE.findall(_ORIGIN.sub("", given["url"], 1))
            endpoint._url_secrets = tuple(info.context.variables[name] for name in hidden)
            endpoint._parameters = urls.names_in(given["url"])
        if re.search(r"\{|%7b", _ORIGIN.findall(endpoint.url)[0], re.IGNORECASE):
            raise config_error("a parameter cannot choose the host. Write the host out.", "url")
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

    @model_validator(mode="after")
    def _only_json_has_a_schema(self) -> Self:
        if self.body_schema and not is_json(self.content_type):
            raise config_error("it needs a `content_type` of JSON.", "body_schema")
        return self

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the URL's parameters."""
        return self._parameters

    @property
    def secrets(self) -> tuple[str, ...]:
        """Its secret headers, and the secret parts of its URL."""
        in_headers = (each.get_secret_value() for each in self.secret_headers.values())
        return (*in_headers, *self._url_secrets)

    @property
    def template(self) -> str:
        """The URL with `{name}` in the place of each parameter."""
        return urls.with_places(self.url, self.parameters)

    @property
    def shown_url(self) -> str:
        """The template, as reviewers and agents may see it."""
        if not self._url_secrets:
            return self.template
        # The hash binds an approval to the whole address all the same.
        origin, digest = _ORIGIN.findall(self.url)[0], sha256(self.url.encode()).hexdigest()
        return f"{origin}/[secret {digest[:16]}]"

    def details_for(self, parameters: dict[str, str]) -> dict[str, Any]:
        """The `details` of a draft with these values in its URL."""
        target = Target(
            method=self.method,
            url=urls.filled(self.shown_url, parameters),
            content_type=self.content_type,
            headers=self.headers,
            parameters=parameters,
        )
        return target.model_dump(exclude_defaults=True)

    def is_target_of(self, details: Mapping[str, Any]) -> bool:
        """Tell whether it still leads where a draft with these `details` says."""
        parameters = details.get("parameters", {})
        return {*parameters} == {*self.parameters} and self.details_for(parameters) == details


class Settings(AccountSettings):
    endpoints: dict[Name, Endpoint] = Field(min_length=1, max_length=100)
    """The requests that an agent may propose, by name."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""

    @property
    def secrets(self) -> set[str]:
        """What no result may repeat. Endpoints of one system can know each other's secrets."""
        return {secret for endpoint in self.endpoints.values() for secret in endpoint.secrets}

    def check_cap(self, call: str, argument: str) -> None:
        if (endpoint := self.endpoints.get(call)) is None:
            hint = did_you_mean(call, self.endpoints)
            raise ValueError(f"the account has no such endpoint.{hint}")
        if argument.startswith("{"):
            if argument.strip("{}") not in endpoint.parameters:
                raise ValueError(f"its `url` has no parameter {argument}.")
        elif not is_json(endpoint.content_type):
            raise ValueError("its body is not JSON, so it has no arguments to cap.")
        elif endpoint.body_schema and not arguments.declares(endpoint.body_schema, argument):
            raise ValueError(f"its `body_schema` has no argument {argument}.")
