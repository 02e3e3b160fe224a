"""What Gmail, Outlook and Google Calendar add to the signed-in API client."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import httpx2

from sayso.channels import http
from sayso.channels.mailbox import FetchFailed, MailboxDown
from sayso.gate.outcome import NotSent, Unknown
from sayso.net.api import Api, Refused, RequestFailed, error_in, is_gone
from sayso.net.http import ProviderDown, bearer

MAX_PAGES = 10_000  # Of one listing.


class ChannelApi(Api):
    """An `Api` that can also send a message. Record sources get the plain one, which only reads."""

    def change(self, method: str, path: str, fields: Mapping[str, object]) -> None:
        """Make a change that is safe to repeat. Raises ProviderDown."""
        self._call(method, path, "a change", (200, 201), json=fields)

    def post_once(
        self, path: str, body: bytes, content_type: str, still_claimed: Callable[[], bool]
    ) -> httpx2.Response | NotSent | Unknown:
        """Send in one request, as `http.post_once` does. Only the provider's own error is a no."""
        try:
            token = self.token()
        except ProviderDown as error:
            return NotSent(str(error), retryable=True)

        def refusal(response: httpx2.Response) -> NotSent | None:
            status, (code, _) = response.status_code, error_in(response)
            if code is None:
                return None
            if throttled := self._note_pause(response):
                return NotSent(throttled, retryable=True)
            if status == 401:  # Renew the token for the next attempt, or learn that it has lapsed.
                with suppress(ProviderDown):
                    self._token_store.token(self._app, rejected=token)
            reason = self._note_refusal("the message", status, code)
            return NotSent(reason, retryable=status == 401)

        return http.post_once(
            self._url(path),
            body,
            self.headers | bearer(token) | {"Content-Type": content_type},
            provider=self.provider,
            timeout=self.timeout,
            still_claimed=still_claimed,
            refusal=refusal,
        )


@contextmanager
def one_message() -> Iterator[None]:
    """Wrap the calls on one message: skip one that is gone, and raise FetchFailed for a fault.

    Throttling and a lapsed grant pass through and stop the whole read, so they use up none of the
    message's tries.
    """
    try:
        yield
    except (Refused, RequestFailed) as error:
        if not (isinstance(error, Refused) and is_gone(error)):
            raise FetchFailed(str(error)) from None


def endless_listing(provider: str) -> MailboxDown:
    return MailboxDown(f"{provider} lists more than {MAX_PAGES} pages. Set a later `since`.")
