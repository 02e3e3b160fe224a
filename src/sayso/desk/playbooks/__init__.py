"""The playbooks: one for each type of request that a desk can answer.

Each is a function from a checked request to its part of the reply, or to a stop. This module calls
those that a mail needs, and has their parts joined into one letter.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import partial

from sayso.config.playbooks import ABOUT_ORDERS, WITHOUT_A_RECORD, RefundSettings
from sayso.config.schema import DeskSettings
from sayso.desk.classification import IN_PLAIN_WORDS, REQUEST_TYPES, RequestType
from sayso.desk.playbooks import (
    address_change,
    cancel,
    damaged,
    invoice,
    letter,
    question,
    refund,
    refund_status,
    returns,
    status,
    thanks,
)
from sayso.desk.playbooks.order import Order, read_order
from sayso.desk.playbooks.part import Part, Voice, paragraph
from sayso.desk.playbooks.progress import dispatch, tracking
from sayso.desk.playbooks.request import Reply, Request, Stop, Task
from sayso.desk.reasons import Reason
from sayso.desk.record import Record, Sale
from sayso.desk.replies import MissingFact, Replies, adds_nothing
from sayso.desk.stages import Stage
from sayso.errors import ConfigError

# No one reply can grant both, or it is not clear which of them the customer would rather have.
_AT_ODDS: tuple[tuple[RequestType, RequestType], ...] = (
    ("cancel", "address_change"),
    ("cancel", "damaged"),
    ("address_change", "return"),
    ("address_change", "exchange"),
    ("address_change", "damaged"),
)
_IN_A_LETTER: tuple[RequestType, ...] = (
    "status",
    "cancel",
    "address_change",
    "damaged",
    "return",
    "exchange",
    "refund_status",
    "invoice",
)


def needs_a_record(types: Iterable[RequestType]) -> bool:
    return not WITHOUT_A_RECORD.issuperset(types)


class Playbooks:
    """The playbooks that one desk has switched on."""

    def __init__(self, settings: DeskSettings, replies: Replies) -> None:
        self.enabled = frozenset(each for each in REQUEST_TYPES if each in settings.playbooks)
        self._settings = settings
        self._replies = replies

    def answer(self, request: Request) -> Reply | Stop:
        """One reply to all that a mail asks for, without the mailbox's signature."""
        if not (request.types and self.enabled.issuperset(request.types)):
            return Stop(Reason.OUT_OF_SCOPE)
        for one, other in _AT_ODDS:
            if one in request.types and other in request.types:
                asks = f"{IN_PLAIN_WORDS[one]} and {IN_PLAIN_WORDS[other]}"
                return Stop(Reason.NEEDS_JUDGEMENT, f"It looks like both {asks}.")
        return self._write(request, partial(self._letter, request))

    def confirm(self, tasks: tuple[Task, ...], request: Request) -> Reply | Stop:
        """The reply that says that these steps are taken. The record or a person has said so."""
        return self._write(request, partial(self._update, tasks, request))

    def stage_of(self, record: Record, today: date) -> Stage:
        """How far an order has come, with the owner's `stages` taken into account."""
        return read_order(record, self._settings, today).stage

    def sale_of(self, record: Record, today: date) -> Sale:
        return read_order(record, self._settings, today).sale

    def are_orders(self, records: Iterable[Record], today: date) -> bool:
        """Whether these are a shop's orders. An office cancels things too, but has no goods."""
        orders = (read_order(each, self._settings, today) for each in records)
        has_goods = not self.enabled.isdisjoint(ABOUT_ORDERS - {"cancel"})
        return has_goods or any(each.is_of_a_shop for each in orders)

    def is_shown_done(self, task: Task, record: Record, today: date) -> bool:
        """Whether the record shows the step that the task is about."""
        return self._is_shown_done(task, read_order(record, self._settings, today))

    def _is_shown_done(self, task: Task, order: Order) -> bool:
        match task.kind:
            case "status":
                return status.is_shown_done(order)
            case "cancel":
                return cancel.is_shown_done(order)
            case "address_change":
                return address_change.is_shown_done(task, order)
            case "damaged":
                return damaged.is_shown_done(order)
            case "refund_status" if not task.action:
                return refund_status.is_shown_done(order)
        return refund.is_shown_done(task, order)

    def _write(self, request: Request, write: Callable[[Voice], Reply | Stop]) -> Reply | Stop:
        try:
            say = Voice(self._replies, request, self._settings.language)
            reply = write(say)
        except MissingFact as error:
            return Stop(Reason.MISSING_FACT, str(error))
        except ConfigError as error:  # The owner's wording was edited since it was checked.
            return Stop(Reason.DRAFT_FAILED, str(error))
        return reply if isinstance(reply, Stop) else replace(reply, phrases=say.said)

    def _letter(self, request: Request, say: Voice) -> Reply | Stop:
        if request.types == ("thanks",):
            line = thanks.answer(request, say)
            greeting = letter.Frame(say("letter.greeting"))
            return line if isinstance(line, Stop) else greeting.around(line)
        order = self._order(request) if needs_a_record(request.types) else None
        if needs_a_record(request.types) and not order:
            return Stop(Reason.MISSING_REQUEST_ID)
        body = _joined(self._parts(request, order, say))
        if isinstance(body, Stop):
            return body
        frame = letter.our_frame(order, say)
        if order and request.types == ("status",) and not order.is_overtaken:
            frame, body = self._reworded(request, order, say) or (frame, body)
        return letter.never_sent(request, frame, body, say)

    def _parts(self, request: Request, order: Order | None, say: Voice) -> Iterator[Part | Stop]:
        answered_too = damaged.ALSO_ANSWERS if "damaged" in request.types else ()
        for each in _IN_A_LETTER:
            if order and each in request.types and each not in answered_too:
                yield self._part(each, request, order, say)
        if "question" in request.types:
            yield question.answer(request, say)

    def _part(self, name: RequestType, request: Request, order: Order, say: Voice) -> Part | Stop:
        settings = self._settings.playbooks
        match name:
            case "status":
                return status.answer(request, order, settings[name], say)
            case "cancel":
                days = settings["return"].within_days if "return" in settings else None
                return cancel.answer(request, order, settings[name], days, say)
            case "address_change" if changed := self._changed_as_asked(request, order):
                return address_change.confirm(changed, order, say)
            case "address_change":
                return address_change.answer(request, order, settings[name], say)
            case "damaged":
                return damaged.answer(request, order, settings[name], say)
            case "return" | "exchange":
                return returns.answer(name, request, order, settings[name], say)
            case "refund_status":
                return refund_status.answer(request, order, settings[name], say)
        return invoice.answer(order, say)

    def _changed_as_asked(self, request: Request, order: Order) -> Task | None:
        """The task for the mail's new address, if an action has set that by now."""
        asked = ("address_change", request.address.strip())
        made = (each for each in request.tried if each.action and (each.kind, each.detail) == asked)
        return next((each for each in made if self._is_shown_done(each, order)), None)

    def _update(self, tasks: tuple[Task, ...], request: Request, say: Voice) -> Reply | Stop:
        if not (order := self._order(request)):
            return Stop(Reason.NO_MATCHING_RECORD)
        body = _joined(self._confirmation(task, request, order, say) for task in tasks)
        if isinstance(body, Stop):
            return body
        return letter.our_frame(order, say, "letter.update").around(body)

    def _confirmation(self, task: Task, request: Request, order: Order, say: Voice) -> Part | Stop:
        match task.kind:
            case "status":
                return status.confirm(request, order, say)
            case "cancel":
                return cancel.confirm(refund.as_confirmed(task, order), say)
            case "address_change":
                return address_change.confirm(task, order, say)
            case "damaged":
                return damaged.confirm(order, say)
            case "refund_status" | "refund":
                settings = self._settings.playbooks.get("refund_status", RefundSettings())
                refunded = refund.as_confirmed(task, order)
                return refund_status.confirm(request, refunded, settings, say)

    def _reworded(
        self, request: Request, order: Order, say: Voice
    ) -> tuple[letter.Frame, Part] | None:
        """A status reply in an LLM's or the owner's words, with what those leave unsaid."""
        late = status.lateness(request.today, order, self._settings.playbooks["status"], say)
        if request.wording and adds_nothing(request.wording, request.language):
            sent = paragraph(dispatch(order.details, say) if order.has_left else "")
            outlook = late if late.tasks else status.estimate(request.today, order, say)
            return letter.frame_of(request.wording, say), sent + tracking(order, say) + outlook
        template = self._replies.template(request.language)
        return (letter.frame_of(template, say), late) if template else None

    def _order(self, request: Request) -> Order | None:
        return read_order(request.record, self._settings, request.today) if request.record else None


def _joined(parts: Iterable[Part | Stop]) -> Part | Stop:
    """All the parts as one, or the first stop: a card handles every request or none."""
    body = Part()
    for part in parts:
        if isinstance(part, Stop):
            return part
        body += part
    return body
