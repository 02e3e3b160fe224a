"""The passages' way to the agent process, and what becomes of a question when the pages change."""

from contextlib import closing

import pytest

from sayso.config import load_config
from sayso.desk.guesses import Guess
from sayso.inbox import conversations
from sayso.inbox.conversations import Stage
from sayso.inbox.stops import key_of
from sayso.processes.agent.link import ServerLink
from sayso.processes.agent.models import Models
from sayso.processes.agent.picking import MAX_LLM_CHARACTERS
from sayso.roles import Role
from tests.support.llm import ScriptedLlm, classified
from tests.support.shop import ABROAD, HELP, OWNER, open_shop, save_help

NORWAY = "Do you ship abroad, to Norway?"
ASKS = classified("question", words=NORWAY)
SURE, UNSURE = {"nearest": [1], "is_sure": True}, {"nearest": [1], "is_sure": False}


@pytest.fixture
def site(site):
    return open_shop(site)


@pytest.fixture
def llm(sayso):
    """An LLM that is the desk's classifier, in an agent that has the pages only from the server."""
    with closing(ScriptedLlm()) as server:
        sayso.restart(model=server.settings(), desk={"classifier": "model"})
        sayso.services.hand_out_tokens()
        config = load_config(sayso.site.config_file, Role.AGENT)
        sayso.classifier = Models(config, source=ServerLink(config, client=sayso.client))
        yield server


def last_stop(sayso):
    return sayso.services.stops.get(sayso.last_mail()["id"], OWNER)


def test_an_llm_picks_by_number_and_the_card_has_the_owners_words(sayso, llm):
    llm.answers = [ASKS, SURE]
    sayso.receive(f"I live in Oslo. {NORWAY}")
    assert "Shipping abroad costs 9 euros." in sayso.card()["message_text"]
    assert "I live in Oslo." in str(llm.requests[-1])


@pytest.mark.parametrize(
    "choice",
    [
        UNSURE,
        SURE | {"nearest": [4]},
        SURE | {"nearest": [0]},
        SURE | {"nearest": ["1"]},
        SURE | {"nearest": []},
        SURE | {"text": "Shipping is free."},
    ],
)
def test_an_unsure_or_faulty_choice_stops_with_three_passages(sayso, llm, choice):
    llm.answers = [ASKS, choice]
    sayso.receive(NORWAY)
    stop = last_stop(sayso)
    assert stop.reasons == ("no_answer",)
    assert (stop.guesses[0].headings, len(stop.guesses)) == ((ABROAD,), 3)


def test_each_question_of_a_mail_gets_its_own_passage(sayso, llm):
    wrap = "Can you wrap a gift?"
    found = [{"type": "question", "words": each} for each in (NORWAY, wrap)]
    llm.answers = [ASKS | {"found": found}, SURE]
    sayso.receive(f"{NORWAY} {wrap}")
    assert all(each in sayso.card()["message_text"] for each in ("9 euros", "3 euros"))


def test_an_llm_gets_only_the_likeliest_part_of_large_pages(sayso, llm):
    filler = "".join(f"# Mug {n}\n{'It is blue, and holds a pint. ' * 15}\n" for n in range(60))
    save_help(sayso.site, filler + HELP)
    llm.answers = [ASKS, SURE]
    sayso.receive(NORWAY)
    assert "9 euros" in sayso.card()["message_text"]
    assert len(str(llm.requests[-1])) < MAX_LLM_CHARACTERS + 3000 < len(filler)


def test_a_stopped_question_gets_its_card_once_the_owner_adds_the_answer(sayso, llm):
    save_help(sayso.site, HELP[HELP.index("# Gift") :])
    llm.answers = [ASKS, UNSURE]
    sayso.receive(NORWAY)
    sayso.run_desk()
    assert (last_stop(sayso).reasons, len(llm.requests)) == (("no_answer",), 2)

    save_help(sayso.site)
    llm.answers = [ASKS, SURE]
    sayso.run_desk()
    assert "9 euros" in sayso.card()["message_text"]


def test_a_passage_that_a_reviewer_chose_is_followed_through_an_edit(sayso, llm):
    llm.answers = [ASKS, UNSURE]
    sayso.receive(NORWAY)
    stop = last_stop(sayso)
    sayso.services.stops.choose(stop.id, OWNER, key_of(stop.guesses[0]))
    sayso.run_desk()

    save_help(sayso.site, HELP.replace("9 euros", "12 euros"))
    llm.answers = [ASKS, UNSURE]
    sayso.run_desk()
    assert "12 euros" in sayso.card()["message_text"]


def test_a_mail_that_a_reviewer_calls_a_question_gets_passages(sayso, llm):
    other = classified("other", words=NORWAY)
    llm.answers = [other, other, UNSURE]
    sayso.receive(NORWAY)
    stop, chosen = last_stop(sayso), Guess(requests=("question",)).model_dump()
    with sayso.services.database.write() as transaction:
        conversations.send_back(transaction, stop, Stage.DECIDE, chosen=chosen)
    sayso.run_desk()
    sayso.run_desk()
    assert last_stop(sayso).guesses[0].headings == (ABROAD,)


def test_only_the_agent_process_may_fetch_the_passages(sayso):
    path = "/jobs/desks/main/pages"
    assert len(sayso.api("worker", "agent").get(path).json()["passages"]) == 3
    assert sayso.owner.get(path).status_code == 403
