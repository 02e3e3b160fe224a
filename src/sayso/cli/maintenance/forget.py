"""Erases one person: what they wrote, what was written to them, and whatever names them."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Column, Select, Table, select, tuple_

from sayso import disk
from sayso.cli.maintenance import archive
from sayso.cli.maintenance.backup import explaining_failures
from sayso.cli.maintenance.forget_settings import erase_in_settings
from sayso.cli.maintenance.person import Person
from sayso.cli.maintenance.restore import SET_ASIDE, SET_ASIDE_BACKUP, load
from sayso.config import Config
from sayso.config.schema import sqlite_url
from sayso.desk.reasons import Outcome, Reason
from sayso.errors import SaysoError
from sayso.gate import audit, queries
from sayso.gate.actor import CONSOLE
from sayso.gate.approval import Approval
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import IN_FLIGHT, OPEN, UNCLAIMED, Status
from sayso.inbox import conversations, erasure, tasks
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.reopen import follow_approval
from sayso.inbox.services import Services
from sayso.inbox.stored import Kind
from sayso.store import AnyRow, Database, Transaction
from sayso.store.compaction import compact
from sayso.store.migrate import open_database, revisions
from sayso.store.tables import (
    DRAFT_IS_KEPT,
    MESSAGE_IS_KEPT,
    acquaintances,
    alerts,
    approvals,
    bodies,
    callbacks,
    files,
    health,
    ignored_senders,
    inbound,
    lessons,
    messages,
    notes,
    request_keys,
    thread_links,
    turns,
    uploads,
    webhook_posts,
)
from sayso.store.tables import conversation_lines as lines
from sayso.store.tables import conversations as chats
from sayso.store.tables import tasks as task_rows

_WORKING_PREFIX = ".rewriting-"

_LARGE_ROWS = 10  # Each may hold many megabytes.
_DELETED_IF_NAMED = (
    acquaintances,
    callbacks,
    request_keys,
    thread_links,
    ignored_senders,
    lessons,
    notes,
    webhook_posts,
)
_REDACTED_IF_NAMED = ((alerts, "message"), (health, "problem"), (task_rows, "detail"))


@dataclass
class Forgotten:
    erased: Counter[str] = field(default_factory=Counter)
    cancelled: int = 0
    left: dict[str, str] = field(default_factory=dict)  # What is not erased yet, and why.
    partly_searched: int = 0  # Mails and files that could not be unpacked whole.
    copies: int = 0  # Databases that restores had set aside, and in which they are erased too.


def forget(services: Services, address: str) -> Forgotten:
    """Erases a person in the database. It is safe to repeat, and to run beside the server."""
    person = Person(address, services.config)
    return _Forgetting(services.database, services.state_machine, person).run()


def forget_in_copies(config: Config, address: str, result: Forgotten) -> None:
    """Erases a person in the databases that restores have set aside, and adds to `result`.

    Close the database first, since a copy may be a hard link to it.
    """
    person = Person(address, config)

    def erase(database: Database) -> None:
        _Forgetting(database, StateMachine([follow_approval]), person, is_in_use=False).run()

    for copy in _copies_in(config.state_dir):
        try:
            _rewrite(copy, erase)
            result.copies += 1
        except SaysoError as error:
            fix = "A restore set it aside: delete it if you can spare it."
            result.left[str(copy)] = f"{error} {fix}"


class _Forgetting:
    """Erases one person in one database.

    While the database is in use, a send in flight or another person's open question makes the
    erasure wait. In a copy nothing will ever be settled, so nothing waits.
    """

    def __init__(
        self,
        database: Database,
        state_machine: StateMachine,
        person: Person,
        *,
        is_in_use: bool = True,
    ) -> None:
        self._database, self._state_machine = database, state_machine
        self._person, self._is_in_use = person, is_in_use
        self._conversations: set[str] = set()  # Those that have been erased.
        self.result = Forgotten()

    def run(self) -> Forgotten:
        # Mail first: a reply that is cancelled alone would post its mail to the chats as a stop.
        self.erase_mail()
        self.erase_drafts()
        self.erase_sent_copies()
        self.erase_chats()
        self.erase_turns()
        self.erase_traces()
        with self._database.write() as transaction:
            self.result.erased += erase_in_settings(transaction, self._person, self._conversations)
            audit.record(transaction, CONSOLE, "person.forgotten", "person", **self.result.erased)
        self.result.partly_searched = self._person.partly_searched
        return self.result

    def erase_mail(self) -> None:
        query = select(messages, bodies.c.raw, bodies.c.reading, inbound.c.facts, inbound.c.note)
        query = query.outerjoin(bodies, bodies.c.message_seq == messages.c.seq)
        query = query.outerjoin(inbound, inbound.c.seq == messages.c.seq)
        for page in _pages(self._database, query, messages.c.seq, size=_LARGE_ROWS):
            for message in filter(self._is_in_mail, page):
                with self._database.write() as transaction:
                    self._erase_message(transaction, message)

    def erase_drafts(self) -> None:
        naming = {
            row.sha256
            for row in self._rows_naming_them(files, _LARGE_ROWS) + self._rows_naming_them(uploads)
        }
        for page in _pages(self._database, select(approvals).where(DRAFT_IS_KEPT), approvals.c.seq):
            for row in page:
                if self._is_in_draft(row) or any(each in row.attachments for each in naming):
                    with self._database.write() as transaction:
                        found = queries.find(transaction.connection, approvals.c.seq == row.seq)
                        self._end_and_erase(transaction, found)
        for digest in naming:
            with self._database.write() as transaction:
                transaction.connection.execute(uploads.delete().filter_by(sha256=digest))
                erasure.drop_files(transaction.connection, [digest])

    def erase_sent_copies(self) -> None:
        """Erases the Sent copies of erased drafts. A copy need not show the Bcc that named them."""
        query = select(messages).join(approvals, approvals.c.id == messages.c.approval_id)
        query = query.where(MESSAGE_IS_KEPT, ~DRAFT_IS_KEPT)
        for page in _pages(self._database, query, messages.c.seq):
            for message in page:
                with self._database.write() as transaction:
                    self._erase_message(transaction, message)

    def erase_chats(self) -> None:
        person, key = self._person, (chats.c.account, chats.c.recipient_id)
        theirs = {
            (chat.account, chat.recipient_id)
            for page in _pages(self._database, select(chats), *key)
            for chat in page
            if chat.recipient_id == person.address or person.is_named_in(chat.label)
        }
        for page in _pages(self._database, select(lines), lines.c.seq):
            if seqs := [
                line.seq
                for line in page
                if (line.account, line.recipient_id) in theirs or person.is_named_in(tuple(line))
            ]:
                with self._database.write() as transaction:
                    erasure.erase_lines(transaction, seqs)
                self.result.erased["chat lines"] += len(seqs)
        for account, recipient_id in theirs:
            with self._database.write() as transaction:
                chat = chats.delete().filter_by(account=account, recipient_id=recipient_id)
                transaction.connection.execute(chat)

    def erase_turns(self) -> None:
        """Deletes whole assistant conversations, since later turns may omit the address."""
        for conversation_id in {turn.conversation_id for turn in self._rows_naming_them(turns)}:
            with self._database.write() as transaction:
                gone = turns.delete().filter_by(conversation_id=conversation_id)
                self.result.erased["turns"] += transaction.connection.execute(gone).rowcount

    def erase_traces(self) -> None:
        for table in _DELETED_IF_NAMED:
            for row in self._rows_naming_them(table):
                with self._database.write() as transaction:
                    transaction.connection.execute(table.delete().filter_by(**_key(table, row)))
        for table, column in _REDACTED_IF_NAMED:
            for row in self._rows_naming_them(table):
                redacted = {column: self._person.redact(getattr(row, column) or "")}
                with self._database.write() as transaction:
                    update = table.update().filter_by(**_key(table, row))
                    transaction.connection.execute(update.values(redacted))

    def _rows_naming_them(self, table: Table, size: int = 200) -> list[AnyRow]:
        person = self._person
        return [
            row
            for page in _pages(self._database, select(table), *table.primary_key, size=size)
            for row in page
            if person.is_named_in(tuple(row)) or row._mapping.get("recipient") == person.address
        ]

    def _is_in_mail(self, message: AnyRow) -> bool:
        person = self._person
        return person.is_named_in(tuple(message)) or person.is_named_in_json(message.reading)

    def _is_in_draft(self, row: AnyRow) -> bool:
        person = self._person
        as_json = (row.details, row.conditions, row.attachments, row.message_text)
        return (
            row.recipient_id == person.address
            or person.is_named_in(tuple(row))
            or any(map(person.is_named_in_json, as_json))
            # As a file, since a tool's text is often JSON in turn, with escapes of its own.
            or person.is_named_in(json.dumps(row.result, ensure_ascii=False).encode())
        )

    def _erase_message(self, transaction: Transaction, message: AnyRow) -> None:
        connection, person = transaction.connection, self._person
        if message.kind == Kind.UNPARSED and self._is_in_use:
            why = "The server has not read it yet. Start Sayso."
            self.result.left[f"{message.mailbox}: {message.provider_id}"] = why
            return
        for conversation in conversations.find(connection, inbound.c.seq == message.seq):
            if not self._close(transaction, conversation):
                return
            conversations.update(transaction, conversation, request_id=None)
            self._conversations.add(conversation.id)
            replies = queries.find(connection, approvals.c.inbound_id == conversation.id)
            self._end_and_erase(transaction, replies)
        erasure.erase_mail(transaction, [message.seq], CONSOLE)
        ids = {
            # With its text gone, a mail that is not parsed yet never could be.
            "kind": Kind.DUPLICATE if message.kind == Kind.UNPARSED else message.kind,
            "message_id": None if person.is_named_in(message.message_id) else message.message_id,
            "parents": [each for each in message.parents or () if not person.is_named_in(each)],
        }
        connection.execute(messages.update().filter_by(seq=message.seq).values(ids))
        self.result.erased["mails"] += 1

    def _close(self, transaction: Transaction, conversation: Conversation) -> bool:
        """Closes a conversation.

        Returns False if it must stay open, and notes why in the result.
        """
        connection = transaction.connection
        head = conversations.get(connection, conversation.joined_to or "") or conversation
        reply = queries.get(connection, head.approval_id or "")
        is_open = head.is_unsettled or head.is_open_stop or (reply and reply.status in OPEN)
        promised = [each for each in tasks.of(connection, head) if each.is_unfinished]
        if not (is_open or promised):
            return True
        if reply and reply.status in IN_FLIGHT and self._is_in_use:
            self.result.left[conversation.id] = f"Its reply {reply.id} may be on its way."
            return False
        askers = {
            each.customer
            for each in conversations.find(connection, conversations.with_merged(head))
        }
        is_theirs = {self._person.has(each) for each in askers if each} == {True}
        if self._is_in_use and not is_theirs:
            why = "It names them, and someone else still awaits its answer."
            self.result.left[conversation.id] = why
            return False
        for task in promised:
            tasks.end(transaction, task, tasks.State.DROPPED, CONSOLE)
        if is_open:
            self._end_and_erase(transaction, [reply] if reply else [])
            _mark_handled(transaction, conversations.get(connection, head.id) or head)
        return True

    def _end_and_erase(self, transaction: Transaction, drafts: Collection[Approval]) -> None:
        for each in drafts:
            if each.status in UNCLAIMED:
                self._state_machine.move(
                    transaction, each, Status.CANCELLED, CONSOLE, reason="forgotten"
                )
                self.result.cancelled += 1
            elif each.status in IN_FLIGHT and self._is_in_use:
                self.result.left[each.id] = "It may be on its way. Settle it on its card."
            elif each.status in IN_FLIGHT:  # As sent, since that can never make it leave twice.
                self._state_machine.move(
                    transaction, each, Status.SENT, CONSOLE, reason="forgotten"
                )
        if count := erasure.erase_drafts(transaction, [each.id for each in drafts], CONSOLE):
            self.result.erased["drafts"] += count


def _mark_handled(transaction: Transaction, conversation: Conversation) -> None:
    conversations.set_result(
        transaction,
        conversation,
        stage=Stage.DONE,
        lease_id=None,
        outcome=Outcome.MANUAL_REVIEW,
        reasons=conversation.reasons or [Reason.UNREADABLE],
        handled_by="sayso forget",
        handled_at=transaction.now,
    )
    audit.record(transaction, CONSOLE, "mail.handled", conversation.id)


def _key(table: Table, row: AnyRow) -> dict[str, object]:
    return {column.name: row._mapping[column] for column in table.primary_key}


def _pages(
    database: Database, query: Select[Any], *key: Column[Any], size: int = 200
) -> Iterator[list[AnyRow]]:
    """Yields all rows in the order of `key`, which the query must select.

    It reads a page at a time, and holds no lock in between.
    """
    page = query = query.order_by(*key).limit(size)
    while True:
        with database.read() as connection:
            rows = list(connection.execute(page))
        if not rows:
            return
        yield rows
        page = query.where(tuple_(*key) > tuple(rows[-1]._mapping[each] for each in key))


def _copies_in(state_dir: Path) -> list[Path]:
    files = (path for path in state_dir.glob(f"{SET_ASIDE}*/[!.]*") if path.is_file())
    return sorted(path for path in files if not path.name.endswith(disk.SQLITE_SIDE_FILES))


def _rewrite(copy: Path, erase: Callable[[Database], None]) -> None:
    """Erases in a duplicate and swaps it in, so that a failure leaves the copy as it was."""
    for leftover in copy.parent.glob(f"{_WORKING_PREFIX}*"):  # Of a run that was killed.
        shutil.rmtree(leftover)
    with (
        explaining_failures("It is as it was."),
        TemporaryDirectory(prefix=_WORKING_PREFIX, dir=copy.parent) as folder,
    ):
        file = Path(folder) / copy.name
        if copy.name == SET_ASIDE_BACKUP:
            _rewrite_backup(copy, file, erase)
        else:
            _rewrite_sqlite(copy, file, erase)
        file.chmod(0o600)
        for side in disk.with_side_files(copy)[1:]:
            side.unlink(missing_ok=True)
        file.replace(copy)
    disk.sync_folder(copy.parent)


def _rewrite_sqlite(copy: Path, file: Path, erase: Callable[[Database], None]) -> None:
    for path in filter(Path.exists, disk.with_side_files(copy)):
        shutil.copy(path, file.parent)
    with closing(open_database(sqlite_url(file))) as database:
        erase(database)
        if not compact(database, at_any_size=True):
            raise SaysoError("The disk has no room to rewrite it.")


def _rewrite_backup(copy: Path, file: Path, erase: Callable[[Database], None]) -> None:
    loaded = Database(sqlite_url(file.with_suffix(".db")))
    with closing(loaded), archive.opened(copy) as old:
        with loaded.write() as transaction:
            load(transaction.connection, old)
        erase(loaded)
        manifest = archive.Manifest(revision=revisions()[-1], made_at=old.manifest.made_at)
        with file.open("wb") as new, loaded.snapshot() as connection:
            archive.write(new, manifest, connection, old.keys, old.files)
