"""Answers a general question with the passages of the help pages that were picked for it."""

from sayso.desk.playbooks.part import Part, Policy, Voice
from sayso.desk.playbooks.request import Request, Stop
from sayso.desk.reasons import Reason


def answer(request: Request, say: Voice) -> Part | Stop:
    if not request.passages:
        return Stop(Reason.NO_ANSWER)
    told = Part()
    for passage in request.passages:
        # An answer such as "Yes, we do" makes no sense without its heading.
        heading = passage.heading
        lead_in = say("question.under", heading=heading) if heading else say("question.answer")
        told += say.quote(Policy(passage.text, passage.language, passage), lead_in)
    return told
