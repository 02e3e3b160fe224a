"""After the last fault, gives Sayso the time to finish what it can."""

import time

from bench.campaign.judge import unconfirmed
from sayso.gate.claims import LEASE
from tests.support.waiting import eventually

_TIMEOUT_SECONDS = 90


def settle(stage, load):
    """Returns how many records stood still until the clocks had caught up with a jump."""
    eventually(stage.mail_servers.is_queue_empty, "Postfix to empty its queue", 180)
    left = _wait_while_it_moves(stage, load, LEASE.total_seconds() + 2)
    furthest = max(clock.furthest for clock in stage.clocks)
    if left:
        # A time that was set while a clock was ahead lies that far in the future now.
        for clock in stage.clocks:
            clock.set(furthest)
        _wait_while_it_moves(stage, load, _TIMEOUT_SECONDS)
    return len(left) if furthest else 0


def _wait_while_it_moves(stage, load, timeout):
    left, moved_at = None, time.monotonic()
    while time.monotonic() - moved_at < timeout:
        before, left = left, _unfinished(stage, load)
        if not left and before == left:  # Twice, since a send can go back to `approved`.
            break
        if left != before:
            moved_at = time.monotonic()
        time.sleep(0.5)
    return left


def _unfinished(stage, load):
    """Collects unfinished work, asking in the order that it flows so that none slips past."""
    owner = stage.owner
    items = owner.everything("/inbound")
    unread = load.mailed - {item["sender"] for item in items}
    unjudged = {item["id"] for item in items if item["outcome"] is None}
    load.look_at_the_queue()
    while load.decide_a_desk_card():
        pass
    moving = [owner.everything("/approvals", status=each) for each in ("approved", "sending")]
    to_reconcile = [
        card
        for card in owner.everything("/approvals", status="send_unknown")
        if card["details"].get("bcc") and stage.mail_servers.maildir(card["recipient_id"]).exists()
    ]
    unsettled = {card["id"] for cards in (*moving, to_reconcile) for card in cards}
    return unread | unjudged | unsettled | set(unconfirmed(owner.everything("/approvals")))
