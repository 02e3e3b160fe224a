"""The Gmail API and Google's OAuth. Each request is held to Google's discovery document."""

import base64
import itertools
import json
import re
import secrets
import time
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

from tests.support.emulators import google_and_microsoft as base
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.mails import parse

CLIENT_ID, CLIENT_SECRET = "sayso.apps.example", "google-client-secret"
UNITS_PER_MINUTE = 6000
_UNITS = {"getProfile": 1, "history.list": 2, "messages.get": 20, "threads.get": 40}
_UNITS |= {"messages.send": 100}
_TERM = re.compile(
    r'(?:(subject|from|to):)?"([^"]+)"|(after|before):(\d+)|rfc822msgid:(\S+)|-in:drafts'
)


@cache
def discovery():
    path = "googleapiclient/discovery_cache/documents/gmail.v1.json"
    return json.loads(distribution("google-api-python-client").locate_file(path).read_text("utf-8"))


def _methods(node):
    yield from node.get("methods", {}).values()
    for child in node.get("resources", {}).values():
        yield from _methods(child)


@cache
def _routes():
    return [
        (re.compile(f"{each['httpMethod']} " + re.sub(r"{\w+}", "([^/]+)", path)), each)
        for each in _methods(discovery())
        for path in _paths(each)
    ]


def _paths(method):
    yield f"/{method['path']}"
    if "mediaUpload" in method:
        yield method["mediaUpload"]["protocols"]["simple"]["path"]


def _fields_and_media(request):
    """Of a JSON request, or of a multipart upload."""
    if not request.path.startswith("/upload/"):
        return json.loads(request.body), None
    kind, _, boundary = request.headers["Content-Type"].partition("; boundary=")
    assert (kind, request.query["uploadType"]) == ("multipart/related", "multipart")
    _, fields, media, end = (b"\r\n" + request.body).split(f"\r\n--{boundary}".encode())
    (fields_type, fields), (media_type, media) = (
        each.split(b"\r\n\r\n", 1) for each in (fields, media)
    )
    assert b"application/json" in fields_type
    assert (b"message/rfc822" in media_type, end.strip()) == (True, b"--")
    return json.loads(fields), media


def _departures(request, method):
    """How a request differs from what the discovery document allows."""
    known = discovery()["parameters"] | method["parameters"]
    for name, values in request.lists.items():
        spec = known.get(name)
        if spec is None or (len(values) > 1 and not spec.get("repeated")):
            yield name
        else:
            allowed = ["true", "false"] if spec["type"] == "boolean" else spec.get("enum", values)
            is_number = spec.get("format", "").startswith("uint")
            yield from (v for v in values if v not in allowed or (is_number and not v.isdigit()))
    if "request" in method:
        fields = discovery()["schemas"][method["request"]["$ref"]]["properties"]
        yield from _fields_and_media(request)[0].keys() - fields.keys()


