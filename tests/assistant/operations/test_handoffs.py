"""Connections and enrolments, which only the person's signed-in browser finishes."""

import html
import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from structlog.testing import capture_logs

from sayso.assistant.redaction import redact
from sayso.channels.opening import open_reader
from sayso.gate import audit
from sayso.store.tables import grants
from tests.assistant.operations.calls import TOKEN, call, refusal, result, stored, works
from tests.support.browser import Browser
from tests.support.chats import KINDS, SteppedChat
from tests.support.mailboxes import consent_in_a_browser, make_mailbox

on_gmail = pytest.mark.parametrize("mailbox", ["gmail"], indirect=True)


@pytest.fixture
def mailbox(request, tmp_path):
    made = make_mailbox(getattr(request, "param", "maildir"), tmp_path, request)
    yield made
    if hasattr(made, "provider"):
        made.close()


def start_connection(sayso):
    started = result(sayso.api("agent", "inbox:owner"), "start_connection")
    return started, urlsplit(started["url"]).path


def consent(browser, link):
    (url,) = re.findall(r'href="([^"]+/authorize[^"]+)"', browser.client.get(link).text)
    return consent_in_a_browser(html.unescape(url))


def granted(sayso):
    with sayso.services.database.read() as connection:
        return {row.purpose: row.sealed for row in connection.execute(grants.select())}


@pytest.mark.parametrize("mailbox", ["gmail", "outlook"], indirect=True)
def test_the_person_connects_the_grant_to_read_from_the_credentials_screen(sayso):
    sayso.site.tamper("DELETE FROM grants")
    browser = Browser(sayso)
    with capture_logs() as logs:
        started, link = start_connection(sayso)
        assert f'action="{link}"' in browser.client.get("/credentials").text
        address = consent(browser, link)
        done = browser.submit(link, address=address)

    assert "sayso connect support --only send" in done.text
    assert list(granted(sayso)) == ["read"]
    with closing(open_reader(sayso.services, "support")) as reader:
        reader.check()
    assert browser.submit(link, address=address).status_code == 404
    assert "Waiting for you" not in browser.read("/credentials")
    seen = stored(sayso) + str(logs) + str(redact(started))
    secrets = (started["handoff_token"][-48:], *sayso.mailbox.provider.issued)
    assert [each for each in secrets if each in seen] == []


@on_gmail
def test_a_handoff_is_useless_to_anyone_else_and_opening_it_changes_nothing(sayso):
    owner, sam, before = Browser(sayso), Browser(sayso, "sam"), granted(sayso)
    started, link = start_connection(sayso)
    log = audit.verify(sayso.services.database)
    address = consent(owner, link)

    assert "Waiting for you" not in sam.read("/credentials")
    tries = (sam.client.get(link), sam.submit(link, address=address), sam.submit(f"{link}/decline"))
    assert [each.status_code for each in tries] == [404] * 3
    assert sayso.client.post(link, data={"address": address}).status_code == 401
    assert owner.submit(link, address=address, csrf="").status_code == 403
    assert not works(sayso, started["handoff_token"])
    assert (audit.verify(sayso.services.database), granted(sayso)) == (log, before)


@on_gmail
def test_a_handoff_ends_when_it_is_replaced_declined_or_old(sayso):
    browser = Browser(sayso)
    (_, replaced), (_, declined) = start_connection(sayso), start_connection(sayso)
    browser.submit(f"{declined}/decline")
    _, old = start_connection(sayso)
    statuses = [browser.client.get(link).status_code for link in (replaced, declined, old)]
    assert statuses == [404, 404, 200]
    sayso.clock.advance(minutes=30)
    assert browser.client.get(old).status_code == 404


@on_gmail
def test_a_wrong_answer_is_not_kept_and_the_person_can_try_again(sayso):
    browser, before, provider = Browser(sayso), granted(sayso), sayso.mailbox.provider
    of_another_handoff = consent(browser, start_connection(sayso)[1])
    _, link = start_connection(sayso)
    right_account, provider.signed_in_as = provider.signed_in_as, "sam@home.example"

    assert "no answer to this sign-in" in browser.submit(link, address=of_another_handoff).text
    assert "8,000 characters" in browser.submit(link, address="x" * 8001).text
    assert "is for sam@home.example" in browser.submit(link, address=consent(browser, link)).text
    assert granted(sayso) == before
    provider.signed_in_as = right_account
    assert "is connected" in browser.submit(link, address=consent(browser, link)).text


def test_what_cannot_be_started_is_refused_with_the_step_that_helps(sayso):
    nobody, owner, sam = (sayso.api("agent", f"inbox{each}") for each in ("", ":owner", ":sam"))
    for name in ("start_connection", "start_enrolment"):
        assert refusal(nobody, name) == (403, "no_person")
    private, unknown = (call(owner, "start_connection", mailbox=each) for each in ("private", "x"))
    assert (private.json()["reason"], private.json()) == ("not_an_owner", unknown.json())
    assert "support, private" in call(sam, "start_connection").json()["required_action"]
    assert "`mailboxes.support`" in call(owner, "start_connection").json()["required_action"]
    assert refusal(owner, "start_enrolment") == (409, "no_bot")


@pytest.mark.parametrize("kind", KINDS)
def test_a_bot_accepts_only_the_code_that_the_persons_browser_is_shown(site, kind):
    with closing(SteppedChat(kind, site)) as chat:
        sayso = chat.start(reviewers=["sam"]).sayso
        command = "enrol" if kind == "slack" else "/start"
        assert refusal(sayso.api("agent", "inbox:sam"), "start_enrolment") == (409, "set_in_config")
        started = result(sayso.api("agent", "inbox:owner"), "start_enrolment")
        browser, link = Browser(sayso), urlsplit(started["url"]).path
        as_a_code = "".join(started["enrollment_token"].split("_")[1:])
        assert "used or too old" in chat.say(f"{command} {as_a_code}", by="stranger")
        assert not TOKEN.search(str(redact(started)))

        code = re.search(r"(?:start=|enrol )([0-9a-f]{64})", browser.submit(link).text)[1]

        assert "review as owner" in chat.say(f"{command} {code}")
        assert browser.submit(link).status_code == 404
