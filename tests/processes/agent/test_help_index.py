"""The local model's picks, and the vectors that are kept for them."""

import pytest

from sayso.desk.help_pages.reading import passages_in
from sayso.processes.agent.classifier import help_index
from sayso.processes.agent.classifier.help_index import HelpIndex

ENGLISH = """
## Payment
You can pay by PayPal or credit card. We do not offer cash on delivery.
## Storage
Keep the tea dry and dark. Once it is open, it lasts about six months.
## Samples
We add two free samples to each order, and you can choose which.
"""
GERMAN = """
## Zahlung
Sie können mit PayPal oder Kreditkarte zahlen. Nachnahme bieten wir nicht an.
## Lagerung
Lagern Sie den Tee trocken und dunkel. Geöffnet hält er etwa sechs Monate.
"""
PAYPAL = "Can I pay with PayPal?"


class Watched:
    """The real model, which notes the headings of the passages that it reads."""

    fingerprint = "weights"

    def __init__(self, model):
        self._model, self.rank, self.read = model, model.rank, []

    def embed(self, texts):
        self.read += [each.partition("\n")[0] for each in texts]
        return self._model.embed(texts)


@pytest.fixture
def model(language_model, tmp_path, monkeypatch):
    (tmp_path / Watched.fingerprint).mkdir()
    monkeypatch.setattr(help_index, "cache_folder", lambda: tmp_path)
    return Watched(language_model)


def index_of(model, page):
    return HelpIndex(model, passages_in(page.encode(), "a.md"), "main")


def nearest(model, page, question=PAYPAL, language="en"):
    headings = {each.key: each.heading for each in passages_in(page.encode(), "a.md")}
    return [headings[key] for key in index_of(model, page).pick(question, language).nearest]


@pytest.mark.parametrize(
    ("question", "language", "heading", "translation"),
    [
        (PAYPAL, "en", "Payment", "Zahlung"),
        ("Kann ich mit PayPal zahlen?", "de", "Zahlung", "Payment"),
        ("Gibt es kostenlose Proben?", "de", "Samples", None),
    ],
)
def test_a_passage_in_the_customers_language_wins_if_there_is_one(
    model, question, language, heading, translation
):
    found = nearest(model, ENGLISH + GERMAN, question, language)
    assert found[0] == heading
    assert translation not in found


def test_after_a_restart_only_a_changed_passage_is_read(model):
    before = nearest(model, ENGLISH)
    model.read.clear()
    assert nearest(model, ENGLISH.replace("six", "nine")) == before
    assert model.read == ["Storage"]


def test_a_damaged_or_missing_cache_only_costs_time(model, tmp_path):
    before = nearest(model, ENGLISH)
    [cache] = (tmp_path / model.fingerprint).iterdir()
    cache.write_bytes(cache.read_bytes()[:500])
    assert nearest(model, ENGLISH) == before
    model.fingerprint = "no such folder"
    assert nearest(model, ENGLISH) == before


def test_a_question_does_not_wait_for_all_of_large_pages(model, monkeypatch):
    monkeypatch.setattr(help_index, "READ_AT_ONCE", 0)
    page = "".join(f"## Mug {number}\nIt is blue.\n" for number in range(50)) + ENGLISH
    assert nearest(model, page)[0] == "Payment"
    assert len(model.read) < 50

    index_of(model, page).read_on()
    assert len(model.read) == len(set(model.read)) == 53
