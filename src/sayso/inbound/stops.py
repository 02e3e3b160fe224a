"""What a person can do with a mail that stopped. None of it sends: a reply is a new draft."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from sayso.core import Core
from sayso.desk.decision import Desk
from sayso.desk.reasons import OF_THE_CLASSIFIER, Outcome, Reason, lacks_a_number
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import conflict, forbidden, not_found
from sayso.inbound import closing, corrections, ignoring, items, replying, waiting
from sayso.inbound.corrections import Correction
from sayso.inbound.items import Attention, Item, Stage
from sayso.inbound.replying import Words
from sayso.store import Transaction


def can_be_acted_on(item: Item) -> bool:
    is_ours = item.outcome is Outcome.MANUAL_REVIEW or item.stage is Stage.WAITING
    return is_ours and not item.joined_to and not item.is_erased


def may_be_overruled(item: Item) -> bool:
    return bool(item.reasons) and OF_THE_CLASSIFIER.issuperset(item.reasons)


class Stops:
    def __init__(self, core: Core) -> None:
        self._core = core

    def get(self, item_id: str, actor: Actor) -> Item:
        with self._core.database.read() as connection:
            return self._readable(connection, item_id, actor)

    def may_act(self, item: Item, actor: Actor) -> bool:
        return self._decides_for(item.mailbox, actor)

    def saved_replies(self, item: Item) -> list[str]:
        desk = self._core.desks.get(item.mailbox)
        return list(desk.settings.saved_replies) if desk else []

    def mark_handled(self, item_id: str, actor: Actor) -> None:
        with self._acting(item_id, actor) as (transaction, item):
            closing.close(transaction, item, actor.name, actor)

    def mark_all_handled(self, item_ids: Iterable[str], actor: Actor) -> int:
        """Passes over those that have moved on meanwhile. Returns how many it marked."""
        count = 0
        with self._core.database.write() as transaction:
            for item_id in item_ids:
                if (item := self._decidable(transaction.connection, item_id, actor)).needs_a_person:
                    closing.close(transaction, item, actor.name, actor)
                    count += 1
        return count

    def take(self, item_id: str, actor: Actor) -> None:
        """It tells the team, and locks nobody out."""
        with self._acting(item_id, actor, "mail.taken") as (transaction, item):
            items.update(transaction, item, taken_by=actor.name)

    def release(self, item_id: str, actor: Actor) -> None:
        with self._acting(item_id, actor, "mail.released") as (transaction, item):
            items.update(transaction, item, taken_by=None)

    def run_again(self, item_id: str, actor: Actor) -> None:
        """Has the desk judge the mail again or, if a person's words expired, brings them back."""
        seen = self.get(item_id, actor)
        words = replying.carried_words(self._core, seen)
        with self._acting(item_id, actor, "mail.rerun") as (transaction, item):
            if words and item.approval_id == seen.approval_id:
                replying.add_card(self._core, transaction, item, actor, words)
            else:
                self._desk(item)
                items.start_over(transaction, item, attention=Attention.WANTED)

    def only_asks_for_status(self, item_id: str, actor: Actor) -> None:
        with self._acting(item_id, actor, "mail.overruled") as (transaction, item):
            self._desk(item)
            if not may_be_overruled(item):
                problem = "More than the classifier stopped this mail."
                raise conflict("other_reasons", problem, "Write your own reply.")
            corrections.record(transaction, item, Correction.STATUS_ONLY, actor)
            self._decide_again(transaction, item, overruled_by=actor.name)

    def pick_record(self, item_id: str, actor: Actor, record_id: str) -> None:
        """The desk then judges the mail as if it had named that record."""
        with self._acting(item_id, actor, "mail.record_picked") as (transaction, item):
            self._desk(item)
            if not (
                lacks_a_number(item.reasons) and record_id in (each.id for each in item.choices)
            ):
                raise conflict("not_offered", "This is not one of the sender's listed records.")
            self._decide_again(transaction, item, picked_id=record_id, picked_by=actor.name)

    def write_reply(self, item_id: str, actor: Actor, text: str) -> Approval:
        return self._reply(item_id, actor, Words(text))

    def ask_for_number(self, item_id: str, actor: Actor) -> Approval:
        item = self.get(item_id, actor)
        desk = self._desk(item)
        text = desk.replies.question(desk.language_of(item.answer))
        return self._reply(item_id, actor, Words(text, ask_for_number=True))

    def use_saved_reply(self, item_id: str, actor: Actor, name: str) -> Approval:
        item = self.get(item_id, actor)
        words = replying.saved_words(self._core, self._desk(item), item, name)
        return self._reply(item_id, actor, words)

    def make_card(self, item_id: str, actor: Actor) -> None:
        """For a mail that waits for its card, or whose card has aged while it was held back."""
        with self._core.database.write() as transaction:
            item = self._decidable(transaction.connection, item_id, actor)
            waiting.make_card(self._core, transaction, item, actor)

    def draft_all_again(self, actor: Actor) -> int:
        """Fresh cards for all that has expired or waits for one, and is still unanswered."""
        mailboxes = [each for each in self._core.desks if self._decides_for(each, actor)]
        with self._core.database.read() as connection:
            found = waiting.without_a_card(connection, mailboxes)
        for item in found:
            waiting.draft_again(self._core, item, actor)
        return len(found)

    def report_second_issue(self, item_id: str, actor: Actor) -> None:
        """Of a mail whose card has been rejected."""
        with self._acting(item_id, actor, "mail.corrected") as (transaction, item):
            if Reason.DRAFT_REJECTED not in item.reasons:
                raise conflict("not_rejected", "Its card was not rejected.", "Reject it first.")
            corrections.record(transaction, item, Correction.SECOND_ISSUE, actor)

    def ignore_sender(self, item_id: str, actor: Actor) -> None:
        with self._acting(item_id, actor) as (transaction, item):
            own = self._core.config.mailboxes[item.mailbox]
            author = ignoring.author_of(transaction.connection, item)
            if not author or author in (*own.own_addresses, *own.form_senders):
                raise conflict("no_sender", "Other people's mail would be ignored along with it.")
            ignoring.ignore(transaction, item.mailbox, author, actor)

    def author_of(self, item: Item) -> str:
        """The address that "Ignore this sender" is about."""
        with self._core.database.read() as connection:
            return ignoring.author_of(connection, item)

    def stop_ignoring(self, mailbox: str, address: str, actor: Actor) -> int:
        self._core.policy.require_approver(actor, mailbox, self._core.config.desk_of(mailbox))
        with self._core.database.write() as transaction:
            return ignoring.undo(transaction, mailbox, address, actor)

    def _reply(self, item_id: str, actor: Actor, words: Words) -> Approval:
        with self._acting(item_id, actor, "mail.reply_written") as (transaction, item):
            return replying.add_card(self._core, transaction, item, actor, words)

    def _decide_again(self, transaction: Transaction, item: Item, **values: str) -> None:
        items.send_back(transaction, item, Stage.DECIDE, attention=Attention.WANTED, **values)

    @contextmanager
    def _acting(
        self, item_id: str, actor: Actor, action: str | None = None
    ) -> Iterator[tuple[Transaction, Item]]:
        with self._core.database.write() as transaction:
            item = self._decidable(transaction.connection, item_id, actor)
            if not can_be_acted_on(item):
                raise conflict("not_stopped", "This mail is not waiting for a person any more.")
            if action:
                audit.record(transaction, actor, action, item.id)
            yield transaction, item

    def _decidable(self, connection: Connection, item_id: str, actor: Actor) -> Item:
        item = self._readable(connection, item_id, actor)
        desk = self._core.config.desk_of(item.mailbox)
        self._core.policy.require_approver(actor, item.mailbox, desk)
        return item

    def _readable(self, connection: Connection, item_id: str, actor: Actor) -> Item:
        item = items.get(connection, item_id)
        if item is None:
            raise not_found("mail")
        if not self._core.policy.owns(actor, item.mailbox):
            raise forbidden("Only the owners of its mailbox may see this mail.")
        return item

    def _decides_for(self, mailbox: str, actor: Actor) -> bool:
        return self._core.policy.may_decide(actor, mailbox, self._core.config.desk_of(mailbox))

    def _desk(self, item: Item) -> Desk:
        if item.mailbox not in self._core.desks:
            raise conflict("no_desk", "This mailbox has no desk any more.", "Write your own reply.")
        return self._core.desks[item.mailbox]
