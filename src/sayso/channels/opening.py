"""Opens a configured mailbox for reading. Only the courier opens one for sending."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sayso import plugins
from sayso.channels.mailbox import FOLDERS, Folder, Reader
from sayso.channels.search import Browser
from sayso.channels.sign_ins import ThrottledTokenStore
from sayso.config.sources import MailboxSettings
from sayso.errors import ConfigError
from sayso.gate.keys import Keys
from sayso.net.oauth.app import TokenStore
from sayso.net.oauth.token_store import DatabaseTokenStore

if TYPE_CHECKING:
    from sayso.inbox.services import Services


def open_token_store(services: "Services", name: str) -> DatabaseTokenStore:
    return DatabaseTokenStore(services.database, Keys(services.config.state_dir), name)


def open_throttled_token_store(services: "Services", name: str) -> ThrottledTokenStore:
    return ThrottledTokenStore(services.database, Keys(services.config.state_dir), name)


def open_reader(services: "Services", name: str, since: datetime | None = None) -> Reader:
    """Open a mailbox's reader. `since` takes the place of the config's."""
    mailboxes = services.config.mailboxes
    mailbox = mailboxes[name].beside(each for other, each in mailboxes.items() if other != name)
    if since:
        mailbox = mailbox.model_copy(update={"since": since})
    return reader_of(mailbox, open_throttled_token_store(services, name))


def reader_of(mailbox: MailboxSettings, token_store: TokenStore) -> Reader:
    reader: Reader = plugins.load(plugins.MAILBOXES, mailbox.kind, "read").Reader(
        mailbox, token_store
    )
    return reader


def open_browser(services: "Services", name: str) -> Browser:
    mailbox = services.config.mailboxes[name]
    part = plugins.load(plugins.MAILBOXES, mailbox.kind, "browse")
    browser: Browser = part.Browser(mailbox, open_throttled_token_store(services, name))
    return browser


# MERGED: Where a mailbox keeps its past mail.
#
# A reader that is made with `since` lists it, and keeps no position of its own. A kind whose reader
# follows only some folders may add a module `archive`, whose `archives(settings, grants, named)`
# gives the settings on which a reader would follow each further one, by the folder's name.


@dataclass(frozen=True)
class PastFolder:
    """One place to list and fetch from."""

    name: str
    folder: Folder
    reader: Reader

    def ids(self) -> list[str]:
        """Oldest first."""
        self.reader.check()  # Or a missing Maildir would be made.
        pages = self.reader.pages(self.folder, None)
        return list(dict.fromkeys(each for page in pages for each in page.ids))


def open_past_folders(
    mailbox: MailboxSettings, token_store: TokenStore, since: datetime, named: Sequence[str]
) -> list[PastFolder]:
    """Sent, the inbox, the archives and the `named` folders. Raises MailboxDown."""
    mailbox = mailbox.model_copy(update={"since": since})
    open_reader = plugins.load(plugins.MAILBOXES, mailbox.kind, "read").Reader
    archives = _archives(mailbox, token_store, named)
    reader = open_reader(mailbox, token_store)
    return [
        *(PastFolder(folder.capitalize(), folder, reader) for folder in FOLDERS),
        *(
            PastFolder(name, "inbox", open_reader(each, token_store))
            for name, each in archives.items()
        ),
    ]


def _archives(
    mailbox: MailboxSettings, token_store: TokenStore, named: Sequence[str]
) -> dict[str, MailboxSettings]:
    if find_spec(f"{plugins.kinds(plugins.MAILBOXES)[mailbox.kind]}.archive"):
        part = plugins.load(plugins.MAILBOXES, mailbox.kind, "archive")
        return dict(part.archives(mailbox, token_store, named))
    if named:
        raise ConfigError(f"`kind: {mailbox.kind}` chooses its folders itself. Leave --folder out.")
    return {}
