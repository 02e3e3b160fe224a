"""`kind: maildir`: one folder that is read, and one that receives each sent message."""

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
        if self.path.resolve() == self.outbox.resolve():
            raise mistake("this is the folder that is read. Name another.", "outbox")
        return self
