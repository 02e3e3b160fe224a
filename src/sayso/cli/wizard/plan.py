"""The config and its secrets while they are still only in memory."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sayso.channels.oauth.endpoint import Tokens
from sayso.config import Config
from sayso.config.section import Scope
from sayso.roles import Role

MAILBOX, RECORDS, DESK = "support", "orders", "main"


class Variable(str):
    """A `${NAME}` of ours. In any other text, those characters mean nothing."""


@dataclass
class Plan:
    config_file: Path
    scratch: Path  # The state folder of trials.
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
        while os.environ.get(name, value) != value:  # The environment would win over `.env`.
            name = f"SAYSO_{name}"
        self.variables[name] = value
        return Variable(f"${{{name}}}")

    def path(self, file: Path) -> str:
        """Relative where it can be, so that the folder may be moved."""
        if file.is_relative_to(self.folder):
            relative = file.relative_to(self.folder).as_posix()
            return str(file) if relative.startswith("~") else relative
        return str(file)

    def adopt(self, **sections: Any) -> Config:
        config = self.trial(**sections)
        self.sections |= sections
        return config

    def trial(self, role: Role = Role.SERVER, **sections: Any) -> Config:
        """As it would be with these sections. Raises ValueError for a value that it cannot hold."""
        values = self.as_written(self.sections | sections | {"state_dir": str(self.scratch)})
        try:
            return Config.model_validate(values, context=Scope(role, self.folder, self.variables))
        except ValidationError as error:
            raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    def as_written(self, value: Any) -> Any:
        """Without empty keys, and with no text that would read as a variable."""
        if isinstance(value, dict):
            return {key: self.as_written(each) for key, each in value.items() if each is not None}
        if isinstance(value, list):
            return list(map(self.as_written, value))
        if isinstance(value, str) and not isinstance(value, Variable) and "${" in value:
            # The config has no escape, but a variable's value is not read a second time.
            return value.replace("${", self.variable("DOLLAR_SIGN", "$") + "{")
        return str(value) if isinstance(value, str) else value
