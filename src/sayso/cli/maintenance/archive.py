"""The backup file: a zip of a manifest, the keys, the config's files, and tables as JSON lines.

Tables are stored as the database itself describes them, not as today's code does. So a backup is
read back at its own revision, into either kind of database, and migrated from there.

The "named files" are the small ones that the config names: reply templates, certificates and keys.
Each is stored under its config key, so that a restore puts it where the config then says. Records
and mail are left to their own backups: an old export would give customers an old status.
"""

import json
import os
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel, StringConstraints
from sqlalchemy import JSON, Connection, LargeBinary, MetaData, Table, event, inspect

from sayso.config import Config
from sayso.config.schema import LANGUAGES
from sayso.errors import SaysoError
from sayso.store.migrate import revisions
from sayso.store.tables import metadata

FORMAT = 1
KEY_NAME = re.compile(r"^(server|courier|agent)/\w[\w.@+ -]{0,99}$")
MAX_FILE_BYTES = 1_000_000
ITSELF = ""  # The name under which a key's file is stored, if the key names no folder.
FILE_NAME = re.compile(rf"^((\w+/)?({'|'.join(LANGUAGES)})\.txt)?$")

_MANIFEST = "sayso-backup.json"
_ROWS_AT_ONCE = {"bodies": 4, "files": 4}  # Each may hold many megabytes.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError, OSError)

Row = Mapping[str, Any]
NamedFiles = Mapping[str, Mapping[str, bytes]]  # By config key, then by name.


class Manifest(BaseModel):
    format: int = FORMAT
    revision: str
    made_at: AwareDatetime
    rows: dict[str, int] = {}  # By table.
    keys: list[Annotated[str, StringConstraints(pattern=KEY_NAME.pattern)]] = []
    files: dict[str, list[Annotated[str, StringConstraints(pattern=FILE_NAME.pattern)]]] = {}


class Archive:
    """A backup that is open for reading. No member is ever extracted under its own name."""

    def __init__(self, path: Path, archive: ZipFile) -> None:
        self._path = path
        self._zip = archive
        with _reporting_damage(path):
            described = json.loads(self._read_small(_MANIFEST))
            if archive.testzip() is not None:
                raise BadZipFile
            if described["format"] > FORMAT or described["revision"] not in revisions():
                fix = "Nothing was changed. Upgrade Sayso to restore it."
                raise SaysoError(f"{path} was made by a newer Sayso. {fix}")
            self.manifest = Manifest.model_validate(described)
            self.keys = {
                name: self._read_small(f"keys/{name}").decode() for name in self.manifest.keys
            }
            self.files = {
                key: {name: self._read_small(_member_of(key, name)) for name in names}
                for key, names in self.manifest.files.items()
            }

    def rows(self, table: Table) -> Iterator[Row]:
        """Yields a table's rows, and raises if their number is not the manifest's."""
        binary = [each.name for each in table.columns if isinstance(each.type, LargeBinary)]
        count = 0
        with _reporting_damage(self._path), self._zip.open(f"tables/{table.name}.jsonl") as member:
            for line in member:
                row = dict(json.loads(line))
                count += 1
                yield row | {name: b64decode(row[name]) for name in binary if row[name] is not None}
            if count != self.manifest.rows[table.name]:
                raise BadZipFile

    def _read_small(self, name: str) -> bytes:
        if self._zip.getinfo(name).file_size > MAX_FILE_BYTES:
            raise BadZipFile
        return self._zip.read(name)


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """Opens a backup, after checking every byte of it."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise SaysoError(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from None
    with file:
        with _reporting_damage(path):
            archive = ZipFile(file)
        yield Archive(path, archive)


def write(
    file: IO[bytes],
    manifest: Manifest,
    connection: Connection,
    keys: Mapping[str, str],
    files: NamedFiles,
) -> None:
    """Writes a backup to `file`, and adds what it holds to `manifest`."""
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for table in tables_in(connection):
            with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as member:
                manifest.rows[table.name] = _write_rows(member, _rows(connection, table))
        for name, text in keys.items():
            archive.writestr(f"keys/{name}", text)
            manifest.keys.append(name)
        for key, contents in files.items():
            for name, content in contents.items():
                archive.writestr(_member_of(key, name), content)
            manifest.files[key] = list(contents)
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))
    file.flush()
    os.fsync(file.fileno())


def tables_in(connection: Connection) -> list[Table]:
    """Returns Sayso's tables as they stand in this database."""
    found = MetaData()

    @event.listens_for(found, "column_reflect")
    def keep_null_apart(_inspector: object, _table: object, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=True)

    ours = {table.name for table in metadata.sorted_tables}
    found.reflect(connection, only=sorted(ours.intersection(inspect(connection).get_table_names())))
    return found.sorted_tables


def read_named_files(config: Config) -> tuple[NamedFiles, list[Path]]:
    """Returns the files' contents, and the paths that are missing, unreadable or too large."""
    contents, left_out = {}, []
    for key, path in _named_paths(config):
        if not _is_backed_up(key):
            continue
        try:
            contents[key] = {name: _read_small(path / name) for name in _names_in(path)}
        except OSError:
            left_out.append(path)
    return contents, left_out


def restore_named_files(config: Config, contents: NamedFiles) -> None:
    """Writes the files of each key for which none exists, since those that exist may be newer."""
    for key, path in _named_paths(config):
        files = contents.get(key)
        if files is None or not _is_backed_up(key) or any((path / name).exists() for name in files):
            continue
        with suppress(OSError):  # A container may not write there. It is reported as missing.
            (path.parent if ITSELF in files else path).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (path / name).parent.mkdir(exist_ok=True)
                (path / name).touch(mode=0o600 if name == ITSELF else 0o666)
                (path / name).write_bytes(content)


def missing_named_files(config: Config) -> dict[str, Path]:
    """Returns every path that the config names and this machine lacks, by key."""
    return {key: path for key, path in _named_paths(config) if not os.access(path, os.F_OK)}


def _named_paths(config: Config) -> Iterator[tuple[str, Path]]:
    sections: dict[str, object] = {"classifier": config.classifier}
    for group in ("mailboxes", "accounts", "records", "desks"):
        sections |= {f"{group}.{name}": each for name, each in getattr(config, group).items()}
    for place, section in sections.items():
        for key, value in vars(section).items():
            if isinstance(value, Path):
                yield f"{place}.{key}", value


def _is_backed_up(key: str) -> bool:
    return key.endswith((".templates", "_file"))


def _names_in(path: Path) -> list[str]:
    if not path.is_dir():
        return [ITSELF]
    texts = (*path.glob("*.txt"), *path.glob("*/*.txt"))
    return sorted(
        filter(FILE_NAME.fullmatch, (each.relative_to(path).as_posix() for each in texts))
    )


def _read_small(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise OSError
    return path.read_bytes()


def _member_of(key: str, name: str) -> str:
    return f"files/{key}/{name}".rstrip("/")


def _rows(connection: Connection, table: Table) -> Iterator[Row]:
    query = table.select().execution_options(yield_per=_ROWS_AT_ONCE.get(table.name, 200))
    return (row._asdict() for row in connection.execute(query))


def _write_rows(member: IO[bytes], rows: Iterable[Row]) -> int:
    count = 0
    for row in rows:
        line = json.dumps(dict(row), separators=(",", ":"), default=lambda v: b64encode(v).decode())
        member.write(f"{line}\n".encode())
        count += 1
    return count


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        problem = f"{path} is damaged, or is no Sayso backup. Nothing was changed."
        raise SaysoError(f"{problem} Try another backup.") from None
