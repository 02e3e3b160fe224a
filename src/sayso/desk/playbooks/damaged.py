"""Answers a damaged, wrong or missing item with an apology and the owner's next step."""

import re

from sayso.config.playbooks import DamagedSettings
from sayso.desk.help_pages.topics import DAMAGE
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Policy, Voice, note, paragraph
from sayso.desk.playbooks.progress import progress, refund
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.reasons import Reason
from sayso.desk.stages import Stage
from sayso.mail.phrases import any_phrase
from sayso.text import fold

# The window and the postage of an ordinary return do not hold for faulty goods.
ALSO_ANSWERS = ("return", "exchange")

_PHOTO = any_phrase(
    r"\w*(?:ph|f)oto", r"pic(?:ture)?s?\b", r"image[ns]?", "immagin", r"bild(?:er|ern)?\b", "video"
)
_MISSING = any_phrase(
    r"missing|lost\b|(?:not|n't|never) (?:\w+ )?(?:reach|arriv|receiv|turn)|\w+n't (?:reach|arriv)",
    r"fehl(?:t|en)|verloren|nicht (?:\w+ )?(?:angekommen|erhalten)|manqu|perdu|pas (?:recu|arrive)",
    r"falt[ae]|perdid|extravi|no (?:\w+ ){0,2}(?:llega|recibi)|manca|smarrit",
    r"non (?:\w+ ){0,2}(?:arriva|ricev)|nao (?:\w+ )?(?:cheg|receb)|ontbre|kwijt|vermist",
    r"niet (?:\w+ )?(?:aangekomen|ontvangen)",
)
# "Send us a photo and we will replace it."
_AND_WE_WILL = re.compile(
    r" (?:and|und|et|en|y|e) ((?:we|wir|nous|wij)\b.*|(?:\w{2,3} ){0,2}\w+(?:mos|emo|iamo)\b.*)"
)


def answer(request: Request, order: Order, settings: DamagedSettings, say: Voice) -> Part | Stop:
    if order.has_ended or order.stage is Stage.NOT_SHIPPED:
        return order.misfit("about a damaged or missing item")
    policy = say.policy(settings.instructions, request.policies.get("damaged"))
    if not policy:
        fix = "Write `instructions` under `playbooks.damaged`, or add them to your help pages."
        return Stop(Reason.MISSING_POLICY, f"It is not known what you do about damage. {fix}")
    if policy.passage and policy.passage == request.policies.get("return"):
        policy = policy.sentences_with(DAMAGE, _MISSING, _PHOTO)
    if request.is_missing:
        told = _missing(order, policy, say)
    elif request.has_photos:
        told = paragraph(say("damaged.sorry"), say("damaged.thanks_for_photos"))
        told += _without_photos(policy, say)
    else:
        told = paragraph(say("damaged.sorry")) + say.quote(policy, say("damaged.how"))
        if not _PHOTO.search(fold(policy.text)):
            told += paragraph(say("damaged.ask_for_photos"))
    wishes = (say(f"damaged.{each}") for each in ALSO_ANSWERS if each in request.types)
    task = Task("damaged", request.item)
    return told + paragraph(*wishes, say("damaged.will_follow_up")) + Part(tasks=(task,))


def is_shown_done(order: Order) -> bool:
    """A refund of a part may be an older one, and no record shows a replacement."""
    return order.is_refunded


def confirm(order: Order, say: Voice) -> Part:
    return paragraph(say("damaged.done"), refund(order, say))


def _missing(order: Order, policy: Policy, say: Voice) -> Part:
    """What the record shows of the parcel, and only such of the policy as is about a loss."""
    about_a_loss = policy.sentences_with(_MISSING)
    if policy.passage or about_a_loss.text:
        policy = about_a_loss
    shown = progress(order, say) if order.has_left else Part()
    return paragraph(say("damaged.sorry_missing")) + shown + _without_photos(policy, say)


def _without_photos(policy: Policy, say: Voice) -> Part:
    told = say.quote(policy.edited(_unless_it_asks_for_photos), say("damaged.how"))
    if _PHOTO.search(fold(policy.text)):
        return told + note("Your words that ask for photos are left out.")
    return told


def _unless_it_asks_for_photos(sentence: str) -> str:
    """The sentence, or what it promises in return for photos, unless that has a deadline."""
    if not _PHOTO.search(fold(sentence)):
        return sentence
    promise = _AND_WE_WILL.search(sentence)
    if not promise or _PHOTO.search(fold(promise[1])):
        return ""
    has_a_deadline = re.search(r"\d", sentence[: promise.start()])
    return "" if has_a_deadline else promise[1][0].upper() + promise[1][1:]
