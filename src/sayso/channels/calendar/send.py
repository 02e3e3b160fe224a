"""Creates the event, in one request, and finds an unconfirmed one by its id."""

import json
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256
from urllib.parse import quote

from sayso.channels import channel
from sayso.channels.api import ChannelApi
from sayso.channels.calendar import Settings
from sayso.channels.calendar.draft import description_of, guests_of
from sayso.channels.http import parsed
from sayso.channels.opening import open_token_store
from sayso.errors import SaysoError
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.api import ApiResponse, Refused, is_gone

_FIXES = {
    "accessNotConfigured": "Enable the Google Calendar API in the client's Cloud project.",
    "insufficientPermissions": "Run `sayso connect` again, and leave every box ticked.",
    "notFound": "Check `calendar_id`.",
    "requiredAccessLevel": "Let the account make changes to that calendar's events.",
    "quotaExceeded": "Google limits invitations to outsiders. Try again in some hours.",
    "invalid": "Check the guests' addresses.",
}


class _Person(ApiResponse):
    email: str = ""
    self: bool = False


class _Event(ApiResponse):
    id: str
    creator: _Person = _Person()
    organizer: _Person = _Person()


class _Listing(ApiResponse):
    access_role: str


class Carrier(channel.Carrier):
    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings
        self._token_store = open_token_store(context, name)
        # Sends and searches run on different threads, and each needs a client of its own.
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
            earlier = _find_event(self._sending, outgoing)
        except SaysoError as error:
            return NotSent(str(error), retryable=True)
        if earlier and self._is_ours(earlier):
            return Sent(earlier.id)
        if earlier:
            return NotSent("Someone else's event has this id. Draft it again.", retryable=False)
        body = json.dumps(_new_event(outgoing.draft, outgoing.approval_id)).encode()
        path = "events?sendUpdates=all"
        response = self._sending.post_once(path, body, "application/json", still_claimed)
        if isinstance(response, NotSent | Unknown):
            return response
        made = parsed(_Event, response.content)
        if made and made.id == _event_id(outgoing.approval_id):
            return Sent(made.id)
        return Unknown("Google Calendar answered the invitation with neither yes nor no.")

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        found = _find_event(self._searching, outgoing)
        return Sent(found.id) if found and self._is_ours(found) else None

    def _is_ours(self, found: _Event) -> bool:
        """Tell whether we made the event. Whoever invites us can add one with any id."""
        return found.organizer.self and found.creator.email.lower() == self._settings.address

    def _open_api(self) -> ChannelApi:
        settings = self._settings
        url = f"{settings.api_url}/calendar/v3/calendars/{quote(settings.calendar_id, safe='')}"
        app, timeout = settings.app(), settings.timeout_seconds
        return ChannelApi(
            "Google Calendar", url, app, self._token_store, timeout=timeout, fixes=_FIXES
        )


def _find_event(google: ChannelApi, outgoing: Outgoing) -> _Event | None:
    try:
        with closing(google):
            return google.get(_Event, f"events/{_event_id(outgoing.approval_id)}")
    except Refused as error:
        if is_gone(error):
            return None
        raise


def _event_id(approval_id: str) -> str:
    """Derive an event's id from an approval's. Google allows few characters besides hex digits."""
    return sha256(approval_id.encode()).hexdigest()


def _new_event(draft: Draft, approval_id: str) -> dict[str, object]:
    details, zone = draft.details, draft.details["time_zone"]
    return {
        "id": _event_id(approval_id),
        "summary": draft.subject,
        "description": description_of(draft),
        "location": details["location"],
        "start": {"dateTime": details["start"], "timeZone": zone},
        "end": {"dateTime": details["end"], "timeZone": zone},
        "attendees": [{"email": guest} for guest in guests_of(draft)],
        "guestsCanSeeOtherGuests": True,
        "guestsCanInviteOthers": False,
    }
