"""Reads the Maildir++ quota, which a mail server keeps in the file `maildirsize`."""

import re
from pathlib import Path

from sayso.channels.mailbox import require_room

_MAX_BYTES = 100_000  # Servers write it anew at 5 kB.
_LIMIT = re.compile(rb"(\d{1,20})([SC])")
_CHANGE = re.compile(rb"^ *(-?\d{1,20}) +(-?\d{1,20}) *$", re.M)


def check_room(maildir: Path) -> None:
    try:
        with (maildir / "maildirsize").open("rb") as file:
            first, _, rest = file.read(_MAX_BYTES).partition(b"\n")
    except OSError:
        return
    limits = {unit: int(number) for number, unit in _LIMIT.findall(first)}
    changes = _CHANGE.findall(rest)
    require_room(sum(int(size) for size, _ in changes), limits.get(b"S", 0), "bytes")
    require_room(sum(int(count) for _, count in changes), limits.get(b"C", 0), "mails")
