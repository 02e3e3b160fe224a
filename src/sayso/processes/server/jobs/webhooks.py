"""Signed posts about approvals, in the Standard Webhooks scheme. Each arrives at least once.

The outbox turns audit entries into queued posts, and one worker per receiver delivers them.
"""

import hmac
import json
from base64 import b64encode
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import takewhile

import httpx2
import structlog
from sqlalchemy import Connection, Delete, Update, select

from sayso.config.server import CallbackPrefix, Target, WebhookSettings
from sayso.gate import queries
from sayso.gate.approval import UNDONE, Approval, state_in_words
from sayso.gate.status import STILL_WAITING, Status, Until
from sayso.inbox.server_services import ServerServices
from sayso.net.http import cause_of, new_client
from sayso.processes.background import BackgroundJob
from sayso.store import AnyRow, Database, Transaction, checkpoints
from sayso.store.changes import Changes
from sayso.store.tables import audit, audit_head, callbacks, webhook_cursor, webhook_posts
from sayso.store.tables import webhook_posts as posts

TIMEOUT_SECONDS = 10
# The first is short: a workflow may be told its outcome before it has begun to wait.
PAUSES = tuple(
    timedelta(seconds=each) for each in (2, 10, 60, 300, 1800, 3600, 10800, 21600, 50400)
)

_STATUS_OF = {f"approval.{status}": status for status in Status}
_BATCH = 100
_KNOWN_TARGETS = "webhook_targets"  # Each with the hash of its address, which may hold a secret.
_UNREAD = (
    select(audit)
    .where(audit.c.seq > select(webhook_cursor.c.seq).scalar_subquery())
    .order_by(audit.c.seq)
)
_LEASE = timedelta(minutes=1)  # After a crash in the middle of a try, the next comes this late.
_GONE = "HTTP 410"

log = structlog.get_logger()


def background_jobs(services: ServerServices, changes: Changes) -> list[BackgroundJob]:
    """Bring the outbox in line with the config, and return the jobs that fill and empty it."""
    outbox = Outbox(services.database, services.config.webhooks)
    outbox.sync_with_config()
    receivers = _receivers_in(services.config.webhooks)
    jobs = [BackgroundJob("webhooks", outbox.collect, changes.run_or_wait)] if receivers else []
    for name, receiver in receivers.items():
        worker = DeliveryWorker(services.database, name, receiver)
        jobs.append(BackgroundJob(f"webhooks {name}", worker.post_next, changes.run_or_wait))
    return jobs


@dataclass(frozen=True)
class Event:
    """A change in an approval's status, read from the audit log."""

    seq: int
    hash: str  # Its hash in the audit chain, which no other event shares.
    at: datetime
    approval: Approval  # With the status and reason of that moment.
    versions: tuple[str, ...]  # Its id, and those of the drafts that it replaced, newest first.
    was_undone: bool

    @property
    def successor(self) -> str | None:
        """The id of the edit or the renewal that has taken its place."""
        can_have_one = self.approval.status in (Status.SUPERSEDED, Status.EXPIRED)
        return self.approval.superseded_by if can_have_one else None

    def ends_the_wait(self, until: Until) -> bool:
        """Return whether a callback is due. If there is a new version, it waits for that."""
        has_come = self.approval.status not in STILL_WAITING[until]
        return has_come and not (self.successor or self.was_undone)

    def body(self) -> str:
        """Return the JSON to post: ids and states only, since the API decides who may read text."""
        approval = self.approval
        data = {
            "id": approval.id,
            "first_id": self.versions[-1],
            "status": approval.status,
            "status_text": state_in_words(approval),
            "reason": approval.reason,
            "channel": approval.draft.channel,
            "account": approval.draft.account,
            "message_hash": approval.message_hash,
            "created_by": approval.created_by,
            "supersedes": approval.supersedes,
            "superseded_by": self.successor,
        }
        timestamp = self.at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        event = {"type": f"approval.{approval.status}", "timestamp": timestamp, "data": data}
        return json.dumps(event, separators=(",", ":"))


