"""What Gmail, Outlook and Google Calendar add to the signed-in API client."""

from collections.abc import Iterator
from contextlib import contextmanager

from sayso.channels.mailbox import FetchFailed, MailboxDown
from sayso.net.api import Refused, RequestFailed, is_gone

MAX_PAGES = 10_000  # Of one listing.


@contextmanager
def one_message() -> Iterator[None]:
    """A fault with one message holds up no other, and one that is gone is passed over.
    Throttling and a lapsed grant stop the whole read, so they use up no message's tries."""
    try:
        yield
    except (Refused, RequestFailed) as error:
        if not (isinstance(error, Refused) and is_gone(error)):
            raise FetchFailed(str(error)) from None


def endless_listing(provider: str) -> MailboxDown:
    return MailboxDown(f"{provider} lists more than {MAX_PAGES} pages. Set a later `since`.")
