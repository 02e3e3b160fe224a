"""The present state of each area of the settings, and of the team."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode

from sayso.config.live import DIGEST_TIME, HOURS
from sayso.config.playbooks import PLAYBOOKS
from sayso.desk.decision import Desk
from sayso.desk.record import SourceUnavailable
from sayso.gate import tokens
from sayso.gate.actor import Actor
from sayso.inbox.server_services import ServerServices
from sayso.inbox.settings import RESET
from sayso.inbox.settings.invitations import Invitation, is_of_a_colleague
from sayso.review.settings.hours import digest_in_words, hours_in_words
from sayso.review.settings.names import name_of
from sayso.store import tables
from sayso.text import counted


@dataclass(frozen=True)
class Area:
    name: str
    icon: str
    path: str
    state: str


@dataclass(frozen=True)
class Unused:
    """A stored value that does not fit the file as it is now."""

    version: int
    name: str
    why: str


@dataclass(frozen=True)
class Member:
    name: str
    accounts: list[str]
    invitation: Invitation | None = None  # Of a colleague.
    state: str = ""
    may_be_removed: bool = False


def groups_for(services: ServerServices, reviewer: Actor) -> dict[str, list[Area]]:
    """Return the areas that the reviewer may change, under their headings."""
    desks = services.desks.values()
    groups = {
        f"Replies of {desk.name}" if len(desks) > 1 else "Replies": list(_of_a_desk(desk))
        for desk in desks
        if services.settings.may_change(reviewer, ("desks", desk.name))
    }
    return groups | {"Your business": list(_of_the_business(services, reviewer))}


def unused_for(services: ServerServices, reviewer: Actor) -> list[Unused]:
    """List what is stored and not used. A colleague's lapse is shown with the team instead."""
    now = services.settings.current
    return [
        Unused(each.version, name_of(key), each.why)
        for key, each in now.unfit.items()
        if services.settings.may_change(reviewer, key)
        and not (is_of_a_colleague(key) and key[1] in now.invitations)
    ]


def discard(services: ServerServices, reviewer: Actor, version: int) -> None:
    """Drop a stored value that is not used. One that is gone already is no mistake."""
    settings = services.settings
    settings.require_named(reviewer)
    keys = [key for key, each in settings.current.unfit.items() if each.version == version]
    settings.save(reviewer, version, dict.fromkeys(keys, RESET))


def team_for(services: ServerServices, reviewer: Actor) -> list[Member]:
    """List the file's reviewers and the colleagues, each with the accounts that both have."""
    now, theirs = services.settings.current, services.policy.accounts_of(reviewer)
    with services.database.read() as connection:
        ways_in = tables.tokens.c.kind.in_(("session", "passkey", "signin"))
        held = {
            (each.holder, each.kind)
            for each in tokens.active(connection, services.database.now(), ways_in)
        }

    def shared_with(name: str) -> list[str]:
        return [each for each in theirs if name in now.config.owners_of(each)]

    def state_of(invitation: Invitation) -> str:
        if lapse := now.unfit.get(invitation.key):
            return f"Shut out. {lapse.why}"
        if {(invitation.name, "session"), (invitation.name, "passkey")} & held:
            return ""
        return "Link not used yet" if (invitation.name, "signin") in held else "Needs a new link"

    may_remove = services.colleagues.may_remove
    return [
        *(Member(name, shared_with(name)) for name in services.settings.file.reviewers),
        *(
            Member(name, shared_with(name), each, state_of(each), may_remove(reviewer, each))
            for name, each in now.invitations.items()
        ),
    ]


def _of_a_desk(desk: Desk) -> Iterator[Area]:
    settings, query = desk.settings, urlencode({"desk": desk.name})
    own = sum(map(len, settings.phrases.values())) + sum(map(len, settings.status_wording.values()))
    standard = "From your templates" if settings.templates else "Sayso's own words"
    for name, icon, page, state in (
        ("Playbooks", "order", "playbooks", f"{len(settings.playbooks)} of {len(PLAYBOOKS)} on"),
        ("Wording", "ask", "wording", f"{counted(own, 'phrase')} of your own" if own else standard),
        ("Saved replies", "note", "replies", ", ".join(settings.saved_replies) or "None yet"),
        ("Help pages", "drafts", "help", _state_of_pages(desk)),
    ):
        yield Area(name, icon, f"/settings/{page}?{query}", state)


def _state_of_pages(desk: Desk) -> str:
    try:
        passages = desk.help_pages.passages()
    except SourceUnavailable:
        return "They cannot be read"
    return f"{counted(len(passages), 'passage')} to quote" if passages else "None yet"


def _of_the_business(services: ServerServices, reviewer: Actor) -> Iterator[Area]:
    settings, config = services.settings, services.config
    if settings.may_change(reviewer, HOURS):
        yield Area("Hours", "clock", "/settings/hours", hours_in_words(config.working_hours))
    if settings.may_change(reviewer, DIGEST_TIME):
        yield Area("Daily digest", "overview", "/settings/digest", digest_in_words(config.digest))
    others = [name for name in config.reviewers if name != reviewer.name]
    yield Area("Colleagues", "person", "/settings/colleagues", ", ".join(others) or "Just you")
    state = "Who changed what, with a way back" if settings.current.version else "No changes yet"
    yield Area("History", "undo", "/settings/history", state)
