"""The keys that every account of a channel other than mail has. Each kind adds its own."""

from typing import Annotated, ClassVar

from pydantic import Field

from sayso import plugins
from sayso.config.section import Names, Section, validate_by_kind


class AccountSettings(Section):
    is_open_to_agents: ClassVar[bool] = True

    kind: str
    """The provider, which is also the name of the account's channel."""
    owners: Names | None = Field(default=None, min_length=1)
    """Who alone may see and decide its drafts. By default all reviewers."""

    def check_cap(self, call: str, argument: str) -> None:
        """Raise ValueError unless a grant can cap this argument of this tool or endpoint."""
        raise ValueError(f"an account of `kind: {self.kind}` has no arguments to cap.")


AnyAccount = Annotated[AccountSettings, validate_by_kind(plugins.CHANNELS)]
