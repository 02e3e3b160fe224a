"""Files that tell how far each mailbox has been read, and outlast the database."""

from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import structlog
from pydantic import AwareDatetime, BaseModel, ValidationError

from sayso import disk
from sayso.config import Config

log = structlog.get_logger()


class _Bookmark(BaseModel):
    name: str
    address: str
    read_until: AwareDatetime


class Bookmarks:
    """As one mailbox sees them."""

    def __init__(self, config: Config, name: str) -> None:
        self._folder = config.state_dir / "courier"
        self._name = name
        self._address = config.mailboxes[name].address
        self._other_names = config.mailboxes.keys() - {name}
        self._saved: datetime | None = None

    def has(self, name: str) -> bool:
        return _load(self._file_of(name)) is not None

    def read_until(self) -> datetime | None:
        """Return how far this address was read, under this name or one that has left the config."""
        found = filter(None, map(_load, self._folder.glob("read-*.json")))
        ours = (b for b in found if b.address == self._address and b.name not in self._other_names)
        return max((each.read_until for each in ours), default=None)

    def save(self, newest_mail: datetime | None, now: datetime) -> None:
        """Note a finished read. Never raises: mail must be read whether or not this works."""
        before = self._saved or self.read_until()
        until = max(filter(None, (before, newest_mail)), default=now)
        if until == self._saved:
            return
        self._saved = until
        bookmark = _Bookmark(name=self._name, address=self._address, read_until=until)
        file = self._file_of(self._name)
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with disk.staged_beside(file) as staged:
                staged.write_text(bookmark.model_dump_json(), encoding="utf-8")
                staged.replace(file)
        except OSError as error:
            log.warning(f"Cannot write {file}: {error.strerror}. Check `state_dir`.")

    def _file_of(self, name: str) -> Path:
        return self._folder / f"read-{quote(name, safe='')}.json"


def _load(file: Path) -> _Bookmark | None:
    try:
        return _Bookmark.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None
