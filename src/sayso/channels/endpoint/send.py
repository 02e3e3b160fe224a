"""Makes the approved request, once. No endpoint can be searched, so a person settles doubt."""

from collections.abc import Callable
from functools import partial

import httpx2
from pydantic import JsonValue

from sayso.channels import channel, http
from sayso.channels.endpoint import PLAIN_REFUSALS, Settings, urls
from sayso.channels.results import result_of_text
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.text import decode_saved_file

_EVERY_STATUS = range(1000)  # Each answer is kept as the result.


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings

    def check(self) -> None:
        """Do nothing, since any request might make the endpoint act."""

    def accepts(self, draft: Draft) -> bool:
        endpoint = self._settings.endpoints.get(draft.recipient_id)
        return endpoint is not None and endpoint.is_target_of(draft.details)

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        draft, name = outgoing.draft, outgoing.draft.recipient_id
        endpoint = self._settings.endpoints[name]
        secrets = {key: each.get_secret_value() for key, each in endpoint.secret_headers.items()}
        ours = {"Content-Type": endpoint.content_type, "Idempotency-Key": outgoing.approval_id}
        response = http.post_once(
            urls.filled(endpoint.template, draft.details.get("parameters", {})),
            draft.message_text.encode(),
            endpoint.headers | secrets | ours,
            provider=f"Endpoint '{name}'",
            timeout=self._settings.timeout_seconds,
            still_claimed=still_claimed,
            refusal=partial(self._judge, name),
            refusal_statuses=_EVERY_STATUS,
            method=endpoint.method,
            address_key="url",
        )
        if isinstance(response, NotSent | Unknown):
            return response
        return Sent(outgoing.approval_id, result=self._result(response))

    def _judge(self, name: str, response: httpx2.Response) -> NotSent | Unknown:
        """Tell a refusal, after which nothing has happened, from an error that proves nothing."""
        status, listed = response.status_code, self._settings.endpoints[name].refusal_statuses
        result = self._result(response)
        if status not in (PLAIN_REFUSALS if listed is None else listed):
            return Unknown(f"Endpoint '{name}' answered the request with HTTP {status}.", result)
        # A second request needs the owner's own word that the first did nothing.
        may_repeat = status == 429 and listed is not None
        return NotSent(f"The endpoint refused the request (HTTP {status}).", may_repeat, result)

    def _result(self, response: httpx2.Response) -> JsonValue:
        return result_of_text(decode_saved_file(response.content), self._settings.secrets)
