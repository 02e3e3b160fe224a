"""`kind: maildir`: one folder that is read, and one that receives each sent message."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from sayso.config.section import LocalPath, mistake
from sayso.config.sources import MailboxSettings


class Settings(MailboxSettings):
    path: LocalPath
    """The Maildir that is read."""
    outbox: LocalPath
    """The Maildir that receives each sent message."""

    @model_validator(mode="after")
    def _folders_differ(self) -> Self:
        if _are_one(self.path, self.outbox):
            raise mistake("this is the folder that is read. Name another.", "outbox")
        return self


def _are_one(folder: Path, other: Path) -> bool:
    try:
        return folder.samefile(other)  # On macOS, Inbox and inbox are.
    except OSError:
        return folder.resolve() == other.resolve()
