"""Google and Microsoft are left alone when they ask for it, or refuse the token."""

from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from sayso.channels.mailbox import MailboxDown
from sayso.channels.opening import open_reader
from tests.support.databases import both_databases
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.mailboxes import make_mailbox
from tests.support.mails import mail

READS = "GET /(gmail|v1.0)/"

on_both = pytest.mark.parametrize("mailbox", ["gmail", "outlook"], indirect=True)


@pytest.fixture(params=["gmail"])
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as made:
        yield made


def rate_limit(status=429, words="", suffix="", **delta):
    if delta:
        until = (datetime.now(UTC) + timedelta(**delta)).isoformat(timespec="milliseconds")
        words = f"Retry after {until.replace('+00:00', 'Z')}{suffix}"
    message = f"User-rate limit exceeded.  {words}"
    reasons = [{"domain": "global", "reason": "rateLimitExceeded", "message": message}]
    return Reply(status, {"error": {"code": status, "message": message, "errors": reasons}})


def reads(sayso):
    with suppress(MailboxDown):
        return sayso.watch.read()
    return False


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [
        ({"minutes": 14}, 14),
        ({"status": 403, "hours": 3}, 180),
        ({"days": 400}, 24 * 60),
        ({}, 1),
        ({"minutes": -5}, 1),
        ({"words": "Retry after 2027-13-45T99:00:00Z"}, 1),
    ],
)
def test_gmail_is_left_alone_until_the_time_that_it_names(sayso, mailbox, limit, minutes):
    mailbox.deliver(mail())
    mailbox.provider.fail(READS, rate_limit(**limit))
    assert not reads(sayso)
    asked = mailbox.provider.count("")

    sayso.clock.advance(minutes=minutes, seconds=-20)
    with pytest.raises(MailboxDown, match=r"asks for a pause.* again at \d\d:\d\d UTC"):
        sayso.watch.read()
    assert mailbox.provider.count("") == asked
    sayso.clock.advance(seconds=21)
    sayso.run_desk()
    assert len(sayso.owner.cards()) == 1


@both_databases
def test_a_pause_holds_for_the_sender_and_for_the_other_process(sayso, mailbox):
    card = sayso.owner.approve(sayso.bot.draft())
    mailbox.provider.fail(READS, rate_limit(minutes=10))
    assert not reads(sayso)
    asked = mailbox.provider.count("")

    sayso.post.send_next()
    with closing(open_reader(sayso.services, "support")) as reader, pytest.raises(MailboxDown):
        reader.check()
    assert (mailbox.provider.count(""), sayso.owner.status(card)) == (asked, "approved")
    sayso.pass_time(minutes=11)
    assert len(sayso.sent()) == 1


@pytest.mark.parametrize(("suffix", "goes_on"), [(" (Mail sending)", True), ("", False)])
def test_a_limit_on_sending_alone_does_not_stop_reading(sayso, mailbox, suffix, goes_on):
    mailbox.provider.fail(mailbox.SEND, rate_limit(suffix=suffix, hours=5))
    sayso.owner.approve(sayso.bot.draft())
    for _ in range(3):
        sayso.post.send_next()
        sayso.clock.advance(minutes=6)
    assert (mailbox.send_requests, reads(sayso)) == (1, goes_on)


@on_both
def test_a_token_that_is_refused_though_it_is_new_is_not_renewed_at_every_read(sayso, mailbox):
    mailbox.provider.fail(READS, mailbox.error(401, "authError"), times=1000)
    before = mailbox.provider.count("/token")
    for _ in range(20):
        with pytest.raises(MailboxDown, match="HTTP 401"):
            sayso.watch.read()
    assert mailbox.provider.count("/token") - before == 3


@on_both
def test_a_refused_grant_is_tried_twice_in_ten_minutes(sayso, mailbox):
    mailbox.provider.revoke()
    before = mailbox.provider.count("/token")
    for _ in range(60):
        assert not reads(sayso)
        sayso.clock.advance(seconds=10)
    assert mailbox.provider.count("/token") - before == 2
