import threading
from contextlib import closing

import pytest

from sayso.cli.preflight import check_before_start
from sayso.config import load_config
from sayso.errors import ConfigError, ModelUnavailable
from sayso.processes.agent.link import ServerLink
from sayso.processes.agent.responder import Responder
from sayso.roles import Role
from tests.support.emulators.telegram import TOKEN
from tests.support.installation import Installation
from tests.support.llm import ScriptedLlm
from tests.support.waiting import eventually


@pytest.fixture
def llm(site):
    responder = {"instructions": "We open at nine.", "replies_per_hour": 3}
    with closing(ScriptedLlm()) as server:
        agents = {"concierge": {"conversations": ["shopbot"], "responder": responder}}
        site.configure(model=server.settings(), agents=agents, desks={})
        yield server


def test_with_real_processes_a_message_gets_a_card_and_then_its_reply(site, llm, telegram):
    llm.answers = ["From nine o'clock."]
    with closing(Installation(site).start("all")) as sayso:
        telegram.writes("When do you open?")
        (card,) = eventually(lambda: sayso.health() and sayso.owner.cards())
        assert (card["created_by"], telegram.sent) == ("concierge", [])
        sayso.reaches(sayso.owner.approve(card), "sent")

    assert [(sent["chat_id"], sent["text"]) for sent in telegram.sent] == [
        (1001, "From nine o'clock.")
    ]
    (request,) = llm.requests
    assert all(words in str(request) for words in ("We open at nine.", "When do you open?"))
    assert ("tools" in request, TOKEN in str(request) + sayso.log()) == (False, False)


def test_it_skips_what_it_cannot_answer_waits_out_an_outage_and_keeps_its_cap(
    llm, sayso, telegram, courier
):
    sayso.services.hand_out_tokens()
    config = load_config(sayso.site.config_file, Role.AGENT)
    link = ServerLink(config, "concierge", client=sayso.client)
    responder = Responder(config.agents["concierge"].responder, config.model, link)
    for chat in range(1, 5):
        telegram.writes("Hello", chat=chat)
    courier.listens()
    llm.answers = [503, "NO_REPLY", "x" * 5000, "Welcome!"]

    with pytest.raises(ModelUnavailable):
        responder.answer_next(threading.Event(), wait=0)
    for _ in range(4):
        responder.answer_next(threading.Event(), wait=0)

    assert ([card["recipient_id"] for card in sayso.owner.cards()], len(llm.requests)) == (["3"], 4)


def test_the_review_bot_cannot_be_the_account_too(site, telegram):
    site.configure(telegram={"token": TOKEN, "api_url": telegram.url})
    with pytest.raises(ConfigError, match="a bot of its own"):
        check_before_start(site.config_file)
