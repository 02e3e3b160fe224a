"""What a composer answers: a conversation with its card in hand, or a draft that has none."""

from dataclasses import dataclass

from sqlalchemy import Connection

from sayso.desk.decision import Desk
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit, mail_draft, queries
from sayso.gate.approval import ACTION_STEP, Approval
from sayso.gate.draft import Draft
from sayso.gate.refusal import Refusal, conflict, not_found
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox import conversations, replies
from sayso.inbox.conversations import Conversation
from sayso.inbox.footing import Difference
from sayso.inbox.services import Services
from sayso.store.tables import approvals

_LEAVING = IN_FLIGHT | {Status.APPROVED}
_UNDECIDED = (Status.PENDING, Status.EXPIRED, Status.SUPERSEDED)
# By these a reviewer asks the desk for other words.
_ASKED_ANEW = ("mail.rerun", "mail.overruled", "mail.corrected", "mail.record_picked")


@dataclass(frozen=True)
class Target:
    conversation: Conversation | None  # The newest, if mails have been merged.
    card: Approval | None  # The newest version.
    account: str
    key: str  # The id of the conversation, or else of the draft.

    @property
    def pending(self) -> Approval | None:
        return self.card if self.card and self.card.status is Status.PENDING else None

    @property
    def newest_id(self) -> str:
        """The id under which it is shown as it is now."""
        return self.card.id if self.card and not self.conversation else self.key

    @property
    def state(self) -> object:
        """All that must stay the same between the checks of a Send and its transaction."""
        card, mail = self.card, self.conversation
        return (
            self.key,
            self.standing,
            self.reading,
            card and (card.id, card.status),
            mail and mail.outcome,
        )

    @property
    def reading(self) -> str:
        """Say what the reply in hand is about, which a correction or a finished task changes."""
        mail = self.conversation
        if mail is None or mail.outcome is None:  # While it is judged, nobody knows.
            return ""
        asked = ", ".join(mail.requests).replace("_", " ") or "unknown"
        about = f"Confirmation {mail.step}" if mail.is_confirming else f"Request: {asked}"
        record = mail.picked_id or mail.request_id
        return f"{about} (record {record})" if record else about

    @property
    def standing(self) -> str:
        """Name what people have last done with it. What Sayso does by itself leaves this empty."""
        news = self.news
        return f"{self.card and self.card.id} {news.what}" if news else ""

    @property
    def news(self) -> Difference | None:
        """Say that in words, for a reviewer whose page is older."""
        card, mail = self.card, self.conversation
        if card and card.status is Status.SENT:
            return Difference(f"Answered by {card.approved_by}", "", card.draft.message_text)
        if mail and mail.handled_at:
            return Difference("Marked as handled", "", f"By {mail.handled_by}")
        if card and card.status is Status.REJECTED:
            return Difference("The reply was rejected", "", card.note or "No reason was given")
        if card and card.status is Status.FAILED:
            return Difference("The last send failed", "", card.note or "Nothing was sent")
        if card and self.pending and (author := author_of(card)):
            return Difference(f"Another version by {author}", "", card.draft.message_text)
        return None

    def desk_in(self, services: Services) -> Desk | None:
        return services.desks.get(self.account) if self.conversation else None

    def obstacle(self) -> Refusal | None:
        """Return why no reply can be sent just now, if anything stands in the way."""
        card, mail = self.card, self.conversation
        if card and card.status in _LEAVING:
            problem = f"{card.approved_by} has just approved another reply or an action here."
            return conflict("under_way", f"{problem} Yours was not sent.", "Read that first.")
        if mail is None:
            may_go = card and card.status in (Status.PENDING, Status.EXPIRED)
            return None if may_go else conflict("ended", "This draft has ended. Nothing was sent.")
        if mail.is_erased or mail.outcome is Outcome.IGNORED:
            return conflict("not_stopped", "This mail is not waiting for a person any more.")
        if Reason.NEEDS_ACTION in mail.reasons:
            return replies.written_by_a_robot()
        if mail.outcome is None:
            problem = "The desk is reading this mail again. Nothing was sent."
            return conflict("being_judged", problem, "Send it again in a moment.")
        if self.pending and self.pending.step == ACTION_STEP:
            problem = "A change to the order waits for a decision. Nothing was sent."
            return conflict("action_first", problem, "Approve or reject that first.")
        return None


def target_of(connection: Connection, id: str) -> Target:
    """Find what has become of the card or the conversation with this id."""
    card = queries.get(connection, id)
    if card and not card.inbound_id:
        return Target(None, queries.newest_version(connection, card), card.draft.account, card.id)
    mail = conversations.get(connection, card.inbound_id or "" if card else id)
    if mail is None:
        raise not_found("mail")
    while newer := conversations.get(connection, mail.joined_to or ""):
        mail = newer
    return Target(mail, queries.get(connection, mail.approval_id or ""), mail.mailbox, mail.id)


def author_of(card: Approval) -> str | None:
    """Return the person who wrote or edited a card's words, if one did."""
    return card.edited_by or (card.created_by if card.creator_kind == "reviewer" else None)


def is_a_mail(services: Services, card: Approval) -> bool:
    """Say whether a card is an intact mail from a mailbox that the config still has."""
    draft = card.draft
    fits = services.config.channels.get(draft.account) == draft.channel == mail_draft.CHANNEL
    return fits and draft.digest() == card.message_hash


def origin_of(connection: Connection, target: Target) -> Approval | None:
    """Return the card whose words a composer begins with.

    A person's words outlast an expiry or a withdrawal, also if the desk has drafted again since.
    """
    card, mail = target.card, target.conversation
    if mail is None:
        return card
    merged = [each.id for each in conversations.merged(connection, mail)]
    its_replies = approvals.c.inbound_id.in_(merged), approvals.c.step == mail.step
    for each in queries.find(connection, *its_replies, newest_first=True):
        if each.status not in _UNDECIDED and each.reason != Reason.ALREADY_ANSWERED:
            break
        if author_of(each):
            if each == target.pending or not _was_given_up(connection, each, merged):
                return each
            break
    is_in_hand = card and card.status in (Status.PENDING, Status.EXPIRED)
    return card if card and is_in_hand and card.step == mail.step else None


def _was_given_up(connection: Connection, card: Approval, mail_ids: list[str]) -> bool:
    """Say whether a reviewer has turned to the desk since a card was made."""
    return any(
        entry.action in _ASKED_ANEW
        and entry.actor.startswith("reviewer:")
        and entry.at > card.created_at
        for entry in audit.history(connection, mail_ids)
    )


def base_of(
    services: Services, connection: Connection, target: Target, origin: Approval | None
) -> Draft:
    """Return the mail that a composer's inputs are laid over: its card's, or a blank reply."""
    mail = target.conversation
    if origin and (mail is None or origin.inbound_id == mail.id):
        return origin.draft
    if mail is None:
        raise not_found("approval")
    return replies.draft_for(services, connection, mail, "")
