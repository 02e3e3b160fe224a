"""What a person can do with a stop or a task. None of it sends: a reply is a new draft."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256

from sqlalchemy import Connection

from sayso.desk.decision import Desk
from sayso.desk.guesses import Guess
from sayso.desk.reasons import CLASSIFIER_REASONS, Outcome, Reason
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal, conflict, forbidden, not_found
from sayso.gate.status import UNCLAIMED
from sayso.inbox import (
    closing,
    confirmations,
    conversations,
    corrections,
    picks,
    replies,
    tasks,
    waiting,
)
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.corrections import Correction
from sayso.inbox.decide import decision_for
from sayso.inbox.reopen import UNANSWERED
from sayso.inbox.replies import ReplyText
from sayso.inbox.services import Services
from sayso.inbox.tasks import TASK_DONE, TASK_DROPPED, State, Task
from sayso.store import Transaction


def can_be_acted_on(conversation: Conversation) -> bool:
    """Say whether it has stopped or waits for its card. A handled stop can still be answered."""
    is_ours = conversation.outcome is Outcome.MANUAL_REVIEW or conversation.is_waiting
    return is_ours and not conversation.joined_to and not conversation.is_erased


def may_be_overruled(conversation: Conversation) -> bool:
    """Say whether the classifier alone stopped it."""
    reasons = () if conversation.is_confirming else conversation.reasons
    return bool(reasons) and CLASSIFIER_REASONS.issuperset(reasons)


def may_close_unanswered(conversation: Conversation) -> bool:
    """Say whether it is only a thank-you."""
    taken_for = conversation.playbooks or conversation.requests
    return taken_for == ("thanks",) and not conversation.joined_to


def key_of(guess: Guess) -> str:
    """Return what a button calls a guess by. It changes with all that its card would rest on."""
    return sha256(guess.model_dump_json().encode()).hexdigest()[:8]


class Stops:
    """Carries out a reviewer's actions, after checking that they may.

    `sayso.review.stop_actions` lists how each is offered in the API, pages, chats and terminal.
    """

    def __init__(self, services: Services) -> None:
        self._services = services

    def get(self, conversation_id: str, actor: Actor) -> Conversation:
        with self._services.database.read() as connection:
            return self._readable(connection, conversation_id, actor)

    def decidable(self, connection: Connection, conversation_id: str, actor: Actor) -> Conversation:
        """Return a conversation, or refuse an actor who may not decide it."""
        conversation = self._readable(connection, conversation_id, actor)
        desk = self._services.config.desk_of(conversation.mailbox)
        self._services.policy.require_approver(actor, conversation.mailbox, desk)
        return conversation

    def may_act(self, conversation: Conversation, actor: Actor) -> bool:
        return self._decides_for(conversation.mailbox, actor)

    def saved_replies(self, conversation: Conversation) -> list[str]:
        desk = self._services.desks.get(conversation.mailbox)
        return list(desk.settings.saved_replies) if desk else []

    def mark_handled(self, conversation_id: str, actor: Actor) -> None:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            closing.close(transaction, conversation, actor.name, actor)

    def mark_all_handled(self, conversation_ids: Iterable[str], actor: Actor) -> int:
        """Mark those that still need a person as handled, but no confirmation. Returns how many."""
        count = 0
        with self._services.database.write() as transaction:
            for conversation_id in conversation_ids:
                conversation = self.decidable(transaction.connection, conversation_id, actor)
                if conversation.needs_a_person and not conversation.is_confirming:
                    closing.close(transaction, conversation, actor.name, actor)
                    count += 1
        return count

    def close_unanswered(self, conversation_id: str, actor: Actor) -> None:
        """Close a thank-you, and end the card that would have returned it."""
        with self._services.database.write() as transaction:
            conversation = self.decidable(transaction.connection, conversation_id, actor)
            card = queries.get(transaction.connection, conversation.approval_id or "")
            has_card = card and card.status in UNCLAIMED
            if not (
                may_close_unanswered(conversation) and (has_card or conversation.needs_a_person)
            ):
                raise conflict("not_a_thank_you", "This is no thank-you that waits for its reply.")
            if card and has_card:
                self._services.state_machine.withdraw(transaction, card, UNANSWERED, actor)
            closing.close(transaction, conversation, actor.name, actor)

    def finish_task(self, task_id: str, actor: Actor) -> Task:
        """Take a person's word that a task is done, and have its confirmation's card made."""
        with self._services.database.write() as transaction:
            task, conversation = self._task(transaction.connection, task_id, actor)
            if task.state is State.DROPPED:
                raise conflict("task_closed", "This task was dropped. No confirmation is made.")
            if task.state is State.OPEN:
                self._require_desk(conversation, "Drop the task, and tell the customer yourself.")
                tasks.end(transaction, task, State.DONE, actor)
                state_machine = self._services.state_machine
                confirmations.begin_if_due(state_machine, transaction, conversation.id, actor)
                tasks.withdraw_action(state_machine, transaction, task, TASK_DONE, actor)
            return tasks.get(transaction.connection, task_id) or task

    def drop_task(self, task_id: str, actor: Actor) -> Task:
        """Close a task with no confirmation."""
        with self._services.database.write() as transaction:
            task, _ = self._task(transaction.connection, task_id, actor)
            if task.state is State.CLOSED:
                fix = "Reject its confirmation if that should not leave."
                raise conflict("task_closed", "This task is done already.", fix)
            if task.is_unfinished:
                tasks.end(transaction, task, State.DROPPED, actor)
                state_machine = self._services.state_machine
                tasks.withdraw_action(state_machine, transaction, task, TASK_DROPPED, actor)
            return tasks.get(transaction.connection, task_id) or task

    def run_again(self, conversation_id: str, actor: Actor) -> None:
        """Have the desk judge the mail again or, if a person's text expired, bring that back."""
        seen = self.get(conversation_id, actor)
        reply = replies.carried_text(self._services, seen)
        with self._acting(conversation_id, actor, "mail.rerun") as (transaction, conversation):
            if reply and conversation.approval_id == seen.approval_id:
                replies.add_card(self._services, transaction, conversation, actor, reply)
            else:
                self._require_desk(conversation)
                tasks.allow_another_try(transaction, conversation)
                conversations.start_over(transaction, conversation, attention=Attention.WANTED)

    def choose(self, conversation_id: str, actor: Actor, key: str) -> None:
        """Have the card of an offered guess made, after the desk's checks. It teaches nothing."""
        with self._acting(conversation_id, actor) as (_, seen):
            self._require_desk(seen)
        guess = next((each for each in seen.guesses if key_of(each) == key), None)
        if guess is None:
            raise _guess_changed()
        decision = decision_for(self._services, replace(seen, chosen=guess))
        if Reason.LOOKUP_FAILED in decision.reasons:
            raise conflict("lookup_failed", Reason.LOOKUP_FAILED.words, "Try again in a moment.")
        with self._acting(conversation_id, actor) as (transaction, conversation):
            if decision.draft and guess in conversation.guesses:
                audit.record(transaction, actor, "mail.overruled", conversation.id)
                self._take_for(transaction, conversation, guess, actor)
                return
            audit.record(transaction, actor, "mail.rerun", conversation.id)  # For fresh guesses.
            conversations.start_over(transaction, conversation, attention=Attention.WANTED)
        raise _guess_changed()

    def only_asks_for_status(self, conversation_id: str, actor: Actor) -> None:
        """Overrule the classifier, and count that as a correction."""
        with self._acting(conversation_id, actor, "mail.overruled") as (transaction, conversation):
            self._require_desk(conversation)
            if not may_be_overruled(conversation):
                problem = "More than the classifier stopped this mail."
                raise conflict("other_reasons", problem, "Write your own reply.")
            corrections.record(transaction, conversation, Correction.STATUS_ONLY, actor)
            self._take_for(transaction, conversation, Guess(requests=("status",)), actor)

    def pick_record(self, conversation_id: str, actor: Actor, typed: str) -> None:
        """Have the desk judge the mail as if it had named that record of its sender's."""
        with self._services.database.read() as connection:
            seen = self.decidable(connection, conversation_id, actor)
        record_id = picks.id_of(self._require_desk(seen), seen, typed)
        with self._services.database.write() as transaction:
            conversation = self.decidable(transaction.connection, conversation_id, actor)
            picks.pick(self._services, transaction, conversation, actor, record_id)

    def write_reply(self, conversation_id: str, actor: Actor, text: str) -> Approval:
        return self._reply(conversation_id, actor, ReplyText(text))

    def ask_for_number(self, conversation_id: str, actor: Actor) -> Approval:
        conversation = self.get(conversation_id, actor)
        desk = self._require_desk(conversation)
        text = desk.replies.question(desk.language_of(conversation.answer))
        return self._reply(conversation_id, actor, ReplyText(text, ask_for_number=True))

    def use_saved_reply(self, conversation_id: str, actor: Actor, name: str) -> Approval:
        conversation = self.get(conversation_id, actor)
        reply = replies.saved_text(
            self._services, self._require_desk(conversation), conversation, name
        )
        return self._reply(conversation_id, actor, reply)

    def make_card(self, conversation_id: str, actor: Actor) -> None:
        """Have a card made for a mail that waits for one, or whose card aged while held back."""
        with self._services.database.write() as transaction:
            conversation = self.decidable(transaction.connection, conversation_id, actor)
            waiting.make_card(self._services, transaction, conversation, actor)

    def draft_all_again(self, actor: Actor) -> int:
        """Make fresh cards for all mail whose card has expired or is put off. Returns how many."""
        mailboxes = [each for each in self._services.desks if self._decides_for(each, actor)]
        with self._services.database.read() as connection:
            found = waiting.without_a_card(connection, mailboxes)
        for conversation in found:
            waiting.draft_again(self._services, conversation, actor)
        return len(found)

    def report_second_issue(self, conversation_id: str, actor: Actor) -> None:
        """Count a rejected card as a correction: the classifier missed a second issue."""
        with self._acting(conversation_id, actor, "mail.corrected") as (transaction, conversation):
            if Reason.DRAFT_REJECTED not in conversation.reasons:
                raise conflict("not_rejected", "Its card was not rejected.", "Reject it first.")
            corrections.record(transaction, conversation, Correction.SECOND_ISSUE, actor)

    def ignore_sender(self, conversation_id: str, actor: Actor) -> None:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            own = self._services.config.mailboxes[conversation.mailbox]
            author = closing.author_of(transaction.connection, conversation)
            if not author or author in (*own.own_addresses, *own.form_senders):
                raise conflict("no_sender", "Other people's mail would be ignored along with it.")
            closing.ignore_sender(transaction, conversation.mailbox, author, actor)

    def author_of(self, conversation: Conversation) -> str:
        """Return the address that "Ignore this sender" is about."""
        with self._services.database.read() as connection:
            return closing.author_of(connection, conversation)

    def stop_ignoring(self, mailbox: str, address: str, actor: Actor) -> int:
        self._services.policy.require_approver(
            actor, mailbox, self._services.config.desk_of(mailbox)
        )
        with self._services.database.write() as transaction:
            return closing.stop_ignoring(transaction, mailbox, address, actor)

    def stop_ignoring_author(self, conversation_id: str, actor: Actor) -> int:
        """Undo `ignore_sender`. Returns how many mails are judged again."""
        conversation = self.get(conversation_id, actor)
        return self.stop_ignoring(conversation.mailbox, self.author_of(conversation), actor)

    def _reply(self, conversation_id: str, actor: Actor, reply: ReplyText) -> Approval:
        with self._acting(conversation_id, actor, "mail.reply_written") as (
            transaction,
            conversation,
        ):
            return replies.add_card(self._services, transaction, conversation, actor, reply)

    def _take_for(
        self, transaction: Transaction, conversation: Conversation, guess: Guess, actor: Actor
    ) -> None:
        """Have the desk answer a mail as a reviewer reads it. A part leaves the rest its tasks."""
        is_a_part = set(guess.requests) < set(conversation.requests)
        asked = conversation.requests if is_a_part else guess.requests
        tasks.drop_unasked(transaction, conversation, asked, actor, guess.request_id)
        chosen = guess.model_dump()
        self._decide_again(transaction, conversation, chosen=chosen, overruled_by=actor.name)

    def _decide_again(
        self, transaction: Transaction, conversation: Conversation, **values: object
    ) -> None:
        conversations.send_back(
            transaction, conversation, Stage.DECIDE, attention=Attention.WANTED, **values
        )

    @contextmanager
    def _acting(
        self, conversation_id: str, actor: Actor, action: str | None = None
    ) -> Iterator[tuple[Transaction, Conversation]]:
        """Open a transaction on a stop that the actor may act on, and log `action` in it."""
        with self._services.database.write() as transaction:
            conversation = self.decidable(transaction.connection, conversation_id, actor)
            if not can_be_acted_on(conversation):
                raise conflict("not_stopped", "This mail is not waiting for a person any more.")
            if action:
                audit.record(transaction, actor, action, conversation.id)
            yield transaction, conversation

    def _task(
        self, connection: Connection, task_id: str, actor: Actor
    ) -> tuple[Task, Conversation]:
        task = tasks.get(connection, task_id)
        if task is None:
            raise not_found("task")
        return task, self.decidable(connection, task.inbound_id, actor)

    def _readable(self, connection: Connection, conversation_id: str, actor: Actor) -> Conversation:
        conversation = conversations.get(connection, conversation_id)
        if conversation is None:
            raise not_found("mail")
        if not self._services.policy.owns(actor, conversation.mailbox):
            raise forbidden("Only the owners of its mailbox may see this mail.")
        return conversation

    def _decides_for(self, mailbox: str, actor: Actor) -> bool:
        return self._services.policy.may_decide(
            actor, mailbox, self._services.config.desk_of(mailbox)
        )

    def _require_desk(self, conversation: Conversation, fix: str = "Write your own reply.") -> Desk:
        if conversation.mailbox not in self._services.desks:
            raise conflict("no_desk", "This mailbox has no desk any more.", fix)
        return self._services.desks[conversation.mailbox]


def _guess_changed() -> Refusal:
    problem = "The mail, its record or the help pages have changed since this was offered."
    return conflict("guess_changed", problem, "Look at the mail again.")
