"""Answers a thank-you with a line, once a thread."""

from sayso.desk.playbooks.part import Part, Voice, paragraph
from sayso.desk.playbooks.request import Request, Stop
from sayso.desk.reasons import Reason


def answer(request: Request, say: Voice) -> Part | Stop:
    if request.was_thanked:
        return Stop(Reason.ALREADY_THANKED)
    return paragraph(say("thanks.reply"))
