"""Reads `sayso.yaml` as one role, and turns a mistake in it into one line with its line number."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

import yaml
from dotenv import dotenv_values
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sayso.config.schema import Config
from sayso.config.section import NAME_PATTERN, NAME_RULE, Scope
from sayso.config.server import ServerSettings
from sayso.errors import ConfigError
from sayso.roles import Role
from sayso.text import decode_saved_file

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # Aliases can multiply a small file.
MAX_DEPTH = 20

Keys = tuple[str, ...]

_QUOTED_WORD = re.compile(r""" (['"])(?!<|\\t).{2,}\1""")
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"

_PLAIN_WORDS = {
    "missing": "this key is missing. Add it.",
    "too_short": "this is empty. Name at least one.",
    "model_type": "this must hold keys and values, as in `key: value`.",
    "dict_type": "this must hold keys and values, as in `key: value`.",
    "tuple_type": "this must be a list, as in `[one, two]`.",
    "string_type": "this must be text. Put it in quotes.",
}


def load_config(path: Path, role: Role, environment: Mapping[str, str] = os.environ) -> Config:
    """Read and check the config. Secrets of other roles are not resolved, and read as empty."""
    document = Document(path)
    config = _validated(document, document.values, _scope(path, role, environment))
    listen = environment.get("SAYSO_LISTEN")
    return _listening_on(listen, config) if listen else config


def variables_of(path: Path, role: Role) -> set[str]:
    """The `${NAME}` variables that a role needs."""
    return set(values_of(path, role))


def values_of(path: Path, role: Role) -> dict[str, str]:
    """The `${NAME}` variables that a role needs, with their values."""
    document, scope = Document(path), _scope(path, role, os.environ)
    _validated(document, document.values, scope)
    return {name: scope.variables[name] for name in sorted(scope.used)}


def state_dir_of(path: Path) -> Path:
    """Read only `state_dir`, for a command that is given no secret at all."""
    document = Document(path)
    values = document.values
    if isinstance(values, dict):
        values = {"state_dir": values.get("state_dir"), "reviewers": {"anyone": None}}
    return _validated(document, values, _scope(path, Role.CONSOLE, os.environ)).state_dir


def first_mistake(error: ValidationError) -> tuple[Keys, str]:
    """The keys that lead to the first mistake, and what it is in plain words."""
    first = error.errors()[0]
    keys = (*first["loc"], *first.get("ctx", {}).get("keys", ()))
    return tuple(str(key) for key in keys if key != "[key]"), _in_plain_words(first)


class Document:
    """A YAML file as plain values, with the line of each key.

    Every scalar stays a string, so that a password such as `0123` or `no` is kept as typed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Keys, int] = {}
        self._count = 0
        root = self._compose()
        self.values = None if root is None else self._convert(root, ())

    def error(self, keys: Keys, message: str) -> ConfigError:
        """An error that names the file, the key, and the nearest line that is known."""
        found = (keys[:length] for length in range(len(keys), 0, -1))
        line = next((self._lines[part] for part in found if part in self._lines), None)
        place = f"{self.path}, line {line}" if line else str(self.path)
        return ConfigError(": ".join(filter(None, (place, ".".join(keys), message))))

    def _compose(self) -> yaml.Node | None:
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise self.error((), f"a config file may hold {MAX_BYTES:,} bytes at most.")
            text = decode_saved_file(self.path.read_bytes())
            node: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
        except FileNotFoundError:
            fix = "Create it with `sayso init`, name another with --config, or try `sayso demo`."
            raise ConfigError(f"There is no {self.path}. {fix}") from None
        except OSError as error:
            raise ConfigError(f"Cannot read {self.path}: {error.strerror}.") from None
        except yaml.MarkedYAMLError as error:
            # The parser's own message quotes the line, which may hold a password.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            fix = "Indent with spaces, and put quotes around a value that holds : { * ! or #."
            cause = _QUOTED_WORD.sub("", error.problem or "")
            problem = f"this is not valid YAML ({cause}). {fix}"
            raise ConfigError(f"{self.path}, line {line}: {problem}") from None
        except (yaml.YAMLError, RecursionError):
            raise self.error((), "this is not a YAML text file.") from None
        return node

    def _convert(self, node: yaml.Node, keys: Keys) -> object:
        self._count += 1
        if self._count > MAX_VALUES or len(keys) > MAX_DEPTH:
            raise self.error(keys[:1], "this holds too many values, or nests them too deeply.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        if isinstance(node, yaml.SequenceNode):
            for n, item in enumerate(node.value):
                self._lines[(*keys, str(n))] = item.start_mark.line + 1
            return [self._convert(item, (*keys, str(n))) for n, item in enumerate(node.value)]
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key_node, value_node in node.value:
            key = str(key_node.value)
            self._lines[(*keys, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self.error((*keys, key), "this key stands twice. Keep one.")
            value = self._convert(value_node, (*keys, key))
            if key_node.tag == _MERGE and isinstance(value, dict):
                merged |= value
            else:
                own[key] = value
        return merged | own


def _scope(path: Path, role: Role, environment: Mapping[str, str]) -> Scope:
    folder = path.absolute().parent
    return Scope(role, folder, _dotenv(folder / ".env") | dict(environment))


def _validated(document: Document, values: object, scope: Scope) -> Config:
    try:
        return Config.model_validate(values, context=scope)
    except ValidationError as error:
        raise document.error(*first_mistake(error)) from None


def _listening_on(listen: str, config: Config) -> Config:
    """Apply SAYSO_LISTEN, with which a container overrides the config's address."""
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
