"""Answers a new delivery address. Before dispatch it opens a task, and may propose the action."""

import re
from itertools import pairwise

from sayso.config.playbooks import ChangeSettings
from sayso.desk.actions import ChangeAddress
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import TRIED, Part, Voice, note, paragraph
from sayso.desk.playbooks.progress import progress
from sayso.desk.playbooks.proven import once_proven
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.record import PostalAddress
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
    promise = paragraph(say("address_change.will_confirm")) + Part(tasks=(task,))
    if order.stage is Stage.PARTLY_SHIPPED:
        rest = paragraph(say("address_change.rest", address=address))
        return progress(order, say) + rest + promise
    told = paragraph(say("address_change.requested", address=address)) + promise
    if request.has_tried(task):
        return told + TRIED
    if not ((system := request.system) and system.can("address_change")):
        return told
    if action := system.readdressing(order.id, order.sale, order.details.address, address):
        return once_proven(told + Part(actions=(action,)), task, request, say)
    return told + note("Sayso cannot safely make this change itself, so it is a task for you.")


def is_shown_done(task: Task, order: Order) -> bool:
    """Whether the record has the address that its action gave, or else the one in the mail."""
    if isinstance(made := task.action, ChangeAddress) and _has_the_parts(order, made.new):
        return True
    return _has_the_words(order, task.detail)


def _has_the_parts(order: Order, new: PostalAddress) -> bool:
    if (now := order.sale.address) and new.city:
        return _deciding_words(now) == _deciding_words(new)
    return _has_the_words(order, f"{new.line1} {new.line2} {new.postcode} {new.city}")


def _deciding_words(address: PostalAddress) -> list[list[str]]:
    """The parts that tell where a parcel goes, however a shop respells them."""
    lines = (address.name, address.company, address.line1, address.line2)
    place = (address.postcode.replace(" ", ""), address.city, address.country)
    return [_words(each) for each in (*lines, *place)]


def _has_the_words(order: Order, address: str) -> bool:
    """Whether the record has each word of an address, and just its numbers, in their order."""
    asked, recorded = _words(address), _words(order.details.address)
    numbers = [[word for word in each if word[0].isdigit()] for each in (asked, recorded)]
    if not numbers[0] or numbers[0] != numbers[1]:
        return False
    starts_alike = asked[:2] in map(list, pairwise(recorded))  # 7 Mill Lane is not 7 Old Mill Lane.
    return starts_alike and set(asked) <= set(recorded)


def confirm(task: Task, order: Order, say: Voice) -> Part | Stop:
    if order.has_ended:
        return order.misfit("for a new address")
    if task.action and is_shown_done(task, order):  # A reviewer may have edited it.
        return paragraph(say("address_change.done", address=order.details.address))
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
