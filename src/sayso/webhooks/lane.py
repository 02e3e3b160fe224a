"""Delivers the posts of one receiver. Each has its own lane, so a slow one delays no other."""

import hmac
from base64 import b64encode
from datetime import timedelta

import httpx2
import structlog
from sqlalchemy import Delete, Update, select

from sayso.config.webhooks import CallbackPrefix, Target
from sayso.net.http import cause_of, new_client
from sayso.store import AnyRow, Database
from sayso.store.tables import webhook_posts as posts

TIMEOUT_SECONDS = 10
# The first is short: a workflow may be told its outcome before it has begun to wait.
PAUSES = tuple(
    timedelta(seconds=each) for each in (2, 10, 60, 300, 1800, 3600, 10800, 21600, 50400)
)
_LEASE = timedelta(minutes=1)  # After a crash in the middle of a try, the next comes this late.
_GONE = "HTTP 410"

log = structlog.get_logger()


class Lane:
    def __init__(self, database: Database, name: str, receiver: Target | CallbackPrefix) -> None:
        self._database = database
        self._name = name
        self._receiver = receiver

    def post_next(self) -> bool:
        """One try of the post that is due first. False if none is due."""
        if not (post := self._claim()):
            return False
        if url := self._address_of(post):
            self._settle(post, self._try(url, post))
        else:
            log.warning("A callback is dropped: its prefix has changed.", to=self._name)
            self._settle(post, None)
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

    def _try(self, url: str, post: AnyRow) -> str | None:
        """What went wrong, in words that hold neither the address nor the answer."""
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

    def _settle(self, post: AnyRow, problem: str | None) -> None:
        facts = {"to": self._name, "post": post.id, "tries": post.tries + 1}
        change: Update | Delete = posts.delete()
        if problem not in (None, _GONE) and post.tries < len(PAUSES):
            change = posts.update().values(due_at=self._database.now() + PAUSES[post.tries])
            log.warning(f"A webhook failed ({problem}), and will be tried again.", **facts)
        elif problem:
            log.error(f"A webhook failed ({problem}), and is given up. Check `webhooks`.", **facts)
        with self._database.write() as transaction:
            transaction.connection.execute(change.filter_by(id=post.id))
