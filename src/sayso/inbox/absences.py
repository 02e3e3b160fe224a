"""Who is away, who stands in for them, and when a card can next be seen."""

from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from sayso.config import Config
from sayso.config.section import did_you_mean
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.refusal import malformed
from sayso.inbox import conversations
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import absences, inbound

LONGEST = timedelta(days=366)

_CURRENT = Compiled(select(absences).where(absences.c.until > bindparam("now")))


@dataclass(frozen=True)
class Absence:
    reviewer: str
    until: datetime
    deputy: str | None


def current(connection: Connection, now: datetime) -> dict[str, Absence]:
    """Return the absences that have not ended, by reviewer."""
    return {row["reviewer"]: Absence(**row) for row in _CURRENT.rows(connection, {"now": now})}


def first_seen_at(
    config: Config, connection: Connection, account: str, agent: Actor, now: datetime
) -> datetime:
    """Return the first moment of working time at which an approver of its drafts is there."""
    approvers = config.approvers_of(account, None, agent.name, agent.person)
    away = current(connection, now)
    back = min((away[name].until if name in away else now for name in approvers), default=now)
    hours = config.working_hours
    return back if hours.is_open(back) else hours.next_opening(back) or back


def begin(
    config: Config, transaction: Transaction, actor: Actor, until: datetime, deputy: str | None
) -> list[str]:
    """Mark a reviewer as away, and return the desks that this leaves with nobody.

    What is assigned to them goes to the deputy, but only where the deputy is an approver.
    """
    if not transaction.now < until <= transaction.now + LONGEST:
        problem = "An absence ends in the future, and within a year."
        raise malformed("until", "invalid_value", problem, "Name another day.")
    away = {actor.name, *current(transaction.connection, transaction.now)}
    if deputy is not None:
        _require_able(deputy, possible_deputies(config, actor.name, away))
    transaction.connection.execute(absences.delete().filter_by(reviewer=actor.name))
    row = {"reviewer": actor.name, "until": until, "deputy": deputy}
    transaction.connection.execute(absences.insert().values(row))
    audit.record(transaction, actor, "away.begun", actor.name, until=until.isoformat(), to=deputy)
    for conversation in conversations.find(
        transaction.connection, conversations.IS_UNFINISHED, inbound.c.taken_by == actor.name
    ):
        desk = config.desk_of(conversation.mailbox)
        heir = (
            deputy if desk and deputy in config.approvers_of(conversation.mailbox, desk) else None
        )
        conversations.update(transaction, conversation, taken_by=heir)
        audit.record(
            transaction, actor, "mail.taken" if heir else "mail.released", conversation.id, to=heir
        )
    return deserted_desks(config, actor.name, away)


def end(transaction: Transaction, actor: Actor) -> bool:
    """End a reviewer's absence. False if they were not away."""
    was_away = actor.name in current(transaction.connection, transaction.now)
    transaction.connection.execute(absences.delete().filter_by(reviewer=actor.name))
    if was_away:
        audit.record(transaction, actor, "away.ended", actor.name)
    return was_away


def possible_deputies(config: Config, reviewer: str, away: Set[str]) -> frozenset[str]:
    """Return who is at work and shares a desk with the reviewer. Without a desk, anyone will do."""
    able = frozenset().union(*_teams_of(config, reviewer).values()) or frozenset(config.reviewers)
    return able - {reviewer, *away}


def deserted_desks(config: Config, reviewer: str, away: Set[str]) -> list[str]:
    """Return the reviewer's desks whose approvers are all away."""
    return [name for name, team in _teams_of(config, reviewer).items() if team <= away]


def _teams_of(config: Config, reviewer: str) -> dict[str, frozenset[str]]:
    teams = {name: config.approvers_of(desk.mailbox, name) for name, desk in config.desks.items()}
    return {name: team for name, team in teams.items() if reviewer in team}


def _require_able(deputy: str, able: frozenset[str]) -> None:
    if deputy not in able:
        problem = "A deputy is another approver of your desk, who is not away."
        fix = f"Name one of: {', '.join(sorted(able))}.{did_you_mean(deputy[:100], able, 0.6)}"
        raise malformed("deputy", "invalid_value", problem, fix if able else "Name none.")
