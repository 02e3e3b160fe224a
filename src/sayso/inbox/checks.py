"""Checks an approval's conditions against the records, the thread and the chat as they are now."""

from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import Connection

from sayso.channels import chats
from sayso.desk.record import RecordSource, SourceUnavailable
from sayso.desk.sources import Match, Sources
from sayso.gate.approval import Broken, Conditions, RecordCondition, Unreachable
from sayso.gate.status import Status
from sayso.inbox import threads
from sayso.inbox.stored import Kind

FACTS_CHANGED = Broken(Status.SUPERSEDED, "facts_changed")
NEWER_MAIL = Broken(Status.SUPERSEDED, "newer_mail")
ALREADY_ANSWERED = Broken(Status.CANCELLED, "already_answered")


def record_condition(sources: Sources, match: Match) -> RecordCondition:
    """Return the condition that a card is signed with: the record as it is now."""
    record, saved_at = match.record, None
    with suppress(SourceUnavailable):  # The next check reports it.
        extent = sources.by_name[match.source].extent()
        saved_at = int(extent.saved_at.timestamp()) if extent and extent.saved_at else None
    return RecordCondition(
        source=match.source,
        request_id=record.id,
        facts=record.facts,
        contacts=record.contacts,
        beside=tuple(name for name in sources.by_name if name != match.source),
        saved_at=saved_at,
    )


class StoredChecks:
    """Tells the gate whether the conditions of an approval still hold."""

    def __init__(self, sources: Mapping[str, RecordSource]) -> None:
        self._sources = sources

    def record(
        self, condition: RecordCondition, *, fresh: bool = True
    ) -> Broken | Unreachable | None:
        """Look the record up again. None if it is unchanged and still the only match."""
        names = (condition.source, *condition.beside)
        if not all(name in self._sources for name in names):
            return FACTS_CHANGED
        try:
            now = [
                (name, record.id, record.facts, record.contacts)
                for name in names
                for record in self._sources[name].lookup(condition.request_id, fresh=fresh)
            ]
        except SourceUnavailable as error:
            return Unreachable(str(error))
        then = (condition.source, condition.request_id, condition.facts, condition.contacts)
        return None if now == [then] else FACTS_CHANGED

    def news(self, connection: Connection, conditions: Conditions) -> Broken | None:
        """Look for a newer message or a colleague's answer. None if there is neither."""
        if conditions.chat:
            return chats.broken_condition(connection, conditions.chat)
        if thread := conditions.thread:
            for kind, broken in ((Kind.COLLEAGUE, ALREADY_ANSWERED), (Kind.PERSON, NEWER_MAIL)):
                if threads.with_contacts(
                    connection, thread.key, kind, thread.contacts, thread.newest
                ):
                    return broken
        return None
