"""Answers a new delivery address. Only a person changes it, so before dispatch it opens a task."""

import re
from itertools import pairwise

from sayso.config.playbooks import ChangeSettings
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Voice, note, paragraph
from sayso.desk.playbooks.progress import progress
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.stages import Stage
from sayso.text import unaccented


def answer(request: Request, order: Order, settings: ChangeSettings, say: Voice) -> Part | Stop:
    if order.stage is Stage.UNKNOWN:
        return order.unknown_stage()
    if order.has_ended:
        return order.misfit("for a new address")
    if order.stage in (Stage.SHIPPED, Stage.DELIVERED):
        return progress(order, say) + _too_late(order, settings, say)
    if not (address := request.address.strip()):
        # The task comes first all the same, or the order may leave while the customer answers.
        asked = paragraph(say("address_change.which")) + Part(tasks=(Task("address_change"),))
        warning = note("Sayso found no whole address in the mail, so the reply asks for it.")
        return progress(order, say) + asked + warning
    task = Task("address_change", address)
    if is_shown_done(task, order):
        warning = note("The record has this address already. Check that it is the new one.")
        return paragraph(say("address_change.same", address=address)) + warning
    if order.stage is Stage.PARTLY_SHIPPED:
        told = progress(order, say) + paragraph(say("address_change.rest", address=address))
    else:
        told = paragraph(say("address_change.requested", address=address))
    return told + paragraph(say("address_change.will_confirm")) + Part(tasks=(task,))


def is_shown_done(task: Task, order: Order) -> bool:
    """Whether the record has each word of the new address, and just its numbers, in their order."""
    asked, recorded = _words(task.detail), _words(order.details.address)
    numbers = [[word for word in each if word[0].isdigit()] for each in (asked, recorded)]
    if not numbers[0] or numbers[0] != numbers[1]:
        return False
    starts_alike = asked[:2] in map(list, pairwise(recorded))  # 7 Mill Lane is not 7 Old Mill Lane.
    return starts_alike and set(asked) <= set(recorded)


def confirm(task: Task, order: Order, say: Voice) -> Part | Stop:
    if order.has_ended:
        return order.misfit("for a new address")
    if not task.detail:
        return paragraph(say("address_change.done_as_asked"))
    return paragraph(say("address_change.done", address=task.detail))


def _too_late(order: Order, settings: ChangeSettings, say: Voice) -> Part:
    sorry = say("address_change.too_late")
    if order.stage is Stage.DELIVERED:
        return paragraph(sorry, say("status.if_not_there"))
    if policy := say.policy(settings.after_dispatch):
        return paragraph(sorry) + say.quote(policy)
    return paragraph(sorry, say("address_change.ask_the_carrier"))


def _words(address: str) -> list[str]:
    """Its words and numbers, cut so that "8924GH" and "8924 gh" are alike, and "7a" is not 7."""
    found = re.findall(r"\d+(?: ?[a-z]\b)?|[^\W\d_]+", unaccented(address))
    return [word.replace(" ", "") for word in found]
