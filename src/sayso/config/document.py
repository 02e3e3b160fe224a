"""YAML as plain values that remember their lines."""

import re
from pathlib import Path

import yaml

from sayso.errors import ConfigError
from sayso.text import decode_saved_file

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # Aliases can multiply a small file.
MAX_DEPTH = 20

Keys = tuple[str, ...]

_QUOTED_WORD = re.compile(r""" (['"])(?!<|\\t).{2,}\1""")
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


class Document:
    """Every scalar stays a string, so that a password such as `0123` or `no` is kept as typed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Keys, int] = {}
        self._count = 0
        root = self._compose()
        self.values = None if root is None else self._convert(root, ())

    def error(self, keys: Keys, message: str) -> ConfigError:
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
