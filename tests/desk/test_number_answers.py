"""A customer who was asked for the number answers in their own words."""

from unittest.mock import patch

import pytest

from sayso.config import load_config
from sayso.desk.number_answers import answer_in
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.models import Models
from sayso.roles import Role
from tests.support.mails import ADA
from tests.support.shop import OWNER, open_shop, open_tasks

WHERE = "Hello, where is my parcel? It still hasn't arrived."
ASKED_AND_ANSWERED = [
    (WHERE, "Oh, I forgot! It's #1042. Thanks for your help.\n\nAda"),
    ("Hallo, wo bleibt mein Paket?", "Das müsste die 1042 sein."),
    ("Bonjour, où en est mon colis ?", "Bien sûr, le numéro est le 1042."),
    ("Hola, ¿dónde está mi paquete?", "Creo que es el 1042."),
    ("Buongiorno, dov'è il mio pacco?", "Certo, il numero è 1042."),
    ("Olá, onde está a minha encomenda?", "Acho que é a 1042."),
    ("Hallo, waar blijft mijn pakket?", "Dat is 1042 hoor"),
    ("Where is my order 1059?", "Sorry, it's 1042, thanks"),
    (WHERE, "I had to dig it out of my spam folder, it's 1042"),
    (WHERE, "I didn't have it to hand earlier. It is 1042, placed on 3 March."),
    ("Where is my order 1059?", "I was on the train and typed too fast. The number is 1042."),
    ("Bonjour, où en est mon colis ?", "J'ai dû fouiller dans mes courriels, c'est la 1042."),
]


@pytest.fixture
def reading(sayso, language_model):
    """Sayso with the real classifier."""
    with patch.object(LocalClassifier, "load", return_value=language_model):
        sayso.classifier = Models(load_config(sayso.site.config_file, Role.AGENT))
    return sayso


def ask_and_answer(sayso, question, answer, **fields):
    sayso.receive(question, **fields)
    sayso.services.stops.ask_for_number(sayso.last_mail()["id"], OWNER)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    sayso.receive(answer, replying_to=sayso.sent()[-1])
    return sayso.last_mail()


@pytest.mark.parametrize(("question", "answer"), ASKED_AND_ANSWERED)
def test_a_plain_answer_gets_the_status_card(reading, question, answer):
    mail = ask_and_answer(reading, question, answer, subject="Hello")
    assert (mail["reasons"], mail["playbooks"], mail["request_id"]) == ([], ["status"], "1042")


def test_the_question_may_have_stood_in_the_subject_alone(reading):
    mail = ask_and_answer(reading, "", "It's 1042", subject="Where is my order?")
    assert (mail["reasons"], mail["playbooks"]) == ([], ["status"])


@pytest.mark.parametrize(
    "answer",
    [
        "It's 1042. Actually, please cancel it.",
        "1042. Please call me.",
        "It's 1042. And what about my wife's order?",
        "It's 1042, and 1059",
        "It's 1043",
        "I found the box crushed on the doorstep, it's 1042",
        "Found it in my inbox, 1042, leave it with the neighbour.",
        "I looked it up and it is not 1042",
        "1042. I typed it with my old street by mistake.",
    ],
)
def test_an_answer_with_more_in_it_or_anothers_number_stops(reading, answer):
    assert ask_and_answer(reading, WHERE, answer)["outcome"] == "manual_review"


def test_the_card_is_for_what_they_first_asked(reading):
    open_shop(reading.site)
    reading.restart()
    mail = ask_and_answer(reading, "Please cancel my order.", "Sure, the order number is 1042.")
    assert (mail["playbooks"], len(open_tasks(reading))) == (["cancel"], 1)


def test_a_supplied_number_does_not_replace_another_order_of_theirs(sayso):
    sayso.site.add_record("1050", ADA, "packed")
    mail = ask_and_answer(sayso, "Where are order 1050 and my other order?", "It's 1042")
    assert mail["reasons"] == ["multiple_request_ids"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi Olena,\n\nsorry, it's SO-1042, thanks!", ("SO-1042", "")),
        ("È il 1042. Vorrei annullarlo.", ("1042", "Vorrei annullarlo.")),
        ("1042, 12, rue de la Paix", ("1042", "12, rue de la Paix")),
        ("1042. Is it on the receipt?", ("1042", "Is it on the receipt?")),
        ("1042, I need the receipt", ("1042", "I need the receipt")),
        ("It is not 1042", None),
        ("And 1042?", None),
        ("E il 1042?", None),
        ("Hello Cancel 1042", None),
        ("Thanks!", None),
    ],
)
def test_only_words_that_ask_nothing_are_kept_from_the_classifier(text, expected):
    assert answer_in(text) == expected
