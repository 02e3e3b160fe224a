"""Opens a configured mailbox for reading. Only the courier opens one for sending."""

from datetime import datetime
from typing import TYPE_CHECKING

from sayso import plugins
from sayso.channels.mailbox import Grants, Reader
from sayso.channels.oauth.vault import Vault
from sayso.channels.search import Browser
from sayso.channels.sign_ins import LimitedGrants
from sayso.config.sources import MailboxSettings
from sayso.runtime.keys import Keys

if TYPE_CHECKING:
    from sayso.core import Core


def open_vault(core: "Core", name: str) -> Vault:
    return Vault(core.database, Keys(core.config.state_dir), name)


def open_grants(core: "Core", name: str) -> LimitedGrants:
    return LimitedGrants(core.database, Keys(core.config.state_dir), name)


def open_reader(core: "Core", name: str, since: datetime | None = None) -> Reader:
    """Open a mailbox's reader. `since` takes the place of the config's."""
    mailboxes = core.config.mailboxes
    mailbox = mailboxes[name].beside(each for other, each in mailboxes.items() if other != name)
    if since:
        mailbox = mailbox.model_copy(update={"since": since})
    return reader_of(mailbox, open_grants(core, name))


def reader_of(mailbox: MailboxSettings, grants: Grants) -> Reader:
    reader: Reader = plugins.load(plugins.MAILBOXES, mailbox.kind, "read").Reader(mailbox, grants)
    return reader


def open_browser(core: "Core", name: str) -> Browser:
    mailbox = core.config.mailboxes[name]
    part = plugins.load(plugins.MAILBOXES, mailbox.kind, "browse")
    browser: Browser = part.Browser(mailbox, open_grants(core, name))
    return browser
