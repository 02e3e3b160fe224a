"""What stands at the top of a conversation's screen: who it is, what they ask, how it stands."""

from dataclasses import dataclass

from sayso.desk.case import writer_name
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import OPEN, Status
from sayso.inbox import stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.review.card import playbooks_of
from sayso.review.quotes import field_line, shortened
from sayso.review.requests import best_guess, capitalised, record_in_words, requests_in_words
from sayso.review.wording import title_of


@dataclass(frozen=True)
class Heading:
    """Each string has passed `visible`."""

    name: str
    about: str
    is_urgent: bool = False
    is_answered: bool = False


def heading_of(
    services: Services, conversation: Conversation | None, card: Approval | None
) -> Heading:
    """Head the screen of a mail, of its card, or of an agent's draft that answers no mail."""
    if conversation is None:
        assert card is not None
        verb = "Proposed" if card.draft.is_action else "Drafted"
        return Heading(field_line(title_of(card)), field_line(f"{verb} by {card.created_by}"))
    with services.database.read() as connection:
        name = writer_name(stored.parsed_mail_of(connection, conversation.seq))
        reply = card or queries.get(connection, conversation.approval_id or "")
    nameless = "Mail (erased)" if conversation.is_erased else "(no sender)"
    is_open = conversation.needs_a_person or bool(reply and reply.status in OPEN)
    return Heading(
        name=field_line(shortened(name or conversation.customer or nameless)),
        about=field_line(_about(conversation, card)),
        is_urgent=conversation.is_urgent and is_open,
        is_answered=not is_open and _is_answered(conversation, reply),
    )


def _about(conversation: Conversation, card: Approval | None) -> str:
    if conversation.is_open_stop and card is None:
        return best_guess(conversation) or "Needs a person"
    requests = (card and playbooks_of(card)) or conversation.requests
    asks = requests_in_words(requests, record_in_words(conversation, conversation.request_id))
    return f"Confirms {asks}" if card and card.step > 0 and asks else capitalised(asks)


def _is_answered(conversation: Conversation, reply: Approval | None) -> bool:
    if Reason.ALREADY_ANSWERED in conversation.reasons:
        return True
    is_sent = reply is not None and reply.status is Status.SENT and not reply.draft.is_action
    return is_sent and conversation.outcome is Outcome.DRAFT
