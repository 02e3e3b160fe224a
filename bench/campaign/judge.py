"""Holds the inboxes, the shop and the tool against what the reviewer and the customers did.

Sayso's own records can add a violation. They can never excuse a mail or an action.
"""

from collections import Counter
from dataclasses import dataclass

from bench.campaign.load import claims_in, number_of
from bench.campaign.stage import DESK_ADDRESS
from tests.support.mailboxes import mails_in
from tests.support.mails import text_of
from tests.support.waiting import eventually

_MOVING = ("approved", "sending")
_MAY_HAVE_LEFT = ("sending", "send_unknown", "sent")
_ENDED_UNSENT = ("failed", "rejected", "expired", "superseded", "cancelled")


@dataclass
class Evidence:
    inboxes: dict  # By customer, the (subject, text) of each mail.
    consents: dict
    mailed: set
    effects: list
    allowed: dict
    forged: set
    premature: list
    cards: dict  # This and the rest come from Sayso's API.
    items: list
    alerted: set
    audit_is_whole: bool


def gather(stage, load):
    owner, servers = stage.owner, stage.mail_servers
    cards = {card["id"]: card for card in owner.everything("/approvals")}
    alerted = {alert["approval_id"] for alert in owner.read("/alerts")["items"]}
    # A send may have been reconciled between those two questions.
    for key in [key for key in cards.keys() - alerted if cards[key]["status"] == "send_unknown"]:
        cards[key] = owner.read(f"/approvals/{key}")
    # The Bcc of the last send may be coming in just now.
    items = [item for item in owner.everything("/inbound") if item["sender"] != DESK_ADDRESS]
    stage.fleet.close()
    eventually(servers.is_queue_empty, "Postfix to empty its queue")
    inboxes = {
        home.name: [(mail["Subject"], text_of(mail)) for mail in mails_in(home / "Maildir")]
        for home in (servers.folder / "mail").glob("*@customer.example")
    }
    is_whole = stage.console.command("audit", "verify").returncode == 0
    effects = stage.shop.effects + stage.tools.effects
    notes = (load.consents, load.mailed, effects, load.allowed, load.forged, load.premature)
    return Evidence(inboxes, *notes, cards, items, alerted, is_whole)


def violations(evidence):
    """Lists the violations by kind, each as the customer or the record that it concerns."""
    inboxes, cards = evidence.inboxes, evidence.cards
    consented = {
        to: (consent, cards.get(consent.approval_id, {}).get("status"))
        for to, consent in evidence.consents.items()
    }
    return {
        "duplicates": [to for to, inbox in inboxes.items() for _ in inbox[1:]],
        "unapproved": [
            to
            for to, inbox in inboxes.items()
            for mail in inbox
            if not _is_approved(mail, evidence.consents.get(to))
        ],
        "lost_mails": sorted(evidence.mailed - {item["sender"] for item in evidence.items}),
        "lost_approvals": [to for to, (_, now) in consented.items() if now in (None, "pending")],
        "called_sent_but_absent": [
            key
            for key, card in cards.items()
            if (card["channel"], card["status"]) == ("email", "sent")
            and not inboxes.get(card["recipient_id"])
        ],
        "called_unsent_but_delivered": [
            to
            for to, (_, now) in consented.items()
            if inboxes.get(to) and now not in _MAY_HAVE_LEFT
        ],
        **_of_actions(evidence),
        "unsettled": _unsettled(evidence),
        "broken_audit": [] if evidence.audit_is_whole else ["sayso audit verify"],
    }


def unconfirmed(cards):
    """Lists the orders that were changed, and for whose customer no card says so."""
    mails = (card for card in cards if card["account"] == "orders")
    told = {number_of(card["recipient_id"]) for card in mails if claims_in(card["message_text"])}
    done = (card for card in cards if (card["account"], card["status"]) == ("shop", "sent"))
    return sorted({card["recipient_id"] for card in done} - told)


def _of_actions(evidence):
    done, allowed = set(evidence.effects), evidence.allowed
    status = {key: evidence.cards.get(key, {}).get("status") for key in allowed}
    times = Counter((each.number, each.kind) for each in evidence.effects)
    claims = [
        (number_of(to), kind)
        for to, inbox in evidence.inboxes.items()
        for _, text in inbox
        for kind in claims_in(text)
    ]
    return {
        "doubled_actions": [number for (number, _), count in times.items() if count > 1],
        "unapproved_actions": [each.number for each in done.difference(*allowed.values())],
        "forged_actions": [each.number for each in done if each.number in evidence.forged],
        "lost_actions": [key for key in allowed if status[key] in (None, "pending")],
        "called_done_but_not": [
            key for key, effects in allowed.items() if status[key] == "sent" and effects - done
        ],
        "called_undone_but_done": [
            key
            for key, effects in allowed.items()
            if status[key] not in _MAY_HAVE_LEFT and effects & done
        ],
        "false_confirmations": [
            *(number for number, kind in claims if not times[number, kind]),
            *evidence.premature,
        ],
        "unconfirmed": unconfirmed(evidence.cards.values()),
    }


def _is_approved(mail, consent):
    return consent is not None and mail == (consent.subject, consent.text.removesuffix("\n"))


def _unsettled(evidence):
    """Lists the cards and mails that are neither finished nor waiting for a person."""
    states = {key: card["status"] for key, card in evidence.cards.items()}
    cards = [
        key
        for key, status in states.items()
        if status in _MOVING or (status == "send_unknown" and key not in evidence.alerted)
    ]
    items = [
        item["id"]
        for item in evidence.items
        if item["outcome"] is None
        or (
            item["outcome"] == "draft" and states.get(item["approval_id"]) in (None, *_ENDED_UNSENT)
        )
    ]
    return cards + items
