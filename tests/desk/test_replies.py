import pytest

from sayso.config.schema import LANGUAGES
from sayso.desk.record import Record
from sayso.desk.replies import adds_nothing
from sayso.errors import ConfigError
from tests.support.playbooks import ShopDesk

RECORD = Record("SO-20417", "awaiting customer documents", (), "Ada Example")


def reply(record=RECORD, language="en", **settings):
    return ShopDesk(playbooks={"status": {}}, **settings).text("status", record, language=language)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_states_the_id_and_the_status_unchanged(language):
    text = reply(language=language)
    assert all(fact in text for fact in (RECORD.id, RECORD.status, "Ada"))
    greeting = reply(Record("1", "sent", ()), language).splitlines()[0]
    assert greeting[-2].isalpha()


def test_braces_in_a_fact_stay_text():
    assert "“see {request_id}”" in reply(Record("1", "see {request_id}", ()))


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


def reworded(folder, text, language="en"):
    (folder / "phrases").mkdir(exist_ok=True)
    (folder / "phrases" / f"{language}.txt").write_bytes(text.encode("utf-8-sig"))
    return folder


def test_the_owner_rewords_one_phrase_and_keeps_the_rest(tmp_path):
    own = "[Letter]\r\nGreeting = Dear {name}: 100% yours\r\n  from us\r\nclosing =\r\n"
    text = reply(templates=reworded(tmp_path, own))
    assert text.startswith("Dear Ada Example: 100% yours\nfrom us\n\nThank you for your message.")
    assert text.endswith("“awaiting customer documents”.")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[return]\ninsde = Yes.", "no phrase 'return.insde'. Did you mean 'return.inside'"),
        ("[return]\ninside = Until {lastday}.", "return.inside: .* Did you mean 'last_day'"),
        ("[thanks]\nreply = Until {last_day}.", "{last_day} is no placeholder"),
        ("inside = Yes.", "line 1: this is no phrase"),
        ("[return]\ninside = Yes.\nAnd more.", "line 3: .* indent further lines"),
        ("[return]\nhow = A\nhow = B", "line 3: this stands twice"),
    ],
)
def test_a_faulty_phrase_is_named_at_the_start(tmp_path, text, complaint):
    with pytest.raises(ConfigError, match=f"nl.txt.*{complaint}"):
        ShopDesk(templates=reworded(tmp_path, text, "nl"))


def test_a_phrase_that_is_broken_later_stops_the_mail(tmp_path):
    desk = ShopDesk(templates=tmp_path)
    reworded(tmp_path, "[letter]\ngreeting = Hi {frist_name},")
    assert "Did you mean 'first_name'" in desk.answer("status", RECORD).note


def test_a_faulty_placeholder_in_a_playbooks_key_is_named_at_the_start():
    with pytest.raises(ConfigError, match=r"playbooks.return.instructions: {order} is no"):
        ShopDesk(playbooks={"return": {"instructions": {"de": "Nennen Sie {order}."}}})


POLITE = (
    "Dear {name},\n\nThanks for getting in touch about your order {request_id}, and we’re "
    "sorry for the wait. Its latest status is: {status}.\n\n"
    "Don't hesitate to reply if you have questions!"
)


def test_courtesies_around_the_facts_pass():
    assert adds_nothing(POLITE, "en")


@pytest.mark.parametrize(
    ("language", "wording"),
    [
        ("de", "Guten Tag {name},\n\nvielen Dank. Der aktuelle Stand ist: {status} ({request_id})"),
        ("fr", "Bonjour {name},\n\nMerci. Son statut actuel est : {status} ({request_id})"),
        ("es", "Hola, {name}:\n\nGracias. Su estado actual es: {status} ({request_id})"),
        ("it", "Buongiorno {name},\n\ngrazie. Lo stato attuale è: {status} ({request_id})"),
        ("pt", "Olá, {name},\n\nAgradecemos. A situação atual é: {status} ({request_id})"),
        ("nl", "Goedendag {name},\n\nBedankt. De huidige status is: {status} ({request_id})"),
    ],
)
def test_each_language_has_the_words_for_a_whole_reply(language, wording):
    assert adds_nothing(wording, language)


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
