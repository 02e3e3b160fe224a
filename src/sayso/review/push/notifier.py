"""Decides when a device is notified: at once of what is urgent, and of the rest in batches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import structlog
from sqlalchemy import select

from sayso.errors import SaysoError
from sayso.gate.actor import Actor
from sayso.inbox.server_services import ServerServices
from sayso.review.push import protocol, subscriptions
from sayso.review.push.subscriptions import Subscription
from sayso.review.push.waiting import Item, Kind, waiting_for
from sayso.review.queue import presence_of
from sayso.store.tables import audit_head

GAP = timedelta(minutes=5)  # Between two notifications that are not urgent.
RETRY = timedelta(minutes=1)

# An item leaves the queue for a moment while it is judged again, or its send can be undone.
_FORGOTTEN_AFTER = timedelta(minutes=10)
_TITLES: Mapping[Kind, str] = {
    "card": "A reply is ready for your say-so",
    "stop": "A mail needs you",
    "task": "A task is waiting",
    "unknown": "A send needs checking",
}
_SIGNED_OUT = {
    "title": "Sign in again",
    "body": "Until you do, this device gets no more notifications.",
    "path": "/",
    "tag": "signed out",
}

log = structlog.get_logger()


@dataclass
class _Device:
    """What is remembered of a subscription between two steps."""

    waiting: list[Item] = field(default_factory=list)
    as_of: int | None = None  # The audit log's position when that was read.
    left_at: dict[str, datetime] = field(default_factory=dict)  # By key.
    retry_at: datetime | None = None

    def still_known(self, told: frozenset[str], now: datetime) -> set[str]:
        """Return what it was told, less what has been gone so long that its return is news."""
        forgotten = {key for key, at in self.left_at.items() if now - at >= _FORGOTTEN_AFTER}
        gone = told.difference(*(item.keys for item in self.waiting)) - forgotten
        self.left_at = {key: self.left_at.get(key, now) for key in gone}
        return set(told - forgotten)


class Notifier:
    """Compares what waits with what each device has been told. A restart repeats nothing."""

    def __init__(self, services: ServerServices) -> None:
        self._services = services
        self._client = protocol.new_client()
        self._devices: dict[str, _Device] = {}

    def step(self) -> None:
        current = subscriptions.current(self._services)
        self._devices = {
            each.session_id: self._devices.get(each.session_id, _Device()) for each in current
        }
        for subscription in current:
            device = self._devices[subscription.session_id]
            if self._services.database.now() < subscription.ends_at:
                self._serve(subscription, device)
            elif self._may_ping(subscription, device):
                # Silence would be taken for an empty queue.
                self._push(subscription, device, _SIGNED_OUT)
                subscriptions.remove(self._services, subscription.session_id)

    def _serve(self, subscription: Subscription, device: _Device) -> None:
        self._catch_up(device, subscription.reviewer)
        now, pushed_at = self._services.database.now(), subscription.pushed_at
        told = device.still_known(subscription.told, now)
        news = [item for item in device.waiting if not item.keys <= told]
        due = [item for item in news if item.is_urgent]
        if not due and (pushed_at is None or now - pushed_at >= GAP):
            due = news
        is_time = due and self._may_ping(subscription, device)
        if is_time and self._push(subscription, device, _message(due, len(device.waiting))):
            told = told.union(*(item.keys for item in due))
            pushed_at = pushed_at if due[0].is_urgent else now
        if told != subscription.told or pushed_at != subscription.pushed_at:
            subscriptions.note(self._services, subscription.session_id, told, pushed_at)

    def _catch_up(self, device: _Device, reviewer: Actor) -> None:
        """Read what waits, if anything has happened since the last time."""
        with self._services.database.read() as connection:
            position = connection.scalar(select(audit_head.c.seq))
        if position != device.as_of:
            device.waiting, device.as_of = waiting_for(self._services, reviewer), position

    def _may_ping(self, subscription: Subscription, device: _Device) -> bool:
        presence = presence_of(self._services)
        is_at_work = presence.is_open and subscription.reviewer.name not in presence.away
        return is_at_work and (device.retry_at is None or device.retry_at <= presence.now)

    def _push(self, subscription: Subscription, device: _Device, message: dict[str, str]) -> bool:
        try:
            protocol.post(self._services, self._client, subscription.address, message)
        except protocol.Gone:
            subscriptions.remove(self._services, subscription.session_id)
        except SaysoError as error:
            if device.retry_at is None:
                log.warning(str(error), session=subscription.session_id)
            device.retry_at = self._services.database.now() + RETRY
        else:
            device.retry_at = None
            return True
        return False


def _message(items: list[Item], waiting: int) -> dict[str, str]:
    """Word a notification, from our own phrases and a count. It may show on a locked screen."""
    first, *others = items
    title = f"{len(items):,} new things need you" if others else _TITLES[first.kind]
    return {
        "title": f"Urgent: {title[0].lower()}{title[1:]}" if first.is_urgent else title,
        "body": f"{waiting:,} waiting in all." if waiting > len(items) else "Tap to open.",
        "path": "/" if others else first.path,
        "tag": first.id if first.is_urgent else "waiting",  # One with the same tag is replaced.
    }
