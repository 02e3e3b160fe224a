"""Works out the config that holds now: the file's, with each stored value that fits it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import JsonValue

from sayso.config import Config
from sayso.config.live import InvalidSetting, desk_in, overlaid
from sayso.config.load import Keys
from sayso.desk.replies import Replies
from sayso.errors import ConfigError
from sayso.inbox.settings.changes import Change, Reset


@dataclass(frozen=True)
class Snapshot:
    """The settings at one version."""

    config: Config
    version: int = 0
    values: Mapping[Keys, JsonValue] = field(default_factory=dict)  # In place of the file's.
    unfit: Mapping[Keys, str] = field(default_factory=dict)  # Stored and not used, with why.


def snapshot_of(file: Config, newest: Mapping[Keys, Change]) -> Snapshot:
    """Lay the stored values over the file. One that does not fit is left out, and stops nothing."""
    version = max((each.version for each in newest.values()), default=0)
    stored = {key: each.value for key, each in newest.items() if not isinstance(each.value, Reset)}
    with suppress(InvalidSetting):
        return Snapshot(checked(file, stored), version, stored)
    config, unfit = file, {}
    # Removals come last, since a desk's only playbook can go once another is on.
    for key in sorted(stored, key=lambda key: stored[key] is None):
        try:
            config = checked(config, {key: stored[key]})
        except InvalidSetting as error:
            unfit[key] = str(error)
    values = {key: value for key, value in stored.items() if key not in unfit}
    return Snapshot(config, version, values, unfit)


def checked(file: Config, values: Mapping[Keys, JsonValue]) -> Config:
    """Return the config with these values, if its desks can use them. Raises `InvalidSetting`."""
    config = overlaid(file, values)
    for name in filter(None, set(map(desk_in, values))):
        desk = config.desks[name]
        declared = [fact for source in desk.records for fact in config.records[source].facts]
        try:
            # Without the folder: not every process can read it, and all must come to one result.
            Replies(desk.model_copy(update={"templates": None}), declared).check()
        except ConfigError as error:
            raise InvalidSetting(("desks", name), str(error)) from None
    return config