class Outbox:
    """Queues a post for each receiver that wants to hear of an event.

    Its cursor in the audit log moves in the same transaction, so a restart neither loses an event
    nor queues it twice.
    """

    def __init__(self, database: Database, settings: WebhookSettings) -> None:
        self._database = database
        self._settings = settings

    def sync_with_config(self) -> None:
        """Drop the posts of removed receivers, and start or remove the cursor.

        A new cursor starts at the end of the log, so a time without receivers is never replayed.
        """
        names = list(_receivers_in(self._settings))
        with self._database.write() as transaction:
            connection = transaction.connection
            self._move_to_renamed(transaction, names)
            orphans = webhook_posts.delete().where(webhook_posts.c.receiver.not_in(names))
            if dropped := connection.execute(orphans).rowcount:
                log.warning("Webhooks are dropped: their receiver has left.", posts=dropped)
            if not names:
                connection.execute(webhook_cursor.delete())
            elif not connection.execute(select(webhook_cursor)).first():
                head = connection.scalar(select(audit_head.c.seq))
                connection.execute(webhook_cursor.insert().values(seq=head))

    def collect(self) -> bool:
        """Queue the posts for the next batch of audit entries. Return False if there are none."""
        with self._database.read() as connection:  # A write would wake every loop, this one too.
            if not self._final_entries(connection, 1):
                return False
        with self._database.write() as transaction:
            entries = self._final_entries(transaction.connection, _BATCH)
            for entry in entries:
                if event := _event_in(transaction.connection, entry):
                    self._enqueue_for_targets(transaction, event)
                    self._enqueue_callbacks(transaction, event)
            if entries:
                transaction.connection.execute(webhook_cursor.update().values(seq=entries[-1].seq))
        return True

    def _final_entries(self, connection: Connection, limit: int) -> list[AnyRow]:
        """List the unread entries up to an approval that may yet be undone, to keep their order."""

        def is_final(entry: AnyRow) -> bool:
            is_an_approval = _STATUS_OF.get(entry.action) is Status.APPROVED
            approval = queries.get(connection, entry.subject_id) if is_an_approval else None
            return not (approval and approval.seconds_to_undo(self._database.now()))

        return list(takewhile(is_final, connection.execute(_UNREAD.limit(limit)).all()))

    def _move_to_renamed(self, transaction: Transaction, names: list[str]) -> None:
        """Move queued posts to a receiver that has the same address under a new name."""
        connection = transaction.connection
        before = json.loads(checkpoints.get(connection, _KNOWN_TARGETS) or "{}")
        now = {
            f"targets.{name}": sha256(target.url.get_secret_value().encode()).hexdigest()
            for name, target in self._settings.targets.items()
        }
        if now != before:
            checkpoints.put(transaction, _KNOWN_TARGETS, json.dumps(now))
        new_targets = {address: name for name, address in now.items() if name not in before}
        owed = select(webhook_posts.c.receiver, webhook_posts.c.url).distinct()
        for old, url in connection.execute(
            owed.where(webhook_posts.c.receiver.not_in(names))
        ).all():
            prefix = url and self._settings.prefix_of(url)
            if new := f"callbacks.{prefix}" if prefix else new_targets.get(before.get(old)):
                renamed = webhook_posts.update().filter_by(receiver=old, url=url)
                connection.execute(renamed.values(receiver=new))

    def _enqueue_for_targets(self, transaction: Transaction, event: Event) -> None:
        approval = event.approval
        agent = approval.created_by if approval.creator_kind == "agent" else None
        for name, target in self._settings.targets.items():
            if approval.status in target.statuses and (not target.agents or agent in target.agents):
                _enqueue(transaction, event, f"targets.{name}")

    def _enqueue_callbacks(self, transaction: Transaction, event: Event) -> None:
        """Queue each due callback, once only: a workflow resumes at the first post it gets.

        Only that of an expired draft is kept, to tell what becomes of its renewal.
        """
        connection = transaction.connection
        of_this_draft = callbacks.c.approval_id.in_(event.versions)
        for url in set(connection.scalars(select(callbacks.c.url).where(of_this_draft))):
            name = self._settings.prefix_of(url)
            if name is None:
                log.warning("A callback is dropped: its prefix is gone.", id=event.approval.id)
            elif event.ends_the_wait(self._settings.callbacks[name].until):
                _enqueue(transaction, event, f"callbacks.{name}", url)
                if event.approval.status is Status.EXPIRED:
                    continue
            else:
                continue
            connection.execute(callbacks.delete().where(of_this_draft, callbacks.c.url == url))


