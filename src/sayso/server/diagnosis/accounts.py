"""The health of mailboxes, other accounts and record sources."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, select

from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.claims import QUEUED
from sayso.gate.status import Status
from sayso.review.sign_ins import Grant
from sayso.review.troubles import sources_of
from sayso.server.diagnosis.part import DOCTOR, Notes, Part, Problem
from sayso.store.tables import approvals, record_counts
from sayso.text import counted

_NO_COURIER = Problem(
    "Nothing is read or sent, since the courier is not running.", "See Processes, below.", False
)


def mailboxes(notes: Notes, grants: list[Grant]) -> Iterator[Part]:
    for name, mailbox in notes.core.config.mailboxes.items():
        if notes.core.policy.owns(notes.reviewer, name):
            read = {"Last read": notes.ok_at("mailbox", name)}
            problems = notes.problems(f"mailbox {name}", DOCTOR)
            part = Part(name, f"{mailbox.address} · {mailbox.kind}", read, problems)
            yield _with_sending(notes, part, grants)


def other_accounts(notes: Notes, grants: list[Grant]) -> Iterator[Part]:
    for name, account in notes.core.config.accounts.items():
        if notes.core.policy.owns(notes.reviewer, name):
            # Only an account that people write to is watched. It reports when it begins to listen.
            began = notes.ok_at("account", name)
            problems = notes.problems(f"account {name}", DOCTOR)
            part = Part(name, account.kind, {"Last connected": began} if began else {}, problems)
            yield _with_sending(notes, part, grants)


def record_sources(notes: Notes, grants: list[Grant]) -> Iterator[Part]:
    rows = {row.source: row.rows for row in notes.connection.execute(select(record_counts))}
    for name in sources_of(notes.core, notes.reviewer):
        about = notes.core.config.records[name].kind.replace("_", " ")
        about += f" · {counted(rows[name], 'row')}" if name in rows else ""
        fix = f"Replies that rest on these records are held meanwhile. {DOCTOR}"
        theirs = [each for each in grants if each.is_for_records and each.name == name]
        problems = _of_grants(theirs) or notes.problems(f"records {name}", fix)
        # A source is looked at all the time, and reported only when it fails or comes back.
        label = "Last worked" if problems else "Working since"
        yield Part(name, about, {label: notes.ok_at("records", name)}, problems)


def _with_sending(notes: Notes, part: Part, grants: list[Grant]) -> Part:
    theirs = [each for each in grants if not each.is_for_records and each.name == part.name]
    problems = [_NO_COURIER] if notes.is_down("courier") else part.problems
    if any(each.purpose == "read" and _of_grants([each]) for each in theirs):
        problems = []  # The failed read would only say the same again.
    tried = _last_tried(notes, part.name)
    sent_at: datetime | None = None
    if tried and tried.status is Status.SENT:
        sent_at = tried.sent_at
    elif tried and (sent := _last_tried(notes, part.name, queries.happens_to_be(Status.SENT))):
        sent_at = sent.sent_at
    problems = [*_of_grants(theirs), *problems, *_of_last_try(tried), *_held(notes, part.name)]
    return replace(part, times=part.times | {"Last sent": sent_at}, problems=problems)


def _last_tried(notes: Notes, account: str, *where: ColumnElement[bool]) -> Approval | None:
    attempted = approvals.c.attempted_at
    query = select(approvals.c.id).where(attempted.is_not(None), *where).filter_by(account=account)
    found = notes.connection.scalar(query.order_by(attempted.desc()).limit(1))
    return queries.get(notes.connection, found or "")


def _of_last_try(tried: Approval | None) -> Iterator[Problem]:
    if tried and tried.status is Status.SEND_UNKNOWN:
        yield Problem("Its last send was never confirmed.", "Settle it in the queue.", False)
    elif tried and tried.reason == "not_sent":
        words = f"Its last send failed. {tried.note or ''}".strip()
        if tried.status is Status.APPROVED:
            yield Problem(words, f"Sayso keeps trying. {DOCTOR}")
        else:  # The fault may have been that one message's.
            yield Problem(words, f"This shows until the next one leaves. {DOCTOR}", False)


def _held(notes: Notes, account: str) -> Iterator[Problem]:
    """Why approved messages wait, although the courier has not tried them."""
    for held in notes.problems(f"sends {account}", "It leaves by itself if that ends in time."):
        yield replace(held, is_certain=False)
    if "pause" not in notes.troubles and not notes.is_down("courier"):  # Those are shown already.
        is_queued = (approvals.c.status == Status.APPROVED) & (approvals.c.reason == QUEUED)
        for each in queries.find(
            notes.connection, is_queued, approvals.c.account == account, limit=1
        ):
            yield Problem(f"An approved message waits. {each.note}", is_certain=False)


def _of_grants(grants: list[Grant]) -> list[Problem]:
    return [
        Problem(
            f"{each.provider} {'no longer lets' if each.lapsed_at else 'has not yet let'} "
            f"Sayso {each.purpose} as {each.account}.",
            f"Run `{each.command}` where Sayso is installed.",
        )
        for each in grants
        if each.lapsed_at or not each.connected_at
    ]
