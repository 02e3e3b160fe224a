"""What a device is told, and when. The push service is emulated."""

import re
from contextlib import closing
from datetime import timedelta

import pytest

from sayso.cli.maintenance.rotate_keys import replace_token_key
from sayso.review.push import subscriptions
from sayso.store.tables import push_subscriptions
from tests.support.browser import Browser
from tests.support.emulators.push import PushService
from tests.support.shop import asks, open_shop

BEN = {"text": "Where is order 1043?", "sender": "ben@customer.example"}
NO_NUMBER = "Where is my parcel?"


@pytest.fixture
def service(monkeypatch):
    with closing(PushService(monkeypatch)) as running:
        yield running


@pytest.fixture
def told(sayso, service):
    """Lets time pass, and returns what a device has been told since the last call."""
    seen = {}

    def since(device="phone", **delta):
        sayso.clock.advance(**delta)
        sayso.run_desk()
        sayso.run_server_job("push")
        messages = service.messages(device)
        news, seen[device] = messages[seen.get(device, 0) :], len(messages)
        return news

    return since


def switch_on(sayso, service, reviewer="owner", device="phone", **changed):
    browser = Browser(sayso, reviewer)
    key = re.search(r'data-vapid="([\w-]+)"', browser.client.get("/me").text)[1]
    browser.answer = browser.submit("/me/push", **service.subscription(key, device) | changed)
    return browser


def titles(messages):
    return [each["title"] for each in messages]


def test_a_new_card_is_pushed_once_with_nothing_of_its_customer(sayso, service, told):
    sayso.receive(**BEN)
    browser = switch_on(sayso, service)
    assert told() == []

    sayso.receive()

    (card,) = sayso.owner.cards(to="ada@customer.example")
    words = {"title": "A reply is ready for your say-so", "body": "2 waiting in all."}
    assert told() == [words | {"path": f"/cards/{card['id']}", "tag": "waiting"}]
    assert "Gets notifications" in browser.read("/credentials")
    sayso.restart()
    assert told(minutes=6) == []


def test_what_follows_closely_is_pushed_together_but_what_is_urgent_at_once(sayso, service, told):
    open_shop(sayso.site)
    sayso.restart()
    switch_on(sayso, service)
    sayso.bot.draft()
    assert len(told()) == 1
    sayso.bot.draft(subject="Second")
    sayso.receive(**BEN | {"text": NO_NUMBER})
    assert told(minutes=1) == []

    asks(sayso, "cancel", text="Please cancel order 1042.")

    assert titles(told()) == ["Urgent: a reply is ready for your say-so"]
    (batch,) = told(minutes=4)
    assert (batch["title"], batch["path"]) == ("2 new things need you", "/")


def test_a_task_that_is_left_after_its_reply_is_no_news_but_one_that_wakes_is(sayso, service, told):
    open_shop(sayso.site)
    sayso.restart()
    browser = switch_on(sayso, service)
    asks(sayso, "cancel", text="Please cancel order 1042.")
    assert len(told()) == 1
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    assert told(minutes=20) == []

    path = f"/mail/{sayso.last_mail()['id']}"
    browser.press(f"{path}/snooze", until=(sayso.clock() + timedelta(hours=1)).isoformat())
    assert told() == []

    (woken,) = told(minutes=61)
    assert (woken["title"], woken["path"]) == ("Urgent: a task is waiting", path)


def test_a_card_that_expires_and_a_pitch_are_no_news(sayso, service, told):
    switch_on(sayso, service)
    sayso.receive()
    assert len(told()) == 1
    asks(sayso, "other", text="Buy our leads!", found={"is_spam": True}, sender="a@pitch.example")
    assert (told(days=3), sayso.owner.cards()) == ([], [])


