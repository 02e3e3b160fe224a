"""What people in a chat have asked to see. It comes at any hour and in any flood.

A request is kept in the database until it is met, since the server that hears a press need not
be the one that posts, and either may restart.
"""

import secrets
from dataclasses import dataclass, replace
from enum import StrEnum

from sayso.gate.actor import Actor
from sayso.office import Office
from sayso.review.chat.posts import Post, Posts


class Wanted(StrEnum):
    OUTCOME = "outcome"  # The card or stop that comes of an action, if any does.
    SHOW = "show"  # Even if it stands further up already.
    NEXT = "next"
    QUEUE = "queue"


@dataclass(frozen=True)
class Request:
    post: Post
    wanted: Wanted
    key: str
    by: Actor


def ask(office: Office, posts: Posts, by: Actor, wanted: Wanted, *keys: str) -> None:
    versions = (f"{secrets.token_hex(8)} {wanted} {key} {by.name}" for key in keys or [""])
    new = (posts.new("request", posts.inbox, version) for version in versions)
    posts.save(*(replace(post, posted_at=office.database.now()) for post in new))


def unmet(posts: Posts) -> dict[str, Request]:
    """By id, the oldest first."""
    found = sorted(posts.about(posts.inbox), key=lambda post: str(post.posted_at))
    return {post.id: _request(post) for post in found}


def _request(post: Post) -> Request:
    _, wanted, key, name = post.version.split(" ", 3)
    return Request(post, Wanted(wanted), key, Actor("reviewer", name))
