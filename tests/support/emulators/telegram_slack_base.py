"""What the two chat emulators share: an HTTP server on loopback, faults and a rate limit."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

BURST = 20


@dataclass
class Shown:
    """A message as a person sees it."""

    chat: str
    ref: str
    text: str = ""
    buttons: dict = field(default_factory=dict)  # Tokens by label.
    blocks: list = field(default_factory=list)  # The text of each preformatted box.
    parsed: str = ""  # The text in which the service would make links, mentions and commands.
    has_previews: bool = False
    reply_to: str | None = None


@dataclass
class ShownPhoto:
    chat: str
    content: bytes
    reply_to: str | None


@dataclass
class Fault:
    kind: str
    method: str | None
    chat: str | None
    after: int
    times: float


class Answer(Exception):
    def __init__(self, status, body, headers=()):
        self.status, self.body, self.headers = status, body, dict(headers)


class ChatEmulator:
    """With a clock it also limits the rate: a burst, then one message a second in each chat."""

    def __init__(self, clock=None):
        self.messages = []
        self.photos = []
        self.answers = []  # What the bot said to a press, or to one person alone.
        self.requests = []
        self.released = threading.Event()
        self.is_hanging = threading.Event()
        self._clock = clock
        self._faults = []
        self._allowances = {}
        self._lock = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.emulator = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def fail(self, kind, *, method=None, chat=None, after=0, times=float("inf")):
        """throttled, outage, revoked, blocked, refused, accept_then_drop, hang or altered."""
        self._faults.append(Fault(kind, method, chat and str(chat), after, times))

    def recover(self):
        self._faults.clear()
        self.released.set()

    def now(self):
        return self._clock() if self._clock else datetime.now(UTC)

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def handle(self, path, headers, body):
        method, chat = path.rpartition("/")[2], self.chat_of(body)
        with self._lock:
            self.requests.append((method, body))
            fault = self._fault_for(method, chat)
        if fault == "hang":
            self.is_hanging.set()
            self.released.wait(60)
        elif fault == "outage":
            raise Answer(502, "<html>Bad Gateway</html>")
        elif fault in self.ERRORS:
            raise Answer(*self.ERRORS[fault])
        with self._lock:
            self.authorise(path, headers, method)
            result = self.call(method, body, is_altered=fault == "altered")
        return None if fault == "accept_then_drop" else result

    def spend(self, chat, seconds_each=1):
        if self._clock:
            left, then = self._allowances.get(chat, (BURST, self.now()))
            left = min(BURST, left + (self.now() - then).total_seconds() / seconds_each)
            if left < 1:
                raise Answer(*self.ERRORS["throttled"])
            self._allowances[chat] = left - 1, self.now()

    def find(self, chat, ref):
        return next((each for each in self.messages if (each.chat, each.ref) == (chat, ref)), None)

    def _fault_for(self, method, chat):
        for fault in self._faults:
            if fault.times and fault.method in (None, method) and fault.chat in (None, chat):
                fault.after -= 1
                if fault.after < 0:
                    fault.times -= 1
                    return fault.kind
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(data) < length:
            return
        body = _body(self.headers.get("Content-Type", ""), data)
        try:
            result = self.server.emulator.handle(self.path, self.headers, body)
            answer = result and Answer(200, result)
        except Answer as refusal:
            answer = refusal
        if answer:
            with suppress(OSError):  # The caller may have been stopped meanwhile.
                self._send(answer)

    def _send(self, answer):
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in (answer.headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _body(content_type, data):
    if content_type.startswith("multipart/"):
        return _form(content_type, data)
    if content_type.endswith("urlencoded"):
        return dict(parse_qsl(data.decode()))
    return json.loads(data) if "json" in content_type else {"content": data}


def _form(content_type, data):
    form = message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + data, policy=policy.HTTP
    )
    fields = {}
    for part in form.iter_parts():
        content, filename = part.get_payload(decode=True), part.get_filename()
        name = part.get_param("name", header="Content-Disposition")
        fields[name] = (filename, content) if filename else content.decode()
    return fields
