"""The small files that the config names: reply templates, certificates and keys.

A backup holds each under its config key, so that a restore puts it where the config then says.
Records and mail are left to their own backups: an old export would give customers an old status.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sayso.config import Config
from sayso.desk.classification import LANGUAGES

MAX_BYTES = 1_000_000
ITSELF = ""  # The name of what a key holds, if that is a file and no folder.
NAME = re.compile(rf"^((\w+/)?({'|'.join(LANGUAGES)})\.txt)?$")

Contents = Mapping[str, Mapping[str, bytes]]  # By config key, then by name.


def read(config: Config) -> tuple[Contents, list[Path]]:
    """Their contents, and the paths of those that are missing, unreadable or too large."""
    contents, left_out = {}, []
    for key, path in _paths(config):
        if not _is_carried(key):
            continue
        try:
            contents[key] = {name: _small(path / name) for name in _names_in(path)}
        except OSError:
            left_out.append(path)
    return contents, left_out


def put_back(config: Config, contents: Contents) -> None:
    """Only where none of a key's files stands, since what stands may be newer."""
    for key, path in _paths(config):
        files = contents.get(key)
        if files is None or not _is_carried(key) or any((path / name).exists() for name in files):
            continue
        with suppress(OSError):  # A container may not write there. `missing` then names it.
            (path.parent if ITSELF in files else path).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (path / name).parent.mkdir(exist_ok=True)
                (path / name).touch(mode=0o600 if name == ITSELF else 0o666)
                (path / name).write_bytes(content)


def missing(config: Config) -> dict[str, Path]:
    """All that the config names and this machine lacks, by key."""
    return {key: path for key, path in _paths(config) if not os.access(path, os.F_OK)}


def _paths(config: Config) -> Iterator[tuple[str, Path]]:
    sections: dict[str, object] = {"classifier": config.classifier}
    for group in ("mailboxes", "accounts", "records", "desks"):
        sections |= {f"{group}.{name}": each for name, each in getattr(config, group).items()}
    for place, section in sections.items():
        for key, value in vars(section).items():
            if isinstance(value, Path):
                yield f"{place}.{key}", value


def _is_carried(key: str) -> bool:
    return key.endswith((".templates", "_file"))


def _names_in(path: Path) -> list[str]:
    if not path.is_dir():
        return [ITSELF]
    texts = (*path.glob("*.txt"), *path.glob("*/*.txt"))
    return sorted(filter(NAME.fullmatch, (each.relative_to(path).as_posix() for each in texts)))


def _small(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise OSError
    return path.read_bytes()
