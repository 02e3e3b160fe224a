"""The keys that every mailbox has. Each kind adds its own."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from sayso import plugins
from sayso.config.section import EmailAddress, EmailAddresses, Names, Section, validate_by_kind


def _with_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class MailboxSettings(Section):
    kind: str
    """How the mailbox is reached."""
    address: EmailAddress
    """The address that it sends from."""
    aliases: EmailAddresses = ()
    """Further addresses that it may send from."""
    groups: EmailAddresses = ()
    """Your own group addresses, which only pass mail on to it."""
    from_name: str = Field(default="", max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")
    """The name that recipients see."""
    signature: str = Field(default="", max_length=5000)
    """Is added to each draft, and so is on the card."""
    owners: Names | None = Field(default=None, min_length=1)
    """Who alone may read it and decide on its drafts. With no desk, the first reviewer reads."""
    since: Annotated[datetime, AfterValidator(_with_zone)] | None = None
    """A date or time from which mail is taken, in UTC unless it has an offset. By default now."""
    form_senders: EmailAddresses = ()
    """Addresses from which your web form mails. The customer is then its Reply-To."""
    authserv_id: str | None = None
    """Your server's name in Authentication-Results, for telling authenticated mail."""
    bcc_self: bool = False
    """Whether the mailbox gets a blind copy, as proof of an unknown send."""
    answered_mail: Literal["leave", "mark_read", "archive"] = "leave"
    """What becomes of a mail in the inbox once its reply is sent. `archive` also marks it read."""
    poll_seconds: float = Field(default=5, ge=0.1, le=1500)
    """The longest time between two reads."""

    @property
    def own_addresses(self) -> frozenset[str]:
        return frozenset((self.address, *self.aliases, *self.groups))

    @property
    def hosted_by_microsoft(self) -> bool:
        """Whether Microsoft hosts it, which writes Authentication-Results without a name."""
        return False

    @property
    def trusted_authserv_id(self) -> str | None:
        """The server whose Authentication-Results count. A kind may know its own."""
        return self.authserv_id

    def thread_url(
        self, thread_id: str | None, message_id: str | None, provider_id: str | None = None
    ) -> str | None:
        """Where the provider's own web client shows a mail, if it has such a place."""
        return None

    def beside(self, others: Iterable["MailboxSettings"]) -> Self:
        """Return these settings, changed to leave alone the folders that other mailboxes read."""
        return self

    def advice(self) -> list[str]:
        """What `sayso doctor` should warn of."""
        return []


AnyMailbox = Annotated[MailboxSettings, validate_by_kind(plugins.MAILBOXES)]
