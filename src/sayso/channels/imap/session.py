"""One signed-in IMAP connection, opened on demand and dropped at the first error."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import structlog
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from sayso.channels import folder_names, mailbox
from sayso.channels.imap import Endpoint, Settings, SignInRefused
from sayso.channels.mailbox import MailboxDown, SignInFailed
from sayso.channels.sign_ins import signing_in
from sayso.mail.compose import APPROVAL_HEADER, Letter
from sayso.net.oauth.app import Purpose, TokenStore

_TOO_MANY = re.compile(
    r"(too many|max(imum)?)\b.{0,40}\b(connections|sessions|clients)|connection limit", re.I
)
_TEMPORARY = re.compile(r"\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]", re.I)  # RFC 5530.

LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)

_HOLDS_NO_MAIL = frozenset((b"\\noselect", b"\\nonexistent"))
_UIDS_PER_FETCH = 200

log = structlog.get_logger()


@dataclass(frozen=True)
class ListedFolder:
    """A folder, as the server lists it."""

    name: str
    delimiter: str | None
    marks: frozenset[bytes]  # In lower case.

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(self.name.split(self.delimiter)) if self.delimiter else (self.name,)

    @property
    def holds_mail(self) -> bool:
        return not self.marks & _HOLDS_NO_MAIL

    def is_within(self, name: str) -> bool:
        return folder_names.is_within(self.levels, name.replace(self.delimiter or "/", "/"))


class Session:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._token_store = token_store
        self._endpoint = Endpoint.parse(settings.imap)
        self._client: IMAPClient | None = None
        self._sent_folder = settings.sent_folder
        self._has_warned = False
        self._foreign_prefixes: tuple[str, ...] | None = None
        self.selected: tuple[str, int] | None = None  # The folder and its UIDVALIDITY.

    @contextmanager
    def use(self) -> Iterator[IMAPClient]:
        """Yield the client, connected. An error drops the connection and raises MailboxDown."""
        try:
            if self._client is None:
                self._connect()
            yield self._client
        except (OSError, IMAPClientError) as error:
            self.close()
            limit = connection_limit(self._endpoint, str(error))
            raise limit or self._endpoint.unreachable(error, "imap") from None
        except MailboxDown:
            self.close()
            raise

    def examine(self, folder: str, *, to_change: bool = False) -> dict[bytes, Any]:
        """Open a folder. Unless that is `to_change` it, no flag can change."""
        with self.use() as client:
            try:
                status: dict[bytes, Any] = client.select_folder(folder, readonly=not to_change)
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

    def folders(self) -> list[ListedFolder]:
        with self.use() as client:
            listed = client.list_folders()
        return [
            ListedFolder(name, delimiter and delimiter.decode(), frozenset(map(bytes.lower, flags)))
            for flags, delimiter, name in listed
        ]

    def own_folders(self) -> list[ListedFolder]:
        """List all but public folders and those that other users share."""
        if self._foreign_prefixes is None:
            with self.use() as client:
                foreign = client.namespace()[1:] if client.has_capability("NAMESPACE") else ()
            prefixes = (prefix for kind in foreign for prefix, _ in kind or ())
            self._foreign_prefixes = tuple(filter(None, prefixes))
        # A namespace's root can be a folder itself, and its name lacks the last delimiter.
        return [
            each
            for each in self.folders()
            if not f"{each.name}{each.delimiter or ''}".startswith(self._foreign_prefixes)
        ]

    def dates(self, uids: list[int]) -> dict[int, datetime]:
        """Fetch when each of them arrived, in the open folder."""
        answers = self._fetch(uids, "INTERNALDATE")
        return {uid: when for uid, item in answers if (when := item.get(b"INTERNALDATE"))}

    def without_redated(self, uids: list[int], start: datetime) -> list[int]:
        """Leave out those that came before `start`, whatever date the server gives them now."""
        part = f"BODY.PEEK[HEADER.FIELDS (RECEIVED)]<0.{mailbox.MAX_HEAD_BYTES}>"
        old = {
            uid
            for uid, item in self._fetch(uids, part)
            for name, head in item.items()
            if name.startswith(b"BODY[") and mailbox.came_before(head or b"", start)
        }
        return [uid for uid in uids if uid not in old]

    def sent_folder(self) -> str | None:
        if self._sent_folder is None:
            folders = self.folders()
            marked = [each.name for each in folders if b"\\sent" in each.marks]
            named = [each.name for each in folders if folder_names.is_sent(each.levels[-1])]
            self._sent_folder = next(iter((*marked, *named)), None)
            if self._sent_folder is None and not self._has_warned:
                self._has_warned = True
                log.warning(
                    f"{self._settings.address} has no Sent folder, so a colleague's answer may go "
                    "unseen. Name the one in use in `sent_folder`."
                )
        return self._sent_folder

    def search_for(self, folder: str, letter: Letter) -> list[int]:
        """Find the uids of a letter's copies in a folder."""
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

    def _fetch(self, uids: list[int], part: str) -> Iterator[tuple[int, dict[bytes, Any]]]:
        for first in range(0, len(uids), _UIDS_PER_FETCH):
            with self.use() as client:
                answers = client.fetch(uids[first : first + _UIDS_PER_FETCH], [part])
            yield from answers.items()

    def _connect(self) -> None:
        settings, endpoint = self._settings, self._endpoint
        with signing_in(self._token_store, "read") as has_failed_before:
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
                self._sign_in(client, renew_token=not has_failed_before)
            except LoginError as error:
                if "socket error" in str(error):  # IMAPClient calls a lost connection a refusal.
                    raise
                raise sign_in_error(endpoint, settings, "read", str(error)) from None

    def _sign_in(self, client: IMAPClient, *, renew_token: bool) -> None:
        settings = self._settings
        if settings.oauth:
            token = self._token_store.token(app := settings.app("read"))
            try:
                _xoauth2(client, settings.xoauth2(token))
            except LoginError:  # A token can be revoked before its time.
                if not renew_token:
                    raise
                _xoauth2(client, settings.xoauth2(self._token_store.token(app, rejected=token)))
        elif (settings.login + (password := settings.password_to("read"))).isascii():
            client.login(settings.login, password)
        else:  # LOGIN carries only ASCII.
            client.plain_login(settings.login, password)


def connection_limit(endpoint: Endpoint, words: str) -> MailboxDown | None:
    """Return an error if the server's words say that it has too many connections."""
    if not _TOO_MANY.search(words):
        return None
    fix = "Close other mail programs that use the account, or have the limit raised."
    return MailboxDown(f"{endpoint} is at its limit of connections. {fix}")


def sign_in_error(
    endpoint: Endpoint,
    settings: Settings,
    purpose: Purpose,
    words: str,
    *,
    is_temporary: bool = False,
) -> MailboxDown:
    """Tell why a server refused a sign-in. Its own words are never passed on."""
    if limit := connection_limit(endpoint, words):
        return limit
    if is_temporary or _TEMPORARY.search(words):
        fix = "If this goes on, ask your mail host."
        return SignInFailed(f"{endpoint} cannot take a sign-in just now. {fix}")
    return SignInRefused(endpoint, settings, purpose)


def day_before(moment: datetime) -> date:
    """Return a day that is early enough for SINCE, in whatever time zone the server is."""
    return max(moment, LONG_AGO).astimezone(UTC).date() - timedelta(days=1)


def _xoauth2(client: IMAPClient, proof: bytes) -> None:
    # A refusal comes as a second challenge, which wants an empty answer.
    answers = iter([proof])
    client.sasl_login("XOAUTH2", lambda _: next(answers, b""))
