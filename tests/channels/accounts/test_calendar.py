import re
import sys
from hashlib import sha256

import pytest

from sayso.channels.calendar.draft import MAX_GUESTS, MAX_TEXT, EventDetails
from sayso.errors import SaysoError
from tests.support.accounts import installed
from tests.support.commands import sayso_command
from tests.support.emulators.gmail import error
from tests.support.mailboxes import consent_in_a_browser
from tests.support.mails import ADA

BEN = "ben@customer.example"


@pytest.fixture
def calendar(request):
    yield from installed("calendar", request)


def test_the_card_and_the_event_have_the_same_times_guests_and_words(calendar):
    details = {"guests": [BEN, ADA.upper(), BEN], "location": "Room 2"}
    shown = calendar.shown(calendar.send(message_text="<a href=x>Ours</a>", details=details))
    assert (shown["Guests"], shown["Time zone"]) == (f"{ADA}, {BEN}", "Europe/Berlin")
    assert shown["Start"] == "Monday 2027-03-01 14:30:00 (UTC+01:00)"
    assert shown["End"] == "Monday 2027-03-01 15:00:00 (UTC+01:00)"

    (made,) = calendar.provider.events
    assert made["start"] == {"dateTime": "2027-03-01T14:30:00+01:00", "timeZone": "Europe/Berlin"}
    assert made["end"]["dateTime"] == "2027-03-01T15:00:00+01:00"
    assert (made["summary"], made["location"]) == (shown["Title"], shown["Location"])
    assert made["description"] == "&lt;a href=x&gt;Ours&lt;/a&gt;"
    assert calendar.provider.invited == [ADA, BEN]


@pytest.mark.parametrize(
    ("time", "problem"),
    [
        ("2027-03-28T02:30", "skip this time"),
        ("2027-03-28T02:30+01:00", "skip this time"),
        ("2027-10-31T02:30", r"comes twice .*02:30:00\+01:00 or .*02:30:00\+02:00"),
        ("2027-07-01T09:00Z", "another offset"),
        ("2027-02-30T09:00", "day"),
        ("2027-07-01", "time of day"),
        ("9999-12-31T23:59", "time of day"),
    ],
)
def test_a_time_must_name_exactly_one_moment(time, problem):
    with pytest.raises(ValueError, match=problem):
        EventDetails(time_zone="Europe/Berlin", start=time, end="2028-01-01T09:00")


def test_an_offset_settles_a_time_that_comes_twice(calendar):
    hour = {"start": "2027-10-31T02:30+02:00", "end": "2027-10-31T02:30+01:00"}
    assert calendar.send(details=hour)["status"] == "sent"


def test_what_makes_no_invitation_is_refused(calendar, sayso):
    file = sayso.bot.upload(b"terms").json()["sha256"]
    zones = ("Berlin", "EST", "../Europe/Berlin", "\0")
    mistakes = [
        ("recipient_id", {"recipient_id": "Ada"}),
        ("subject", {"subject": " "}),
        ("attachments", {"attachments": [file]}),
        ("message_text", {"message_text": "<" * (MAX_TEXT // 2)}),
        ("details.start", {"details": {"start": "2027-03-28T02:30"}}),
        ("details.end", {"details": {"end": "2027-03-01T14:30"}}),
        ("details.guests", {"details": {"guests": [BEN] * (MAX_GUESTS + 1)}}),
        ("details.location", {"details": {"location": "Room\0"}}),
        *(("details.time_zone", {"details": {"time_zone": each}}) for each in zones),
    ]
    for field, mistake in mistakes:
        assert calendar.propose(**mistake).json()["field"] == field


def test_a_grant_of_recipients_covers_every_guest(calendar, sayso):
    sayso.restart(agents={"bot": {"recipients": ["*@customer.example"]}})
    assert calendar.propose(details={"guests": [BEN]}).status_code == 201
    assert calendar.propose(details={"guests": ["eve@other.example"]}).status_code == 403


def test_a_strangers_event_with_our_id_proves_nothing(calendar):
    def invite_us(record):
        who = {"creator": {"email": "eve@other.example"}, "organizer": {}, "calendar": "primary"}
        calendar.provider.events.append({"id": sha256(record["id"].encode()).hexdigest()} | who)

    invite_us(early := calendar.approved())
    assert (calendar.after(early)["status"], calendar.send_requests) == ("failed", 0)
    calendar.lose_next_request()
    invite_us(lost := calendar.send())
    assert calendar.after(lost, minutes=1)["status"] == "send_unknown"


def test_an_event_that_is_there_already_is_not_made_again(calendar, sayso):
    record = calendar.approved()
    (approval,) = sayso.approved(calendar.name)
    calendar.carrier.send(sayso.claims.verify(approval), lambda: True)
    assert (calendar.after(record)["status"], calendar.provider.invited) == ("sent", [ADA])


def test_a_duplicate_id_is_settled_by_looking(calendar):
    calendar.provider.fail(calendar.SEND, error(409, "duplicate"), after_accepting=True)
    assert calendar.after(calendar.send())["reason"] == "reconciled"


def test_a_shared_calendar_must_be_open_to_changes(calendar):
    team = "team@group.calendar.example"
    calendar.configure(calendar_id=team)
    assert calendar.send()["status"] == "sent"
    assert calendar.provider.events[0]["calendar"] == team
    calendar.provider.roles[team] = "reader"
    with pytest.raises(SaysoError, match="read-only"):
        calendar.carrier.check()


def test_a_lapsed_grant_holds_the_invitation_until_its_owner_connects_again(
    calendar, sayso, monkeypatch
):
    def paste():
        return consent_in_a_browser(re.findall(r"http\S+/authorize\S+", sys.stderr.getvalue())[-1])

    def connect_as(address):
        calendar.provider.signed_in_as = address
        return sayso_command(sayso.site, "connect", calendar.name, "--no-browser")

    monkeypatch.setattr("builtins.input", paste)
    calendar.provider.revoke()
    record = calendar.send()
    assert (record["status"], "grant_lapsed" in sayso.owner.alerts()) == ("approved", True)
    assert "was not kept" in connect_as("eve@other.example").err
    assert f"connected as {calendar.ADDRESS}" in connect_as(calendar.ADDRESS).out
    assert calendar.after(record, minutes=1)["status"] == "sent"
