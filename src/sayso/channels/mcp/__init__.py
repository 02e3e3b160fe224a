"""`kind: mcp`: calls of the listed tools of an MCP server, which only the courier reaches."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ModelWrapValidatorHandler, SecretStr, ValidationInfo, model_validator

from sayso.channels.setting_types import SecretHeaders, Timeout, WholeUrl
from sayso.config.accounts import AccountSettings
from sayso.config.section import VARIABLE, WITH_VARIABLES, HeldBy, Scope, Texts, config_error
from sayso.gate.canonical import canonical_bytes
from sayso.net.http import is_loopback
from sayso.roles import Role

_SHORTEST_SECRET = 8  # Written out in `env`, a shorter value is a word such as "live".
_COURIERS = HeldBy(Role.COURIER)
_ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_./:-]{1,128}$")]
_VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Settings(AccountSettings):
    command: Annotated[tuple[str, ...], _COURIERS] = Field(default=(), max_length=100)
    """The server's program and its arguments. It runs in the config's folder, as the courier."""
    env: Annotated[dict[_VariableName, SecretStr], WITH_VARIABLES, _COURIERS] = Field(
        default_factory=dict, max_length=100
    )
    """The program's environment. Of the courier's own, it gets only PATH."""
    url: Annotated[WholeUrl | None, _COURIERS] = None
    """In place of `command`, the address of a server that speaks streamable HTTP."""
    secret_headers: SecretHeaders = Field(default_factory=dict, max_length=20)
    """Headers for `url`, which only the courier gets."""
    tools: tuple[_ToolName, ...] = Field(min_length=1, max_length=100)
    """The tools that may be proposed."""
    errors_are_final: Texts = ()
    """The tools whose error proves that nothing happened."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the server."""

    _folder: Path = Path()
    _filled_in: tuple[str, ...] = ()  # The value of each `${NAME}`.

    @model_validator(mode="wrap")
    @classmethod
    def _as_the_courier_reads_it(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        settings, scope = validate(given), info.context
        if isinstance(given, dict) and isinstance(scope, Scope) and scope.role is Role.COURIER:
            settings._require_one_server()
            settings._folder = scope.folder.absolute()
            held = [given.get(key) for key in ("command", "env", "url", "secret_headers")]
            settings._filled_in = tuple(scope.variables[n] for n in VARIABLE.findall(str(held)))
        return settings

    @model_validator(mode="after")
    def _final_errors_are_of_listed_tools(self) -> Self:
        if stray := next((each for each in self.errors_are_final if each not in self.tools), None):
            raise config_error(f"'{stray}' is not under `tools`.", "errors_are_final")
        return self

    def check_cap(self, call: str, argument: str) -> None:
        if call not in self.tools:
            raise ValueError(f"'{call}' is not under the account's `tools`.")
        if argument.startswith("{"):
            raise ValueError("a tool has no URL parameters. Name an argument, without braces.")

    def _require_one_server(self) -> None:
        if bool(self.command) == bool(self.url):
            raise config_error("give either `command`, such as [python, server.py], or `url`.")
        if self.url and self.env:
            raise config_error("this is for a `command`. Use `secret_headers`.", "env")
        if self.command and self.secret_headers:
            raise config_error("this is for a `url`. Use `env`.", "secret_headers")
        url = self.url or ""
        if self.secret_headers and url.startswith("http:") and not is_loopback(url):
            raise config_error("secrets are sent there, so it must start with https://.", "url")

    @property
    def folder(self) -> Path:
        """Where the command runs."""
        return self._folder

    @property
    def server(self) -> str:
        """A digest that changes with the command or the URL, and shows neither."""
        return sha256(canonical_bytes("sayso.mcp.v1", self.url or self.command)).hexdigest()

    @property
    def secrets(self) -> list[str]:
        """What no result may repeat."""
        variables = (each for each in self.env.values() if len(each) >= _SHORTEST_SECRET)
        given = (*variables, *self.secret_headers.values())
        return [*self._filled_in, *(each.get_secret_value() for each in given)]
