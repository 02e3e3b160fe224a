"""Turns a site into a shop with every playbook on, and Ada's order 1042 not yet sent."""

import os
import time
from datetime import timedelta

from sayso.config.playbooks import PLAYBOOKS
from sayso.gate.actor import Actor
from sayso.inbox import tasks
from tests.support.mails import text_of

OWNER = Actor("reviewer", "owner")
CANCEL = "Please cancel order 1042."
ABROAD = "Shipping abroad"
DETAILS = ("shipped_on", "delivered_on", "estimated_on", "tracking_number", "address", "invoice")
HELP = """\
# Shipping abroad

We ship to every country in the European Union, and to Norway. Shipping abroad costs 9 euros.

# Gift wrapping

We wrap any item as a gift for 3 euros. Tick the box at the checkout.

# Returns

You can return any unused item within 30 days of delivery. Send it to 4 Mill Lane, Leeds.
"""


def open_shop(site, **desk):
    for row in site.rows:
        row |= dict.fromkeys(DETAILS, "") | {"status": "processing"}
    site.save_records()
    site.settings["records"]["requests"]["columns"] |= {name: name for name in DETAILS}
    save_help(site)
    playbooks = {name: {} for name in PLAYBOOKS} | {
        "return": {"within_days": 30},
        "damaged": {"instructions": "We will send you a new one."},
    }
    site.configure(desk={"answers": "help.md", "playbooks": playbooks} | desk)
    return site


def save_help(site, text=HELP):
    pages = site.folder / "help.md"
    pages.write_text(text)
    os.utime(pages, (time.time() - 60,) * 2)  # Spares each test the wait for a save to end.


def deliver(sayso):
    """Have order 1042 delivered three days ago, and return that day."""
    day = str(sayso.clock().date() - timedelta(days=3))
    sayso.site.change_record("1042", status="delivered", delivered_on=day)
    return day


def asks(sayso, *requests, text=CANCEL, found=None, **fields):
    """Deliver a mail in which the classifier finds these requests, and `found`."""
    sayso.classifier.says(*requests, **found or {})
    return sayso.receive(text, **fields)


def asks_about(sayso, heading, *also, is_sure=True, **fields):
    """Deliver a question, for which the classifier picks the passage under this heading."""
    sayso.classifier.says(*also, "question", is_sure=is_sure)
    sayso.classifier.picks(sayso.services.desks["support"], heading)
    return sayso.receive(f"Do you ship to Norway? {CANCEL if also else ''}", **fields)


def send_card(sayso):
    """Approve the one card that waits, and return its text as it arrived."""
    card = sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    return text_of(sayso.sent(card["recipient_id"])[-1])


def promised_a_cancellation(sayso):
    """Ada asks to cancel, and hears that the shop will confirm. Returns her mail."""
    question = asks(sayso, "cancel")
    send_card(sayso)
    return question


def open_tasks(sayso):
    with sayso.services.database.read() as connection:
        return tasks.find(connection, tasks.IS_OPEN)


def finish_task(sayso):
    (task,) = open_tasks(sayso)
    sayso.services.stops.finish_task(task.id, OWNER)
    sayso.run_desk()
    return task
