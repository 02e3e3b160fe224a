"""Commands for a person to copy, and those that Sayso runs for them."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from sayso.errors import SaysoError
from sayso.text import one_line

_PATIENCE_SECONDS = 120


def command_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def failure_of(command: Sequence[str], **options: Any) -> str | None:
    """Runs it. None if it succeeded."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            **options,
        )
    except OSError as error:
        return str(error.strerror)
    except subprocess.TimeoutExpired:
        return f"no answer in {_PATIENCE_SECONDS} seconds"
    said = one_line(done.stderr.decode(errors="replace"))[-500:].rstrip(".")
    return (said or f"status {done.returncode}") if done.returncode else None


def must_succeed(command: Sequence[str], **options: Any) -> None:
    if failure := failure_of(command, **options):
        raise SaysoError(f"`{command_line(command)}` failed: {failure}.")
