"""Microsoft Graph's calls that read mail, and the models of their responses."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from pydantic import AwareDatetime, Field

from sayso.channels.api import MAX_PAGES, ChannelApi, endless_listing
from sayso.channels.mailbox import Fetched
from sayso.channels.outlook import Settings
from sayso.net.api import ApiResponse, Params, Refused, is_gone
from sayso.net.oauth.app import Purpose, TokenStore
from sayso.text import timestamp

ID_PATTERN = r"^[A-Za-z0-9_=+/-]{1,1000}$"
FIELDS = "id,parentFolderId,isDraft,receivedDateTime"
SEARCH_FIELDS = f"{FIELDS},internetMessageId"
PAGE_SIZE = 200

_NOT_MAIL = ("junkemail", "deleteditems", "drafts", "outbox", "conversationhistory", "syncissues")
_NOT_MAIL_BELOW = ("deleteditems", "syncissues")  # Deleting a folder moves it below the first.
_MAX_DEPTH = 20
_TREE_SECONDS = 60  # For how long a folder is taken to stay where it is.
_IDS_PER_FILTER = 10
# Without the first, a message gets a new id whenever it moves.
_PREFER = f'IdType="ImmutableId", odata.maxpagesize={PAGE_SIZE}'
_ACCESS = "Check `address` and `shared`, and that `username` has Full Access to the mailbox."
_FIXES = {
    "ErrorAccessDenied": _ACCESS,
    "ErrorItemNotFound": _ACCESS,
    "ErrorInvalidUser": "Check `address`.",
    "ErrorSendAsDenied": "Ask an administrator for Send As on that address.",
    "ErrorInvalidRecipients": "Check the recipient's address.",
    "ErrorQuotaExceeded": "Make room in the mailbox.",
    "ErrorMessageSizeExceeded": "Send smaller files.",
    "InvalidAuthenticationToken": "If this goes on, run `sayso connect` again.",
    "MailboxNotEnabledForRESTAPI": "Check that the mailbox is in Exchange Online.",
}


class Address(ApiResponse):
    address: str | None = None


class Recipient(ApiResponse):
    email_address: Address


class Item(ApiResponse):
    """A message, with as much of it as was selected. A removal or a new flag has no date."""

    id: str = Field(pattern=ID_PATTERN)
    parent_folder_id: str | None = None
    is_draft: bool | None = None
    received_date_time: AwareDatetime | None = None
    conversation_id: str | None = None
    internet_message_id: str | None = None
    web_link: str | None = None
    to_recipients: list[Recipient] = Field(default_factory=list)

    @property
    def received_at(self) -> datetime:
        return self.received_date_time or datetime.now(UTC)


class Listing(ApiResponse):
    value: list[Item]
    next_link: str | None = Field(default=None, alias="@odata.nextLink")
    delta_link: str | None = Field(default=None, alias="@odata.deltaLink")


def open_api(settings: Settings, token_store: TokenStore, purpose: Purpose) -> ChannelApi:
    mailbox = f"users/{quote(settings.address, safe='@')}" if settings.shared else "me"
    return ChannelApi(
        "Microsoft Graph",
        f"{settings.api_url}/v1.0/{mailbox}",
        settings.app(purpose),
        token_store,
        timeout=settings.timeout_seconds,
        fixes=_FIXES,
        headers={"Prefer": _PREFER},
    )


def received_since(moment: datetime) -> str:
    return f"receivedDateTime ge {timestamp(moment)}"


def equals(field: str, text: str) -> str:
    literal = text.replace("'", "''")
    return f"{field} eq '{literal}'"


class Client:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._api = open_api(settings, token_store, "read")
        self._folders: dict[str, str | None] = {}
        self._parents: dict[str, tuple[str | None, float]] = {}  # Each with when it was asked.

    def check(self) -> None:
        self._api.get(Item, "mailFolders/inbox", {"$select": "id"})

    def listing(self, path: str, params: Params | None = None) -> Iterator[Listing]:
        """Follow a listing to its end. A page may be empty and still not be the last."""
        for _ in range(MAX_PAGES):
            yield (page := self._api.get(Listing, path, params))
            if not page.next_link:
                return
            path, params = page.next_link, None
        raise endless_listing("Microsoft Graph")

    def outline(self, message_id: str) -> Item:
        return self._api.get(
            Item, path_of(message_id), {"$select": f"{FIELDS},conversationId,webLink"}
        )

    def content(self, outline: Item, max_bytes: int) -> Fetched:
        raw = self._api.download(f"{path_of(outline.id)}/$value", None, max_bytes + 1)
        is_cut = len(raw) > max_bytes
        return Fetched(raw[:max_bytes], outline.received_at, outline.conversation_id, is_cut)

    def is_mail(self, item: Item) -> bool:
        """Tell whether a message is neither spam, nor a draft, nor trash."""
        if item.is_draft or any(self.is_in(item, name) for name in _NOT_MAIL):
            return False
        if self.is_in(item, "inbox") or self.is_in(item, "sentitems"):
            return True
        bins = {self._folders[name] for name in _NOT_MAIL_BELOW}
        return bins.isdisjoint(self._folders_above(item.parent_folder_id))

    def with_lasting_ids(self, found: list[Item]) -> list[Item]:
        """Look up again what `$search` found, since its ids may die when a mail moves."""
        wanted = list(dict.fromkeys(filter(None, (each.internet_message_id for each in found))))
        lasting: dict[tuple[object, ...], Item] = {}
        for first in range(0, len(wanted), _IDS_PER_FILTER):
            batch = wanted[first : first + _IDS_PER_FILTER]
            where = " or ".join(equals("internetMessageId", each) for each in batch)
            params: Params = {"$filter": where, "$select": SEARCH_FIELDS, "$top": PAGE_SIZE}
            lasting |= {
                _copy_of(each): each for each in next(self.listing("messages", params)).value
            }
        # Where two mails are alike in all of this, nothing tells which id is whose.
        alike = Counter(map(_copy_of, found))
        return [lasting.get(_copy_of(i), i) if alike[_copy_of(i)] == 1 else i for i in found]

    def is_in(self, item: Item, well_known_name: str) -> bool:
        return (
            self.has_folder(well_known_name)
            and item.parent_folder_id == self._folders[well_known_name]
        )

    def has_folder(self, well_known_name: str) -> bool:
        if well_known_name not in self._folders:
            folder = self._folder(well_known_name)
            self._folders[well_known_name] = folder.id if folder else None
        return self._folders[well_known_name] is not None

    def close(self) -> None:
        self._api.close()
        self._folders.clear()

    def _folders_above(self, folder_id: str | None) -> Iterator[str]:
        for _ in range(_MAX_DEPTH):
            if not (folder_id := folder_id and self._parent_of(folder_id)):
                return
            yield folder_id

    def _parent_of(self, folder_id: str) -> str | None:
        known, now = self._parents.get(folder_id), time.monotonic()
        if known is None or now - known[1] > _TREE_SECONDS:
            parent = None
            with suppress(Refused):  # The folders at the very top may be closed to us.
                folder = self._folder(folder_id)
                parent = folder.parent_folder_id if folder else None
            known = self._parents[folder_id] = (parent, now)
        return None if known[0] == folder_id else known[0]

    def _folder(self, name_or_id: str) -> Item | None:
        path = f"mailFolders/{quote(name_or_id, safe='')}"
        try:
            return self._api.get(Item, path, {"$select": "id,parentFolderId"})
        except Refused as error:
            if not is_gone(error):  # Not every mailbox has every folder.
                raise
            return None


def _copy_of(item: Item) -> tuple[object, ...]:
    return item.internet_message_id, item.parent_folder_id, item.received_date_time


def path_of(message_id: str) -> str:
    return f"messages/{quote(message_id, safe='')}"
