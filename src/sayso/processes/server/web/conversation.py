"""The one screen of a conversation, which a card's address and a mail's both open."""

from collections.abc import Mapping
from typing import get_args

from fastapi import Request, Response

from sayso.desk.reasons import Outcome
from sayso.desk.record import SourceUnavailable
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal
from sayso.gate.status import OPEN, Status
from sayso.inbox import conversations, targets
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.web.render import render
from sayso.review.card import card_of, note_opened
from sayso.review.composer import Composer, composer_of
from sayso.review.diff import diff_of
from sayso.review.heading import heading_of
from sayso.review.kept_answers import can_be_kept
from sayso.review.notice import notice_of
from sayso.review.order import order_of
from sayso.review.queue import presence_of
from sayso.review.refunds import is_reviewers_refund
from sayso.review.situation import Situation, situation_of
from sayso.review.stop_actions import Offer, PageButton, Section, offers_of
from sayso.review.tasks import to_dos_of
from sayso.review.teamwork import teamwork_of
from sayso.review.thread import thread_of
from sayso.review.timeline import steps_of_card, story_of
from sayso.text import unix_newlines


def item_at(services: ServerServices, reviewer: Actor, id: str) -> Approval | Conversation:
    """Return what the screen of a card or a mail is about. A mail's open card stands for it."""
    if id.startswith("apr_"):
        return services.decisions.get(id, reviewer)
    mail = services.stops.get(id, reviewer)
    if mail.outcome is Outcome.DRAFT and mail.approval_id and not mail.joined_to:
        card = services.decisions.get(mail.approval_id, reviewer)
        if card.status in OPEN:
            return card
    return mail


def conversation_page(
    request: Request,
    services: ServerServices,
    reviewer: Actor,
    id: str,
    *,
    refusal: Refusal | None = None,
    composer: Composer | None = None,
    typed: Mapping[str, str] | None = None,
    note: str = "",
) -> Response:
    """Render the screen of a card or a mail. After a refusal it says why, and loses no words.

    They come back in `composer`, as another draft's `typed` fields, or as a rejection's `note`.
    """
    item = item_at(services, reviewer, id)
    approval, mail = _card_and_mail(services, reviewer, item)
    if isinstance(item, Conversation):
        may_decide = services.stops.may_act(item, reviewer)
    elif may_decide := services.policy.may_decide_on(reviewer, item):
        note_opened(services, item)
    card = card_of(services, approval) if approval else None
    story = story_of(services, mail) if mail else None
    situation = situation_of(services, mail, reviewer) if mail else None
    is_in_hand = may_decide and _is_in_hand(approval)
    served = {(each.name, unix_newlines(each.value)) for each in (card.form if card else ())}
    return render(
        request,
        "conversation.html",
        status=refusal.status if refusal else 200,
        heading=heading_of(services, mail, approval),
        thread=thread_of(services, mail, approval),
        order=order_of(services, mail, approval),
        teamwork=teamwork_of(services, reviewer, item),
        composer=composer or composer_of(services, reviewer, item),
        approval=approval,
        card=card,
        diff=diff_of(services, approval) if approval else None,
        conversation=mail,
        notice=notice_of(services, mail) if mail else None,
        story=story,
        steps=story.steps if story else steps_of_card(services, approval) if approval else (),
        to_dos=to_dos_of(services, mail) if mail else (),
        situation=situation,
        buttons=_buttons_of(situation if is_in_hand else None),
        may_decide=may_decide,
        may_pick=is_in_hand and situation and situation.may_pick,
        may_refund=may_decide
        and (card.may_refund if card else mail and services.refunds.may_refund(mail)),
        may_keep=mail and can_be_kept(services, mail, reviewer),
        has_help_pages=mail and _has_help_pages(services, mail),
        words_keys=_words_keys(services, item),
        presence=presence_of(services),
        refusal=refusal,
        was_posted=request.method == "POST",
        typed={
            name: value
            for name, value in (typed or {}).items()
            if (name, unix_newlines(value)) not in served
        },
        note=note,
    )


def _card_and_mail(
    services: ServerServices, reviewer: Actor, item: Approval | Conversation
) -> tuple[Approval | None, Conversation | None]:
    if isinstance(item, Conversation):
        return None, item
    return item, services.stops.get(item.inbound_id, reviewer) if item.inbound_id else None


def _words_keys(services: ServerServices, item: Approval | Conversation) -> list[str]:
    """Name what the browser keeps typed words under, and then what it may have kept them under."""
    if isinstance(item, Approval) and not item.inbound_id:
        return [item.id, *filter(None, [item.supersedes])]
    with services.database.read() as connection:
        newest = targets.target_of(connection, item.id).conversation
        merged = conversations.merged(connection, newest) if newest else []
    return [each.id for each in reversed(merged)]


def _has_help_pages(services: ServerServices, mail: Conversation) -> bool:
    desk = services.desks.get(mail.mailbox)
    try:
        return bool(desk and desk.help_pages.passages())
    except SourceUnavailable:
        return False


def _is_in_hand(card: Approval | None) -> bool:
    """Say whether the mail's own buttons belong on the screen of this card, or of none."""
    return card is None or (card.status is Status.PENDING and not is_reviewers_refund(card))


def _buttons_of(situation: Situation | None) -> dict[Section, list[Offer[PageButton]]]:
    """Sort the buttons that a mail offers into their sections. With no situation, all are empty."""
    offers = offers_of(situation, PageButton) if situation else []
    return {
        section: [offer for offer in offers if offer.control.section == section]
        for section in get_args(Section)
    }
