"""How a card, a stop notice or a task should look in a chat now."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from itertools import chain, islice

from sayso.gate import audit, queries
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.status import OPEN, Status
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.tasks import Task
from sayso.review.card import Card, card_of
from sayso.review.chat import buttons, render
from sayso.review.chat.adapter import ChatAdapter, Span, Spans, split
from sayso.review.chat.buttons import Action, Rows, row
from sayso.review.chat.standing import Stop
from sayso.review.diff import diff_of
from sayso.review.notice import notice_of
from sayso.review.refunds import offers_a_refund
from sayso.review.situation import situation_of
from sayso.review.stop_actions import StopAction
from sayso.review.tasks import to_do_of

MAX_CARD_PARTS = 50
MAX_NOTICE_PARTS = 4  # Any stranger can cause a notice.
_ROOM_FOR_STATE = 1000
_ON_ITS_WAY = (Status.APPROVED, Status.SENDING, Status.SENT)

_TOO_LONG = Span("\nThis is too long for a chat. Read it and decide in the browser.")
_NO_LINK = Span("\nFor a link that opens on a phone, run `sayso address` on the server.")
_CHANGED = Span("This is no longer the stored message. It cannot be approved.", "bold")
_TASK_CHANGED = Span("This task has changed. It follows as a new message.", "bold")


@dataclass(frozen=True)
class View:
    """A card or a notice as a chat should show it: a body in parts, its state, and buttons."""

    parts: tuple[Spans, ...]
    summary: Spans  # Stands above the state where the parts do not.
    state: Spans
    rows: Rows
    is_live: bool

    @property
    def actions(self) -> list[Action | StopAction]:
        return buttons.actions_in(self.rows)


def card_view(
    services: ServerServices,
    adapter: ChatAdapter,
    approval: Approval,
    shown_hash: str,
    successor: Approval | None = None,
) -> View:
    """Lay a card out. `shown_hash` is the hash of the draft that the chat has shown.

    It also tells of a `successor` that the chat has no card for, such as an edit that was sent from
    the browser in one tap.
    """
    card, zone = card_of(services, approval), services.config.working_hours.zone
    rows = buttons.of_card(services, approval)
    with services.database.read() as connection:
        history = audit.history(connection, [approval.id])
        conversation = conversations.get(connection, approval.inbound_id or "")
    summary = Span("Card: ", "bold"), *render.about(approval)
    link = _browser_link(services, f"/cards/{approval.id}")
    if approval.draft.digest() != shown_hash:
        return View((), summary, (_CHANGED, *link), (), is_live=False)
    state = _card_state(card, history, conversation, zone)
    if successor and successor.approved_by:
        state += (Span(f"\nIts new version: {_outcome(successor)}", "bold"),)
    edit = diff_of(services, approval) if approval.edited_by else None
    refund = _refund_link(services, approval.inbound_id) if card.may_refund else ()
    body = render.card_body(card, edit, zone, services.config.server)
    parts = _parts(adapter, chain(body, refund), MAX_CARD_PARTS)
    if not parts:
        state += (_TOO_LONG,)
        rows = buttons.without_approve(rows)
    is_live = (successor or approval).status in OPEN or bool(rows and approval.inbound_id)
    return View(parts, summary, (*state, *link), rows, is_live)


def notice_view(
    services: ServerServices, adapter: ChatAdapter, stop: Stop, *, is_latest: bool
) -> View:
    """Lay a stop notice out. Only the notice of a conversation's latest stop has buttons."""
    conversation = stop.conversation
    situation = situation_of(services, conversation)
    body = partial(render.notice_body, notice_of(services, conversation), situation)
    may_refund = services.refunds.may_refund(conversation)
    refund = _refund_link(services, conversation.id) if may_refund else ()
    parts = _parts(adapter, chain(body(), refund), MAX_NOTICE_PARTS) or _parts(
        adapter, chain(body(with_mail=False), refund), MAX_NOTICE_PARTS
    )
    rows = buttons.of_notice(situation) if is_latest else ()
    link = _browser_link(services, f"/mail/{conversation.id}")
    with services.database.read() as connection:
        reply = queries.get(connection, conversation.approval_id or "")
    words = notice_state(stop, services.config.working_hours.zone, is_latest=is_latest)
    if is_latest and reply and reply.status in _ON_ITS_WAY and not conversation.is_open_stop:
        words = f"Answered. {_outcome(reply)}"
    state = Span(words, "bold"), *link
    summary = Span("Stopped: ", "bold"), render.brief(conversation.subject)
    return View(parts, summary, state, rows, is_live=is_latest and conversation.is_open_stop)


