"""An HTTP server that records what it is sent, and answers as it is told."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG_UP = object()


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def data(self):
        return json.loads(self.body)["data"]


class Receiver:
    def __init__(self):
        self.posts = []
        self.answers = []  # Statuses, used up in order; then 200.
        self.released = threading.Event()  # A request to /slow is held until this is set.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def statuses(self, path=None):
        return [post.data["status"] for post in self.posts if path in (None, post.path)]

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        receiver.posts.append(Post(self.path, headers, body))
        if self.path == "/slow":
            receiver.released.wait(60)
        answer = receiver.answers.pop(0) if receiver.answers else 200
        if answer is not HANG_UP:
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass
