"""What a reviewer has signed in elsewhere: accounts at Google or Microsoft, and their chats."""

import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from sayso.channels.oauth.app import OAuthApp
from sayso.channels.oauth.settings import OAuthAccountSettings, OAuthSettings
from sayso.channels.oauth.vault import grant_name_of
from sayso.core import Core
from sayso.gate.actor import Actor
from sayso.gate.refusal import not_found
from sayso.office import Office
from sayso.records.sign_in import SignInSettings
from sayso.review.chat.people import People
from sayso.review.chat.surfaces import open_surfaces
from sayso.review.troubles import sources_of
from sayso.store.tables import grants


@dataclass(frozen=True)
class Grant:
    """One that the config calls for. Its tokens are never read here."""

    name: str
    is_for_records: bool
    provider: str
    account: str
    purpose: str
    connected_at: datetime | None
    lapsed_at: datetime | None

    @property
    def command(self) -> str:
        return f"sayso connect {shlex.quote(self.name)}{' --records' * self.is_for_records}"


@dataclass(frozen=True)
class ChatAccount:
    service: str
    account: str | None
    is_in_config: bool


def grants_of(core: Core, reviewer: Actor) -> list[Grant]:
    columns = (grants.c.mailbox, grants.c.purpose, grants.c.connected_at, grants.c.lapsed_at)
    with core.database.read() as connection:
        times = {(row[0], row[1]): (row[2], row[3]) for row in connection.execute(select(*columns))}
    found = []
    for name, is_for_records, app in _apps(core, reviewer):
        stored = times.get((grant_name_of(name) if is_for_records else name, app.purpose))
        who = (app.provider, app.account, app.purpose)
        found.append(Grant(name, is_for_records, *who, *(stored or (None, None))))
    return found


def chat_accounts_of(office: Office, reviewer: Actor) -> list[ChatAccount]:
    """One for each review bot."""
    found = []
    for surface in open_surfaces(office.config):
        with closing(surface):
            account = People(office, surface).accounts().get(reviewer.name)
            found.append(ChatAccount(surface.name, account, reviewer.name in surface.accounts))
    return found


def forget_chat_account(office: Office, reviewer: Actor, service: str) -> None:
    was_enrolled = False
    for surface in open_surfaces(office.config):
        with closing(surface):
            if surface.name.lower() == service:
                was_enrolled = People(office, surface).forget(reviewer.name, reviewer)
    if not was_enrolled:
        raise not_found("enrolled chat account")


def _apps(core: Core, reviewer: Actor) -> Iterator[tuple[str, bool, OAuthApp]]:
    config = core.config
    for name in core.policy.accounts_of(reviewer):
        account = config.mailboxes.get(name) or config.accounts[name]
        if isinstance(account, OAuthSettings):
            yield from ((name, False, app) for app in account.apps())
        elif isinstance(account, OAuthAccountSettings):
            yield name, False, account.app()
    for name in sources_of(core, reviewer):
        source = config.records[name]
        if isinstance(source, SignInSettings) and (app := source.app()):
            yield name, True, app
