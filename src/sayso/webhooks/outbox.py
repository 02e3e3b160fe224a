"""Turns the audit log into owed posts. The cursor moves in the same transaction, so a restart
neither loses an event nor queues it twice."""

import json
from hashlib import sha256

import structlog
from sqlalchemy import select

from sayso.config.webhooks import CallbackPrefix, Target, WebhookSettings
from sayso.store import Database, Transaction, marks
from sayso.store.tables import audit, audit_head, callbacks, webhook_cursor, webhook_posts
from sayso.webhooks.events import Event, event_in

_BATCH = 100
_KNOWN_TARGETS = "webhook_targets"  # Each with the hash of its address, which may hold a secret.
_UNREAD = (
    select(audit)
    .where(audit.c.seq > select(webhook_cursor.c.seq).scalar_subquery())
    .order_by(audit.c.seq)
)

log = structlog.get_logger()


def receivers_in(settings: WebhookSettings) -> dict[str, Target | CallbackPrefix]:
    """By their place in the config, which is all that a log says of them."""
    targets = {f"targets.{name}": each for name, each in settings.targets.items()}
    return targets | {f"callbacks.{name}": each for name, each in settings.callbacks.items()}


class Outbox:
    def __init__(self, database: Database, settings: WebhookSettings) -> None:
        self._database = database
        self._settings = settings

    def follow_config(self) -> None:
        """Drop what is owed to receivers that have left, and never replay a time without any."""
        names = list(receivers_in(self._settings))
        with self._database.write() as transaction:
            connection = transaction.connection
            self._follow_renamings(transaction, names)
            orphans = webhook_posts.delete().where(webhook_posts.c.receiver.not_in(names))
            if dropped := connection.execute(orphans).rowcount:
                log.warning("Webhooks are dropped: their receiver has left.", posts=dropped)
            if not names:
                connection.execute(webhook_cursor.delete())
            elif not connection.execute(select(webhook_cursor)).first():
                head = connection.scalar(select(audit_head.c.seq))
                connection.execute(webhook_cursor.insert().values(seq=head))

    def collect(self) -> bool:
        """False if there was nothing new."""
        with self._database.read() as connection:  # A write would wake every loop, this one too.
            if not connection.execute(_UNREAD.limit(1)).first():
                return False
        with self._database.write() as transaction:
            entries = transaction.connection.execute(_UNREAD.limit(_BATCH)).all()
            for entry in entries:
                if event := event_in(transaction.connection, entry):
                    self._tell_targets(transaction, event)
                    self._call_back(transaction, event)
            if entries:
                transaction.connection.execute(webhook_cursor.update().values(seq=entries[-1].seq))
        return True

    def _follow_renamings(self, transaction: Transaction, names: list[str]) -> None:
        """A receiver that has its old address under a new name keeps what it was owed."""
        connection = transaction.connection
        before = json.loads(marks.get(connection, _KNOWN_TARGETS) or "{}")
        now = {
            f"targets.{name}": sha256(target.url.get_secret_value().encode()).hexdigest()
            for name, target in self._settings.targets.items()
        }
        if now != before:
            marks.put(transaction, _KNOWN_TARGETS, json.dumps(now))
        new_targets = {address: name for name, address in now.items() if name not in before}
        owed = select(webhook_posts.c.receiver, webhook_posts.c.url).distinct()
        for old, url in connection.execute(
            owed.where(webhook_posts.c.receiver.not_in(names))
        ).all():
            prefix = url and self._settings.prefix_of(url)
            if new := f"callbacks.{prefix}" if prefix else new_targets.get(before.get(old)):
                renamed = webhook_posts.update().filter_by(receiver=old, url=url)
                connection.execute(renamed.values(receiver=new))

    def _tell_targets(self, transaction: Transaction, event: Event) -> None:
        approval = event.approval
        agent = approval.created_by if approval.creator_kind == "agent" else None
        for name, target in self._settings.targets.items():
            if approval.status in target.statuses and (not target.agents or agent in target.agents):
                _owe(transaction, event, f"targets.{name}")

    def _call_back(self, transaction: Transaction, event: Event) -> None:
        """Each address is called once, since a workflow resumes at the first post that it gets."""
        connection = transaction.connection
        of_this_draft = callbacks.c.approval_id.in_(event.versions)
        for url in set(connection.scalars(select(callbacks.c.url).where(of_this_draft))):
            name = self._settings.prefix_of(url)
            if name is None:
                log.warning("A callback is dropped: its prefix is gone.", id=event.approval.id)
            elif event.ends_the_wait(self._settings.callbacks[name].until):
                _owe(transaction, event, f"callbacks.{name}", url)
            else:
                continue
            connection.execute(callbacks.delete().where(of_this_draft, callbacks.c.url == url))


def _owe(transaction: Transaction, event: Event, receiver: str, url: str | None = None) -> None:
    # Derived, so that a post which is queued again after a restore still has its id.
    digest = sha256(f"{event.link}\n{receiver}\n{url or ''}".encode()).hexdigest()
    post = {"id": f"msg_{digest[:32]}", "receiver": receiver, "url": url, "body": event.body()}
    due = {"seq": event.seq, "tries": 0, "due_at": transaction.now}
    transaction.connection.execute(webhook_posts.insert().values(post | due))
