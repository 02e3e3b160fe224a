"""An invitation, and the two proofs that it counts: its seal, and no mark of its removal.

Both lie outside the database. The seal takes the server's token key, and the mark is a file beside
that key. So a row that is written, changed or put back by hand makes nobody a reviewer.
"""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sayso.config.load import Keys
from sayso.errors import SaysoError
from sayso.gate import keys
from sayso.gate.tokens import Tokens
from sayso.inbox.settings.changes import Change

COLLEAGUES = "colleagues"


class Invitation(BaseModel):
    """What is stored under the key `colleagues.NAME`."""

    model_config = ConfigDict(frozen=True)

    id: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] = Field(
        default_factory=lambda: secrets.token_hex(16)
    )
    name: str
    accounts: tuple[str, ...]
    invited_by: str
    is_removed: bool = False
    seal: str = ""

    @property
    def key(self) -> Keys:
        return (COLLEAGUES, self.name)


def is_of_a_colleague(key: Keys) -> bool:
    return len(key) == 2 and key[0] == COLLEAGUES


def invitation_in(change: Change) -> Invitation | None:
    """The invitation that a change holds, whether or not it is genuine."""
    with suppress(ValidationError):
        invitation = Invitation.model_validate(change.value)
        return invitation if invitation.key == change.key else None
    return None


class Seals:
    """Seals invitations, and remembers those that were removed."""

    def __init__(self, tokens: Tokens, key_files: keys.Keys) -> None:
        self._tokens = tokens
        self._key_files = key_files

    def sealed(self, invitation: Invitation) -> Invitation:
        return invitation.model_copy(update={"seal": self._seal(invitation)})

    def is_sealed(self, invitation: Invitation) -> bool:
        return hmac.compare_digest(invitation.seal.encode(), self._seal(invitation).encode())

    def mark_removed(self, invitation: Invitation) -> None:
        """Leave a file beside the keys. Backups take it along, and no restore deletes it."""
        self._key_files.write(self._mark(invitation), "removed", replace=False)

    def was_removed(self, invitation: Invitation) -> bool:
        """Whether its row or its mark says so. A server on another machine makes its mark here."""
        is_marked = self._mark(invitation).exists()
        if invitation.is_removed and not is_marked and self.is_sealed(invitation):
            with suppress(SaysoError):  # Its keys may be mounted read-only.
                self.mark_removed(invitation)
        return is_marked or invitation.is_removed

    def _seal(self, invitation: Invitation) -> str:
        return self._tokens.seal("invitation", invitation.model_dump(mode="json", exclude={"seal"}))

    def _mark(self, invitation: Invitation) -> Path:
        return self._key_files.token_key_file.with_name(f"removed-{invitation.id}")
