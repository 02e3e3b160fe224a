"""Holds a draft to its creator's grant, whether it is new, edited or renewed."""

from sayso.channels.arguments import check_caps
from sayso.gate.actor import Actor
from sayso.gate.draft import Draft
from sayso.inbox.services import Services


def require_within_grant(services: Services, creator: Actor, draft: Draft) -> None:
    """Raise Refusal unless the grant allows the draft's account, recipients and amounts."""
    recipients = services.drafters[draft.account].recipients(draft)
    services.policy.require_proposer(creator, draft.account, recipients)
    caps = services.policy.permissions_of(creator).caps
    check_caps(draft, caps.get(draft.account, {}).get(draft.recipient_id, {}))
