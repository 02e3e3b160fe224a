"""Prepares the answer to one customer's question to be kept for the next who asks."""

from sayso.desk.reasons import Reason
from sayso.gate.actor import Actor
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services


def can_be_kept(services: Services, conversation: Conversation, actor: Actor) -> bool:
    """Say whether the mail may be a question, and this reviewer may keep an answer to it."""
    found, chosen = conversation.answer.classification, conversation.chosen
    readings = (
        *conversation.requests,
        *(chosen.requests if chosen else ()),
        *(found.guesses if found and not found.is_sure else ()),
    )
    is_a_question = "question" in readings or Reason.NO_ANSWER in conversation.reasons
    is_open_to_them = conversation.mailbox in services.desks and not conversation.is_erased
    return is_a_question and is_open_to_them and actor.name in services.config.reviewers
