"""The browsers that get notifications. Each subscription is one session's, and ends with it."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import select

from sayso.gate.actor import Actor
from sayso.gate.tokens import Token, require_active
from sayso.inbox.server_services import ServerServices
from sayso.review.push.protocol import Address
from sayso.review.push.waiting import waiting_for
from sayso.store.tables import push_subscriptions, tokens

_ALL = select(push_subscriptions, tokens.c.holder, tokens.c.expires_at).join(
    tokens, tokens.c.id == push_subscriptions.c.token_id
)


@dataclass(frozen=True)
class Subscription:
    session_id: str
    reviewer: Actor
    address: Address
    told: frozenset[str]  # The keys of the items that it knows to be waiting.
    pushed_at: datetime | None
    ends_at: datetime  # With its session.


def subscribe(services: ServerServices, session: Token, address: Address) -> None:
    """Switch a browser's notifications on. What waits already is no news to it."""
    address.check()
    told = [key for item in waiting_for(services, session.actor) for key in item.keys]
    columns = push_subscriptions.c
    replaced = (columns.token_id == session.id) | (columns.endpoint == address.endpoint)
    with services.database.write() as transaction:
        require_active(transaction, session.id)
        transaction.connection.execute(push_subscriptions.delete().where(replaced))
        row = asdict(address) | {"token_id": session.id, "told": told}
        transaction.connection.execute(push_subscriptions.insert().values(row))


def remove(services: ServerServices, session_id: str) -> None:
    with services.database.write() as transaction:
        transaction.connection.execute(push_subscriptions.delete().filter_by(token_id=session_id))


def current(services: ServerServices) -> list[Subscription]:
    """List the subscriptions of those who are still reviewers."""
    with services.database.read() as connection:
        rows = connection.execute(_ALL).all()
    return [
        Subscription(
            session_id=row.token_id,
            reviewer=Actor("reviewer", row.holder),
            address=Address(row.endpoint, row.p256dh, row.auth),
            told=frozenset(row.told),
            pushed_at=row.pushed_at,
            ends_at=row.expires_at,
        )
        for row in rows
        if row.holder in services.config.reviewers
    ]


def subscribed_sessions(services: ServerServices) -> set[str]:
    with services.database.read() as connection:
        return set(connection.scalars(select(push_subscriptions.c.token_id)))


def note(
    services: ServerServices, session_id: str, told: Collection[str], pushed_at: datetime | None
) -> None:
    update = push_subscriptions.update().filter_by(token_id=session_id)
    with services.database.write() as transaction:
        transaction.connection.execute(update.values(told=sorted(told), pushed_at=pushed_at))
