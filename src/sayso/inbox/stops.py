"""What a person can do with a mail that stopped. None of it sends: a reply is a new draft."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from sayso.desk.decision import Desk
from sayso.desk.guesses import Guess
from sayso.desk.reasons import CLASSIFIER_REASONS, Outcome, Reason, lacks_a_number
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import conflict, forbidden, not_found
from sayso.inbox import closing, conversations, corrections, replies, waiting
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.corrections import Correction
from sayso.inbox.replies import ReplyText
from sayso.inbox.services import Services
from sayso.store import Transaction


def can_be_acted_on(conversation: Conversation) -> bool:
    """Say whether it has stopped or waits for its card. A handled stop can still be answered."""
    is_ours = conversation.outcome is Outcome.MANUAL_REVIEW or conversation.is_waiting
    return is_ours and not conversation.joined_to and not conversation.is_erased


def may_be_overruled(conversation: Conversation) -> bool:
    """Say whether the classifier alone stopped it."""
    return bool(conversation.reasons) and CLASSIFIER_REASONS.issuperset(conversation.reasons)


class Stops:
    """Carries out a reviewer's actions, after checking that they may.

    `sayso.review.stop_actions` lists how each is offered in the API, pages, chats and terminal.
    """

    def __init__(self, services: Services) -> None:
        self._services = services

    def get(self, conversation_id: str, actor: Actor) -> Conversation:
        with self._services.database.read() as connection:
            return self._readable(connection, conversation_id, actor)

    def may_act(self, conversation: Conversation, actor: Actor) -> bool:
        return self._decides_for(conversation.mailbox, actor)

    def saved_replies(self, conversation: Conversation) -> list[str]:
        desk = self._services.desks.get(conversation.mailbox)
        return list(desk.settings.saved_replies) if desk else []

    def mark_handled(self, conversation_id: str, actor: Actor) -> None:
        with self._acting(conversation_id, actor) as (transaction, conversation):
            closing.close(transaction, conversation, actor.name, actor)

    def mark_all_handled(self, conversation_ids: Iterable[str], actor: Actor) -> int:
        """Mark those that still need a person as handled, and return how many."""
        count = 0
        with self._services.database.write() as transaction:
            for conversation_id in conversation_ids:
                conversation = self._decidable(transaction.connection, conversation_id, actor)
                if conversation.needs_a_person:
                    closing.close(transaction, conversation, actor.name, actor)
                    count += 1
        return count

    def take(self, conversation_id: str, actor: Actor) -> None:
        """Tell the team that this reviewer has the stop. It locks nobody out."""
        with self._acting(conversation_id, actor, "mail.taken") as (transaction, conversation):
            conversations.update(transaction, conversation, taken_by=actor.name)

    def release(self, conversation_id: str, actor: Actor) -> None:
        with self._acting(conversation_id, actor, "mail.released") as (transaction, conversation):
            conversations.update(transaction, conversation, taken_by=None)

    def run_again(self, conversation_id: str, actor: Actor) -> None:
        """Have the desk judge the mail again or, if a person's text expired, bring that back."""
        seen = self.get(conversation_id, actor)
        reply = replies.carried_text(self._services, seen)
        with self._acting(conversation_id, actor, "mail.rerun") as (transaction, conversation):
            if reply and conversation.approval_id == seen.approval_id:
                replies.add_card(self._services, transaction, conversation, actor, reply)
            else:
                self._require_desk(conversation)
                conversations.start_over(transaction, conversation, attention=Attention.WANTED)

    def only_asks_for_status(self, conversation_id: str, actor: Actor) -> None:
        """Overrule the classifier, and count that as a correction."""
        with self._acting(conversation_id, actor, "mail.overruled") as (transaction, conversation):
            self._require_desk(conversation)
            if not may_be_overruled(conversation):
                problem = "More than the classifier stopped this mail."
                raise conflict("other_reasons", problem, "Write your own reply.")
            corrections.record(transaction, conversation, Correction.STATUS_ONLY, actor)
            chosen = Guess(requests=("status",)).model_dump()
            self._decide_again(transaction, conversation, chosen=chosen, overruled_by=actor.name)

    def pick_record(self, conversation_id: str, actor: Actor, record_id: str) -> None:
        """Have the desk judge the mail as if it had named that record."""
        acting = self._acting(conversation_id, actor, "mail.record_picked")
        with acting as (transaction, conversation):
            self._require_desk(conversation)
            listed = [each.id for each in conversation.choices]
            if not (lacks_a_number(conversation.reasons) and record_id in listed):
                raise conflict("not_offered", "This is not one of the sender's listed records.")
            self._decide_again(transaction, conversation, picked_id=record_id, picked_by=actor.name)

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
            conversation = self._decidable(transaction.connection, conversation_id, actor)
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
            conversation = self._decidable(transaction.connection, conversation_id, actor)
            if not can_be_acted_on(conversation):
                raise conflict("not_stopped", "This mail is not waiting for a person any more.")
            if action:
                audit.record(transaction, actor, action, conversation.id)
            yield transaction, conversation

    def _decidable(
        self, connection: Connection, conversation_id: str, actor: Actor
    ) -> Conversation:
        conversation = self._readable(connection, conversation_id, actor)
        desk = self._services.config.desk_of(conversation.mailbox)
        self._services.policy.require_approver(actor, conversation.mailbox, desk)
        return conversation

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

    def _require_desk(self, conversation: Conversation) -> Desk:
        if conversation.mailbox not in self._services.desks:
            raise conflict("no_desk", "This mailbox has no desk any more.", "Write your own reply.")
        return self._services.desks[conversation.mailbox]
