"""Opens the server's port, and waits for it to open."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from sayso.config.server import ServerSettings
from sayso.errors import SaysoError


def listen(settings: ServerSettings) -> socket.socket:
    """Return a listening socket. Raise SaysoError, with the fix, if the port is taken."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        fix = "Stop what uses that port, or change `server.listen`."
        raise SaysoError(f"Cannot listen on {settings.listen}: {cause}. {fix}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def wait_until_listening(settings: ServerSettings, stop: threading.Event) -> bool:
    """Wait until the server accepts connections. Return False if `stop` is set first."""
    place = (urlsplit(settings.local_url).hostname, settings.port)
    while not stop.wait(0.1):
        with suppress(OSError), socket.create_connection(place, timeout=1):
            return True
    return False
