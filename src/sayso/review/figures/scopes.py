"""Which mail and drafts one reviewer's overview counts."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from sayso.core import Core
from sayso.gate.actor import Actor
from sayso.review.search import desks_of
from sayso.store.tables import approvals

ALL = ""
AGENTS = ":agents"  # No desk's name has a colon.


@dataclass(frozen=True)
class Scope:
    label: str
    mailboxes: list[str]
    drafts: ColumnElement[bool]


def scopes_of(core: Core, connection: Connection, reviewer: Actor) -> dict[str, Scope]:
    """A reply that a person wrote, and the digest, are nobody's proposal, and so are in none."""
    visible, creator = core.policy.visible_to(reviewer), approvals.c.creator_kind
    desks = {name: core.config.desks[name].mailbox for name in desks_of(core, reviewer)}
    scopes = {ALL: Scope("All", list(desks.values()), visible & creator.in_(("desk", "agent")))}
    for name, mailbox in desks.items():
        of_desk = (approvals.c.account == mailbox) & (creator == "desk")
        scopes[name] = Scope(name, [mailbox], of_desk)
    of_agents = visible & (creator == "agent")
    if connection.execute(select(approvals.c.seq).where(of_agents).limit(1)).first():
        scopes[AGENTS] = Scope("Agents' drafts", [], of_agents)
    return scopes
