"""Who is at work, in days and words of the business's own time zone."""

from dataclasses import dataclass
from datetime import date, datetime

from sayso.config import Config
from sayso.core import Core
from sayso.gate.actor import Actor
from sayso.inbound import absences
from sayso.inbound.absences import Absence


@dataclass(frozen=True)
class Presence:
    config: Config
    now: datetime
    away: dict[str, Absence]

    @property
    def is_open(self) -> bool:
        return self.config.working_hours.is_open(self.now)

    @property
    def opens_at(self) -> datetime | None:
        return self.config.working_hours.next_opening(self.now)

    def day_of(self, moment: datetime) -> date:
        return self.config.working_hours.day_of(moment)

    def why_no_card(self, mailbox: str) -> str:
        if self.config.approvers_of(mailbox, self.config.desk_of(mailbox)) <= self.away.keys():
            return "All its approvers are away."
        if not self.is_open:
            return "Its card is made when work starts."
        return "Its card was held back until someone asks for it."

    def deputies_for(self, reviewer: str) -> list[str]:
        return sorted(absences.possible_deputies(self.config, reviewer, self.away.keys()))

    def deserted_desks_of(self, reviewer: str) -> list[str]:
        return absences.deserted_desks(self.config, reviewer, self.away.keys())


def presence_of(core: Core) -> Presence:
    now = core.database.now()
    with core.database.read() as connection:
        return Presence(core.config, now, absences.current(connection, now))


def go_away(core: Core, reviewer: Actor, back_on: date, deputy: str | None) -> list[str]:
    """Until that day begins. Returns the desks that are left with nobody."""
    until = core.config.working_hours.start_of(back_on)
    with core.database.write() as transaction:
        return absences.begin(core.config, transaction, reviewer, until, deputy)


def come_back(core: Core, reviewer: Actor) -> None:
    with core.database.write() as transaction:
        absences.end(transaction, reviewer)
