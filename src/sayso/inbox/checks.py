"""Checks an approval's conditions against the records, the desk, the thread and the chat."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path

from sqlalchemy import Connection

from sayso.channels import chats
from sayso.channels.channel import Context
from sayso.channels.mcp import catalog
from sayso.desk.decision import Decision, Desk
from sayso.desk.proof import Proven
from sayso.desk.record import Record, RecordSource, SourceUnavailable
from sayso.desk.sources import Match, Sources
from sayso.gate.approval import (
    ActionCondition,
    Broken,
    Challenge,
    Conditions,
    DeskCondition,
    QuotedPassage,
    RecordCondition,
    Unreachable,
)
from sayso.gate.status import Status
from sayso.inbox import threads
from sayso.inbox.stored import Kind

FACTS_CHANGED = Broken(Status.SUPERSEDED, "facts_changed")
FURTHER_RECORD = Broken(Status.SUPERSEDED, "further_record")
PASSAGE_CHANGED = Broken(Status.SUPERSEDED, "passage_changed")
FILE_CHANGED = Broken(Status.SUPERSEDED, "file_changed")
PLAYBOOK_OFF = Broken(Status.SUPERSEDED, "playbook_off")
NO_DESK = Broken(Status.CANCELLED, "no_desk")  # Nobody is left to make the card afresh.
TOOL_CHANGED = Broken(Status.CANCELLED, "tool_changed")
ACTIONS_CHANGED = Broken(Status.SUPERSEDED, "actions_changed")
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
        details=record.details.as_text(),
        contacts=record.contacts,
        beside=tuple(name for name in sources.by_name if name != match.source),
        saved_at=saved_at,
    )


def digest_of_sale(record: Record) -> str:
    return sha256(repr(record.sale).encode()).hexdigest()


def conditions_of(desk: Desk, decision: Decision, sender: str) -> Conditions:
    """Return all that a desk's draft rests on, apart from its thread."""
    record = record_condition(desk.sources, decision.match) if decision.match else None
    if record and decision.found_among:
        record = record.model_copy(update={"sender": sender, "found_among": decision.found_among})
    passages = tuple(
        QuotedPassage(key=each.key, page=each.page, heading=each.heading)
        for each in decision.passages
    )
    return Conditions(
        record=record,
        desk=DeskCondition(
            mailbox=desk.settings.mailbox,
            playbooks=decision.playbooks,
            passages=passages,
            files={each.path: sha256(each.content).hexdigest() for each in decision.files},
            challenge=decision.proof if isinstance(decision.proof, Challenge) else None,
            proven_by=decision.proof.how if isinstance(decision.proof, Proven) else "",
        ),
    )


class StoredChecks:
    """Tells the gate whether the conditions of an approval still hold."""

    def __init__(
        self, context: Context, sources: Mapping[str, RecordSource], desks: Mapping[str, Desk]
    ) -> None:
        self._context = context
        self._sources = sources
        self._desks = desks  # By mailbox.

    def sources(self, conditions: Conditions, *, fresh: bool = True) -> Broken | Unreachable | None:
        """Ask the desk, its help pages, records and tools again. None if all is as signed."""
        if conditions.tool and not catalog.is_unchanged(self._context, conditions.tool):
            return TOOL_CHANGED
        try:
            record, action = conditions.record, conditions.action
            broken = self._desk(conditions.desk, action) if conditions.desk else None
            return broken or (self._record(record, action, fresh) if record else None)
        except SourceUnavailable as error:
            return Unreachable(str(error))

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

    def _desk(self, condition: DeskCondition, action: ActionCondition | None) -> Broken | None:
        desk = self._desks.get(condition.mailbox)
        if desk is None:
            return NO_DESK
        if not desk.playbooks.enabled.issuperset(condition.playbooks):
            return PLAYBOOK_OFF
        if action and not (desk.system and desk.system.version == action.settings):
            return ACTIONS_CHANGED
        if any(_digest_of(Path(path)) != signed for path, signed in condition.files.items()):
            return FILE_CHANGED
        quoted = {each.key for each in condition.passages}
        return PASSAGE_CHANGED if quoted and quoted - desk.help_pages.passages().keys() else None

    def _record(
        self, condition: RecordCondition, action: ActionCondition | None, fresh: bool
    ) -> Broken | None:
        names = (condition.source, *condition.beside)
        if not all(name in self._sources for name in names):
            return FACTS_CHANGED
        if condition.sender:
            sources = Sources({name: self._sources[name] for name in names})
            theirs = sources.all_of(condition.sender, fresh=fresh)
            if theirs is None or any(each.id not in condition.found_among for each in theirs):
                return FURTHER_RECORD
        is_as_signed = [
            name == condition.source
            and _is_unchanged(record, condition)
            and (action is None or action.sale == digest_of_sale(record))
            for name in names
            for record in self._sources[name].lookup(condition.request_id, fresh=fresh)
        ]
        return None if is_as_signed == [True] else FACTS_CHANGED


def _digest_of(path: Path) -> str | None:
    """Return a file's SHA-256, or None if it has gone from a folder that is still there."""
    try:
        if path.parent.is_dir() and not path.is_file():
            return None
        stat = path.stat()
        return _read_digest(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as error:
        raise SourceUnavailable(f"Cannot read the invoice {path}: {error.strerror}.") from None


@lru_cache(maxsize=1000)  # A waiting card is checked every few seconds.
def _read_digest(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _is_unchanged(record: Record, signed: RecordCondition) -> bool:
    now = (record.id, record.facts, record.contacts)
    has_the_details = signed.details.items() <= record.details.as_text().items()
    return now == (signed.request_id, signed.facts, signed.contacts) and has_the_details
