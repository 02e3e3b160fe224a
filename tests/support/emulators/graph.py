"""Microsoft Graph's mail calls, and the Microsoft identity platform."""

import base64
import binascii
import itertools
import json
import re
import secrets
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote, urlencode

from tests.support.emulators import google_and_microsoft as base
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.mails import parse

READ_APP, SEND_APP = "read-app-id", "send-app-id"
REQUESTS_PER_TEN_MINUTES = 10_000
_FOLDERS = ("inbox", "sentitems", "junkemail", "deleteditems", "drafts", "outbox", "archive")
_TERM = re.compile(r'(?:(subject|from):)?\\"([^"\\]+)\\"')
_MAILBOX = re.compile(r"/v1\.0/(?:me|users/([^/]+))/(.*)")


def error(status, code, **headers):
    body = {"error": {"code": code, "message": "Words of Microsoft's.", "innerError": {}}}
    return Reply(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def _new_id():
    return f"AAk{secrets.token_urlsafe(12)}/+="


@dataclass
class Stored:
    raw: bytes
    folder: str
    conversation_id: str
    date: datetime
    id: str = field(default_factory=_new_id)
    movable_id: str = field(default_factory=_new_id)
    is_read: bool = False

    def __post_init__(self):
        self.message = parse(self.raw)


class Graph(base.Provider):
    def __init__(self, address):
        super().__init__(address)
        self.address = address
        self.full_access, self.send_as = {address}, {address}
        self.aliases = set()  # Those that Exchange leaves in From.
        self.messages, self.unfiled = [], []
        self.files_sends, self.keeps_our_marks = True, True
        self.parents = {}  # The folder above each one that a test has made.
        self.replays = False  # Whether each delta repeats all earlier changes.
        self.consented = defaultdict(set)  # By app.
        self._changes, self._numbers, self._epoch = [], itertools.count(1), 0
        self._recent, self._slots = deque(), threading.Semaphore(4)

    def add(self, raw, folder="inbox", *, days_ago=0):
        return self.file(self._new(raw, folder, days_ago))

    def file(self, stored):
        with self.lock:
            self.messages.append(stored)
            self._changes.append((next(self._numbers), stored.folder, stored))
        return stored

    def move(self, stored, folder):
        with self.lock:
            self.delete(stored)
            stored.folder, stored.movable_id = folder, _new_id()
            self.file(stored)

    def delete(self, stored):
        with self.lock:
            self.messages.remove(stored)
            self._changes.append((next(self._numbers), stored.folder, stored))

    def expire_cursors(self):
        self._epoch += 1

    def client_is_valid(self, form):
        return form["client_id"] in (READ_APP, SEND_APP) and "client_secret" not in form

    def tokens_for(self, grant, _asked, refresh_token):
        """A token reaches all that its app was ever granted, and each refresh kills the last."""
        self.consented[grant.client_id] |= grant.scopes
        grant = replace(grant, scopes=frozenset(self.consented[grant.client_id]))
        self.refresh_tokens.pop(refresh_token, None)
        tokens = {"scope": " ".join(grant.scopes - {"offline_access"} | {"User.Read"})}
        if "offline_access" in grant.scopes:
            tokens["refresh_token"] = self.new_token(self.refresh_tokens, grant)
        return grant, tokens

    def answer(self, request):
        if not self._slots.acquire(blocking=False):
            return error(429, "ApplicationThrottled", Retry_After=0.05)
        try:
            return super().answer(request)
        finally:
            self._slots.release()

    def api(self, request):
        if (grant := self.grant_of(request)) is None:
            return error(401, "InvalidAuthenticationToken")
        if self._is_over_the_limit():
            return error(429, "ApplicationThrottled", Retry_After=1.5)
        user, path = _MAILBOX.fullmatch(request.path).groups()
        needed = "Mail.Read" if request.method == "GET" else "Mail.ReadWrite"
        needed = "Mail.Send" if path == "sendMail" else needed
        needed += ".Shared" * (grant.account != self.address)
        if needed not in grant.scopes or grant.account not in self.full_access:
            return error(403, "ErrorAccessDenied")
        if (user or grant.account) != self.address:
            return error(404, "ErrorInvalidUser")
        if (request.method, path) == ("POST", "sendMail"):
            return self._send(request, grant)
        if request.method != "GET":
            return self._change(request, *path.split("/")[1:])
        if match := re.fullmatch(r"messages/([^/]+)(/\$value)?", path):
            return self._message(request, unquote(match[1]), bool(match[2]))
        match = re.fullmatch(r"(?:mailFolders/(?:folder-)?(\w+)/?)?(messages)?(/delta)?", path)
        folder, is_listing, is_delta = match.groups()
        if folder not in (None, "top", *_FOLDERS, *self.parents):
            return error(404, "ErrorFolderNotFound")
        if not is_listing:
            parent = self.parents.get(folder, "top")
            return Reply(200, {"id": f"folder-{folder}", "parentFolderId": f"folder-{parent}"})
        return self._delta(request, folder) if is_delta else self._list(request, folder)

    def _is_over_the_limit(self):
        self._recent.append(now := time.monotonic())
        while self._recent[0] < now - 600:
            self._recent.popleft()
        return len(self._recent) > REQUESTS_PER_TEN_MINUTES

    def _new(self, raw, folder, days_ago=0):
        cited = str(parse(raw)["In-Reply-To"] or "").split()
        parents = (each for each in list(self.messages) if each.message["Message-ID"] in cited)
        conversation = next((each.conversation_id for each in parents), None)
        date = datetime.now(UTC).replace(microsecond=0) - timedelta(days=days_ago)
        return Stored(raw, folder, conversation or f"AAQ-{secrets.token_hex(8)}_=", date)

    def _id(self, request, stored):
        is_immutable = 'IdType="ImmutableId"' in request.headers.get("Prefer", "")
        # A search is reported to ignore the preference.
        return stored.id if is_immutable and "$search" not in request.query else stored.movable_id

    def _view(self, request, stored):
        recipients = base.addresses(stored.message, "To")
        view = {
            "id": self._id(request, stored),
            "parentFolderId": f"folder-{stored.folder}",
            "isDraft": stored.folder == "drafts",
            "receivedDateTime": f"{stored.date:%Y-%m-%dT%H:%M:%SZ}",
            "conversationId": stored.conversation_id,
            "internetMessageId": stored.message["Message-ID"],
            "webLink": f"https://outlook.example/owa/?{urlencode({'ItemID': stored.id})}",
            "toRecipients": [{"emailAddress": {"address": each}} for each in recipients],
        }
        return {name: view[name] for name in request.query["$select"].split(",")}

    def _message(self, request, message_id, as_mime):
        if not message_id.startswith("AAk"):
            return error(400, "ErrorInvalidIdMalformed")
        for stored in self.messages:
            if message_id in (stored.id, stored.movable_id):
                return Reply(200, stored.raw if as_mime else self._view(request, stored))
        return error(404, "ErrorItemNotFound")

    def _change(self, request, message_id, verb=None):
        stored = next((each for each in self.messages if each.id == unquote(message_id)), None)
        if stored is None:
            return error(404, "ErrorItemNotFound")
        fields = json.loads(request.body)
        if (request.method, verb) == ("POST", "move"):
            self.move(stored, fields["destinationId"])
            return Reply(201, {"id": stored.id})
        assert (request.method, verb) == ("PATCH", None)
        stored.is_read = fields["isRead"]
        return Reply(200, {"id": stored.id})

    def _link(self, request, **changes):
        query = {name: value for name, value in (request.query | changes).items() if value}
        return f"{self.url}{request.path}?{urlencode(query)}"

    def _page(self, request, values, size, last_link=None):
        page, token = self.page_of(values, request.query.get("$skiptoken"), size)
        more = {"@odata.nextLink": self._link(request, **{"$skiptoken": token})}
        return Reply(200, {"value": page} | (more if token else last_link or {}))

    def _list(self, request, folder):
        query = request.query
        search, order, where = (query.get(name, "") for name in ("$search", "$orderby", "$filter"))
        if search and (order or where or not re.fullmatch('"T( AND T)*"', _TERM.sub("T", search))):
            return error(400, "BadRequest")
        if order and where and not where.startswith(order.split()[0]):
            return error(400, "InefficientFilter")
        found = [
            each
            for each in sorted(self.messages, key=lambda each: each.date)
            if folder in (None, each.folder)
            and _passes(each, where)
            and all(base.has_term(each.message, *term) for term in _TERM.findall(search))
        ]
        found = found[::-1][:1000] if search else found[:: -1 if "desc" in order else 1]
        views = [self._view(request, each) for each in found]
        return self._page(request, views, min(int(query.get("$top", 10)), 1000))

    def _delta(self, request, folder):
        epoch, after = map(int, request.query.get("$deltatoken", f"{self._epoch}.0").split("."))
        if epoch != self._epoch:
            return error(410, "SyncStateNotFound")
        values = [
            self._view(request, stored)
            if stored in self.messages and stored.folder == folder
            else {"id": self._id(request, stored), "@removed": {"reason": "deleted"}}
            for number, changed_folder, stored in reversed(self._changes)
            if changed_folder == folder
            and (number > after or self.replays)
            and (after or _passes(stored, request.query.get("$filter", "")))
        ]
        token = {"$deltatoken": f"{epoch}.{next(self._numbers)}", "$skiptoken": None}
        size = re.search(r"odata.maxpagesize=(\d+)", request.headers.get("Prefer", ""))
        last_link = {"@odata.deltaLink": self._link(request, **token)}
        return self._page(request, values[:5000], int(size[1]) if size else 10, last_link)

    def _send(self, request, grant):
        if len(request.body) > 4 * 1024 * 1024:
            return error(413, "RequestEntityTooLarge")
        try:
            raw = base64.b64decode(request.body, validate=True)
        except binascii.Error:
            raw = None
        if raw is None or request.headers["Content-Type"] != "text/plain":
            return error(400, "ErrorMimeContentInvalidBase64String")
        if grant.account not in self.send_as:
            return error(403, "ErrorSendAsDenied")
        message = parse(raw)
        if base.addresses(message, "From")[0] not in {self.address, *self.aliases}:
            raw = base.with_header(raw, "From", self.address)
        if not self.keeps_our_marks:
            raw = base.without_headers(raw, "X-Sayso-Approval")
            raw = base.with_header(raw, "Message-ID", f"<{secrets.token_hex(8)}@outlook.example>")
        recipients = base.addresses(message, "To", "Cc", "Bcc")
        self.delivered.append((recipients, base.without_headers(raw, "Bcc")))
        stored = self._new(raw, "sentitems")
        self.file(stored) if self.files_sends else self.unfiled.append(stored)
        self.files_sends = True
        return Reply(202)


def _passes(stored, where):
    if where.startswith("internetMessageId eq "):
        literal = str(stored.message["Message-ID"]).replace("'", "''")
        return f"internetMessageId eq '{literal}'" in where.split(" or ")
    if where.startswith("conversationId eq "):
        return where == f"conversationId eq '{stored.conversation_id}'"
    return not where or stored.date >= datetime.fromisoformat(
        where.removeprefix("receivedDateTime ge ")
    )
