"""Opens a configured mailbox for reading: new mail, searches, or past mail for a backtest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec

from sayso import plugins
from sayso.channels.channel import Context
from sayso.channels.mailbox import FOLDERS, Folder, Reader
from sayso.channels.search import Browser
from sayso.channels.sign_ins import ThrottledTokenStore
from sayso.config.sources import MailboxSettings
from sayso.errors import ConfigError
from sayso.gate.keys import Keys
from sayso.net.oauth.app import TokenStore
from sayso.net.oauth.token_store import DatabaseTokenStore


def open_token_store(context: Context, name: str) -> DatabaseTokenStore:
    return DatabaseTokenStore(context.database, Keys(context.config.state_dir), name)


def open_throttled_token_store(context: Context, name: str) -> ThrottledTokenStore:
    """Open a token store that also spaces out failed sign-ins, for a process that retries."""
    return ThrottledTokenStore(context.database, Keys(context.config.state_dir), name)


def open_reader(context: Context, name: str, since: datetime | None = None) -> Reader:
    """Open a mailbox's reader. `since` takes the place of the config's."""
    mailboxes = context.config.mailboxes
    mailbox = mailboxes[name].beside(each for other, each in mailboxes.items() if other != name)
    if since:
        mailbox = mailbox.model_copy(update={"since": since})
    return reader_of(mailbox, open_throttled_token_store(context, name))


def reader_of(mailbox: MailboxSettings, token_store: TokenStore) -> Reader:
    part = plugins.load(plugins.MAILBOXES, mailbox.kind, "read")
    reader: Reader = part.Reader(mailbox, token_store)
    return reader


def open_browser(context: Context, name: str) -> Browser:
    mailbox = context.config.mailboxes[name]
    part = plugins.load(plugins.MAILBOXES, mailbox.kind, "browse")
    browser: Browser = part.Browser(mailbox, open_throttled_token_store(context, name))
    return browser


@dataclass(frozen=True)
class PastFolder:
    """A folder of past mail, with the reader that lists and fetches it."""

    name: str
    folder: Folder
    reader: Reader

    def ids(self) -> list[str]:
        """List its mail, oldest first."""
        self.reader.check()  # Or a missing Maildir would be made.
        pages = self.reader.pages(self.folder, None)
        return list(dict.fromkeys(each for page in pages for each in page.ids))


def open_past_folders(
    mailbox: MailboxSettings, token_store: TokenStore, since: datetime, named: Sequence[str]
) -> list[PastFolder]:
    """Open Sent, the inbox, the archives and the `named` folders. Raises MailboxDown.

    Each reader lists the mail from `since` on, and no position is stored.
    """
    mailbox = mailbox.model_copy(update={"since": since})

    archives = _archives(mailbox, token_store, named)
    reader = reader_of(mailbox, token_store)
    return [
        *(PastFolder(folder.capitalize(), folder, reader) for folder in FOLDERS),
        *(
            PastFolder(name, "inbox", reader_of(each, token_store))
            for name, each in archives.items()
        ),
    ]


def _archives(
    mailbox: MailboxSettings, token_store: TokenStore, named: Sequence[str]
) -> dict[str, MailboxSettings]:
    """Return, by each further folder's name, the settings with which a reader would follow it.

    A kind whose reader follows only some folders gives them in its optional module `archive`.
    """
    if find_spec(f"{plugins.kinds(plugins.MAILBOXES)[mailbox.kind]}.archive"):
        part = plugins.load(plugins.MAILBOXES, mailbox.kind, "archive")
        return dict(part.archives(mailbox, token_store, named))
    if named:
        raise ConfigError(f"`kind: {mailbox.kind}` chooses its folders itself. Leave --folder out.")
    return {}
