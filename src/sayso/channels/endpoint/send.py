"""Makes the approved request, once. No endpoint can be searched, so a person settles doubt."""

from collections.abc import Callable

import httpx2

from sayso.channels import channel, http
from sayso.channels.endpoint import Settings
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings

    def check(self) -> None:
        """Do nothing, since any request might make the endpoint act."""

    def accepts(self, draft: Draft) -> bool:
        endpoint = self._settings.endpoints.get(draft.recipient_id)
        return endpoint is not None and endpoint.target.model_dump() == draft.details

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        endpoint = self._settings.endpoints[outgoing.draft.recipient_id]
        secrets = {name: each.get_secret_value() for name, each in endpoint.secret_headers.items()}
        ours = {"Content-Type": endpoint.content_type, "Idempotency-Key": outgoing.approval_id}
        response = http.post_once(
            endpoint.url,
            outgoing.draft.message_text.encode(),
            endpoint.headers | secrets | ours,
            provider=f"Endpoint '{outgoing.draft.recipient_id}'",
            timeout=self._settings.timeout_seconds,
            still_claimed=still_claimed,
            refusal=_refusal,
            refusal_statuses=endpoint.refusal_statuses,
            method=endpoint.method,
            address_key="url",
        )
        return response if isinstance(response, NotSent | Unknown) else Sent(outgoing.approval_id)


def _refusal(response: httpx2.Response) -> NotSent:
    """Report "not sent": the owner vouches that the endpoint does nothing with this status."""
    status = response.status_code
    return NotSent(f"The endpoint refused the request (HTTP {status}).", retryable=status == 429)
