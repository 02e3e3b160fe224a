"""Follows Gmail's history. It covers every label, so archived and filtered mail is in it too."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

from pydantic import BaseModel

from sayso.channels import email
from sayso.channels.api import one_message
from sayso.channels.gmail import Settings
from sayso.channels.gmail.client import NOT_MAIL, Client, Item, Record
from sayso.channels.mailbox import Fetched, FetchFailed, Folder, Page, Taken
from sayso.gate import mail_draft
from sayso.gate.outcome import Outgoing, Sent
from sayso.mail.compose import Letter
from sayso.mail.headers import read_headers
from sayso.net.api import Params, Refused, is_gone
from sayso.net.oauth.app import TokenStore

_LABELS = {"sent": "SENT", "junk": "SPAM"}
_SPAM_LIFETIME = timedelta(days=31)  # Mail this old may have been rescued while we were away.
_INDEX_LAG = timedelta(minutes=15)
_ID_SETTLES = timedelta(minutes=1)  # Workspace may replace a Message-ID just after the send.
_AGAIN = "/again"
_MAX_COPIES = 10
_MAX_BIN_PAGES = 20


class _Position(BaseModel):
    history_id: str
    start: datetime  # Mail from before this was never ours to take.
    moved_at: datetime
    listed_at: datetime | None = None  # Set while the index may lag behind the last listing.
    unsettled: dict[str, datetime] = {}  # Sent mail that is due a second look, and since when.


class Reader:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._client = Client(settings, token_store)
        self._listed: set[str] = set()

    def check(self) -> None:
        self._client.history_id()

    def pages(self, folder: Folder, position: str | None) -> Iterator[Page]:
        if position is None:
            since = self._settings.since
            yield self._rescan(folder, since, since) if since else self._from_now(folder)
            return
        at = _Position.model_validate_json(position)
        try:
            history = list(self._client.history(at.history_id))
        except Refused as error:
            if not is_gone(error):
                raise
            yield self._rescan(folder, at.start, max(at.start, at.moved_at - _SPAM_LIFETIME))
            return
        records = [record for page in history for record in page.history]
        ids = [each for record in records for each in self._news(folder, record, at.start)]
        late, now = self._indexed_late(folder, at), datetime.now(UTC)
        if at.listed_at and now > at.listed_at + _INDEX_LAG:
            at.listed_at = None
        if folder == "sent":
            ids += _second_looks(at, ids, now)
        if history[-1].history_id != at.history_id:
            at.history_id, at.moved_at = history[-1].history_id, now
        if late or ids or at.model_dump_json() != position:
            yield Page([*late, *ids], at.model_dump_json())
        self._listed.update(late)

    def other_pages(self, folder: Folder, position: str | None, start: datetime) -> Iterator[Page]:
        """List new spam. Filed mail is in the inbox's history."""
        if folder == "junk" and position:
            yield from self.pages(folder, position)
        elif folder == "junk":
            at = _Position(history_id=self._client.history_id(), start=start, moved_at=start)
            yield Page(self._list(folder, start), at.model_dump_json())

    def fetch(self, folder: Folder, provider_id: str, max_bytes: int) -> Fetched | None:
        with one_message():
            outline = self._client.outline(provider_id.split("/")[1])
            if provider_id.endswith(_AGAIN) and not email.mark_of(outline.head):
                return None
            if self._belongs(folder, outline):
                return self._client.content(outline, max_bytes)
        return None

    def wait(self, seconds: float, stop: threading.Event) -> None:
        stop.wait(seconds)

    def find_sent(self, outgoing: Outgoing, *, by_mark_only: bool = False) -> Sent | None:
        letter = email.letter_of(outgoing)
        thread_id = mail_draft.EmailDetails.model_validate(outgoing.draft.details).thread_id
        for message_id in self._possible_copies(letter, thread_id):
            with suppress(FetchFailed):
                copy = self.fetch("sent", f"sent/{message_id}", email.MAX_COPY_BYTES)
                if copy and email.proves_send(copy, letter, by_mark_only=by_mark_only):
                    return Sent(message_id)
        return None

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        query = _after(min(mail.received_at for mail in mails))
        listed: set[str] = set()
        for label in ("SPAM", "TRASH"):  # Asked for together, a mail would need both.
            pages = self._client.listing(
                {"q": query, "labelIds": label, "includeSpamTrash": "true"}
            )
            for page in islice(pages, _MAX_BIN_PAGES):
                listed.update(item.id for item in page.messages)
        return {each.provider_id for each in mails if each.provider_id.partition("/")[2] in listed}

    def close(self) -> None:
        self._client.close()

    def _from_now(self, folder: Folder) -> Page:
        # The start is read off Gmail's own dates, since its clock may differ from ours.
        now = datetime.now(UTC)
        pages = self._client.listing({"maxResults": 1, "includeSpamTrash": "true"})
        newest = next((item for page in pages for item in page.messages), None)
        start = min(self._date_of(newest.id) or now, now) if newest else now - _INDEX_LAG
        old = self._list(folder, start)
        at = _Position(history_id=self._client.history_id(), start=start, moved_at=now)
        return Page([], at.model_dump_json(), from_before=old)

    def _rescan(self, folder: Folder, start: datetime, after: datetime) -> Page:
        """List all mail from `after` on, for a first read or when the history has expired."""
        # The history id comes first, so that what arrives during the listing is not missed.
        now, history_id = datetime.now(UTC), self._client.history_id()
        at = _Position(history_id=history_id, start=start, moved_at=now, listed_at=now)
        self._listed.clear()
        return Page(self._list(folder, after), at.model_dump_json())

    def _indexed_late(self, folder: Folder, at: _Position) -> list[str]:
        """List mail that came just before a rescan: the index lagged, and no history has it."""
        if at.listed_at is None:
            return []
        recent = self._list(folder, max(at.start, at.listed_at - _INDEX_LAG))
        return [each for each in recent if each not in self._listed]

    def _list(self, folder: Folder, after: datetime) -> list[str]:
        params: Params = {"q": _after(after)}
        if folder in _LABELS:
            params = {**params, "labelIds": _LABELS[folder], "includeSpamTrash": "true"}
        pages = self._client.listing(params)
        return [f"{folder}/{item.id}" for page in pages for item in page.messages][::-1]

    def _news(self, folder: Folder, record: Record, start: datetime) -> list[str]:
        """Return the ids that a history record brings into the folder."""
        added = [change.message for change in record.messages_added]
        if label := _LABELS.get(folder):
            added = [each for each in added if label in each.label_ids or not each.label_ids]
            moved = [each for each in record.labels_added if label in each.label_ids]
        else:
            added = [each for each in added if "DRAFT" not in each.label_ids]
            moved = [each for each in record.labels_removed if each.label_ids & {"SPAM", "TRASH"}]
        ids = [each.id for each in added]
        for change in moved:
            date = self._date_of(change.message.id)
            ids += [change.message.id] if date and date >= start else []
        return [f"{folder}/{each}" for each in ids]

    def _date_of(self, message_id: str) -> datetime | None:
        try:
            return self._client.outline(message_id).received_at
        except Refused as error:
            if not is_gone(error):
                raise
            return None

    def _belongs(self, folder: Folder, item: Item) -> bool:
        if folder == "junk":
            return "SPAM" in item.label_ids
        return _was_sent(item) if folder == "sent" else self._came_in(item)

    def _came_in(self, item: Item) -> bool:
        """Tell whether a message is incoming mail, wherever it is filed."""
        if item.label_ids & NOT_MAIL:
            return False
        if "INBOX" in item.label_ids:
            return True
        headers, own = read_headers(item.head), self._settings.own_addresses
        # A reply that is scheduled for later may bear no label at all.
        is_ours = headers.sender.address in (*own, self._settings.login.lower())
        if not (is_ours or "SENT" in item.label_ids):
            return True
        # A web form mails the mailbox from itself. Once archived, that bears only SENT.
        return any(each.address in own for each in headers.to)

    def _possible_copies(self, letter: Letter, thread_id: str | None) -> list[str]:
        earliest = letter.date - email.CLOCK_SKEW
        in_thread: list[Item] = []
        if thread_id:  # A thread shows a message before the index does.
            with suppress(Refused):
                in_thread = self._client.thread(thread_id)
        ids = [each.id for each in in_thread if _was_sent(each) and each.received_at >= earliest]
        # Threading may have failed, or there was no thread.
        window = (int(earliest.timestamp()), int((letter.date + email.FILING_TIME).timestamp()))
        recipient = letter.to.replace('"', " ")
        query = f'to:"{recipient}" after:{window[0]} before:{window[1]}'
        pages = self._client.listing({"q": query, "labelIds": "SENT", "includeSpamTrash": "true"})
        listed = [item.id for page in pages for item in page.messages][::-1]
        return list(dict.fromkeys((*ids[:_MAX_COPIES], *listed[:_MAX_COPIES])))


def _second_looks(at: _Position, new_ids: list[str], now: datetime) -> list[str]:
    """Note new sent mail in `at`, and take out what is due to be fetched once more."""
    seen = dict.fromkeys(new_ids, now) | at.unsettled
    at.unsettled = {each: since for each, since in seen.items() if now - since < _ID_SETTLES}
    return [each + _AGAIN for each in seen if each not in at.unsettled]


def _after(moment: datetime) -> str:
    return f"after:{max(int(moment.timestamp()) - 1, 0)}"


def _was_sent(item: Item) -> bool:
    """Tell whether a message was sent. If it is in the trash, the customer still has it."""
    return "SENT" in item.label_ids and "DRAFT" not in item.label_ids
