"""Reads from GitHub's REST API."""

from collections.abc import Callable, Iterator
from datetime import datetime

from pydantic import BaseModel, SecretStr

from sayso.channels.github import Settings
from sayso.channels.service import MAX_PAGES, Params, Service
from sayso.text import timestamp

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_PAGE_SIZE = 100


class User(BaseModel):
    login: str


class Issue(BaseModel):
    title: str
    state: str
    pull_request: dict[str, object] | None = None


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None  # None once its writer's account is deleted.


def open_service(
    settings: Settings, token: SecretStr, timeout: float, now: Callable[[], datetime]
) -> Service:
    return Service("GitHub", settings.api_url, token, timeout=timeout, now=now, headers=_HEADERS)


def path_of(recipient_id: str) -> str:
    repository, _, number = recipient_id.partition("#")
    return f"repos/{repository}/issues/{number}"


def comments(github: Service, recipient_id: str, since: datetime) -> Iterator[Comment]:
    """List the comments on an issue that were made or changed since that moment."""
    moment = timestamp(since)
    # Pages are counted, not followed by their links, so the token goes to no other address.
    for number in range(1, MAX_PAGES + 1):
        params: Params = {"since": moment, "per_page": _PAGE_SIZE, "page": number}
        page = github.get(list[Comment], f"{path_of(recipient_id)}/comments", params)
        yield from page
        if len(page) < _PAGE_SIZE:
            return
