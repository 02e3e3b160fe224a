"""Making and ending credentials on their page. Rotation is in tests/operations."""

import re
from contextlib import closing

from sayso.review import credentials
from sayso.review.chat.people import People
from tests.assistant.operations.calls import TOKEN
from tests.review.overview.reading import log
from tests.support.api import Api
from tests.support.browser import Browser, words_of
from tests.support.chats import SteppedChat


def create(browser, agent=None, lifetime="30", **more):
    holder = {"holder": "reviewer"} if agent is None else {"holder": "agent", "agent": agent}
    return browser.submit("/credentials", lifetime=lifetime, **holder, **more)


def api_of(sayso, response):
    (value,) = TOKEN.findall(response.text)
    return Api(sayso.client, value)


def test_a_new_token_does_what_its_form_said_and_no_more_until_it_ends(sayso):
    browser = Browser(sayso)
    agent = api_of(sayso, create(browser, " claude ", "1"))
    own = api_of(sayso, create(browser, lifetime="never"))
    assert log(browser)[1] == "Token issued by owner For agent claude, acting for owner."
    assert agent.token[-48:] not in browser.client.get("/credentials").text

    card = agent.draft()
    assert agent.propose(account="payroll").status_code == 403
    assert agent.decide("approve", card).status_code == 403
    assert own.approve(card)["approved_by"] == "owner"
    sayso.clock.advance(hours=25)
    assert [each.get("/approvals").status_code for each in (agent, own)] == [401, 200]


def test_an_agents_standing_rule_is_not_lent_to_someone_who_may_not_approve(sayso):
    rule = {"agent": "cron", "channel": "email", "recipient": "a@shop.example", "max_per_hour": 1}
    policy = {"approvers": ["owner"], "auto_send": {"enabled": True, "rules": [rule]}}
    sayso.restart(policy=policy, agents={"news": {"approvers": ["sam"]}})
    owner, sam = Browser(sayso), Browser(sayso, "sam")
    assert [create(sam, name).status_code for name in ("cron", "news", "own")] == [403, 403, 200]
    assert [create(owner, name).status_code for name in ("cron", "news")] == [200, 200]


def test_a_refused_form_makes_no_token_and_keeps_what_was_typed(sayso, monkeypatch):
    browser = Browser(sayso)
    before = credentials.credentials(sayso.services)
    for name in ("", "helper:sam", "x" * 65, "<b>"):
        assert create(browser, name).status_code == 400
    page = create(browser, "my/agent", "365")
    assert "letters, digits" in words_of(page)
    assert re.search(r'value="my/agent".*value="365" selected', page.text, re.DOTALL)
    assert create(browser, lifetime="0").status_code == 400
    assert create(browser, csrf="old").status_code == 403
    monkeypatch.setattr(credentials, "MOST_ACTIVE", 1)
    assert create(browser).status_code == 409
    assert credentials.credentials(sayso.services) == before


def test_all_ones_other_browsers_are_signed_out_at_once(sayso):
    browsers = here, *_ = [Browser(sayso, name) for name in ("owner", "owner", "owner", "sam")]
    assert here.submit("/credentials/other-browsers", csrf="old").status_code == 403
    assert "other browsers are signed out" in words_of(here.submit("/credentials/other-browsers"))
    assert [each.client.get("/log").status_code for each in browsers] == [200, 401, 401, 200]


def test_a_lost_phones_chat_account_is_removed_by_its_reviewer_alone(site):
    with closing(SteppedChat("telegram", site)) as chat:
        sayso = chat.start(reviewers=["sam"]).sayso
        people = People(sayso.services, chat.bot.adapter)
        people.enrol(people.new_code("owner"), chat.id_of("owner"))
        card, path = sayso.bot.draft(), "/credentials/chats/telegram/forget"
        chat.message(button="Approve")
        owner, sam = Browser(sayso), Browser(sayso, "sam")
        assert "The config names the account" in sam.read("/credentials")
        assert sam.submit(path).status_code == 404
        assert f"You enrolled the account {chat.id_of('owner')}" in owner.read("/credentials")

        assert "Not enrolled" in words_of(owner.submit(path))
        assert "not a reviewer" in chat.press("Approve")
        assert sayso.owner.status(card) == "pending"
        assert log(owner)[0].startswith("Chat account removed by owner")
