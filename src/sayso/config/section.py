"""What every part of the config shares: `${NAME}`, unknown keys, secrets by role, common types."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from sayso import plugins
from sayso.mail.addresses import deliverable_address
from sayso.roles import Role

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


@dataclass
class Scope:
    """Who reads the file, and from where."""

    role: Role
    folder: Path
    variables: Mapping[str, str]
    used: set[str] = field(default_factory=set)


class HeldBy:
    """Marks a key that other roles neither resolve nor see."""

    def __init__(self, *roles: Role) -> None:
        self.roles = roles


def config_error(message: str, *keys: str) -> PydanticCustomError:
    """An error about `keys`, which lie below the value being checked."""
    return PydanticCustomError("mistake", "{message}", {"keys": keys, "message": message})


def did_you_mean(word: str, choices: Iterable[str], likeness: float = 0) -> str:
    """A sentence that suggests the closest choice, with a leading space. Empty if none."""
    matches = get_close_matches(word.lower(), list(choices), n=1, cutoff=likeness)
    return f" Did you mean '{matches[0]}'?" if matches else ""


class Section(BaseModel):
    """The base of every part of the config.

    The docstring under a key is what editors and `docs/config-keys.md` say of it.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _as_this_role_sees_it(cls, given: Any, info: ValidationInfo) -> Any:
        """Refuse unknown keys, drop other roles' secrets, and fill in `${NAME}`."""
        if given is None:
            return {}
        if not isinstance(given, dict) or not isinstance(info.context, Scope):
            return given
        seen = {}
        for key, value in given.items():
            if key not in cls.model_fields:
                raise config_error(f"unknown key.{did_you_mean(key, cls.model_fields)}", key)
            spec = cls.model_fields[key]
            holders = next((m.roles for m in spec.metadata if isinstance(m, HeldBy)), None)
            if holders is not None and info.context.role not in holders:
                if spec.is_required():
                    seen[key] = ""
            elif value is not None:
                seen[key] = _substitute(value, info.context, key)
        return seen


def _substitute(value: Any, scope: Scope, key: str) -> Any:
    # A nested section substitutes for itself, since only it knows which of its keys are secret.
    if isinstance(value, list):
        return [_substitute(item, scope, key) for item in value]
    if not isinstance(value, str):
        return value

    def look_up(match: re.Match[str]) -> str:
        name = match[1]
        if name not in scope.variables:
            fix = "Set it in the environment or in a .env file beside the config."
            raise config_error(f"{name} is not set. {fix}", key)
        scope.used.add(name)
        return scope.variables[name]

    return VARIABLE.sub(look_up, value)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder = info.context.folder if isinstance(info.context, Scope) else Path()
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError("there is no such user's home. Write ~/ or the whole path") from None


def _in_each_value(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict) or not isinstance(info.context, Scope):
        return given
    return {name: _substitute(value, info.context, name) for name, value in given.items()}


def _one_or_many(item: Any) -> BeforeValidator:
    """A validator that accepts a single text in place of a list."""
    return BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=item | list[item],
    )


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url):
        raise ValueError("write a whole address, such as https://example.com")
    return url.rstrip("/")


NAME_PATTERN = r"^\w[\w.@+ -]{0,63}$"
NAME_RULE = "holds up to 64 letters, digits, spaces and . _ - + @"  # It follows "a name".
WITH_VARIABLES = BeforeValidator(_in_each_value)  # For a mapping whose values may hold `${NAME}`.

Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Names = Annotated[tuple[Name, ...], _one_or_many(Name)]
Texts = Annotated[tuple[str, ...], _one_or_many(str)]
EmailAddress = Annotated[str, AfterValidator(lambda text: deliverable_address(text).lower())]
EmailAddresses = Annotated[tuple[EmailAddress, ...], _one_or_many(str)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


def validate_by_kind(group: str) -> BeforeValidator:
    """A validator that reads a mailbox, account or source with the keys of its `kind`."""

    def validate(given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        known = sorted(plugins.kinds(group))
        if "kind" not in given:
            raise config_error(f"this key is missing. Use one of: {', '.join(known)}.", "kind")
        if given["kind"] not in known:
            hint = did_you_mean(str(given["kind"]), known)
            raise config_error(f"unknown kind.{hint} The kinds are: {', '.join(known)}.", "kind")
        settings = plugins.load(group, given["kind"]).Settings
        return settings.model_validate(given, context=info.context)

    return BeforeValidator(validate)
