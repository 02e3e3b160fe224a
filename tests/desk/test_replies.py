import pytest

from sayso.config.schema import DeskSettings
from sayso.desk.classification import LANGUAGES
from sayso.desk.record import Record
from sayso.desk.replies import Replies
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
