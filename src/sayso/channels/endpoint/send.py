"""Makes the approved request, once. No endpoint can be searched, so a person settles doubt."""

from collections.abc import Callable

import httpx2

from sayso.channels import channel, http
from sayso.channels.endpoint import Settings
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.inbox.services import Services


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, services: Services, name: str) -> None:
        self._settings = settings

    def check(self) -> None:
        """Any request might make an endpoint act, so its config is all that can be checked."""

    def accepts(self, draft: Draft) -> bool:
        endpoint = self._settings.endpoints.get(draft.recipient_id)
        return endpoint is not None and endpoint.target.model_dump() == draft.details

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        endpoint = self._settings.endpoints[outgoing.draft.recipient_id]
        secrets = {name: each.get_secret_value() for name, each in endpoint.secret_headers.items()}
        ours = {"Content-Type": endpoint.content_type, "Idempotency-Key": outgoing.approval_id}
        answer = http.post_once(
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
        return answer if isinstance(answer, NotSent | Unknown) else Sent(outgoing.approval_id)


def _refusal(response: httpx2.Response) -> NotSent:
    """The owner vouches that the endpoint does nothing when it answers so."""
    status = response.status_code
    return NotSent(f"The endpoint refused the request (HTTP {status}).", retryable=status == 429)
