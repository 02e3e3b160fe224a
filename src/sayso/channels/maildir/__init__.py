"""`kind: maildir`: one folder that is read, and one that receives each sent message."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import model_validator

from sayso.channels.folder_names import maildir_levels
from sayso.config.section import LocalPath, config_error
from sayso.config.sources import MailboxSettings


class Settings(MailboxSettings):
    path: LocalPath
    """The Maildir that is read."""
    outbox: LocalPath
    """The Maildir that receives each sent message."""
    skip_folders: tuple[str, ...] = ()
    """Folders below `path` whose mail is not for the desk, with those below them."""

    @model_validator(mode="after")
    def _folders_differ(self) -> Self:
        if _are_one(self.path, self.outbox):
            raise config_error("this is the folder that is read. Name another.", "outbox")
        return self

    @property
    def sent_folders(self) -> list[Path]:
        return [self.outbox, self.path / ".Sent"]

    def beside(self, others: Iterable[MailboxSettings]) -> Self:
        """Return these settings, skipping the folders that are an outbox or another mailbox."""
        maildirs = (each for each in (self, *others) if isinstance(each, Settings))
        used = [path for each in maildirs for path in (each.path, each.outbox)]
        below = (path.relative_to(self.path) for path in used if self.path in path.parents)
        names = ["/".join(maildir_levels(path.parts)) for path in below]
        names += [f"../{path.name}" for path in used if path.parent == self.path.parent]
        return self.model_copy(update={"skip_folders": (*self.skip_folders, *names)})


def _are_one(folder: Path, other: Path) -> bool:
    try:
        return folder.samefile(other)  # On macOS, Inbox and inbox are.
    except OSError:
        return folder.resolve() == other.resolve()
