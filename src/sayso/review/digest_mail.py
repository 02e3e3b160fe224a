"""Mails each reviewer their daily digest: figures and links, and nobody's words."""

from dataclasses import replace
from datetime import datetime

from pydantic import AwareDatetime, BaseModel
from sqlalchemy import Connection

from sayso.channels import email
from sayso.config import Config
from sayso.gate import pause, restores
from sayso.gate.actor import Actor
from sayso.gate.draft import Draft
from sayso.inbound import absences
from sayso.office import Office
from sayso.review.digest import Digest, digest_of
from sayso.store import marks
from sayso.text import duration


class _Progress(BaseModel):
    settled_at: AwareDatetime  # What was due by then has been mailed or passed over.
    mailed_at: AwareDatetime | None = None


def mail_digests(office: Office) -> None:
    config = office.config
    if (account := config.digest.mail_from) and config.digest.daily:
        for name, reviewer in config.reviewers.items():
            if reviewer.email:
                _mail_if_due(office, account, name, reviewer.email)


def _mail_if_due(office: Office, account: str, reviewer: str, address: str) -> None:
    config, now, mark = office.config, office.database.now(), f"digest mailed: {reviewer}"
    with office.database.read() as connection:
        seen = marks.get(connection, mark)
        last = _Progress.model_validate_json(seen) if seen else None
        if last and not _is_due(config, connection, last, now):
            return
        is_wanted = last and not _is_passed_over(config, connection, reviewer, last, now)
    draft = None
    if last and is_wanted:
        since = last.mailed_at or last.settled_at
        digest = digest_of(office, office.policy.accounts_of(Actor("reviewer", reviewer)), since)
        # Ignored mail alone keeps for the next one, or a digest's own bounce would cause another.
        if not replace(digest, ignored=0).is_empty:
            draft = _draft(config, account, address, _text(config, digest, since, now), now)
    mailed_at = now if draft else last.mailed_at if last else None
    with office.database.write() as transaction:
        if marks.get(transaction.connection, mark) != seen:
            return  # Another server came first.
        progress = _Progress(settled_at=now, mailed_at=mailed_at)
        marks.put(transaction, mark, progress.model_dump_json())
        if draft:
            office.decisions.send_digest(transaction, draft, reviewer, email.new_thread_key(draft))


def _is_due(config: Config, connection: Connection, last: _Progress, now: datetime) -> bool:
    hours = config.working_hours
    is_time = last.settled_at < config.digest.last_due(hours, now) and hours.is_open(now)
    return is_time and not pause.current(connection)  # Held up, it would expire with an alert.


def _is_passed_over(
    config: Config, connection: Connection, reviewer: str, last: _Progress, now: datetime
) -> bool:
    today = config.working_hours.day_of(now)
    midnight = config.working_hours.start_of(today)
    return (
        reviewer in absences.current(connection, now)
        # The weekend's may have been put off until this morning.
        or (last.mailed_at is not None and config.working_hours.day_of(last.mailed_at) == today)
        # A backup does not know whether today's has left.
        or restores.after_arrival(connection, midnight) is not None
    )


def _draft(config: Config, account: str, address: str, text: str, now: datetime) -> Draft:
    mailbox = config.mailboxes[account]
    details = email.EmailDetails(from_address=mailbox.address, is_automatic=True)
    subject = f"Sayso digest for {config.working_hours.day_of(now)}"
    return email.new_draft(
        account, mailbox, to=address, subject=subject, text=text, details=details
    )


def _text(config: Config, digest: Digest, since: datetime, now: datetime) -> str:
    hours, url = config.working_hours, config.server.url
    lines = [
        f"Since {since.astimezone(hours.zone):%Y-%m-%d %H:%M} ({hours.time_zone})",
        f"Sent: {digest.sent:,}",
        f"Ignored: {digest.ignored:,}",
        "",
        "Waiting now",
        f"Cards: {digest.cards:,}",
        f"Stops: {digest.stops:,}",
    ]
    if digest.oldest_since:
        lines += [
            f"The oldest, for {duration(now - digest.oldest_since)}: {url}{digest.oldest_path}"
        ]
    closing = "An answer to this mail approves nothing."
    return "\n".join((*lines, "", f"The queue: {url}/", "", closing))
