"""Which keys may be changed while Sayso runs, and how their values are laid over the file's."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError
from pydantic_core import to_jsonable_python

from sayso.config.load import Keys, first_mistake
from sayso.config.schema import Config
from sayso.errors import ConfigError

HOURS: Keys = ("working_hours",)
DIGEST_TIME: Keys = ("digest", "at")
DIGEST_DAILY: Keys = ("digest", "daily")

# None of these may name a file or a host, or cause a send without a person. `*` is any name.
_LIVE: tuple[Keys, ...] = (
    HOURS,
    DIGEST_TIME,
    DIGEST_DAILY,
    ("desks", "*", "playbooks", "*"),
    ("desks", "*", "phrases", "*", "*"),
    ("desks", "*", "pages", "*"),
    ("desks", "*", "hidden_pages"),
    ("desks", "*", "kept_answers", "*"),
    ("desks", "*", "saved_replies"),
    ("desks", "*", "stages"),
    ("desks", "*", "status_wording"),
)


class InvalidSetting(ConfigError):
    """A value that cannot be used. `keys` lead to the part of it that is at fault."""

    def __init__(self, keys: Keys, problem: str) -> None:
        super().__init__(problem[:1].upper() + problem[1:])
        self.keys = keys


def is_live(key: Keys) -> bool:
    return any(
        len(key) == len(pattern)
        and all(wanted in ("*", part) for wanted, part in zip(pattern, key, strict=True))
        for pattern in _LIVE
    )


def desk_in(key: Keys) -> str | None:
    """The name of the desk that a key belongs to."""
    return key[1] if len(key) > 1 and key[0] == "desks" else None


def value_at(config: Config, key: Keys) -> Any:
    """A key's value as plain JSON, or None if its mapping has no such entry."""
    value: object = config
    for part in key:
        value = _entries(value).get(part)
    return to_jsonable_python(value)


def overlaid(config: Config, values: Mapping[Keys, JsonValue]) -> Config:
    """Return the config with these values in it. None takes an entry out of its mapping.

    The file's own models check them, but `${NAME}` stays text: it could put a secret into a reply.
    """
    sections: dict[Keys, dict[str, Any]] = {}
    for key, value in values.items():
        desk = desk_in(key)
        if not is_live(key):
            raise InvalidSetting(key, "only sayso.yaml can set this.")
        if desk is not None and desk not in config.desks:
            raise InvalidSetting(key, f"the file sayso.yaml has no desk '{desk}'.")
        if key == DIGEST_DAILY and value is not False and not config.digest.daily:
            raise InvalidSetting(key, "only sayso.yaml can switch the digest on.")
        place = key[:1] if desk is None else key[:2]
        before = sections.get(place, _section(config, place))
        sections[place] = _with(before, key[len(place) :], value)

    desks = dict(config.desks)
    others: dict[str, Any] = {}
    for place, given in sections.items():
        try:
            checked = type(_section(config, place)).model_validate(given)
        except ValidationError as error:
            keys, problem = first_mistake(error)
            raise InvalidSetting((*place, *keys), problem) from None
        (desks if desk_in(place) else others)[place[-1]] = checked
    return config.model_copy(update={"desks": desks, **others})


def _section(config: Config, place: Keys) -> Any:
    return config.desks[place[1]] if desk_in(place) else getattr(config, place[0])


def _with(container: object, path: Keys, value: JsonValue) -> Any:
    """A copy of a section or a mapping, with the value at this path."""
    if not path:
        return value
    entries = _entries(container)
    entries[path[0]] = _with(entries.get(path[0]), path[1:], value)
    return {name: each for name, each in entries.items() if each is not None}


def _entries(container: object) -> dict[str, Any]:
    if isinstance(container, BaseModel):
        return {name: getattr(container, name) for name in type(container).model_fields}
    return dict(container) if isinstance(container, dict) else {}
