"""Reads the config as one role, and turns a mistake in it into one line."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sayso.config.document import Document
from sayso.config.schema import Config, ServerSettings
from sayso.config.section import NAME_PATTERN, NAME_RULE, Scope
from sayso.errors import ConfigError
from sayso.roles import Role
from sayso.text import decode_saved_file

_PLAIN_WORDS = {
    "missing": "this key is missing. Add it.",
    "too_short": "this is empty. Name at least one.",
    "model_type": "this must hold keys and values, as in `key: value`.",
    "dict_type": "this must hold keys and values, as in `key: value`.",
    "tuple_type": "this must be a list, as in `[one, two]`.",
    "string_type": "this must be text. Put it in quotes.",
}


def load_config(path: Path, role: Role, environment: Mapping[str, str] = os.environ) -> Config:
    """Secrets of other roles are left unresolved and read as empty."""
    document = Document(path)
    config = _validated(document, document.values, _scope(path, role, environment))
    listen = environment.get("SAYSO_LISTEN")
    return _listening_on(listen, config) if listen else config


def variables_of(path: Path, role: Role) -> set[str]:
    """The `${NAME}` variables that a role needs."""
    return set(values_of(path, role))


def values_of(path: Path, role: Role) -> dict[str, str]:
    """Those variables, with their values."""
    document, scope = Document(path), _scope(path, role, os.environ)
    _validated(document, document.values, scope)
    return {name: scope.variables[name] for name in sorted(scope.used)}


def state_dir_of(path: Path) -> Path:
    """For a command that is given no secret at all."""
    document = Document(path)
    values = document.values
    if isinstance(values, dict):
        values = {"state_dir": values.get("state_dir"), "reviewers": {"anyone": None}}
    return _validated(document, values, _scope(path, Role.CONSOLE, os.environ)).state_dir


def _scope(path: Path, role: Role, environment: Mapping[str, str]) -> Scope:
    folder = path.absolute().parent
    return Scope(role, folder, _dotenv(folder / ".env") | dict(environment))


def _validated(document: Document, values: object, scope: Scope) -> Config:
    try:
        return Config.model_validate(values, context=scope)
    except ValidationError as error:
        first = error.errors()[0]
        keys = (*first["loc"], *first.get("ctx", {}).get("keys", ()))
        named = tuple(str(key) for key in keys if key != "[key]")
        raise document.error(named, _in_plain_words(first)) from None


def _listening_on(listen: str, config: Config) -> Config:
    """A container decides its own address, whatever the config says."""
    try:
        server = ServerSettings(listen=listen, public_url=config.server.public_url)
    except ValidationError as error:
        raise ConfigError(f"SAYSO_LISTEN: {_in_plain_words(error.errors()[0])}") from None
    return config.model_copy(update={"server": server})


def _dotenv(path: Path) -> dict[str, str]:
    try:
        text = decode_saved_file(path.read_bytes())
    except (FileNotFoundError, PermissionError):  # It may belong to another role's user.
        return {}
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _in_plain_words(error: ErrorDetails) -> str:
    if error.get("ctx", {}).get("pattern") == NAME_PATTERN:
        return f"a name {NAME_RULE}."
    if error["type"] == "string_pattern_mismatch":
        return "this holds a character that is not allowed here, such as a line break."
    message = _PLAIN_WORDS.get(error["type"], error["msg"].removeprefix("Value error, "))
    message = message.replace("Input should", "this should")
    return message if message.endswith((".", "?")) else f"{message}."