def test_nothing_is_pushed_on_a_closed_day_and_it_comes_when_work_starts(sayso, service, told):
    sayso.restart(working_hours={"closed_on": [str(sayso.clock().date())]})
    switch_on(sayso, service)
    sayso.receive(NO_NUMBER)
    assert told() == []
    assert titles(told(days=1)) == ["A mail needs you"]


def test_nobody_is_told_while_away_or_of_a_colleagues_mail(sayso, service, told):
    sayso.restart(policy={"approvers": ["owner", "sam"]})
    owner = switch_on(sayso, service)
    switch_on(sayso, service, "sam", "sams")
    sayso.receive(NO_NUMBER)
    owner.press(f"/mail/{sayso.last_mail()['id']}/assign", assignee="sam")
    assert (told(), len(told("sams"))) == ([], 1)

    owner.press("/me/away", until=str(sayso.clock().date() + timedelta(days=2)))
    sayso.receive(**BEN)
    assert (told(minutes=6), len(told("sams"))) == ([], 1)
    owner.press("/me/back")
    assert len(told()) == 1


def test_someone_who_may_not_approve_is_not_told(sayso, service, told):
    sayso.restart(policy={"approvers": ["owner"]})
    switch_on(sayso, service, "sam")
    sayso.bot.draft()
    assert told() == []


@pytest.mark.parametrize(
    "end",
    [
        lambda sayso, browser: browser.submit("/me/push/off"),
        lambda sayso, browser: browser.submit("/signout"),
        lambda sayso, browser: Browser(sayso).submit("/credentials/other-browsers"),
        lambda sayso, browser: replace_token_key(sayso.services),
    ],
    ids=["switched off", "signed out", "from elsewhere", "new key"],
)
def test_a_subscription_ends_with_its_session(sayso, service, told, end):
    end(sayso, switch_on(sayso, service))
    sayso.receive(NO_NUMBER)
    assert (told(), subscriptions.subscribed_sessions(sayso.services)) == ([], set())


def test_a_device_whose_session_has_run_out_is_told_only_that(sayso, service, told):
    switch_on(sayso, service)
    sayso.receive(NO_NUMBER)
    assert titles(told(days=31)) == ["Sign in again"]
    assert subscriptions.subscribed_sessions(sayso.services) == set()


@pytest.mark.parametrize("status", [404, 410])
def test_a_subscription_that_the_service_calls_gone_is_removed(sayso, service, told, status):
    browser = switch_on(sayso, service)
    service.answers = [status]
    sayso.bot.draft()
    told()
    assert 'aria-checked="false"' in browser.client.get("/me").text


@pytest.mark.parametrize("status", [307, 503])
def test_a_push_that_fails_is_tried_again_a_minute_later(sayso, service, told, status):
    switch_on(sayso, service)
    service.answers = [status]
    sayso.bot.draft()
    assert [len(told(seconds=each)) for each in (0, 30, 31, 600)] == [1, 0, 1, 0]
    assert {post.path for post in service.posts} == {"/phone"}


def test_only_a_public_https_endpoint_with_sound_keys_is_taken(sayso, service):
    faults = [{"p256dh": "AAAA"}, {"auth": "é"}, {"auth": ""}]
    endpoints = ["", service.url, "http://push.example/a", f"https://push.example/{'a' * 2000}"]
    endpoints += ["https://127.0.0.1/a", "https://localhost/a", "https://push.example@127.0.0.1/"]
    faults += [{"endpoint": each} for each in endpoints]
    statuses = {switch_on(sayso, service, **each).answer.status_code for each in faults}
    assert (statuses, subscriptions.subscribed_sessions(sayso.services)) == ({400}, set())


def test_an_endpoint_that_is_written_into_the_database_is_checked_too(sayso, service, told):
    switch_on(sayso, service)
    with sayso.services.database.write() as transaction:
        own_network = push_subscriptions.update().values(endpoint=f"{service.url}/phone")
        transaction.connection.execute(own_network)
    sayso.bot.draft()
    assert told() == []