def task_view(services: ServerServices, adapter: ChatAdapter, task: Task, version: str) -> View:
    """Lay a task out. `version` is that of the task which the chat has shown."""
    to_do = to_do_of(task)
    summary = Span("Task: ", "bold"), render.brief(to_do.title, 200)
    link = _browser_link(services, f"/mail/{task.inbound_id}")
    if to_do.version != version:
        return View((), summary, (_TASK_CHANGED, *link), (), is_live=False)
    refund = _refund_link(services, task.inbound_id) if offers_a_refund(services, task) else ()
    parts = _parts(adapter, chain(render.task_body(to_do), refund), MAX_NOTICE_PARTS)
    rows = (row(Action.TASK_DONE), row(Action.DROP_TASK)) if to_do.is_open else ()
    with services.database.read() as connection:
        mail = conversations.get(connection, task.inbound_id) if to_do.is_open else None
    words = [to_do.state, *(_who_has(mail, services.config.working_hours.zone) if mail else ())]
    return View(parts, summary, (Span(" ".join(words), "bold"), *link), rows, task.is_unfinished)


def notice_state(stop: Stop, zone: tzinfo, *, is_latest: bool) -> str:
    """Say in words what has become of a stop."""
    conversation = stop.conversation
    if conversation.handled_by:
        return _handled(conversation)
    if conversation.joined_to:
        return "They wrote again, and both mails are judged together."
    if conversation.has_ignored_sender and is_latest:
        by = stop.done_by("mail.ignored") or "a reviewer"
        return f"Ignored by {by}, as is all further mail from this sender. Nothing was sent."
    if not (conversation.is_open_stop and is_latest):
        return "This stop is over. What came of it follows as a new message."
    corrector = stop.done_by("mail.corrected")
    noted = [f"{corrector} noted a second issue."] if corrector else []
    return " ".join(
        ["Waiting for a person. Nothing has been sent.", *noted, *_who_has(conversation, zone)]
    )


def _handled(conversation: Conversation) -> str:
    return f"Marked handled by {conversation.handled_by}."


def _who_has(conversation: Conversation, zone: tzinfo) -> Iterator[str]:
    """Say whose a waiting mail is, and until when it is put off."""
    if conversation.taken_by:
        yield f"Taken by {conversation.taken_by}."
    if conversation.snoozed_until:
        yield f"Snoozed until {render.when(conversation.snoozed_until, zone)}."


def _outcome(approval: Approval) -> str:
    approver = f" Approved by {approval.approved_by}." if approval.approved_by else ""
    return f"{state_in_words(approval)}{approver}"


def _card_state(
    card: Card, history: list[audit.Entry], conversation: Conversation | None, zone: tzinfo
) -> Spans:
    approval, words = card.approval, [_outcome(card.approval)]
    moves = [entry for entry in history if entry.action == f"approval.{approval.status}"]
    kind, _, name = moves[-1].actor.partition(":") if moves else ("", "", "")
    if kind == "reviewer" and approval.status not in (Status.PENDING, Status.APPROVED):
        words.append(f"Decided by {name}.")
    if card.searching_until:
        until = render.when(card.searching_until, zone)
        waits = "It may still be under way" if approval.draft.is_action else "Sayso keeps looking"
        words.append(f"{waits} until {until}.")
    if conversation and conversation.approval_id == approval.id:
        stands_for_a_stop = approval.status is Status.EXPIRED
        if stands_for_a_stop and conversation.handled_by:
            words.append(_handled(conversation))
        elif approval.status is Status.PENDING or (stands_for_a_stop and conversation.is_open_stop):
            words += _who_has(conversation, zone)
    note = (Span("\n"), render.brief(card.note, 120)) if card.note else ()
    advice = (Span("\n"), render.brief(card.advice, 220)) if card.advice else ()
    result = render.result(card.result) if card.result else ()
    return Span(" ".join(words), "bold"), *advice, *note, *result


def _refund_link(services: ServerServices, conversation_id: str | None) -> Spans:
    path = f"/mail/{conversation_id}/refund"
    return render.page_link("Start a refund", services.config.server, path)


def _browser_link(services: ServerServices, path: str) -> Spans:
    """Link to a page or, where a phone could not follow, name it and say how to get links."""
    if services.config.server.is_reachable_by_phone:
        return render.page_link("In the browser", services.config.server, path)
    return Span("\nIn the browser: "), Span(path, "value"), _NO_LINK


def _parts(adapter: ChatAdapter, body: Iterable[Span], most: int) -> tuple[Spans, ...]:
    """Split a body into messages. None at all if it needs over `most`: it is never cut."""
    spelled = (Span(adapter.spell(span.text), span.style) for span in body)
    parts = tuple(islice(split(spelled, adapter.limit - _ROOM_FOR_STATE), most + 1))
    return parts if len(parts) <= most else ()
