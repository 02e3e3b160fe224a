"""Opens a configured mailbox for reading. Only the courier opens one for sending."""

from typing import TYPE_CHECKING

from sayso import plugins
from sayso.channels.mailbox import Grants, Reader
from sayso.channels.oauth.vault import Vault
from sayso.channels.search import Browser
from sayso.config.sources import MailboxSettings
from sayso.runtime.keys import Keys

if TYPE_CHECKING:
    from sayso.core import Core


def open_vault(core: "Core", name: str) -> Vault:
    return Vault(core.database, Keys(core.config.state_dir), name)


def open_reader(core: "Core", name: str) -> Reader:
    return reader_of(core.config.mailboxes[name], open_vault(core, name))


def reader_of(mailbox: MailboxSettings, grants: Grants) -> Reader:
    reader: Reader = plugins.load(plugins.MAILBOXES, mailbox.kind, "read").Reader(mailbox, grants)
    return reader


def open_browser(core: "Core", name: str) -> Browser:
    mailbox = core.config.mailboxes[name]
    part = plugins.load(plugins.MAILBOXES, mailbox.kind, "browse")
    browser: Browser = part.Browser(mailbox, open_vault(core, name))
    return browser
