"""Each part that Sayso depends on, and how it is doing. Nothing is contacted to find out: this is
what the processes have noted in the database."""

from sayso.gate.actor import Actor
from sayso.office import Office
from sayso.review import sign_ins
from sayso.review.troubles import Trouble
from sayso.server.diagnosis import accounts, machinery
from sayso.server.diagnosis.part import Notes, Part
from sayso.store import health


def connections_of(office: Office, reviewer: Actor, found: list[Trouble]) -> dict[str, list[Part]]:
    """By heading, and only what this reviewer may see."""
    grants = sign_ins.grants_of(office, reviewer)
    chats = sign_ins.chat_accounts_of(office, reviewer)
    with office.database.read() as connection:
        troubles = {each.name: each for each in found}
        notes = Notes(office, connection, reviewer, health.reports(connection), troubles)
        groups = {
            "Mailboxes": accounts.mailboxes(notes, grants),
            "Other accounts": accounts.other_accounts(notes, grants),
            "Records": accounts.record_sources(notes, grants),
            "Review bots": machinery.bots(notes, chats),
            "Models": machinery.models(notes),
            "Processes": machinery.processes(notes),
        }
        return {heading: parts for heading, group in groups.items() if (parts := list(group))}
