"""The day in figures, for a chat or a mail. It holds counts and links, and nobody's words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from sayso.config import Config
from sayso.desk.classification import IN_PLAIN_WORDS
from sayso.desk.reasons import Outcome
from sayso.gate import mail_draft, pause, queries, restores
from sayso.gate.actor import Actor
from sayso.gate.draft import Draft
from sayso.gate.policy import DIGEST
from sayso.gate.status import Status
from sayso.inbox import absences, conversations, tasks
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.review.figures import Mix, mix_of
from sayso.review.queue import IS_ACTION, IS_UNANSWERED
from sayso.store import checkpoints
from sayso.store.tables import approvals, inbound
from sayso.text import duration

_NEWEST_IGNORED = 10_000  # Of a flood, no more are counted.


@dataclass(frozen=True)
class Digest:
    sent: int
    done: int  # Actions.
    ignored: int
    cards: int  # Pending or unknown, or still to be made.
    stops: int
    tasks: int
    mix: Mix  # Of the mail that waits.
    oldest_since: datetime | None
    oldest_path: str | None  # Of its page.

    @property
    def is_empty(self) -> bool:
        return not (self.sent or self.done or self.ignored or self.has_work)

    @property
    def has_work(self) -> bool:
        return bool(self.cards or self.stops or self.tasks)

    def finished_lines(self) -> Iterator[str]:
        """Say what has been dealt with."""
        yield f"Sent: {self.sent:,}"
        if self.done:
            yield f"Actions done: {self.done:,}"
        yield f"Ignored: {self.ignored:,}"

    def further_lines(self) -> Iterator[str]:
        """Say what else there is to know of the work that waits."""
        counts = {
            "Urgent mails": self.mix.urgent,
            "Open tasks": self.tasks,
            **{f"With {IN_PLAIN_WORDS[each]}": count for each, count in self.mix.by_request},
            "Spam and pitches": self.mix.spam,
        }
        return (f"{label}: {count:,}" for label, count in counts.items() if count)


def digest_of(services: Services, accounts: list[str], since: datetime) -> Digest:
    """Count what was sent, done and ignored since then, and what waits now."""
    theirs = approvals.c.account.in_(accounts) & ~queries.created_by(DIGEST)
    their_mail = inbound.c.mailbox.in_(accounts)
    awake = their_mail & ~conversations.IS_SNOOZED
    is_open = queries.has_status((Status.PENDING, Status.SEND_UNKNOWN))
    is_card = theirs & is_open & ~conversations.IS_CARD_SNOOZED
    was_sent = (approvals.c.attempted_at >= since) & queries.has_status_unindexed(Status.SENT)
    ignored = select(inbound.c.received_at).where(their_mail, inbound.c.outcome == Outcome.IGNORED)
    lately = ignored.order_by(inbound.c.seq.desc()).limit(_NEWEST_IGNORED).subquery()
    with services.database.snapshot() as connection:

        def count(*where: ColumnElement[bool]) -> int:
            return connection.execute(select(func.count()).where(*where)).scalar_one()

        def oldest(where: ColumnElement[bool]) -> list[Conversation]:
            return conversations.find(connection, awake, where, limit=1)

        waiting = [
            (conversation.waits_since, f"/mail/{conversation.id}")
            for conversation in oldest(conversations.IS_OPEN_STOP)
            + oldest(conversations.IS_WAITING)
        ]
        for card in queries.find(connection, is_card, limit=1):
            mail = conversations.get(connection, card.inbound_id or "")
            waiting.append((mail.waits_since if mail else card.created_at, f"/cards/{card.id}"))
        first = min(waiting, default=(None, None))
        return Digest(
            sent=count(theirs, was_sent, ~IS_ACTION),
            done=count(theirs, was_sent, IS_ACTION),
            ignored=count(lately.c.received_at >= since),
            cards=count(is_card) + count(awake, conversations.IS_WAITING),
            stops=count(awake, conversations.IS_OPEN_STOP),
            tasks=len(tasks.find(connection, awake, tasks.IS_OPEN)),
            mix=mix_of(connection, their_mail, IS_UNANSWERED),
            oldest_since=first[0],
            oldest_path=first[1],
        )


_LEAST_GAP = timedelta(hours=12)  # Between two mailed digests.


class _Progress(BaseModel):
    settled_at: AwareDatetime  # What was due by then has been mailed or passed over.
    mailed_at: AwareDatetime | None = None


def mail_digests(services: ServerServices) -> None:
    """Mail each reviewer their daily digest, if it is due."""
    config = services.config
    if (account := config.digest.mail_from) and config.digest.daily:
        for name, reviewer in config.reviewers.items():
            if reviewer.email:
                _mail_if_due(services, account, name, reviewer.email)


def _mail_if_due(services: ServerServices, account: str, reviewer: str, address: str) -> None:
    config, now, mark = services.config, services.database.now(), f"digest mailed: {reviewer}"
    with services.database.read() as connection:
        seen = checkpoints.get(connection, mark)
        last = _Progress.model_validate_json(seen) if seen else None
        if last and not _is_due(config, connection, last, now):
            return
        is_wanted = last and not _is_passed_over(config, connection, reviewer, last, now)
    draft = None
    if last and is_wanted:
        since = last.mailed_at or last.settled_at
        digest = digest_of(
            services, services.policy.accounts_of(Actor("reviewer", reviewer)), since
        )
        # Ignored mail alone keeps for the next one, or a digest's own bounce would cause another.
        if not replace(digest, ignored=0).is_empty:
            draft = _draft(config, account, address, _text(config, digest, since, now), now)
    mailed_at = now if draft else last.mailed_at if last else None
    with services.database.write() as transaction:
        if checkpoints.get(transaction.connection, mark) != seen:
            return  # Another server came first.
        progress = _Progress(settled_at=now, mailed_at=mailed_at)
        checkpoints.put(transaction, mark, progress.model_dump_json())
        if draft:
            services.decisions.send_digest(
                transaction, draft, reviewer, mail_draft.new_thread_key(draft)
            )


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
        # The time zone is a live setting, and another one must not start another day.
        or (last.mailed_at is not None and now - last.mailed_at < _LEAST_GAP)
        # A backup does not know whether today's has left.
        or restores.after_arrival(connection, midnight) is not None
    )


def _draft(config: Config, account: str, address: str, text: str, now: datetime) -> Draft:
    mailbox = config.mailboxes[account]
    details = mail_draft.EmailDetails(from_address=mailbox.address, is_automatic=True)
    subject = f"Sayso digest for {config.working_hours.day_of(now)}"
    return mail_draft.new_draft(
        account, mailbox, to=address, subject=subject, text=text, details=details
    )


def _text(config: Config, digest: Digest, since: datetime, now: datetime) -> str:
    hours, url = config.working_hours, config.server.url
    lines = [
        f"Since {since.astimezone(hours.zone):%Y-%m-%d %H:%M} ({hours.time_zone})",
        *digest.finished_lines(),
        "",
        "Waiting now",
        f"Cards: {digest.cards:,}",
        f"Stops: {digest.stops:,}",
        *digest.further_lines(),
    ]
    if digest.oldest_since:
        lines += [
            f"The oldest, for {duration(now - digest.oldest_since)}: {url}{digest.oldest_path}"
        ]
    closing = "An answer to this mail approves nothing."
    return "\n".join((*lines, "", f"The queue: {url}/", "", closing))
