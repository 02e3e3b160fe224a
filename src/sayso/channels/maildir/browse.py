"""Searches and reads a Maildir on demand. It has no index, so the newest files are scanned."""

from collections.abc import Callable
from contextlib import suppress

from sayso.channels import search
from sayso.channels.mailbox import Fetched, FetchFailed, Folder
from sayso.channels.maildir import Settings
from sayso.channels.maildir.read import Reader
from sayso.channels.search import Found, Message, Query
from sayso.mail.headers import read_headers
from sayso.mail.message import UnreadableMail
from sayso.mail.parse import parse_mail
from sayso.net.oauth.app import TokenStore

MAX_SCANNED = 2000
_SCANNED_BYTES = 256 * 1024


class Browser:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._reader = Reader(settings, token_store)

    def search(self, query: Query) -> Found:
        terms = query.terms("words", "subject", "sender")

        def is_wanted(raw: bytes) -> bool:
            if query.message_id:
                return read_headers(raw).message_id == query.message_id
            keeps = query.keeps_subject
            return _matches(raw, terms) and (keeps is None or keeps(read_headers(raw).subject))

        ids, complete = self._scan(is_wanted, query.limit)
        return Found.first(ids, query.limit, complete=complete)

    def read(self, message_id: str) -> Message | None:
        got = self._fetch(message_id, search.MAX_MESSAGE_BYTES + 1)
        return search.message_of(got) if got else None

    def thread(self, message_id: str) -> Found:
        got = self._fetch(message_id, _SCANNED_BYTES)
        if got is None:
            return search.NOTHING
        root = search.thread_root(read_headers(got.raw))
        if root is None:
            return Found((message_id,), exhausted=True)

        def cites_root(raw: bytes) -> bool:
            headers = read_headers(raw)
            return root in (headers.message_id, *headers.in_reply_to, *headers.references)

        ids, complete = self._scan(cites_root, search.MAX_RESULTS)
        return Found.first(ids[::-1], search.MAX_RESULTS, complete=complete)

    def close(self) -> None:
        self._reader.close()

    def _fetch(self, message_id: str, max_bytes: int) -> Fetched | None:
        folder: Folder = "sent" if message_id.startswith("sent/") else "inbox"
        return self._reader.fetch(folder, message_id, max_bytes)

    def _scan(self, is_wanted: Callable[[bytes], bool], limit: int) -> tuple[list[str], bool]:
        names, ids = self._reader.newest_first(), []
        complete = len(names) <= MAX_SCANNED
        for name in names[:MAX_SCANNED]:
            try:
                if (got := self._fetch(name, _SCANNED_BYTES)) and is_wanted(got.raw):
                    ids.append(name)
            except FetchFailed:
                complete = False
            if len(ids) > limit:
                break
        return ids, complete


def _matches(raw: bytes, terms: list[tuple[str, str]]) -> bool:
    headers = read_headers(raw)
    fields = {
        "subject": headers.subject,
        "sender": f"{headers.sender.name} {headers.sender.address}",
    }
    fields["words"] = " ".join(fields.values())
    if any(field == "words" for field, _ in terms):
        with suppress(UnreadableMail):
            fields["words"] += f" {parse_mail(raw).full_text}"
    folded = {field: text.casefold() for field, text in fields.items()}
    return all(term.casefold() in folded[field] for field, term in terms)
