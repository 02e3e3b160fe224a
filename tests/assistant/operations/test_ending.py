"""Ending a credential ends those that were made with it."""

import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from sayso.assistant import turn_jobs
from sayso.assistant.protocol import ToolCall
from sayso.gate.tokens import id_of
from tests.assistant.operations.calls import TOKEN, result, works
from tests.support.api import Api
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command
from tests.support.databases import both_databases

MODEL = {"provider": "openai-compatible", "name": "unused", "base_url": "http://127.0.0.1:9"}


def made_in(browser, holder="agent"):
    page = browser.submit("/credentials", holder=holder, agent="inbox", lifetime="never")
    return TOKEN.search(page.text)[0]


def made_with(sayso, token):
    return result(Api(sayso.client, token), "create_token")["secret"]


def session_of(browser):
    (cookie,) = browser.client.cookies.values()
    return id_of(cookie)


@both_databases
@pytest.mark.parametrize("way", ["others", "that one", "itself"])
def test_signing_a_browser_out_ends_all_that_stems_from_it_and_nothing_else(sayso, way):
    mine, lost = Browser(sayso), Browser(sayso)
    kept = [made_in(mine), made_in(Browser(sayso, "sam")), sayso.owner.token]
    child = made_in(lost)
    ended = [made_in(lost, "reviewer"), child, made_with(sayso, made_with(sayso, child))]
    own = sayso.api("agent", "inbox:owner").token
    ended.append(TOKEN.search(lost.submit(f"/credentials/{id_of(own)}/rotate").text)[0])
    assert all(works(sayso, each) for each in ended)

    browser, path = {
        "others": (mine, "/credentials/other-browsers"),
        "that one": (mine, f"/credentials/{session_of(lost)}/revoke"),
        "itself": (lost, "/signout"),
    }[way]
    browser.submit(path)

    assert [works(sayso, each) for each in (*kept, *ended)] == [True] * 3 + [False] * 4


def test_a_token_outlasts_a_sign_in_that_runs_out_until_other_browsers_are_signed_out(sayso):
    token = made_in(Browser(sayso))
    sayso.clock.advance(days=31)
    assert works(sayso, token)
    Browser(sayso).submit("/credentials/other-browsers")
    assert not works(sayso, token)


def test_a_token_that_rotates_itself_ends_its_offspring_and_does_not_escape_its_maker(sayso):
    root = sayso.api("agent", "inbox:owner").token
    old = made_with(sayso, root)
    offspring = made_with(sayso, old)

    new = result(Api(sayso.client, old), "rotate_token", token_id=id_of(old))["secret"]
    assert (works(sayso, new), works(sayso, offspring)) == (True, False)

    revoked = sayso_command(sayso.site, "token", "revoke", id_of(root))
    assert (works(sayso, new), id_of(new) in revoked.out) == (False, True)


def test_what_the_assistant_makes_ends_with_the_browser_that_asked(sayso):
    sayso.restart(model=MODEL)
    browser = Browser(sayso)
    browser.submit("/ask", text="Make a token.", agent="inbox")
    job = turn_jobs.lease(sayso.services)
    call = ToolCall(lease_id=job.lease_id, name="create_token", arguments={"correlation_id": "1"})
    made = turn_jobs.run_tool(sayso.services, job.id, call)
    assert made["id"] in browser.read("/credentials")

    browser.submit("/signout")

    assert made["id"] not in Browser(sayso).read("/credentials")
    assert turn_jobs.run_tool(sayso.services, job.id, call)["code"] == "forbidden"


@pytest.mark.parametrize("ended", ["browser", "chat"])
def test_a_chat_account_ends_with_its_browser_and_takes_its_sign_ins_along(site, ended):
    with closing(SteppedChat("telegram", site)) as chat:
        sayso = chat.start(reviewers=["sam"]).sayso
        started = result(sayso.api("agent", "inbox:owner"), "start_enrolment")
        browser = Browser(sayso)
        page = browser.submit(urlsplit(started["url"]).path).text
        chat.say("/start " + re.search(r"start=([0-9a-f]{64})", page)[1])
        phone = TestClient(sayso.app)
        assert phone.post(urlsplit(chat.command("login").split()[-1]).path).status_code == 200

        browser.submit("/signout" if ended == "browser" else "/credentials/chats/telegram/forget")

        assert phone.get("/").status_code == 401
        assert "/signin/" not in chat.command("login")
