"""The real classifier learns from the server's lessons, over the agent's own link."""

from unittest.mock import patch

import pytest

from sayso.config import load_config
from sayso.desk.lessons import Use
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.link import ServerLink
from sayso.processes.agent.models import Models
from sayso.processes.agent.process import Worker
from sayso.roles import Role
from tests.inbox.test_corrections import OWNER, conversation, correct, import_texts, taught
from tests.support.commands import sayso_command

GREEN_BAG = "Please send me a green bag for the jacket."


@pytest.fixture
def reads(language_model):
    with (
        patch.object(LocalClassifier, "load", return_value=language_model),
        patch.object(language_model, "read", wraps=language_model.read) as read,
    ):
        yield read


def start_agent(sayso):
    sayso.services.hand_out_tokens()
    config = load_config(sayso.site.config_file, Role.AGENT)
    link = ServerLink(config, client=sayso.client)
    sayso.classifier = Models(config, source=link)
    return Worker(config, link)


def read_as(sayso, text, sender):
    sayso.receive(text, sender=f"{sender}@customer.example")
    found = conversation(sayso).answer.classification
    return found.requests if found.is_sure else None


def test_one_correction_settles_the_mail_and_a_few_its_kind(sayso, reads):
    start_agent(sayso)
    assert read_as(sayso, GREEN_BAG, "amy") != ("return",)
    correct(sayso, "return")
    assert read_as(sayso, GREEN_BAG, "bo") == ("return",)

    for text in ("I need a green bag for these shoes.", "Green bag please, for the two shirts."):
        read_as(sayso, text, text.split()[0])
        correct(sayso, "return")
    assert read_as(sayso, "Can you post me a green bag for the coat?", "cy") == ("return",)
    assert {each.use for each in taught(sayso)} == {Use.IN_USE}


def test_a_restart_reads_no_lesson_again(sayso, reads):
    start_agent(sayso)
    read_as(sayso, GREEN_BAG, "amy")
    correct(sayso, "return")
    read_as(sayso, "Hello there.", "bo")

    start_agent(sayso)
    reads.reset_mock()
    assert (read_as(sayso, GREEN_BAG, "cy"), reads.call_count) == (("return",), 1)


@pytest.mark.parametrize("how", ["undone", "forgotten"])
def test_a_running_agent_unlearns_what_is_undone_or_forgotten(sayso, reads, how):
    start_agent(sayso)
    at_first = read_as(sayso, GREEN_BAG, "amy")
    correct(sayso, "invoice")
    assert read_as(sayso, GREEN_BAG, "bo") == ("invoice",)

    if how == "undone":
        sayso.services.corrections.undo_all(OWNER)
    else:
        sayso_command(sayso.site, "forget", "amy@customer.example")
    assert (taught(sayso), read_as(sayso, GREEN_BAG, "cy")) == ([], at_first)


def test_an_idle_agent_learns_without_waiting_for_a_mail(sayso, reads):
    worker = start_agent(sayso)
    with patch.object(ServerLink, "lease", return_value=None):
        worker.work()
    import_texts(sayso, "Has my vase been through the kiln yet?", "word " * 5000)
    worker.learn()
    assert [each.use for each in taught(sayso)] == [Use.UNREADABLE, Use.IN_USE]


def test_mail_is_classified_without_the_lessons_if_they_cannot_be_had(sayso, reads):
    start_agent(sayso)
    import_texts(sayso, GREEN_BAG)
    with patch.object(ServerLink, "lessons", side_effect=OSError):
        assert read_as(sayso, GREEN_BAG, "amy") != ("status",)
        assert conversation(sayso).requests
    assert read_as(sayso, GREEN_BAG, "bo") == ("status",)
