"""Works out the config that holds now: the file's, with each stored value that fits it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from sayso.config import Config
from sayso.config.colleagues import mistaken_for, still_covered
from sayso.config.live import InvalidSetting, desk_in, overlaid
from sayso.config.load import Keys
from sayso.config.reviewers import Colleague
from sayso.desk.replies import Replies
from sayso.errors import ConfigError
from sayso.inbox.settings.changes import RESET, Change, Reset
from sayso.inbox.settings.invitations import Invitation, Seals, invitation_in, is_of_a_colleague


@dataclass(frozen=True)
class Unfit:
    """A stored value that is not used."""

    version: int
    why: str


@dataclass(frozen=True)
class Snapshot:
    """The settings at one version."""

    config: Config
    version: int = 0
    values: Mapping[Keys, JsonValue] = field(default_factory=dict)  # In place of the file's.
    invitations: Mapping[str, Invitation] = field(default_factory=dict)  # Sealed, and not removed.
    unfit: Mapping[Keys, Unfit] = field(default_factory=dict)


def snapshot_of(file: Config, newest: Mapping[Keys, Change], seals: Seals | None) -> Snapshot:
    """Lay the stored values over the file. One that does not fit is left out, and stops nothing.

    Without `seals`, as in the courier, there are no colleagues.
    """
    stored = {
        key: each.value
        for key, each in newest.items()
        if not isinstance(each.value, Reset) and not is_of_a_colleague(key)
    }
    # Removals come last, since a desk's only playbook can go once another is on.
    in_order = sorted(stored.items(), key=lambda each: each[1] is None)
    config, unfit = _with_all_that_fit(file, in_order)
    invitations, forged = _invitations(newest, seals) if seals else ({}, {})
    colleagues, lapsed = _colleagues(file, invitations)
    return Snapshot(
        config.model_copy(update={"reviewers": file.reviewers | colleagues}),
        max((each.version for each in newest.values()), default=0),
        {key: value for key, value in stored.items() if key not in unfit},
        invitations,
        {key: Unfit(newest[key].version, why) for key, why in (unfit | forged | lapsed).items()},
    )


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


def _with_all_that_fit(
    config: Config, values: list[tuple[Keys, JsonValue]]
) -> tuple[Config, dict[Keys, str]]:
    """Apply the values, and halve them until each that fails stands alone."""
    try:
        return checked(config, dict(values)), {}
    except InvalidSetting as error:
        if len(values) == 1:
            return config, {values[0][0]: str(error)}
    config, early = _with_all_that_fit(config, values[: len(values) // 2])
    config, late = _with_all_that_fit(config, values[len(values) // 2 :])
    return config, early | late


def _invitations(
    newest: Mapping[Keys, Change], seals: Seals
) -> tuple[dict[str, Invitation], dict[Keys, str]]:
    standing, forged = {}, {}
    for key, change in newest.items():
        if not is_of_a_colleague(key) or change.value is RESET:
            continue
        invitation = invitation_in(change)
        if invitation and seals.was_removed(invitation):
            continue
        if invitation and seals.is_sealed(invitation):
            standing[invitation.name] = invitation
        else:
            forged[key] = "This invitation was not made with this Sayso's keys, or was changed."
    return standing, forged


def _colleagues(
    file: Config, invitations: Mapping[str, Invitation]
) -> tuple[dict[str, Colleague], dict[Keys, str]]:
    colleagues, lapsed = {}, {}
    for name, each in invitations.items():
        if other := mistaken_for(name, file.reviewers):
            lapsed[each.key] = f"sayso.yaml now has a reviewer named {other}."
        elif accounts := still_covered(file, each.invited_by, each.accounts):
            colleagues[name] = Colleague(accounts=accounts, invited_by=each.invited_by)
        else:
            lapsed[each.key] = f"{each.invited_by}, who invited them, no longer has their accounts."
    return colleagues, lapsed
