"""Creates the event, in one request, and finds an unconfirmed one by its id."""

import json
from collections.abc import Callable
from contextlib import closing
from urllib.parse import quote

from sayso.channels import api, channel
from sayso.channels.calendar import Settings, event
from sayso.channels.http import parsed
from sayso.channels.opening import open_vault
from sayso.core import Core
from sayso.errors import SaysoError
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown

_FIXES = {
    "accessNotConfigured": "Enable the Google Calendar API in the client's Cloud project.",
    "insufficientPermissions": "Run `sayso connect` again, and leave every box ticked.",
    "notFound": "Check `calendar_id`.",
    "requiredAccessLevel": "Let the account make changes to that calendar's events.",
    "quotaExceeded": "Google limits invitations to outsiders. Try again in some hours.",
    "invalid": "Check the guests' addresses.",
}


class _Person(api.Answer):
    email: str = ""
    self: bool = False


class _Event(api.Answer):
    id: str
    creator: _Person = _Person()
    organizer: _Person = _Person()


class _Listing(api.Answer):
    access_role: str


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, core: Core, name: str) -> None:
        self._settings = settings
        self._vault = open_vault(core, name)
        # Sends and searches run on different threads, and each needs an Api of its own.
        self._sending, self._searching = self._open_api(), self._open_api()

    def check(self) -> None:
        with closing(self._open_api()) as google:
            listing = google.get(_Listing, "events", {"maxResults": 1, "fields": "accessRole"})
        if not listing.access_role.startswith(("writer", "owner")):
            raise SaysoError(f"The calendar is read-only. {_FIXES['requiredAccessLevel']}")

    def accepts(self, draft: Draft) -> bool:
        return self._settings.origin.items() <= draft.details.items()

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        try:  # Google does not promise to notice an id that is used twice.
            earlier = _event_of(self._sending, outgoing)
        except SaysoError as error:
            return NotSent(str(error), retryable=True)
        if earlier and self._is_ours(earlier):
            return Sent(earlier.id)
        if earlier:
            return NotSent("Someone else's event has this id. Draft it again.", retryable=False)
        body = json.dumps(event.event_of(outgoing.draft, outgoing.approval_id)).encode()
        path = "events?sendUpdates=all"
        response = self._sending.post_once(path, body, "application/json", still_claimed)
        if isinstance(response, NotSent | Unknown):
            return response
        made = parsed(_Event, response.content)
        if made and made.id == event.id_of(outgoing.approval_id):
            return Sent(made.id)
        return Unknown("Google Calendar answered the invitation with neither yes nor no.")

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        found = _event_of(self._searching, outgoing)
        return Sent(found.id) if found and self._is_ours(found) else None

    def _is_ours(self, found: _Event) -> bool:
        """Whoever invites us puts an event on our calendar, under an id of their choice."""
        return found.organizer.self and found.creator.email.lower() == self._settings.address

    def _open_api(self) -> api.Api:
        settings = self._settings
        url = f"{settings.api_url}/calendar/v3/calendars/{quote(settings.calendar_id, safe='')}"
        app, timeout = settings.app(), settings.timeout_seconds
        return api.Api("Google Calendar", url, app, self._vault, timeout=timeout, fixes=_FIXES)


def _event_of(google: api.Api, outgoing: Outgoing) -> _Event | None:
    try:
        with closing(google):
            return google.get(_Event, f"events/{event.id_of(outgoing.approval_id)}")
    except api.Refused as error:
        if api.is_gone(error):
            return None
        raise
