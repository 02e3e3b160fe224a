"""A file's path as it arrives when it is typed, pasted or dragged into a terminal."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sayso.text import has_login

_QUOTES = "'\"‘’“”"


def existing_file(typed: str) -> Path:
    if not typed:
        raise ValueError("type the file's path, or drag the file into this window")
    # `os.path` takes an impossible name for a missing one, where `Path` would raise.
    spellings = [os.path.expanduser(each) for each in _spellings(typed)]  # noqa: PTH111
    for path in map(Path, filter(os.path.isfile, spellings)):
        return path.parent.resolve() / path.name  # A link such as latest.csv stays a link.
    if folder := next(filter(os.path.isdir, spellings), None):
        raise ValueError(f"this is a folder: {folder}. Name a file in it")
    if has_login(typed) or "://" in typed.removeprefix("file://"):
        raise ValueError(
            "this is the address of a database or a server, and a file is needed here. "
            "A database of orders is added to the config afterwards, as `kind: sql`"
        )
    raise ValueError(f"there is no file {typed}. Check the path, or drag the file into this window")


def _spellings(typed: str) -> Iterator[str]:
    yield typed
    text = typed.removeprefix("& ")  # PowerShell puts this before a dropped path.
    bare = text.strip(_QUOTES)
    yield from filter(None, (bare, bare.replace("''", "'")))
    with suppress(ValueError):
        if len(words := shlex.split(text)) == 1 and words[0]:
            yield words[0]
        if bare.startswith("file://"):
            yield url2pathname(urlsplit(bare).path)
