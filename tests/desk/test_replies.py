import pytest

from sayso.config.schema import LANGUAGES, DeskSettings
from sayso.desk.record import Record
from sayso.desk.replies import Replies, adds_nothing
from sayso.errors import ConfigError

RECORD = Record("SO-20417", "awaiting customer documents", (), "Ada Example")


def reply(record=RECORD, language="en", **settings):
    replies = Replies(DeskSettings(mailbox="m", records="r", **settings))
    replies.check()
    return replies.fill(replies.template(language), record, language)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_states_the_id_and_the_status_unchanged(language):
    text = reply(language=language)
    assert all(fact in text for fact in (RECORD.id, RECORD.status, RECORD.name))
    greeting = reply(Record("1", "sent", ()), language).splitlines()[0]
    assert greeting[-2].isalpha()


def test_braces_in_a_fact_stay_text():
    assert "Hello {status}," in reply(Record("1", "sent", (), "{status}"))


def test_the_business_can_replace_one_language_with_a_file_from_notepad(tmp_path):
    (tmp_path / "de.txt").write_bytes("Grüß Gott {name},\r\n{ status }\r\n".encode("utf-16"))
    assert reply(language="de", templates=tmp_path) == f"Grüß Gott Ada Example,\n{RECORD.status}"
    assert reply(templates=tmp_path) == reply()


@pytest.mark.parametrize(
    ("template", "complaint"),
    [("{stauts}", "Did you mean 'status'"), ("Hello {name}", "never states the status")],
)
def test_a_faulty_template_is_named(tmp_path, template, complaint):
    (tmp_path / "fr.txt").write_text(template)
    with pytest.raises(ConfigError, match=f"fr.txt.*{complaint}"):
        reply(templates=tmp_path)


POLITE = (
    "Dear {name},\n\nThanks for getting in touch about your order {request_id}, and we’re "
    "sorry for the wait. Its latest status is: {status}.\n\n"
    "Don't hesitate to reply if you have questions!"
)


def test_courtesies_around_the_facts_pass():
    assert adds_nothing(POLITE, "en")


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_the_words_for_a_whole_reply(language):
    template = Replies(DeskSettings(mailbox="m", records="r")).template(language)
    assert adds_nothing(template, language)


@pytest.mark.parametrize(
    "addition",
    [
        "It is nearly complete.",
        "It will arrive soon.",
        "It is on its way.",
        "Your request is in order.",
        "We have your documents.",
        "We guarantee it.",
        "A refund is yours.",
        "It is two.",
        "It is 2.",
        "It is ٢.",
        "It is ².",
        "It is Monday.",
        "Please reply to thank.you",
        "Please reply to us@the.order",
        "It is ✅.",
        "It is cоmplete.",
        "It\u202e is.",
        "It is {tracking}.",
        "It is {status}.",
        "Es ist fast fertig.",
    ],
)
def test_whatever_adds_a_claim_a_number_a_date_or_a_link_is_discarded(addition):
    assert not adds_nothing(f"{POLITE} {addition}", "en")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{status}", "nearly complete"),
        ("is: {status}", "is not {status}"),
        ("is: {status}", "is do not {status} hesitate"),
        ("{status}.", "{status}?"),
        ("{request_id}", ""),
    ],
)
def test_the_facts_must_stand_undenied(old, new):
    assert not adds_nothing(POLITE.replace(old, new), "en")
