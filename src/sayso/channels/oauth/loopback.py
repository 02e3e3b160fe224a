"""Catches the browser when the provider sends it back to this machine."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from sayso.errors import SaysoError

WAIT_MINUTES = 10

_TURN_SECONDS = 0.5
_HOSTS = ("127.0.0.1", "localhost")
_PAGE = b"Sayso has the answer. Close this tab and go back to the terminal.\n"


class Loopback:
    def __init__(self) -> None:
        self._visits: queue.Queue[str] = queue.Queue()
        visits = self._visits

        class Handler(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                # Under another name, a web page could reach this by DNS rebinding.
                if self.headers.get("Host", "").partition(":")[0].lower() not in _HOSTS:
                    self.send_error(421)
                    return
                self.send_response(200)
                self.send_header("Content-Type", "text/plain")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(_PAGE)
                visits.put(self.path)

            def log_message(self, *_: object, **__: object) -> None:
                """The address holds the code."""

        # HTTPServer would look this machine's name up, which can take half a minute on macOS.
        self._server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def wait_for(self, is_answer: Callable[[str], bool]) -> str:
        deadline = time.monotonic() + WAIT_MINUTES * 60
        while time.monotonic() < deadline:
            # In short turns, since on Windows Ctrl-C does not end a wait.
            with suppress(queue.Empty):
                address = self._visits.get(timeout=_TURN_SECONDS)
                if is_answer(address):  # The browser also asks for an icon.
                    return address
        fix = "Connect again, with --no-browser if the browser is on another machine."
        raise SaysoError(f"No answer came in {WAIT_MINUTES} minutes. {fix}")

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
