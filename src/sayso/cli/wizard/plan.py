"""Collects the new config and its secrets in memory, and writes them out at the end."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from sayso.config import Config
from sayso.config.json_schema import json_schema
from sayso.config.section import Scope
from sayso.errors import ConfigError, SaysoError
from sayso.net.oauth.endpoint import Tokens
from sayso.roles import Role

MAILBOX, RECORDS, SHOP, DESK = "support", "orders", "shop", "main"

SCHEMA_FILE = "sayso.schema.json"

_CONFIG_HEAD = f"""\
# yaml-language-server: $schema=./{SCHEMA_FILE}
#
# After a change, run `sayso doctor` and restart Sayso. `sayso schema --markdown` lists every key.
# Paths start at this file's folder. Secrets stand in .env, beside it.
"""
_COMMENT_ABOVE = {
    "reviewers": "Who decides and changes settings. Add one as `sam: {}`, or invite in Settings.",
    "mailboxes": "Sayso reads mail that comes after its first start. Reading marks and moves none.",
    "records": "Where orders are looked up. Sayso only reads them, and notices changes.",
    "accounts": "Changes an order once you approve. Only the courier gets its secret.",
    "desks": "Drafts a reply if its playbooks answer all that a mail asks. Other mail stops.",
    "telegram": "Cards come to each reviewer who has opened a link from `sayso enrol`.",
    "working_hours": "Outside these hours no chat pings, and the desk's replies wait for a card.",
    "model": "It gets the subject and the sender's own words of each mail that is not ignored.",
    "server": "The pages and the API. They speak plain HTTP, so keep them on this machine.",
}
_COMMENT_BESIDE = {
    "smtp": "TLS is always used: smtp:// means STARTTLS",
    "ca_file": "trusted in place of the system's certificates",
    "authserv_id": "your server's name, as recent mail shows it; proves senders",
    "from_name": "what recipients see",
    "signature": 'added to each reply; for several lines write "one\\ntwo"',
    "id": "the number that customers cite",
    "status": "what a reply reports",
    "contacts": "who may ask about a record",
    "date": "orders a customer's records",
    "cancelled": "a date here makes the status `cancelled`",
    "payment": "a refund here shows in the status",
    "line_items": "rows with one id are one record",
    "answers": "your help pages, read again when they change",
    "find_by_sender": "a mail with no number means its sender's one order",
    "playbooks": "the kinds of request that it answers: see docs/playbooks.md",
    "within_days": "counted from delivery",
    "actions": "cancels, readdresses and refunds: see docs/actions.md",
    "classifier": "`local` keeps all mail on this machine",
    "public_url": "where phones reach the pages, through an HTTPS proxy or tunnel",
    "time_zone": "also that of the daily digest",
}
_COMMENT_BELOW = {
    "desks": """\
    # manual_statuses: [cancelled, refunded]  # always stop for a person
    # stages: {paid: not_shipped}  # how far an order with such a status has come
    # status_wording: {unfulfilled: {en: being packed}}  # your own words for a status""",
    "working_hours": "  # closed_on: [2030-12-25]",
    "server": "  # public_url: https://sayso.shop.example  # `sayso address` helps you to one",
}
_PLAIN = re.compile(r"[\w$/][\w${}@./:+ -]*(?<![ :])")

_PRIVATE, _ORDINARY = 0o600, 0o666
_ENV_HEAD = "# Secrets for the config beside it. Keep this file private, and out of git.\n"
_ELSEWHERE = "Nothing was changed. To start afresh, name another folder: --config new/sayso.yaml"


class Variable(str):
    """A `${NAME}` that the wizard made. In any other text, those characters are literal."""


@dataclass
class Plan:
    """The config's sections and the variables of `.env`, as far as they are answered."""

    config_file: Path
    scratch: Path  # A state folder for trying the settings out.
    sections: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    sheet_grant: Tokens | None = None  # From a Google Sheet's sign-in.

    @property
    def folder(self) -> Path:
        return self.config_file.parent.resolve()

    @property
    def reviewer(self) -> str:
        return str(next(iter(self.sections["reviewers"])))

    def variable(self, name: str, value: str) -> Variable:
        """Stores a value for `.env`, and returns the `${NAME}` that stands for it."""
        while os.environ.get(name, value) != value:  # The environment would win over `.env`.
            name = f"SAYSO_{name}"
        self.variables[name] = value
        return Variable(f"${{{name}}}")

    def path(self, file: Path) -> str:
        """Returns a path for the config, relative if possible, so that the folder can be moved."""
        if file.is_relative_to(self.folder):
            relative = file.relative_to(self.folder).as_posix()
            return str(file) if relative.startswith("~") else relative
        return str(file)

    def add(self, **sections: Any) -> Config:
        """Validates these sections, and makes them part of the plan."""
        config = self.validate(**sections)
        self.sections |= sections
        return config

    def validate(self, role: Role = Role.SERVER, **sections: Any) -> Config:
        """Returns the config as it would be with these sections, or raises ValueError."""
        values = self.as_written(self.sections | sections | {"state_dir": str(self.scratch)})
        try:
            return Config.model_validate(values, context=Scope(role, self.folder, self.variables))
        except ValidationError as error:
            raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    def as_written(self, value: Any) -> Any:
        """Drops the keys that are None, and escapes text that would read as a variable."""
        if isinstance(value, dict):
            return {key: self.as_written(each) for key, each in value.items() if each is not None}
        if isinstance(value, list):
            return list(map(self.as_written, value))
        if isinstance(value, str) and not isinstance(value, Variable) and "${" in value:
            # The config has no escape, but a variable's value is not read a second time.
            return value.replace("${", self.variable("DOLLAR_SIGN", "$") + "{")
        return str(value) if isinstance(value, str) else value


def env_file_of(config_file: Path) -> Path:
    return config_file.parent / ".env"


def require_room_for(config_file: Path) -> None:
    """Raises if the files cannot be written without overwriting one."""
    if config_file.name in (".env", SCHEMA_FILE):
        raise ConfigError(f"{config_file.name} is needed for another file. Choose another name.")
    for file in (config_file, env_file_of(config_file)):
        if os.path.lexists(file):
            raise ConfigError(f"{file} exists, and `sayso init` never overwrites. {_ELSEWHERE}")
    folder = next(filter(os.path.lexists, config_file.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise ConfigError(f"Cannot write in {folder}. Name another place with --config.")


def write_files(plan: Plan) -> None:
    """Writes the config, its schema and `.env`: all or none, and never over an existing file."""
    config = config_text(plan.as_written(plan.sections))
    used = {name: value for name, value in plan.variables.items() if f"${{{name}}}" in config}
    schema_file = plan.config_file.with_name(SCHEMA_FILE)
    try:
        with ExitStack() as undo:
            for folder in reversed(plan.config_file.absolute().parents):
                if not folder.exists():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            _create(env_file_of(plan.config_file), _env_text(used), _PRIVATE, undo)
            if not os.path.lexists(schema_file):
                _create(schema_file, json.dumps(json_schema(), indent=1) + "\n", _ORDINARY, undo)
            _create(plan.config_file, config, _ORDINARY, undo)
            undo.pop_all()
    except OSError as error:
        problem = f"Cannot write {error.filename or plan.folder}: {error.strerror}."
        raise SaysoError(f"{problem} Nothing was written.") from None


def config_text(sections: Mapping[str, Any]) -> str:
    """Returns the sections as YAML, with comments that explain them."""
    parts = [_CONFIG_HEAD]
    below = _COMMENT_BELOW if "records" in sections else _COMMENT_BELOW | {"desks": ""}
    if "public_url" in sections.get("server", {}):
        below = below | {"server": ""}
    for name, comment in _COMMENT_ABOVE.items():
        if name in sections:
            lines = [f"# {comment}", *_lines({name: sections[name]}, ""), below.get(name)]
            parts.append("".join(f"{line}\n" for line in lines if line))
    return "\n".join(parts)


def _create(file: Path, text: str, mode: int, undo: ExitStack) -> None:
    # "x" refuses a file that has appeared since the first look.
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as opened:
        undo.callback(file.unlink)
        opened.write(text.encode())
        opened.flush()
        os.fsync(opened.fileno())


def _env_text(variables: Mapping[str, str]) -> str:
    escaped = {name: re.sub(r"['\\]", r"\\\g<0>", value) for name, value in variables.items()}
    return _ENV_HEAD + "".join(f"{name}='{value}'\n" for name, value in escaped.items())


def _lines(values: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in values.items():
        comment = f"  # {_COMMENT_BESIDE[key]}" if key in _COMMENT_BESIDE and value != {} else ""
        if value and isinstance(value, dict):
            yield f"{indent}{_scalar(key)}:{comment}"
            yield from _lines(value, f"{indent}  ")
        else:
            yield f"{indent}{_scalar(key)}: {_scalar(value)}{comment}"


def _scalar(value: object) -> str:
    """Returns a value as one line of YAML, with quotes only where they are needed."""
    if isinstance(value, bool | int):
        return str(value).lower()
    if isinstance(value, str) and _PLAIN.fullmatch(value) and _reads_as_itself(value):
        return value
    return yaml.safe_dump(
        value, default_style='"', default_flow_style=True, allow_unicode=True, width=sys.maxsize
    ).strip()


def _reads_as_itself(text: str) -> bool:
    try:
        return bool(yaml.safe_load(text) == text)
    except (yaml.YAMLError, ValueError):  # The latter for a date that does not exist.
        return False