class DeliveryWorker:
    """Delivers the posts of one receiver, so that a slow receiver delays no other."""

    def __init__(self, database: Database, name: str, receiver: Target | CallbackPrefix) -> None:
        self._database = database
        self._name = name
        self._receiver = receiver

    def post_next(self) -> bool:
        """Try the post that is due first. Return False if none is due."""
        if not (post := self._claim()):
            return False
        if url := self._address_of(post):
            self._record_result(post, self._post(url, post))
        else:
            log.warning("A callback is dropped: its prefix has changed.", to=self._name)
            self._record_result(post, None)
        return True

    def _claim(self) -> AnyRow | None:
        due = select(posts).filter_by(receiver=self._name).order_by(posts.c.due_at, posts.c.seq)
        with self._database.read() as connection:
            post = connection.execute(
                due.where(posts.c.due_at <= self._database.now()).limit(1)
            ).first()
        if post is None:
            return None
        with self._database.write() as transaction:
            as_seen = posts.update().filter_by(id=post.id, tries=post.tries)
            claim = as_seen.values(tries=post.tries + 1, due_at=transaction.now + _LEASE)
            return post if transaction.connection.execute(claim).rowcount else None

    def _address_of(self, post: AnyRow) -> str | None:
        if isinstance(self._receiver, Target):
            return self._receiver.url.get_secret_value()
        return post.url if self._receiver.covers(post.url or "") else None

    def _post(self, url: str, post: AnyRow) -> str | None:
        """Send the post. Return what went wrong, quoting neither the address nor the answer."""
        try:
            with (
                new_client(url, TIMEOUT_SECONDS) as client,
                # Streamed, so that an answer of any size is never read.
                client.stream("POST", url, content=post.body, headers=self._headers(post)) as reply,
            ):
                return None if reply.is_success else f"HTTP {reply.status_code}"
        except httpx2.HTTPError as error:
            return cause_of(error)
        except (httpx2.InvalidURL, ValueError, OverflowError):
            return "no usable address"

    def _headers(self, post: AnyRow) -> dict[str, str]:
        timestamp = int(self._database.now().timestamp())
        signed = f"{post.id}.{timestamp}.{post.body}".encode()
        signature = b64encode(hmac.digest(self._receiver.signing_key, signed, "sha256")).decode()
        return {
            "content-type": "application/json",
            "user-agent": "Sayso",
            "webhook-id": post.id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": f"v1,{signature}",
        }

    def _record_result(self, post: AnyRow, problem: str | None) -> None:
        facts = {"to": self._name, "post": post.id, "tries": post.tries + 1}
        change: Update | Delete = posts.delete()
        if problem not in (None, _GONE) and post.tries < len(PAUSES):
            change = posts.update().values(due_at=self._database.now() + PAUSES[post.tries])
            log.warning(f"A webhook failed ({problem}), and will be tried again.", **facts)
        elif problem:
            log.error(f"A webhook failed ({problem}), and is given up. Check `webhooks`.", **facts)
        with self._database.write() as transaction:
            transaction.connection.execute(change.filter_by(id=post.id))


def _event_in(connection: Connection, entry: AnyRow) -> Event | None:
    """Return the event that an audit entry records, or None if it is about something else."""
    status = _STATUS_OF.get(entry.action)
    if status is None or not (approval := queries.get(connection, entry.subject_id)):
        return None
    then = replace(approval, status=status, reason=json.loads(entry.data).get("reason"))
    versions = _version_ids(connection, approval)
    return Event(entry.seq, entry.hash, entry.at, then, versions, approval.reason == UNDONE)


def _version_ids(connection: Connection, approval: Approval) -> tuple[str, ...]:
    ids = [approval.id]
    while (
        older := queries.get(connection, approval.supersedes or "")
    ) and older.seq < approval.seq:
        approval = older
        ids.append(approval.id)
    return tuple(ids)


def _receivers_in(settings: WebhookSettings) -> dict[str, Target | CallbackPrefix]:
    """Return the receivers by their config path, which is all that the log says of them."""
    targets = {f"targets.{name}": each for name, each in settings.targets.items()}
    return targets | {f"callbacks.{name}": each for name, each in settings.callbacks.items()}


def _enqueue(transaction: Transaction, event: Event, receiver: str, url: str | None = None) -> None:
    # Derived, so that a post which is queued again after a restore still has its id.
    digest = sha256(f"{event.hash}\n{receiver}\n{url or ''}".encode()).hexdigest()
    post = {"id": f"msg_{digest[:32]}", "receiver": receiver, "url": url, "body": event.body()}
    due = {"seq": event.seq, "tries": 0, "due_at": transaction.now}
    transaction.connection.execute(webhook_posts.insert().values(post | due))
