"""Where a mailbox keeps its past mail.

A reader that is made with `since` lists it, and keeps no position of its own. A kind whose reader
follows only some folders may add a module `archive`, whose `archives(settings, grants, named)`
gives the settings on which a reader would follow each further one, by the folder's name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec

from sayso import plugins
from sayso.channels.mailbox import FOLDERS, Folder, Grants, Reader
from sayso.config.sources import MailboxSettings
from sayso.errors import ConfigError


@dataclass(frozen=True)
class Shelf:
    """One place to list and fetch from."""

    name: str
    folder: Folder
    reader: Reader

    def ids(self) -> list[str]:
        """Oldest first."""
        self.reader.check()  # Or a missing Maildir would be made.
        pages = self.reader.pages(self.folder, None)
        return list(dict.fromkeys(each for page in pages for each in page.ids))


def open_shelves(
    mailbox: MailboxSettings, grants: Grants, since: datetime, named: Sequence[str]
) -> list[Shelf]:
    """Sent, the inbox, the archives and the `named` folders. Raises MailboxDown."""
    mailbox = mailbox.model_copy(update={"since": since})
    open_reader = plugins.load(plugins.MAILBOXES, mailbox.kind, "read").Reader
    archives = _archives(mailbox, grants, named)
    reader = open_reader(mailbox, grants)
    return [
        *(Shelf(folder.capitalize(), folder, reader) for folder in FOLDERS),
        *(Shelf(name, "inbox", open_reader(each, grants)) for name, each in archives.items()),
    ]


def _archives(
    mailbox: MailboxSettings, grants: Grants, named: Sequence[str]
) -> dict[str, MailboxSettings]:
    if find_spec(f"{plugins.kinds(plugins.MAILBOXES)[mailbox.kind]}.archive"):
        part = plugins.load(plugins.MAILBOXES, mailbox.kind, "archive")
        return dict(part.archives(mailbox, grants, named))
    if named:
        raise ConfigError(f"`kind: {mailbox.kind}` chooses its folders itself. Leave --folder out.")
    return {}


def require_folders(named: Sequence[str], known: Sequence[str]) -> None:
    if missing := [name for name in named if name not in known]:
        others = ", ".join(sorted(known)) or "no others"
        raise ConfigError(f"The mailbox has no folder '{missing[0]}'. It has: {others}.")