def error(status, reason, **headers):
    details = [{"domain": "global", "reason": reason, "message": "Words of Google's."}]
    body = {"error": {"code": status, "message": "Words of Google's.", "errors": details}}
    return Reply(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def _ok(**fields):
    return Reply(200, {name: value for name, value in fields.items() if value})


@dataclass
class Stored:
    id: str
    thread_id: str
    raw: bytes
    labels: set
    date: float
    is_indexed: bool = True

    def __post_init__(self):
        self.message = parse(self.raw)

    def brief(self):
        labels = {"labelIds": sorted(self.labels)} if self.labels else {}
        return {"id": self.id, "threadId": self.thread_id} | labels


class Gmail(base.Provider):
    def __init__(self, account):
        super().__init__(account)
        self.account = account
        self.aliases = {}  # Each with its verification status.
        self.relays = {}  # The SMTP host of each alias that has one.
        self.messages, self.unfiled = {}, []
        self.files_sends, self.keeps_our_header = True, True
        self.departures = []
        self.units, self._minute = UNITS_PER_MINUTE, None
        self._history, self._history_ids = [], itertools.count(1000, 7)
        self._history_id = self._oldest_history_id = next(self._history_ids)

    def add(self, raw, labels=("INBOX", "UNREAD"), *, days_ago=0):
        with self.lock:
            message = parse(raw)
            same = (each for each in self.messages.values() if _follows(message, each.message))
            stored = self._new(raw, labels, next((each.thread_id for each in same), None))
            stored.date -= days_ago * 86400
            return self.file(stored)

    def file(self, stored):
        with self.lock:
            self.messages[stored.id] = stored
            self._record(messagesAdded=[{"message": stored.brief()}])
        return stored

    def relabel(self, stored, add=(), remove=()):
        with self.lock:
            stored.labels = stored.labels - set(remove) | set(add)
            for kind, labels in (("labelsAdded", add), ("labelsRemoved", remove)):
                if labels:
                    self._record(**{kind: [{"message": stored.brief(), "labelIds": list(labels)}]})

    def expire_cursors(self):
        with self.lock:
            self._history = []
            self._history_id = self._oldest_history_id = next(self._history_ids)

    def client_is_valid(self, form):
        return (form["client_id"], form.get("client_secret")) == (CLIENT_ID, CLIENT_SECRET)

    def tokens_for(self, grant, asked, _refresh_token):
        email = "https://www.googleapis.com/auth/userinfo.email"
        tokens = {"scope": " ".join(email if each == "email" else each for each in grant.scopes)}
        if asked and (asked.get("access_type"), asked.get("prompt")) == ("offline", "consent"):
            tokens["refresh_token"] = self.new_token(self.refresh_tokens, grant)
        return grant, tokens

    def api(self, request):
        found = ((route.fullmatch(str(request)), method) for route, method in _routes())
        match, method = next((each for each in found if each[0]), (None, None))
        if departures := list(_departures(request, method)) if match else [str(request)]:
            self.departures += departures
            return error(400, "invalidArgument")
        if (grant := self.grant_of(request)) is None:
            return error(401, "authError")
        if not grant.scopes & set(method["scopes"]):
            return error(403, "insufficientPermissions")
        name = method["id"].removeprefix("gmail.users.")
        if not self._spend(60 if request.query.get("format") == "raw" else _UNITS.get(name, 5)):
            return error(403, "rateLimitExceeded")
        return getattr(self, "_" + name.replace(".", "_").lower())(request, *match.groups()[1:])

    def _spend(self, units):
        self._minute = self._minute or time.monotonic()
        if time.monotonic() - self._minute > 60:
            self.units, self._minute = UNITS_PER_MINUTE, time.monotonic()
        self.units -= units
        return self.units >= 0

    def _new(self, raw, labels, thread_id):
        message_id = secrets.token_hex(8)
        return Stored(message_id, thread_id or message_id, raw, set(labels), time.time())

    def _record(self, **change):
        self._history_id = next(self._history_ids)
        self._history.append({"id": str(self._history_id), **change})

    def _page(self, items, request):
        size = min(int(request.query.get("maxResults", 100)), 500)
        return self.page_of(items, request.query.get("pageToken"), size)

    def _getprofile(self, _request):
        return _ok(emailAddress=self.account, historyId=str(self._history_id))

    def _settings_sendas_list(self, _request):
        aliases = [{"sendAsEmail": a, "verificationStatus": s} for a, s in self.aliases.items()]
        for alias in aliases:
            if host := self.relays.get(alias["sendAsEmail"]):
                alias["smtpMsa"] = {"host": host, "port": 587, "securityMode": "starttls"}
        return _ok(sendAs=[{"sendAsEmail": self.account, "isPrimary": True}, *aliases])

    def _history_list(self, request):
        after = int(request.query["startHistoryId"])
        if after < self._oldest_history_id:
            return error(404, "notFound")
        kinds = {re.sub("(?=[A-Z])", "s", each) for each in request.lists["historyTypes"]}
        news = [each for each in self._history if int(each["id"]) > after and kinds & each.keys()]
        page, token = self._page(news, request)
        return _ok(history=page, nextPageToken=token, historyId=str(self._history_id))

    def _messages_list(self, request):
        query = request.query.get("q", "")
        if _TERM.sub("", query).strip():  # Gmail would take the rest for operators.
            self.departures.append(query)
            return error(400, "invalidArgument")
        hidden = set() if request.query.get("includeSpamTrash") == "true" else {"SPAM", "TRASH"}
        found = [
            {"id": each.id, "threadId": each.thread_id}
            for each in sorted(self.messages.values(), key=lambda each: -each.date)
            if each.is_indexed
            and not each.labels & hidden
            and each.labels >= set(request.lists.get("labelIds", ()))
            and all(_matches(each, *term.groups()) for term in _TERM.finditer(query))
        ]
        page, token = self._page(found, request)
        return _ok(messages=page, nextPageToken=token)

    def _messages_get(self, request, message_id):
        stored = self.messages.get(message_id)
        return _ok(**_view(stored, request.query["format"])) if stored else error(404, "notFound")

    def _threads_get(self, request, thread_id):
        members = [each for each in self.messages.values() if each.thread_id == thread_id]
        views = [_view(each, request.query["format"]) for each in members]
        return _ok(id=thread_id, messages=views) if views else error(404, "notFound")

    def _messages_modify(self, request, message_id):
        if (stored := self.messages.get(message_id)) is None:
            return error(404, "notFound")
        self.relabel(stored, remove=json.loads(request.body)["removeLabelIds"])
        return _ok(**stored.brief())

    def _messages_send(self, request):
        body, raw = _fields_and_media(request)
        if raw is None:
            if len(request.body) > 5_000_000:  # The lowest size at which users report failures.
                return Reply(502, b"<html>")
            if not re.fullmatch(r"[\w-]+=*", body["raw"]):
                return error(400, "invalidArgument")
            raw = base64.urlsafe_b64decode(body["raw"])
        if len(raw) > 35 * 1024 * 1024:
            return error(413, "uploadTooLarge")
        message, asked = parse(raw), body.get("threadId")
        thread = [each for each in self.messages.values() if each.thread_id == asked]
        if asked and not thread:
            return error(404, "notFound")
        (sender,) = base.addresses(message, "From")
        if sender != self.account and self.aliases.get(sender) != "accepted":
            raw = base.with_header(raw, "From", self.account)
        raw = base.with_header(raw, "Message-ID", f"<CA{secrets.token_hex(8)}@mail.gmail.com>")
        raw = raw if self.keeps_our_header else base.without_headers(raw, "X-Sayso-Approval")
        recipients = base.addresses(message, "To", "Cc", "Bcc")
        self.delivered.append((recipients, base.without_headers(raw, "Bcc")))
        joins = any(_follows(message, each.message) for each in thread)
        labels = ["SENT", *["INBOX"] * (self.account in recipients)]
        stored = self._new(raw, labels, asked if joins else None)
        self.file(stored) if self.files_sends else self.unfiled.append(stored)
        self.files_sends = True
        return _ok(**stored.brief())


def _follows(message, parent):
    subjects = {str(each["Subject"]).removeprefix("Re: ") for each in (message, parent)}
    cites = (str(message[name] or "").split() for name in ("In-Reply-To", "References"))
    return len(subjects) == 1 and all(parent["Message-ID"] in ids for ids in cites)


def _matches(stored, field, term, side, seconds, message_id):
    if message_id:
        return stored.message["Message-ID"] == f"<{message_id}>"
    if side:
        return (stored.date > int(seconds)) == (side == "after")
    return base.has_term(stored.message, field, term) if term else "DRAFT" not in stored.labels


def _view(stored, form):
    view = stored.brief() | {"internalDate": str(int(stored.date * 1000))}
    view["sizeEstimate"] = len(stored.raw)
    if form == "raw":
        view["raw"] = base.unpadded(stored.raw)
    elif form == "metadata":
        headers = [{"name": name, "value": str(value)} for name, value in stored.message.items()]
        view["payload"] = {"headers": headers}
    return view
