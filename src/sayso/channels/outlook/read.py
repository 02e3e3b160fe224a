"""Reads through Microsoft Graph, in two ways at once.

A folder's delta tells of whatever enters it, however old. It never tells of mail that a rule or a
person filed elsewhere first, so the whole mailbox is also swept by date of arrival.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from pydantic import BaseModel

from sayso.channels import email
from sayso.channels.api import one_message
from sayso.channels.mailbox import Fetched, FetchFailed, Folder, Page, Taken
from sayso.channels.outlook import Settings
from sayso.channels.outlook.client import FIELDS, PAGE_SIZE, Client, Item, received_since
from sayso.gate.outcome import Outgoing, Sent
from sayso.mail.headers import read_headers
from sayso.net.api import Params, Refused
from sayso.net.oauth.app import TokenStore

_DELTA = {
    "inbox": "mailFolders/inbox/messages/delta",
    "sent": "mailFolders/sentitems/messages/delta",
    "junk": "mailFolders/junkemail/messages/delta",
}
_SWEEP = {"inbox": "messages", "sent": "mailFolders/sentitems/messages"}
_OVERLAP = timedelta(minutes=15)  # Mail can become visible later than mail that came after it.
_JUNK_LIFETIME = timedelta(days=31)
_WIDE_SWEEP_EVERY = timedelta(hours=1)
_MAX_COPIES = 10
_MAX_BIN_PAGES = 50


class _Position(BaseModel):
    start: datetime  # Mail from before this was never ours to take.
    newest: datetime  # The latest arrival seen, by Microsoft's clock.
    swept_widely_at: datetime = datetime(1970, 1, 1, tzinfo=UTC)
    delta_link: str | None = None


@dataclass(frozen=True)
class _Delta:
    items: list[Item]
    link: str | None
    began_anew: bool


class Reader:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._client = Client(settings, token_store)

    def check(self) -> None:
        self._client.check()

    def pages(self, folder: Folder, position: str | None) -> Iterator[Page]:
        if position is None:
            yield (first := self._first_page(folder))
            position = first.position
        at, now = _Position.model_validate_json(position), datetime.now(UTC)
        long_ago = max(at.start, at.newest - _JUNK_LIFETIME)
        delta = self._delta(folder, at.delta_link, long_ago)
        # The wide sweep finds what was rescued from Junk straight into another folder.
        is_wide = delta.began_anew or now - at.swept_widely_at > _WIDE_SWEEP_EVERY
        swept = self._sweep(folder, long_ago if is_wide else max(at.start, at.newest - _OVERLAP))
        at.newest = max([at.newest, *(i.received_at for i in swept if i.received_at <= now)])
        if delta.items or is_wide:  # Or every quiet poll would be a write.
            at.delta_link = delta.link
        if is_wide:
            at.swept_widely_at = now
        dated = (each for each in (*delta.items, *swept) if each.received_date_time)
        items = sorted(dated, key=lambda item: item.received_at)
        wanted = (i for i in items if i.received_at >= at.start and self._belongs(folder, i))
        yield Page([f"{folder}/{item.id}" for item in wanted], at.model_dump_json())

    def other_pages(self, folder: Folder, position: str | None, start: datetime) -> Iterator[Page]:
        """List what has entered Junk Email. The inbox's sweep finds filed mail."""
        if folder != "junk" or not self._client.has_folder("junkemail"):
            return
        start = start.replace(microsecond=0)  # Graph keeps whole seconds.
        delta = self._delta(folder, position, start)
        if delta.link and (delta.items or delta.began_anew):
            dated = (each for each in delta.items if each.received_date_time)
            items = sorted(dated, key=lambda item: item.received_at)
            yield Page(
                [f"junk/{each.id}" for each in items if each.received_at >= start], delta.link
            )

    def fetch(self, folder: Folder, provider_id: str, max_bytes: int) -> Fetched | None:
        with one_message():
            outline = self._client.outline(provider_id.partition("/")[2])
            if self._belongs(folder, outline):
                return self._client.content(outline, max_bytes)
        return None

    def wait(self, seconds: float, stop: threading.Event) -> None:
        stop.wait(seconds)

    def find_sent(self, outgoing: Outgoing, *, by_mark_only: bool = False) -> Sent | None:
        letter = email.letter_of(outgoing)
        sent = self._sweep("sent", letter.date - email.CLOCK_SKEW, f"{FIELDS},toRecipients")
        to_them = [item for item in sent if letter.to.lower() in _recipients(item)]
        for item in to_them[:_MAX_COPIES]:
            # Sent copies often lack their parsed headers, so only the MIME will do.
            with suppress(FetchFailed):
                copy = self.fetch("sent", f"sent/{item.id}", email.MAX_COPY_BYTES)
                if copy and email.proves_send(copy, letter, by_mark_only=by_mark_only):
                    return Sent(read_headers(copy.raw).message_id or letter.message_id)
        return None

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        params: Params = {
            "$select": "id",
            "$filter": received_since(min(mail.received_at for mail in mails)),
            "$orderby": "receivedDateTime desc",
            "$top": PAGE_SIZE,
        }
        listed: set[str] = set()
        for name in filter(self._client.has_folder, ("junkemail", "deleteditems")):
            pages = self._client.listing(f"mailFolders/{name}/messages", params)
            for page in islice(pages, _MAX_BIN_PAGES):
                listed.update(item.id for item in page.value)
        return {each.provider_id for each in mails if each.provider_id.partition("/")[2] in listed}

    def close(self) -> None:
        self._client.close()

    def _first_page(self, folder: Folder) -> Page:
        if since := self._settings.since:
            return Page([], _Position(start=since, newest=since).model_dump_json())
        # The start is read off Microsoft's own dates, since its clock may differ from ours.
        params: Params = {"$select": FIELDS, "$orderby": "receivedDateTime desc", "$top": 1}
        pages, now = self._client.listing(_SWEEP[folder], params), datetime.now(UTC)
        newest = next((item for page in pages for item in page.value), None)
        start = min(newest.received_at, now) if newest else now - _OVERLAP
        old = [f"{folder}/{item.id}" for item in self._sweep(folder, start)]
        return Page([], _Position(start=start, newest=start).model_dump_json(), from_before=old)

    def _delta(self, folder: Folder, link: str | None, else_since: datetime) -> _Delta:
        """List what has entered a folder since the link was given, or else since that moment."""
        params = {"$select": FIELDS, "$filter": received_since(else_since)}
        try:
            pages = list(self._client.listing(link or _DELTA[folder], None if link else params))
        except Refused as error:
            has_expired = error.status == 410 or "syncstate" in (error.code or "").lower()
            if link and has_expired:
                return self._delta(folder, None, else_since)
            raise
        items = [item for page in pages for item in page.value]
        return _Delta(items, pages[-1].delta_link, began_anew=link is None)

    def _sweep(self, folder: Folder, since: datetime, fields: str = FIELDS) -> list[Item]:
        """List by date all mail that arrived since that moment, wherever it is filed."""
        params: Params = {
            "$select": fields,
            "$filter": received_since(since),
            "$orderby": "receivedDateTime",
            "$top": PAGE_SIZE,
        }
        return [
            item for page in self._client.listing(_SWEEP[folder], params) for item in page.value
        ]

    def _belongs(self, folder: Folder, item: Item) -> bool:
        if folder == "sent":  # Wherever it has been moved since, the customer has it.
            return not item.is_draft
        if folder == "junk":
            return self._client.is_in(item, "junkemail")
        return self._client.is_mail(item) and not self._client.is_in(item, "sentitems")


def _recipients(item: Item) -> list[str]:
    return [(each.email_address.address or "").lower() for each in item.to_recipients]
