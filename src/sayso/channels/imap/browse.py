"""Searches and reads the folder and Sent on demand, without changing a flag."""

import re
from datetime import datetime

from sayso.channels import search
from sayso.channels.imap import Settings
from sayso.channels.imap.read import Reader
from sayso.channels.imap.session import Session
from sayso.channels.mailbox import Folder
from sayso.channels.search import Found, Message, Query
from sayso.mail.headers import read_headers
from sayso.net.oauth.app import TokenStore

_ID = re.compile(r"(inbox|sent)/[0-9]{1,20}/[1-9][0-9]{0,9}")
_SUBJECT = "BODY.PEEK[HEADER.FIELDS (SUBJECT)]"
_MAX_SUBJECTS = 1000
_MAX_UID = 2**32 - 1


class Browser:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._session = Session(settings, token_store)
        self._reader = Reader(settings, token_store)

    def search(self, query: Query) -> Found:
        criteria = [word for pair in query.terms("TEXT", "SUBJECT", "FROM") for word in pair]
        if query.message_id:
            criteria = _citing("Message-ID", query.message_id)
        if query.keeps_subject is None:
            return Found.first(list(self._find(criteria, query.limit + 1)), query.limit)
        subjects = self._find(criteria, _MAX_SUBJECTS)
        ids = [each for each, subject in subjects.items() if query.keeps_subject(subject)]
        return Found.first(ids, query.limit, complete=len(subjects) < _MAX_SUBJECTS)

    def read(self, message_id: str) -> Message | None:
        if not _ID.fullmatch(message_id) or int(message_id.rpartition("/")[2]) > _MAX_UID:
            return None
        folder: Folder = "sent" if message_id.startswith("sent") else "inbox"
        got = self._reader.fetch(folder, message_id, search.MAX_MESSAGE_BYTES + 1)
        return search.message_of(got) if got else None

    def thread(self, message_id: str) -> Found:
        message = self.read(message_id)
        if message is None:
            return search.NOTHING
        root = search.thread_root(read_headers(message.raw))
        if root is None:
            return Found((message_id,), exhausted=True)
        criteria = ["OR", "OR"]
        for name in ("Message-ID", "In-Reply-To", "References"):
            criteria += _citing(name, root)
        return Found.first(
            list(self._find(criteria, search.MAX_RESULTS + 1))[::-1], search.MAX_RESULTS
        )

    def close(self) -> None:
        self._session.close()
        self._reader.close()

    def _find(self, criteria: list[str], most: int) -> dict[str, str]:
        """Search both folders, and return the subjects of each one's newest by id, newest first."""
        found: list[tuple[datetime, int, str, str]] = []
        for folder, name in (
            ("inbox", self._settings.folder),
            ("sent", self._session.sent_folder()),
        ):
            if name is None:
                continue
            validity = self._session.examine(name)[b"UIDVALIDITY"]
            with self._session.use() as client:
                uids = sorted(client.search(["UNDRAFT", "UNDELETED", *criteria], "UTF-8"))[-most:]
                dates = client.fetch(uids, ["INTERNALDATE", _SUBJECT]) if uids else {}
            for uid, item in dates.items():
                if date := item.get(b"INTERNALDATE"):
                    header = next((v for k, v in item.items() if k.startswith(b"BODY[")), b"")
                    subject = read_headers(header or b"").subject
                    found.append((date, uid, f"{folder}/{validity}/{uid}", subject))
        return {message_id: subject for *_, message_id, subject in sorted(found, reverse=True)}


def _citing(header: str, message_id: str) -> list[str]:
    # IMAPClient leaves an atom's special characters unquoted, so search for a safe part.
    return ["HEADER", header, max(re.split(r'[(){}%*"\\\]]', message_id), key=len)]
