"""Sends a message over HTTP in one request, and tells "not sent" from "unknown"."""

from collections.abc import Callable, Collection, Mapping

import httpx2
from pydantic import TypeAdapter, ValidationError

from sayso.gate.outcome import CLAIM_LOST, NotSent, Unknown
from sayso.net.http import (
    BEFORE_THE_REQUEST,
    Shape,
    cannot_talk,
    cause_of,
    new_client,
    read_response,
)

MAX_CONFIRMATION_BYTES = 8_000_000

_REFUSALS = frozenset((400, 401, 403, 404, 413, 429))


class _ClaimLost(Exception):
    pass


def parsed(shape: type[Shape], body: bytes) -> Shape | None:
    """Read a JSON body as `shape`, or return None if it does not fit."""
    try:
        return TypeAdapter(shape).validate_json(body)
    except ValidationError:
        return None


def post_once(
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    *,
    provider: str,
    timeout: float,
    still_claimed: Callable[[], bool],
    refusal: Callable[[httpx2.Response], NotSent | Unknown | None],
    refusal_statuses: Collection[int] = _REFUSALS,
    method: str = "POST",
    address_key: str = "api_url",
) -> httpx2.Response | NotSent | Unknown:
    """Make one request, and return a 2xx response for the caller to read, NotSent or Unknown.

    `refusal` judges a response with one of `refusal_statuses`. It must return None for an error
    page that is not the provider's own, since a proxy may have passed the request on before it
    failed.
    """

    def stop_unless_claimed(event: str, _: object) -> None:
        # After connecting, which may take a while. Before the head, on which a server may act.
        if event.endswith("send_request_headers.started") and not still_claimed():
            raise _ClaimLost

    hooks = {"trace": stop_unless_claimed}
    try:
        # A kept connection may have died unseen, which would make this send unknown for nothing.
        with (
            new_client(url, timeout) as client,
            client.stream(method, url, content=body, headers=headers, extensions=hooks) as streamed,
        ):
            response = read_response(streamed, MAX_CONFIRMATION_BYTES)
    except _ClaimLost:
        return CLAIM_LOST
    except BEFORE_THE_REQUEST as error:
        return NotSent(cannot_talk(provider, error, address_key), retryable=True)
    except httpx2.HTTPError as error:
        return Unknown(f"{provider} never confirmed it ({cause_of(error)}).")
    if response.is_success:
        return response
    proof = refusal(response) if response.status_code in refusal_statuses else None
    return proof or Unknown(f"{provider} answered the message with HTTP {response.status_code}.")
