"""The Gmail API's calls that read, and the models of their responses."""

import base64
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from pydantic import Field

from sayso.channels.api import MAX_PAGES, ChannelApi, endless_listing
from sayso.channels.gmail import Settings
from sayso.channels.mailbox import Fetched
from sayso.net.api import ApiResponse, Params, RequestFailed
from sayso.net.oauth.app import Purpose, TokenStore
from sayso.text import one_line

ID_PATTERN = r"^[A-Za-z0-9_-]{1,100}$"
NOT_MAIL = frozenset(("SPAM", "TRASH", "DRAFT", "CHAT"))

_PAGE_SIZE = 500
_GOOGLE = (".gmail.com", ".googlemail.com")
_FIXES = {
    "accessNotConfigured": "Enable the Gmail API in the client's Cloud project.",
    "insufficientPermissions": "Run `sayso connect` again.",
    "authError": "If this goes on, run `sayso connect` again.",
    "domainPolicy": "Ask the Workspace administrator to allow the app.",
    "failedPrecondition": "Check that this account has Gmail.",
    "notFound": "Its thread may have been deleted.",
    "invalidArgument": "Check the recipient's address.",
}

_Id = Annotated[str, Field(pattern=ID_PATTERN)]


class Header(ApiResponse):
    name: str
    value: str = ""


class Payload(ApiResponse):
    headers: list[Header] = Field(default_factory=list)


class Item(ApiResponse):
    """A message, with as much of it as the call gives. Gmail leaves out every empty list."""

    id: _Id
    thread_id: _Id | None = None
    label_ids: frozenset[str] = frozenset()
    internal_date: int = Field(default=0, gt=-(10**13), lt=10**14)
    size_estimate: int = 0
    payload: Payload = Field(default_factory=Payload)
    raw: str | None = None

    @property
    def received_at(self) -> datetime:
        return datetime.fromtimestamp(max(self.internal_date, 0) / 1000, UTC)

    @property
    def head(self) -> bytes:
        """The message's headers, as they stand at the top of a mail."""
        lines = (f"{each.name}: {one_line(each.value)}\r\n" for each in self.payload.headers)
        return f"{''.join(lines)}\r\n".encode(errors="replace")


class Listing(ApiResponse):
    messages: list[Item] = Field(default_factory=list)
    next_page_token: str | None = None


class Change(ApiResponse):
    message: Item
    label_ids: frozenset[str] = frozenset()


class Record(ApiResponse):
    messages_added: list[Change] = Field(default_factory=list)
    labels_added: list[Change] = Field(default_factory=list)
    labels_removed: list[Change] = Field(default_factory=list)


class History(ApiResponse):
    history_id: str
    history: list[Record] = Field(default_factory=list)
    next_page_token: str | None = None


_PageT = TypeVar("_PageT", Listing, History)


class Profile(ApiResponse):
    history_id: str


class Relay(ApiResponse):
    host: str = ""


class Alias(ApiResponse):
    send_as_email: str
    verification_status: str | None = None
    smtp_msa: Relay | None = None

    @property
    def is_third_party(self) -> bool:
        """Whether another host than Google's sends its mail."""
        return self.smtp_msa is not None and not self.smtp_msa.host.lower().endswith(_GOOGLE)


class Aliases(ApiResponse):
    send_as: list[Alias] = Field(default_factory=list)


def open_api(settings: Settings, token_store: TokenStore, purpose: Purpose) -> ChannelApi:
    base_url, timeout = f"{settings.api_url}/gmail/v1/users/me", settings.timeout_seconds
    return ChannelApi(
        "Gmail", base_url, settings.app(purpose), token_store, timeout=timeout, fixes=_FIXES
    )


class Client:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._api = open_api(settings, token_store, "read")

    def history_id(self) -> str:
        return self._api.get(Profile, "profile").history_id

    def history(self, after: str) -> Iterator[History]:
        params: Params = {
            "startHistoryId": after,
            "historyTypes": ["messageAdded", "labelAdded", "labelRemoved"],
        }
        return self._pages(History, "history", params)

    def listing(self, params: Params) -> Iterator[Listing]:
        """List messages, newest first."""
        return self._pages(Listing, "messages", params)

    def outline(self, message_id: str) -> Item:
        """Fetch a message's labels, date, size and headers."""
        return self._api.get(Item, f"messages/{message_id}", {"format": "metadata"})

    def thread(self, thread_id: str) -> list[Item]:
        return self._api.get(Listing, f"threads/{thread_id}", {"format": "minimal"}).messages

    def content(self, outline: Item, max_bytes: int) -> Fetched:
        # Gmail hands a message over whole or not at all, so of a large one we keep the headers.
        if outline.size_estimate > max_bytes:
            return Fetched(outline.head, outline.received_at, outline.thread_id, is_cut=True)
        room = 2 * max_bytes + 1_000_000  # For base64, and for an estimate that was low.
        item = self._api.get(Item, f"messages/{outline.id}", {"format": "raw"}, room)
        try:
            raw = base64.urlsafe_b64decode(f"{item.raw or ''}==")
        except ValueError:
            raw = b""
        if not raw:
            raise RequestFailed("Gmail lists a message that it does not hand over.")
        return Fetched(raw[:max_bytes], item.received_at, item.thread_id, len(raw) > max_bytes)

    def senders(self) -> dict[str, Alias]:
        """List the verified addresses under "Send mail as"."""
        aliases = self._api.get(Aliases, "settings/sendAs").send_as
        usable = (each for each in aliases if each.verification_status != "pending")
        return {each.send_as_email.lower(): each for each in usable}

    def close(self) -> None:
        self._api.close()

    def _pages(self, shape: type[_PageT], path: str, params: Params) -> Iterator[_PageT]:
        """Follow a listing to its end. A page may be empty and still not be the last."""
        params = {"maxResults": _PAGE_SIZE, **params}
        for _ in range(MAX_PAGES):
            yield (page := self._api.get(shape, path, params))
            if not page.next_page_token:
                return
            params = {**params, "pageToken": page.next_page_token}
        raise endless_listing("Gmail")
