"""When a process began, and when it should stop."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta

SUPERVISED = "SAYSO_SUPERVISED"

_STANDARD_INPUT = 0
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_BEGAN = time.monotonic()  # This is imported first, seconds before the libraries are.


def uptime() -> timedelta:
    """Return how long this process has been running."""
    return timedelta(seconds=time.monotonic() - _BEGAN)


def stop_event() -> threading.Event:
    """Return an event that is set on SIGTERM, on Ctrl-C, and when the supervisor is gone."""
    stop = threading.Event()
    _set_after(_signal_watch(), stop)
    if os.environ.get(SUPERVISED):
        _set_after(_supervisor_watch(), stop)
    return stop


def _set_after(wait: Callable[[], object], stop: threading.Event) -> None:
    def watch() -> None:
        wait()
        stop.set()

    threading.Thread(target=watch, name="stop", daemon=True).start()


def _signal_watch() -> Callable[[], None]:
    """Return a function that blocks until a stop signal arrives.

    A handler that sets the event would not do. It runs on the main thread, which may be holding the
    event's own lock, and which on Windows no signal wakes from its wait.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach(), warn_on_full_buffer=False)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)

    def wait() -> None:
        while receiver.recv(1)[0] not in _STOP_SIGNALS:
            pass
        receiver.detach()  # Left open, since a second signal is written to it too.

    return wait


def _supervisor_watch() -> Callable[[], bytes]:
    """Return a function that blocks until the supervisor closes our standard input."""
    # On Windows, loading a native library hangs while a thread reads standard input itself.
    pipe, nothing = os.dup(_STANDARD_INPUT), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, _STANDARD_INPUT)
    os.close(nothing)
    return lambda: os.read(pipe, 1)
