"""Microsoft Graph's calls that read mail, and the shapes of their answers."""

from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import quote

from pydantic import AwareDatetime, Field

from sayso.channels.api import MAX_PAGES, Answer, Api, Params, Refused, endless_listing, is_gone
from sayso.channels.mailbox import Fetched, Grants
from sayso.channels.oauth.app import Purpose
from sayso.channels.outlook import Settings
from sayso.text import timestamp

ID_PATTERN = r"^[A-Za-z0-9_=+/-]{1,1000}$"
FIELDS = "id,parentFolderId,isDraft,receivedDateTime"
PAGE_SIZE = 200

_NOT_MAIL = ("junkemail", "deleteditems", "drafts", "outbox", "conversationhistory", "syncissues")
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


class Address(Answer):
    address: str | None = None


class Recipient(Answer):
    email_address: Address


class Item(Answer):
    """A message, with as much of it as was selected. A removal or a new flag has no date."""

    id: str = Field(pattern=ID_PATTERN)
    parent_folder_id: str | None = None
    is_draft: bool | None = None
    received_date_time: AwareDatetime | None = None
    conversation_id: str | None = None
    web_link: str | None = None
    to_recipients: list[Recipient] = Field(default_factory=list)

    @property
    def received_at(self) -> datetime:
        return self.received_date_time or datetime.now(UTC)


class Listing(Answer):
    value: list[Item]
    next_link: str | None = Field(default=None, alias="@odata.nextLink")
    delta_link: str | None = Field(default=None, alias="@odata.deltaLink")


def open_api(settings: Settings, grants: Grants, purpose: Purpose) -> Api:
    mailbox = f"users/{quote(settings.address, safe='@')}" if settings.shared else "me"
    return Api(
        "Microsoft Graph",
        f"{settings.api_url}/v1.0/{mailbox}",
        settings.app(purpose),
        grants,
        timeout=settings.timeout_seconds,
        fixes=_FIXES,
        headers={"Prefer": _PREFER},
    )


def received_since(moment: datetime) -> str:
    return f"receivedDateTime ge {timestamp(moment)}"


class Client:
    def __init__(self, settings: Settings, grants: Grants) -> None:
        self._api = open_api(settings, grants, "read")
        self._folders: dict[str, str | None] = {}

    def check(self) -> None:
        self._api.get(Item, "mailFolders/inbox", {"$select": "id"})

    def listing(self, path: str, params: Params | None = None) -> Iterator[Listing]:
        """A page may be empty and still not be the last."""
        for _ in range(MAX_PAGES):
            yield (page := self._api.get(Listing, path, params))
            if not page.next_link:
                return
            path, params = page.next_link, None
        raise endless_listing("Microsoft Graph")

    def outline(self, message_id: str) -> Item:
        return self._api.get(
            Item, _path(message_id), {"$select": f"{FIELDS},conversationId,webLink"}
        )

    def content(self, outline: Item, max_bytes: int) -> Fetched:
        raw = self._api.download(f"{_path(outline.id)}/$value", None, max_bytes + 1)
        is_cut = len(raw) > max_bytes
        return Fetched(raw[:max_bytes], outline.received_at, outline.conversation_id, is_cut)

    def is_mail(self, item: Item) -> bool:
        """Neither spam, nor a draft, nor trash."""
        return not item.is_draft and not any(self.is_in(item, name) for name in _NOT_MAIL)

    def is_in(self, item: Item, well_known_name: str) -> bool:
        return (
            self.has_folder(well_known_name)
            and item.parent_folder_id == self._folders[well_known_name]
        )

    def has_folder(self, well_known_name: str) -> bool:
        if well_known_name not in self._folders:
            self._folders[well_known_name] = self._folder_id(well_known_name)
        return self._folders[well_known_name] is not None

    def close(self) -> None:
        self._api.close()
        self._folders.clear()

    def _folder_id(self, name: str) -> str | None:
        try:
            return self._api.get(Item, f"mailFolders/{name}", {"$select": "id"}).id
        except Refused as error:
            if not is_gone(error):  # Not every mailbox has every folder.
                raise
            return None


def _path(message_id: str) -> str:
    return f"messages/{quote(message_id, safe='')}"
