"""Logging to standard error. Logs hold ids, but never mail text or a credential."""

import errno
import io
import json
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import MutableMapping
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from sayso.errors import SaysoError
from sayso.text import one_line, visible

_STANDARD_ERROR = 2
_ADDRESS = re.compile(r"(?<![\w.+=%-])[\w.+=%-]++@[\w-]++(?:\.[\w-]++)+")

_LOCKED = "The database is locked by another program or a frozen process. End that, and try again."
_FULL = "The disk is full, or a limit on its use is reached. Make room, and try again."
_READ_ONLY = "The database is read-only. Check its owner, and that it is no replica."
_DAMAGED = "The database's file is damaged. Restore a backup."
# By SQLite's primary result code, PostgreSQL's SQLSTATE or the name of an errno.
_STORAGE_FAULTS = {
    **dict.fromkeys(("SQLITE_BUSY", "SQLITE_LOCKED", "55P03"), _LOCKED),
    **dict.fromkeys(("SQLITE_FULL", "53100", "ENOSPC", "EDQUOT", "EFBIG"), _FULL),
    **dict.fromkeys(("SQLITE_READONLY", "25006"), _READ_ONLY),
    **dict.fromkeys(("SQLITE_CORRUPT", "SQLITE_NOTADB"), _DAMAGED),
    "SQLITE_IOERR": "The database's file cannot be written or read. Check if its disk is full.",
}

_Event = MutableMapping[str, Any]


def storage_fault(error: BaseException) -> str | None:
    """The cause and the fix, if it is a database or a disk that is locked, full or the like."""
    cause = getattr(error, "orig", error)
    code = (
        "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
        or getattr(cause, "sqlstate", None)
        or errno.errorcode.get(getattr(cause, "errno", 0))
    )
    return f"{_STORAGE_FAULTS[code]} ({code})" if code in _STORAGE_FAULTS else None


def describe(error: BaseException) -> str:
    """One line about an error that is safe to log.

    Sayso's own messages are written to be shown. Any other could quote mail or a secret, so only
    its type and place are given.
    """
    if isinstance(error, SaysoError):
        return str(error)
    if fault := storage_fault(error):
        return fault
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "sayso" in Path(frame.filename).parts[-4:]] or frames
    place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's error.
    codes = (getattr(cause, name, None) for name in ("sqlite_errorname", "sqlstate", "strerror"))
    code = next(filter(None, codes), None)
    return f"Unexpected {type(cause).__name__}{f' ({code})' if code else ''}{place}."


def start_logging(role: str, level: int = logging.INFO, *, as_json: bool = False) -> None:
    """Configure the log of one process, as text or as JSON lines."""
    structlog.configure(
        processors=[
            structlog.processors.TimeStamper(fmt="iso" if as_json else "%Y-%m-%dT%H:%M:%SZ"),
            _without_addresses,
            partial(_json_line if as_json else _text_line, role),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    logging.basicConfig(level=logging.ERROR, handlers=[_LibraryErrors()], force=True)


def log_uncaught_errors() -> None:
    """Log uncaught errors in one line. A traceback would quote whatever they hold."""

    def report(error: BaseException | None) -> None:
        if error and not isinstance(error, SystemExit):
            structlog.get_logger().error(describe(error), job=threading.current_thread().name)

    sys.excepthook = lambda _kind, error, _traceback: report(error)
    threading.excepthook = lambda uncaught: report(uncaught.exc_value)
    sys.unraisablehook = lambda uncaught: report(uncaught.exc_value)
    logging.captureWarnings(True)


def reserve_standard_error() -> None:
    """Keep standard error for the log alone, and discard what libraries write there."""
    ours = os.fdopen(os.dup(_STANDARD_ERROR), "w", encoding="utf-8")
    structlog.configure(logger_factory=lambda *_: structlog.WriteLogger(ours))
    strays, inlet = os.pipe()
    os.dup2(inlet, _STANDARD_ERROR)
    os.close(inlet)
    threading.Thread(target=_discard, args=(strays,), name="strays", daemon=True).start()


def _discard(strays: int) -> None:
    if os.read(strays, io.DEFAULT_BUFFER_SIZE):
        fix = "To see it, set `monitoring.log_format` to text."
        structlog.get_logger().warning(f"A library's own output is left out of this log. {fix}")
    while os.read(strays, io.DEFAULT_BUFFER_SIZE):
        pass


def _without_addresses(_: object, _method: str, event: _Event) -> _Event:
    """Mask mail addresses, since a server's refusal often names the recipient."""
    event["event"] = _ADDRESS.sub("[address]", str(event["event"]))
    return event


def _json_line(role: str, _: object, method: str, event: _Event) -> str:
    head = {
        "time": event.pop("timestamp"),
        "level": method,
        "process": role,
        "message": event.pop("event"),
    }
    return json.dumps({**head, **event, **head}, default=str)


def _text_line(role: str, _: object, method: str, event: _Event) -> str:
    head = f"{event.pop('timestamp')} {role:<7} {method:<7} {event.pop('event')}"
    facts = " ".join(f"{name}={_plain(value)}" for name, value in event.items())
    return visible(f"{head} {facts}".strip().replace("\n", " "))


def _plain(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else one_line(str(value))


class _LibraryErrors(logging.Handler):
    """Passes errors from the standard `logging` module on to our log."""

    def emit(self, record: logging.LogRecord) -> None:
        # The arguments are left out, since they may hold a URL with a token in it.
        error = record.exc_info[1] if record.exc_info else None
        message = describe(error) if error else str(record.msg)[:200]
        structlog.get_logger().error(message, library=record.name)
