"""Holds a draft to where it may go, whether it is new, edited or renewed."""

from sayso.channels.arguments import check_caps
from sayso.gate.actor import Actor
from sayso.gate.draft import Draft
from sayso.gate.refusal import malformed
from sayso.inbox.services import Services


def require_within_grant(services: Services, creator: Actor, draft: Draft) -> None:
    """Raise Refusal unless the grant allows the draft's account, recipients and amounts."""
    recipients = services.drafters[draft.account].recipients(draft)
    services.policy.require_proposer(creator, draft.account, recipients)
    caps = services.policy.permissions_of(creator).caps
    check_caps(draft, caps.get(draft.account, {}).get(draft.recipient_id, {}))


def require_not_to_itself(services: Services, reply: Draft) -> None:
    """Raise Refusal if a reply to a customer would reach the mailbox that sends it."""
    own = {*services.config.mailboxes[reply.account].own_addresses}
    if own.intersection(services.drafters[reply.account].recipients(reply)):
        problem = "This reply would go to the mailbox itself."
        raise malformed("to", "own_address", problem, "Remove that address.")
