"""The record of what a bot has posted, and the tokens on its buttons.

A row that the server did not write fails its seal and counts as absent. So a write to the
database can make a card come twice, but cannot skip a part of one or repoint a button.
"""

import hmac
import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

from sqlalchemy import ColumnElement, select

from sayso.gate.actor import Actor
from sayso.inbox.server_services import ServerServices
from sayso.review.chat.buttons import Offer
from sayso.store.tables import chat_messages, chat_posts, to_milliseconds

Kind = Literal[
    "card",
    "notice",
    "task",
    "photo",
    "correction",
    "alert",
    "reminder",
    "warning",
    "revoked",
    "summary",
    "welcome",
    "queue",
    "digest",
    "daily",
    "deputy",
    # These are notes to oneself, with no message of their own.
    "listed",
    "request",
    "moment",
]
_BUTTON = re.compile(r"([0-9a-f]{24})([0-9a-f]{32})")


@dataclass(frozen=True)
class Post:
    """The record of one thing that was posted, in one or more messages."""

    id: str
    bot: str
    chat: str
    kind: Kind
    subject: str
    version: str  # Of what it showed: a draft's hash, a stop's number, a task's digest.
    mail: str | None = None
    layout: str = ""  # A digest of its parts, to resume only what would be split the same way.
    refs: tuple[str, ...] = ()
    stamp: str | None = None  # A digest of the state that it shows. None until all has arrived.
    is_altered: bool = False
    is_live: bool = False  # Whether it may have to change yet.
    posted_at: datetime | None = None

    def is_older_than(self, moment: datetime | None) -> bool:
        return bool(moment and self.posted_at and self.posted_at < moment)

    @property
    def lines(self) -> dict[str, str]:
        """The ids on the lines of a list, each with the number of its stop if it was one."""
        pairs = (line.partition(":") for line in self.version.split())
        return {key: stop for key, _, stop in pairs}


class Wanted(StrEnum):
    OUTCOME = "outcome"  # The card or stop that comes of an action, if any does.
    SHOW = "show"  # Even if it stands further up already.
    CORRECTIONS = "corrections"  # The requests to choose from.
    NEXT = "next"
    QUEUE = "queue"


@dataclass(frozen=True)
class Request:
    """What someone has asked to see. It is shown at any hour and in any flood.

    It stays in the database until it is met, since the server that handles a press need not be the
    one that posts, and either may restart.
    """

    post: Post
    wanted: Wanted
    key: str
    by: Actor


class Posts:
    """The posts of one bot in one chat."""

    def __init__(self, services: ServerServices, bot: str, chat: str) -> None:
        self._database, self._tokens = services.database, services.tokens
        self._bot, self._chat = bot, chat
        self.requests_subject = f"requests to {bot} {chat}"
        self._here = (chat_posts.c.bot == bot) & (chat_posts.c.chat == chat)

    def new(self, kind: Kind, subject: str, version: str = "") -> Post:
        name = self._tokens.seal("post_id", [self._bot, self._chat, kind, subject, version])
        return Post(name[:24], self._bot, self._chat, kind, subject, version)

    def get(self, kind: Kind, subject: str, version: str = "") -> Post | None:
        return self._by_id(self.new(kind, subject, version).id)

    def is_posted(self, kind: Kind, subject: str, version: str = "") -> bool:
        post = self.get(kind, subject, version)
        return post is not None and post.stamp is not None

    def about(self, subject: str) -> list[Post]:
        return self._find(chat_posts.c.subject == subject)

    def of_mail(self, mail: str) -> list[Post]:
        return self._find(chat_posts.c.mail == mail)

    def live(self) -> list[Post]:
        return self._find(self._here & chat_posts.c.is_live.is_(True))

    def moment(self, name: str) -> datetime | None:
        """Return the time that was noted under this name."""
        post = self.get("moment", name)
        return post.posted_at if post else None

    def note_moment(self, name: str, moment: datetime | None) -> None:
        self.save(replace(self.new("moment", name), posted_at=moment))

    def request(self, by: Actor, wanted: Wanted, *keys: str) -> None:
        """Store a request to be shown something, one for each key."""
        versions = (f"{secrets.token_hex(8)} {wanted} {key} {by.name}" for key in keys or [""])
        new = (self.new("request", self.requests_subject, version) for version in versions)
        self.save(*(replace(post, posted_at=self._database.now()) for post in new))

    def requests(self) -> dict[str, Request]:
        """Return the requests that are not met yet, by id, the oldest first."""
        found = {}
        for post in sorted(self.about(self.requests_subject), key=lambda post: str(post.posted_at)):
            _, wanted, key, name = post.version.split(" ", 3)
            found[post.id] = Request(post, Wanted(wanted), key, Actor("reviewer", name))
        return found

    def with_message(self, ref: str) -> Post | None:
        """Return the post to which a chat message belongs."""
        query = select(chat_messages.c.post_id).filter_by(bot=self._bot, chat=self._chat, ref=ref)
        with self._database.read() as connection:
            post_id = connection.execute(query).scalar()
        post = self._by_id(post_id) if post_id else None
        return post if post and ref in post.refs else None

    def save(self, *posts: Post) -> None:
        with self._database.write() as transaction:
            execute = transaction.connection.execute
            for post in posts:
                execute(chat_posts.delete().filter_by(id=post.id))
                execute(chat_posts.insert().values(**vars(post), seal=self._seal(post)))
                for ref in post.refs[-1:]:
                    key = {"bot": post.bot, "chat": post.chat, "ref": ref}
                    execute(chat_messages.delete().filter_by(**key))
                    execute(chat_messages.insert().values(**key, post_id=post.id))

    def delete(self, post: Post) -> None:
        with self._database.write() as transaction:
            transaction.connection.execute(chat_posts.delete().filter_by(id=post.id))

    def token(self, post: Post, offer: Offer) -> str:
        """Sign a button, so that it works only on this post and in this version."""
        bound = [post.bot, post.chat, post.kind, post.subject, post.version, offer.action.name]
        argument = [offer.argument] if offer.argument else []
        return post.id + self._tokens.seal("button", bound + argument)[:32]

    def pressed(
        self, token: str, candidates: Callable[[Post], Iterable[Offer]]
    ) -> tuple[Post, Offer] | None:
        """Find the post and button of a token. It is too short to name them, so each is tried."""
        match = _BUTTON.fullmatch(token)
        if post := match and self._by_id(match[1]):
            for offer in candidates(post):
                if hmac.compare_digest(token, self.token(post, offer)):
                    return post, offer
        return None

    def _by_id(self, post_id: str) -> Post | None:
        return next(iter(self._find(chat_posts.c.id == post_id)), None)

    def _find(self, which: ColumnElement[bool]) -> list[Post]:
        # The chat is compared here, not in SQL, where it would tempt a scan of its history.
        with self._database.read() as connection:
            rows = [row._asdict() for row in connection.execute(select(chat_posts).where(which))]
        found = []
        for row in rows:
            seal, refs = str(row.pop("seal")), row.pop("refs")
            post = Post(**row, refs=tuple(refs) if isinstance(refs, list) else ())
            is_here = (post.bot, post.chat) == (self._bot, self._chat)
            if is_here and hmac.compare_digest(seal.encode(), self._seal(post).encode()):
                found.append(post)
        return found

    def _seal(self, post: Post) -> str:
        posted_at = post.posted_at and to_milliseconds(post.posted_at)
        return self._tokens.seal("post", vars(post) | {"posted_at": posted_at})
