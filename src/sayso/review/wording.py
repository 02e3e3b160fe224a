"""How a draft is spoken of: a message is sent, and an action is done."""

from dataclasses import dataclass

from sayso.desk import actions
from sayso.gate.approval import Approval
from sayso.inbox.actions import action_of


@dataclass(frozen=True)
class Wording:
    payload: str  # The heading of what is approved.
    done: str
    withhold: str
    question: str  # For an unknown outcome, with its two answers.
    yes: str
    no: str


MESSAGE = Wording(
    payload="The message, word for word",
    done="sent",
    withhold="Do not send it",
    question="Was it sent?",
    yes="It was sent",
    no="It was not",
)
ACTION = Wording(
    payload="The action",
    done="done",
    withhold="Do not do it",
    question="Was it done?",
    yes="It was done",
    no="It was not done",
)
_KINDS = {
    "file": "Spreadsheet",
    "github": "GitHub",
    "google_sheet": "Google Sheet",
    "http": "Web API",
    "hubspot": "HubSpot",
    "imap": "IMAP",
    "mcp": "MCP server",
    "sql": "Database",
    "woocommerce": "WooCommerce",
}


def kind_in_words(kind: str) -> str:
    """Name the `kind` of a mailbox, an account or a record source."""
    return _KINDS.get(kind) or kind.capitalize()


def wording_of(approval: Approval) -> Wording:
    return ACTION if approval.draft.is_action else MESSAGE


def title_of(approval: Approval) -> str:
    """Say in a line what a card is for. The caller makes it `visible`."""
    if action := action_of(approval):
        return actions.title_of(action)
    if approval.draft.is_action:
        return "Action (erased)" if approval.erased_at else f"Call {approval.recipient_label}"
    kind = "Confirmation" if approval.step else "Reply" if approval.inbound_id else "Message"
    return f"{kind} (erased)" if approval.erased_at else f"{kind} to {approval.recipient_label}"


def advice_on_unknown(approval: Approval) -> str:
    """Say where to find out what happened, and what waits until someone does."""
    if not approval.draft.is_action:
        return (
            "Look in the Sent folder or the mail server's log, or ask the recipient. "
            "Other messages in this thread wait for your answer. Neither answer sends anything."
        )
    if action := action_of(approval):
        where = f"Look at order {action.order_id} in your shop."
        held = f"Other actions on order {action.order_id} wait"
    else:
        where = f"Look in the system behind {approval.draft.account}."
        held = "Calls that could repeat it wait"
    return f"{where} {held} for your answer. Neither answer does it again, or undoes it."
