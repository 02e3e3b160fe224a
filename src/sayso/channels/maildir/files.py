"""What a Maildir's layout and file names say."""

import os
import re
from pathlib import Path

# Mail moves from new to cur, so in this order a move cannot hide it.
PARTS = ("new", "cur")

# Windows allows no colon in a name, so its programs write ; or ! before the flags.
_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)")
_IS_WINDOWS = os.name == "nt"


def create(maildir: Path) -> None:
    for part in ("tmp", *PARTS):
        (maildir / part).mkdir(parents=True, exist_ok=True)


def flags_of(filename: str) -> str:
    found = _FLAGS.search(filename)
    return found[1] if found else ""


def lasting_name(filename: str) -> str:
    """Without the flags, which change. It is stored as the mail's id, so it must stay as it is."""
    name = _FLAGS.split(filename)[0] if _IS_WINDOWS else filename.partition(":")[0]
    return name.encode("ascii", "backslashreplace").decode()
