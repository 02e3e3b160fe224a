"""One signed-in IMAP connection, opened on demand and dropped at the first error."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import structlog
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from sayso.channels.folder_names import SENT_NAMES
from sayso.channels.imap import Endpoint, Settings, SignInRefused
from sayso.channels.mailbox import Grants, MailboxDown
from sayso.mail.compose import APPROVAL_HEADER, Letter

log = structlog.get_logger()


class Session:
    def __init__(self, settings: Settings, grants: Grants) -> None:
        self._settings = settings
        self._grants = grants
        self._endpoint = Endpoint.parse(settings.imap)
        self._client: IMAPClient | None = None
        self._sent_folder = settings.sent_folder
        self._has_warned = False
        self.selected: tuple[str, int] | None = None  # The folder and its UIDVALIDITY.

    @contextmanager
    def use(self) -> Iterator[IMAPClient]:
        try:
            if self._client is None:
                self._connect()
            yield self._client
        except (OSError, IMAPClientError) as error:
            self.close()
            raise self._endpoint.unreachable(error, "imap") from None
        except MailboxDown:
            self.close()
            raise

    def examine(self, folder: str) -> dict[bytes, Any]:
        """Open a folder read-only, so that no flag can change."""
        with self.use() as client:
            try:
                status: dict[bytes, Any] = client.select_folder(folder, readonly=True)
            except client.AbortError:
                raise
            except IMAPClientError:
                self._sent_folder = self._settings.sent_folder
                fix = "Check `folder` and `sent_folder`."
                raise MailboxDown(f"{self._endpoint} cannot open '{folder}'. {fix}") from None
        # Two folders, or two accounts, can have the same UIDVALIDITY and must not share a cursor.
        place = f"{self._endpoint.host}\n{self._settings.login}\n{folder}".lower()
        status[b"UIDVALIDITY"] += zlib.crc32(place.encode()) << 32
        self.selected = (folder, status[b"UIDVALIDITY"])
        return status

    def sent_folder(self) -> str | None:
        if self._sent_folder is None:
            with self.use() as client:
                folders = client.list_folders()
            marked = [name for flags, _, name in folders if b"\\Sent" in flags]
            named = [name for _, mark, name in folders if _last_part(name, mark) in SENT_NAMES]
            found = list(dict.fromkeys((*marked, *named)))
            self._sent_folder = next(iter(found), None)
            if len(found) != 1 and not self._has_warned:
                self._has_warned = True
                log.warning(
                    f"{self._settings.address} has {len(found) or 'no'} Sent folders, so a "
                    "colleague's answer may go unseen. Name the one in use in `sent_folder`."
                )
        return self._sent_folder

    def search_for(self, folder: str, letter: Letter) -> list[int]:
        # Some servers replace the Message-ID, and leave our own header alone.
        by_id = ["HEADER", "Message-ID", letter.message_id]
        by_mark = ["HEADER", APPROVAL_HEADER, letter.approval_id]
        self.examine(folder)
        with self.use() as client:
            return list(client.search(["OR", *by_id, *by_mark]))

    def close(self) -> None:
        client, self._client, self.selected = self._client, None, None
        if client is not None:
            with suppress(OSError, IMAPClientError):
                client.shutdown()

    def _connect(self) -> None:
        settings, endpoint = self._settings, self._endpoint
        self._client = client = IMAPClient(
            endpoint.host,
            endpoint.port,
            ssl=endpoint.implicit_tls,
            ssl_context=settings.tls,
            timeout=settings.timeout_seconds,
        )
        client.normalise_times = False
        if not endpoint.implicit_tls:
            client.starttls(settings.tls)
        try:
            self._sign_in(client)
        except LoginError:
            raise SignInRefused(endpoint, settings, "read") from None

    def _sign_in(self, client: IMAPClient) -> None:
        settings = self._settings
        if settings.oauth:
            token = self._grants.token(app := settings.app("read"))
            try:
                _xoauth2(client, settings.xoauth2(token))
            except LoginError:  # A token can be revoked before its time.
                _xoauth2(client, settings.xoauth2(self._grants.token(app, rejected=token)))
        elif (settings.login + (password := settings.password_to("read"))).isascii():
            client.login(settings.login, password)
        else:  # LOGIN carries only ASCII.
            client.plain_login(settings.login, password)


def _xoauth2(client: IMAPClient, proof: bytes) -> None:
    # A refusal comes as a second challenge, which wants an empty answer.
    answers = iter([proof])
    try:
        client.sasl_login("XOAUTH2", lambda _: next(answers, b""))
    except client.AbortError:
        raise
    except IMAPClientError:
        raise LoginError from None


def _last_part(name: str, delimiter: bytes | None) -> str:
    return (name.rpartition(delimiter.decode())[2] if delimiter else name).lower()
