"""Checks of what Sayso talks to. None sends, and none needs the database unless it holds a grant.

Each takes the config as the role that will use that part has it.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sayso.channels.mailbox import QuotaReader
from sayso.channels.oauth.app import OAuthApp
from sayso.channels.oauth.vault import Vault
from sayso.channels.opening import reader_of
from sayso.cli.checkup.finding import Finding, attempt
from sayso.config import Config
from sayso.core import Core
from sayso.courier.dispatch import open_carrier
from sayso.courier.mail_carrier import sender_of
from sayso.review.chat.surface import Surface
from sayso.runtime.keys import Keys
from sayso.store.migrate import open_database

_READY = "It is ready to send. Nothing was sent."


def check_mailbox(courier: Config, name: str) -> Iterator[Finding]:
    """Reading first. A caller that stops at a failure has tried a wrong password only once."""
    yield from check_reading(courier, name)
    yield from check_sending(courier, name)


def check_reading(config: Config, name: str) -> list[Finding]:
    def read() -> str:
        with closing(reader_of(config.mailboxes[name], _Grants(config, name))) as reader:
            reader.check()
            if isinstance(reader, QuotaReader):
                reader.check_room()
        return "It can be read."

    return attempt(f"mailbox {name}", read)


def check_sending(courier: Config, name: str) -> list[Finding]:
    settings = courier.mailboxes[name]

    def prepare_to_send() -> str:
        sender_of(settings, _Grants(courier, name)).check()
        return _READY

    return attempt(f"mailbox {name}", prepare_to_send, settings.advice)


def check_account(courier: Config, name: str) -> list[Finding]:
    def prepare_to_send() -> str:
        core = Core(courier)
        with closing(core.database):
            open_carrier(core, name).check()
        return _READY

    return attempt(f"account {name}", prepare_to_send)


def check_bot(surface: Surface) -> list[Finding]:
    def sign_in() -> str:
        with closing(surface):
            surface.check()
        return "The bot can sign in."

    return attempt(surface.name.lower(), sign_in)


class _Grants:
    def __init__(self, config: Config, mailbox: str) -> None:
        self._config = config
        self._mailbox = mailbox

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        with self._vault() as vault:
            return vault.token(app, rejected)

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        with self._vault() as vault:
            vault.pause(app, seconds, this_job_only=this_job_only)

    @contextmanager
    def _vault(self) -> Iterator[Vault]:
        with closing(open_database(self._config.database_url)) as database:
            yield Vault(database, Keys(self._config.state_dir), self._mailbox)
