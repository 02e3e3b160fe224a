"""Signed posts about approvals, in the Standard Webhooks scheme. Each arrives at least once."""

from functools import partial

from sayso.office import Office
from sayso.runtime.loops import Loops
from sayso.store.changes import Changes
from sayso.webhooks.lane import Lane
from sayso.webhooks.outbox import Outbox, receivers_in

__all__ = ["start"]


def start(office: Office, changes: Changes, loops: Loops) -> None:
    """Call it before the server takes requests: the first start begins at the present moment."""
    outbox = Outbox(office.database, office.config.webhooks)
    outbox.follow_config()
    receivers = receivers_in(office.config.webhooks)
    if receivers:
        loops.start("webhooks", partial(changes.work_or_wait, outbox.collect))
    for name, receiver in receivers.items():
        lane = Lane(office.database, name, receiver)
        loops.start(f"webhooks {name}", partial(changes.work_or_wait, lane.post_next))
