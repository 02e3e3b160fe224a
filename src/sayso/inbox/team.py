"""How reviewers share out and put off their work: assigning, snoozing and private notes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.refusal import conflict, malformed
from sayso.inbox import conversations, notes, snooze
from sayso.inbox.conversations import Conversation
from sayso.inbox.notes import Note
from sayso.inbox.services import Services
from sayso.inbox.stops import Stops
from sayso.store import Transaction

LONGEST_SNOOZE = timedelta(days=90)


class Team:
    """Carries these out for a reviewer who may decide the mail.

    What is done to a mail that has been merged is done to the conversation that stands for it.
    """

    def __init__(self, services: Services, stops: Stops) -> None:
        self._services = services
        self._stops = stops

    def deciders_of(self, mailbox: str) -> list[str]:
        """List the reviewers to whom a mailbox's mail can be assigned."""
        config = self._services.config
        return sorted(config.approvers_of(mailbox, config.desk_of(mailbox)))

    def assign(self, conversation_id: str, actor: Actor, assignee: str | None) -> None:
        """Say who deals with a conversation, or that nobody does. It locks nobody out."""
        with self._acting(conversation_id, actor) as (transaction, conversation):
            _require_unfinished(transaction, conversation)
            deciders = self.deciders_of(conversation.mailbox)
            if assignee is not None and assignee not in deciders:
                problem = "A mail is assigned to a reviewer who may decide it."
                fix = f"Name one of: {', '.join(deciders)}."
                raise malformed("assignee", "invalid_value", problem, fix)
            if assignee != conversation.taken_by:
                conversations.update(transaction, conversation, taken_by=assignee)
                action = "mail.taken" if assignee else "mail.released"
                other = None if assignee == actor.name else assignee
                audit.record(transaction, actor, action, conversation.id, to=other)

    def take(self, conversation_id: str, actor: Actor) -> None:
        self.assign(conversation_id, actor, actor.name)

    def release(self, conversation_id: str, actor: Actor) -> None:
        self.assign(conversation_id, actor, None)

    def snooze(self, conversation_id: str, actor: Actor, until: datetime) -> None:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            _require_unfinished(transaction, conversation)
            if not transaction.now < until <= transaction.now + LONGEST_SNOOZE:
                problem = f"A snooze ends in the future, and within {LONGEST_SNOOZE.days} days."
                raise malformed("until", "invalid_value", problem, "Choose another time.")
            if conversation.id != conversation_id:  # They would put off a mail that they never saw.
                raise conflict("newer_mail", "The customer has written again.", "Read that first.")
            if until != conversation.snoozed_until:
                snooze.begin(transaction, conversation, until, actor)

    def wake(self, conversation_id: str, actor: Actor) -> None:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            snooze.wake(transaction, conversation, actor)

    def notes_on(self, conversation_id: str, actor: Actor) -> list[Note]:
        """List a conversation's notes, for anyone who may read its mail."""
        mail = self._stops.get(conversation_id, actor)
        with self._services.database.read() as connection:
            return notes.of(connection, conversations.standing_for(connection, mail))

    def add_note(self, conversation_id: str, actor: Actor, text: str) -> Note:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            return notes.add(transaction, conversation, actor.name, text)

    def delete_note(self, conversation_id: str, actor: Actor, note_id: int) -> None:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            notes.delete(transaction, conversation, actor.name, note_id)

    @contextmanager
    def _acting(
        self, conversation_id: str, actor: Actor
    ) -> Iterator[tuple[Transaction, Conversation]]:
        with self._services.database.write() as transaction:
            mail = self._stops.decidable(transaction.connection, conversation_id, actor)
            yield transaction, conversations.standing_for(transaction.connection, mail)


def _require_unfinished(transaction: Transaction, conversation: Conversation) -> None:
    if not conversations.is_unfinished(transaction.connection, conversation):
        raise conflict("not_stopped", "This mail is not waiting for a person any more.")
