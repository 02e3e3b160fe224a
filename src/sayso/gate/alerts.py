"""Alerts for reviewers. An alert stays until its cause ends or someone clears it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import structlog
from sqlalchemy import ColumnElement, Connection, select

from sayso.gate.approval import Approval
from sayso.store import Transaction
from sayso.store.tables import alerts

Kind = Literal[
    "tampered",
    "send_delayed",
    "send_failed",
    "send_unknown",
    "sent_late",
    "bounced",
    "intake_stalled",
    "grant_lapsed",
    "records_unusable",
    "model_capped",
    "outage",
    "rolled_back",
    "mail_skipped",
    "mailbox_full",
    "sender_replaced",
]
HEADINGS: dict[Kind, str] = {
    "tampered": "a stored approval was altered",
    "send_delayed": "delayed, and to be tried again",
    "send_failed": "it did not go through",
    "send_unknown": "outcome unknown",
    "sent_late": "it went through after all",
    "bounced": "bounced",
    "intake_stalled": "new mail is not being read",
    "grant_lapsed": "an account must be connected again",
    "records_unusable": "your records cannot be used",
    "model_capped": "the language model has reached its daily limit",
    "outage": "Sayso was not running for a while",
    "rolled_back": "the database is back at an earlier state",
    "mail_skipped": "mail may have been missed",
    "mailbox_full": "the mailbox is full",
    "sender_replaced": "the mail server changed the sender",
}

log = structlog.get_logger()

_OPEN = alerts.c.cleared_at.is_(None)


@dataclass(frozen=True)
class Alert:
    seq: int
    kind: Kind
    account: str
    approval_id: str | None
    message: str
    raised_at: datetime
    cleared_at: datetime | None


@dataclass(frozen=True)
class Words:
    """What the alerts about an approval say."""

    nothing_happened: str
    will_retry: str
    unknown: str
    too_late: str
    after_all: str


_OF_A_MESSAGE = Words(
    nothing_happened="Nothing was sent.",
    will_retry="Nothing was sent, and Sayso will try again.",
    unknown="The message may have been sent, so Sayso will not try again.",
    too_late="An approved message could not leave in time. Nothing was sent.",
    after_all="A message that was marked as not sent did leave after all. Do not send it again.",
)
_OF_AN_ACTION = Words(
    nothing_happened="Nothing was done.",
    will_retry="Nothing was done, and Sayso will try again.",
    unknown="It may have been done, so Sayso will not try again.",
    too_late="An approved action could not be carried out in time. Nothing was done.",
    after_all="An action that was marked as not done was carried out after all. Do not repeat it.",
)


def words_for(approval: Approval) -> Words:
    return _OF_AN_ACTION if approval.draft.is_action else _OF_A_MESSAGE


def subject_of_source(name: str) -> str:
    """What an alert about a record source has as its account. No account has a colon."""
    return f"records: {name}"


def source_in(subject: str) -> str | None:
    """The record source that an alert is about, if any.

    An alert about the source's sign-in has the same form, but without the space.
    """
    kind, _, name = subject.partition(":")
    return name.strip() if kind == "records" and name else None


def raise_alert(transaction: Transaction, kind: Kind, approval: Approval, message: str) -> None:
    """Raise an alert about one approval."""
    _raise(transaction, kind, approval.draft.account, approval.id, message)


def raise_for_account(transaction: Transaction, kind: Kind, account: str, message: str) -> None:
    """Raise an alert about an account, or about a record source or the database."""
    _raise(transaction, kind, account, None, message)


def clear_for_account(transaction: Transaction, account: str, *kinds: Kind) -> None:
    _clear(transaction, (alerts.c.account == account) & alerts.c.kind.in_(kinds))


def clear_for(transaction: Transaction, approval_id: str, *kinds: Kind) -> None:
    """Clear an approval's alerts of these kinds."""
    _clear(transaction, (alerts.c.approval_id == approval_id) & alerts.c.kind.in_(kinds))


def clear(transaction: Transaction, alert: Alert) -> None:
    _clear(transaction, alerts.c.seq == alert.seq)


def open_alerts(connection: Connection) -> list[Alert]:
    rows = connection.execute(select(alerts).where(_OPEN).order_by(alerts.c.seq))
    return [Alert(**row._mapping) for row in rows]


def was_raised(connection: Connection, kind: Kind, account: str, since: datetime | None) -> bool:
    """Whether such an alert was raised since then, cleared or not."""
    query = select(alerts.c.seq).filter_by(kind=kind, account=account)
    recent = query.where(alerts.c.raised_at >= since) if since else query
    return connection.execute(recent.limit(1)).first() is not None


def _raise(
    transaction: Transaction, kind: Kind, account: str, approval_id: str | None, message: str
) -> None:
    """Store and log an alert, unless the same one is open."""
    about = {"kind": kind, "account": account, "approval_id": approval_id}
    if transaction.connection.execute(select(alerts).where(_OPEN).filter_by(**about)).first():
        return
    transaction.connection.execute(
        alerts.insert().values(**about, message=message, raised_at=transaction.now)
    )
    transaction.after_commit.append(
        lambda: log.warning(message, alert=kind, id=approval_id or account)
    )


def _clear(transaction: Transaction, which: ColumnElement[bool]) -> None:
    transaction.connection.execute(
        alerts.update().where(_OPEN, which).values(cleared_at=transaction.now)
    )
