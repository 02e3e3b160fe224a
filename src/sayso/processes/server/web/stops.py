"""The buttons on a mail's page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal
from sayso.inbox.stops import Stops
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.mail import mail_page
from sayso.processes.server.web.render import page_of, see
from sayso.processes.server.web.session import FormText, Submitter

router = APIRouter(prefix="/mail/{id}")


@dataclass(frozen=True)
class _Press:
    id: str
    request: Request
    services: TheServices
    reviewer: Submitter

    @property
    def stops(self) -> Stops:
        return self.services.stops

    def does(
        self, action: Callable[[str, Actor], object], then: str = "/mail/{id}", typed: str = ""
    ) -> Response:
        """It leads to the card, if the action made one."""
        try:
            result = action(self.id, self.reviewer)
        except Refusal as refusal:  # The mail comes back as it is now, with what they had typed.
            return mail_page(self.request, self.services, self.id, self.reviewer, refusal, typed)
        return see(page_of(result) if isinstance(result, Approval) else then.format(id=self.id))


Press = Annotated[_Press, Depends()]

_RESULT = "/mail/{id}/result"


@router.post("/pick")
def pick_record(press: Press, request_id: FormText) -> Response:
    return press.does(partial(press.stops.pick_record, record_id=request_id), _RESULT)


@router.post("/rerun")
def run_again(press: Press) -> Response:
    return press.does(press.stops.run_again, _RESULT)


@router.post("/status-only")
def only_asks_for_status(press: Press) -> Response:
    return press.does(press.stops.only_asks_for_status, _RESULT)


@router.post("/make-card")
def make_card(press: Press) -> Response:
    return press.does(press.stops.make_card, _RESULT)


@router.post("/ask-for-number")
def ask_for_number(press: Press) -> Response:
    return press.does(press.stops.ask_for_number)


@router.post("/saved-reply")
def use_saved_reply(press: Press, name: FormText) -> Response:
    return press.does(partial(press.stops.use_saved_reply, name=name))


@router.post("/reply")
def write_reply(press: Press, message_text: FormText = "") -> Response:
    return press.does(partial(press.stops.write_reply, text=message_text), typed=message_text)


@router.post("/handled")
def mark_handled(press: Press) -> Response:
    return press.does(press.stops.mark_handled, "/next?done=last-handled")


@router.post("/take")
def take(press: Press) -> Response:
    return press.does(press.stops.take)


@router.post("/release")
def release(press: Press) -> Response:
    return press.does(press.stops.release)


@router.post("/second-issue")
def report_second_issue(press: Press) -> Response:
    return press.does(press.stops.report_second_issue, "/mail/{id}?done=second-issue")


@router.post("/ignore-sender")
def ignore_sender(press: Press) -> Response:
    return press.does(press.stops.ignore_sender)


@router.post("/unignore")
def stop_ignoring(press: Press) -> Response:
    def undo(conversation_id: str, reviewer: Actor) -> None:
        conversation = press.stops.get(conversation_id, reviewer)
        press.stops.stop_ignoring(
            conversation.mailbox, press.stops.author_of(conversation), reviewer
        )

    return press.does(undo, _RESULT)
