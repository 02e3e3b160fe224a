"""A name decides who is greeted, and nothing else."""

import pytest

from sayso.desk.classification import Question
from sayso.processes.agent.classifier.words import cut
from tests.support.mails import ADA

NAMES = [
    *("Oksana Hnatiuk", "Chukwuemeka Obi", "S. Venkataraman", "Nguyễn Thị Thu", "Ayşe Yılmaz"),
    *("Mohammed Al-Farsi", "Siobhán O'Brien", "Hyun-woo Son", "Anneke van der Berg", "Ola Both"),
    *(
        "Sue Price",
        "Will Cash",
        "Bill Justice",
        "Jörg Rückert",
        "María José de la Cruz",
        "Cara Best",
    ),
    *("Олена Коваль", "王伟", "محمد علي", "प्रिया शर्मा", "Γιώργος Παππάς", "J. R. Oyelaran"),
]
LAYOUTS = [
    "Good morning,\n\nHas there been a decision on 1042 yet?\n\n{first}",
    "Where is order 1042?\n{name}",
    "Where is order 1042? Thanks, {first}",
    "Where is order 1042? {first} x\n\nSent from my iPhone",
    "where is order 1042\nthanks\n{lower}",
    "Hello, this is {name}. Where is order 1042?",
    "Has {first}'s order 1042 shipped?",
    "Where is order 1042?\n\nKind regards,\n{name}\nOffice Manager",
    "Wo bleibt Bestellung 1042?\n\nMit freundlichen Grüßen\n{name}",
    "Où en est la commande 1042 ?\n\n-- \n{name} | Achats",
]


def written_by(name, layout):
    first = name if "." in name else name.split()[0]
    return layout.format(name=name, first=first, lower=first.lower())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_model_reads_the_same_words_whoever_writes(layout):
    def read(name):
        text = written_by(name, layout)
        question = Question(subject="", text=text, typed_ids=["1042"], names=[name])
        return [word.plain for word in cut(question)]

    assert {name: read(name) for name in NAMES} == dict.fromkeys(NAMES, read("John Smith"))


def test_one_question_is_drafted_under_every_name(triage):
    def outcome(name):
        text = written_by(name, LAYOUTS[0])
        return triage(text, sender=f'"{name}" <{ADA}>', subject=f"Question from {name}").outcome

    assert {name: outcome(name) for name in NAMES} == dict.fromkeys(NAMES, "draft")


@pytest.mark.parametrize(
    "layout",
    [
        "Dear {first},\n\nWhere is order 1042?",
        "Hi {first}, where is order 1042?",
        "Hi {first} where is order 1042?",
        "Where is order 1042?\n\nMany thanks,\n{name}",
        "Sehr geehrte Frau {name},\n\nwo bleibt Bestellung 1042?",
    ],
)
def test_a_name_that_no_header_gives_changes_nothing_either(language_model, layout):
    def answer(name):
        question = Question(subject="", text=written_by(name, layout), typed_ids=("1042",))
        found = language_model.classify(question)
        return found.category, found.language

    assert {name: answer(name) for name in NAMES} == dict.fromkeys(NAMES, answer("John Smith"))
    assert answer("John Smith")[0] == "status_request"


@pytest.mark.parametrize("name", ["Sue", "Cash", "DeShawn"])
def test_a_bare_last_line_that_no_header_gives_is_still_a_name(triage, name):
    assert triage(f"Has order 1042 shipped yet?\n\n{name}").outcome == "draft"


@pytest.mark.parametrize("name", ["Désirée Retour", "Anulika"])
def test_the_writers_name_may_look_like_a_request(triage, name):
    result = triage(f"Has order 1042 shipped yet?\n\n{name}", sender=f"{name} <{ADA}>")
    assert result.outcome == "draft"


def test_the_name_on_the_record_changes_nothing_when_an_employer_asks(triage):
    for name in ("Sue Price", "Jörg Rückert", "Chukwuemeka Obi"):
        triage.site.change_record("1042", customer=name)
        assert triage(f"What is the status of 1042 for {name}?", subject=name).outcome == "draft"


@pytest.mark.parametrize(
    "ending",
    [
        "\n\nCancel",
        "\n\nMoved House",
        "\n\nThanks,\nWrong Size",
        "\n\nTHANKS\nCALL ME",
        "\n\nthanks\nwe moved",
        "\n\nAdressänderung",
        " Thanks. Chargeback.",
        "\n\nThe Bill is too high.\n\nBill",
        "\n\nBill me later.\n\nBill",
    ],
)
def test_a_request_in_the_place_of_a_name_still_stops_the_mail(triage, ending):
    result = triage(f"Where is order 1042?{ending}", sender=f"Bill Price <{ADA}>")
    assert result.outcome == "manual_review"


FAMILY = "ines@home.example; rui@home.example"


@pytest.mark.parametrize(
    ("contacts", "sender", "text"),
    [
        (FAMILY, "Rui Matos <rui@home.example>", "Any news on 1042?"),
        (FAMILY, "rui@home.example", "Any news on 1042?"),
        (FAMILY, "rui@home.example", "Any news on 1042?\n\nRegards,\nMr Matos"),
        (FAMILY, "R. Matos <rui@home.example>", "Any news on 1042?"),
        (FAMILY, "Inês Matos <ines@home.example>", "Any news on 1042?\n\nThanks,\nRui"),
        ("kim@firm.example", "Kim Dahl <kim@firm.example>", "Any news on 1042 for Inês Matos?"),
        ("kim@firm.example", "kim@firm.example", "Any news on 1042?\n\nKim Dahl\nHR Manager"),
        ("kim@firm.example", "kim@firm.example", "Any news on our employee's application 1042?"),
        ("hr@firm.example", "hr@firm.example", "Any news on 1042?"),
    ],
)
def test_a_spouse_or_employer_is_not_greeted_as_the_applicant(
    by_rules, local_site, contacts, sender, text
):
    local_site.change_record("1042", customer="Inês Matos", email=contacts)
    assert by_rules(text, sender=sender).draft.startswith("Hello,\n")


@pytest.mark.parametrize(
    ("contacts", "sender", "text"),
    [
        (FAMILY, "Ines Matos <ines@home.example>", "Any news on 1042?"),
        (FAMILY, '"MATOS, Inês" <ines@home.example>', "Any news on 1042?"),
        (FAMILY, "ines@home.example", "Any news on 1042?"),
        (FAMILY, "rui@home.example", "Hi Jonas,\n\nAny news on 1042?\n\nInês"),
        (FAMILY, "I. Matos <ines@home.example>", "Any news on 1042?\n\nBest,\nInês C. Matos"),
        ("im88@home.example", "im88@home.example", "Any news on 1042?\n\nMany Thanks"),
    ],
)
def test_the_applicant_is_greeted_by_name(by_rules, local_site, contacts, sender, text):
    local_site.change_record("1042", customer="Inês Matos", email=contacts)
    assert by_rules(text, sender=sender).draft.startswith("Hello Inês,\n")


def test_a_reply_without_the_name_is_still_held_to_the_records_facts(sayso):
    sayso.receive("Any news on 1042?\n\nBo", sender=f"Bo Example <{ADA}>")
    assert sayso.last_mail()["facts"]["name"] == "Ada Example"
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    assert len(sayso.sent()) == 1
