"""The Wording page and the saved replies, without JavaScript."""

import lxml.html
import pytest

from sayso.config.playbooks import PLAYBOOKS
from sayso.config.schema import LANGUAGES
from sayso.desk.preview import occasions_of
from sayso.desk.replies import our_phrases
from sayso.desk.rewording import phrases_of
from tests.support.browser import words_of
from tests.support.shop import asks, deliver

STATUS = "/settings/wording?playbook=status&record=1042"
NEW_REPLY = "/settings/replies/edit"


def letter(page):
    return "".join(lxml.html.fromstring(page.text).xpath("//*[@class='letter']//text()"))


def typed(page, name):
    return lxml.html.fromstring(page.text).xpath(f"//textarea[@name='{name}']")[0].text.strip()


@pytest.mark.parametrize("playbook", ["status", "return", "cancel", "damaged", "refund_status"])
def test_the_preview_is_the_reply_that_the_desk_makes(sayso, owner, playbook):
    deliver(sayso)
    page = owner.client.get(f"/settings/wording?playbook={playbook}&record=1042")
    asks(sayso, playbook, text="It is about order 1042.")
    assert letter(page) == sayso.card()["message_text"]


def test_each_phrase_has_a_field_and_each_that_a_preview_uses_is_on_its_page(sayso, owner):
    desk = sayso.services.desks["support"]
    offered = {p.key for each in PLAYBOOKS for p in phrases_of(each, "en", desk.replies)}
    assert offered == set(our_phrases("en"))
    for language in LANGUAGES:
        assert not any(p.fault_in(p.default) for p in phrases_of("cancel", language, desk.replies))
    deliver(sayso)
    for playbook in PLAYBOOKS:
        for occasion in occasions_of(desk, playbook):
            page = owner.client.get(f"/settings/wording?playbook={playbook}&occasion={occasion}")
            tree = lxml.html.fromstring(page.text)
            assert tree.xpath("//@data-phrase") == tree.xpath("//*[@id='used']//@data-name")


def test_a_preview_stores_nothing_and_a_save_holds_for_the_next_mail(sayso, owner):
    words = {"letter.greeting": "Ahoy {first_name}!", "status:processing": "On the loom."}

    page = owner.send(STATUS, "Preview", words)

    assert letter(page).startswith("Ahoy Ada!")
    assert "On the loom." in letter(page)
    assert (sayso.services.settings.current.version, sayso.owner.cards()) == (0, [])

    assert "Saved" in words_of(owner.send(page, "Save"))
    sayso.receive()
    assert sayso.card()["message_text"] == letter(page)


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("Hi {frist_name},", "cannot fill in {frist_name}. Did you mean {first_name}?"),
        ("Hi {First Name},", "Did you mean {first_name}?"),
        ("Hi {{name}},", "cannot fill in {{name}}. Did you mean {name}?"),
        ("Hi {name,", "cannot fill in {name. Did you mean {name}?"),
        ("Hi, about {request_id}", "It can fill in {first_name}, {name}."),
        ("x" * 4001, "Shorten it to 4,000."),
    ],
    ids=lambda each: each[:20],
)
def test_a_wrong_placeholder_is_named_and_nothing_typed_is_lost(sayso, owner, words, fault):
    page = owner.send(STATUS, "Save", {"letter.greeting": words, "letter.closing": "Bye!"})

    assert page.status_code == 400
    assert fault in words_of(page)
    assert (typed(page, "letter.greeting"), typed(page, "letter.closing")) == (words, "Bye!")
    assert sayso.services.settings.current.version == 0


def test_one_tap_goes_back_to_the_files_phrase_and_keeps_other_typing(sayso, owner):
    folder = sayso.site.folder / "words" / "phrases"
    folder.mkdir(parents=True)
    (folder / "en.txt").write_text("[letter]\ngreeting = Dear {name},\n")
    sayso.restart(desk={"templates": "words"})
    owner = type(owner)(sayso)
    assert letter(owner.send(STATUS, "Save", {"letter.greeting": "Yo,"})).startswith("Yo,")

    page = owner.send(STATUS, "Back to default for Greeting", {"letter.closing": "Bye!"})

    assert typed(page, "letter.closing") == "Bye!"
    assert letter(page).startswith("Dear Ada Example,")
    assert sayso.services.settings.current.values == {}


def test_a_template_for_the_whole_reply_is_reworded_too(sayso, owner):
    (sayso.site.folder / "words").mkdir()
    (sayso.site.folder / "words" / "en.txt").write_text("It is {status}.")
    sayso.restart(desk={"templates": "words"})
    owner = type(owner)(sayso)

    assert "without {status}" in words_of(owner.send(STATUS, "Save", {"template.status": "Hi"}))
    owner.send(STATUS, "Save", {"template.status": "Now: {status}."})

    sayso.receive()
    assert sayso.card()["message_text"].startswith("Now: processing.")


def test_any_record_can_be_previewed_by_its_number(owner):
    assert "Hello Ben," in letter(owner.send(STATUS, "Show the reply", {"number": "1043"}))
    assert "No record has" in words_of(owner.send(STATUS, "Show the reply", {"number": "7"}))


def test_a_form_from_before_a_colleagues_change_does_not_undo_it_unasked(owner):
    older = owner.client.get(STATUS)
    owner.send(STATUS, "Save", {"letter.closing": "Theirs."})

    page = owner.send(owner.send(older, "Preview", {"letter.closing": "Mine."}), "Save")

    assert (page.status_code, typed(page, "letter.closing")) == (409, "Mine.")


def test_a_phrase_that_was_left_alone_keeps_a_colleagues_change(owner):
    older = owner.client.get(STATUS)
    owner.send(STATUS, "Save", {"letter.closing": "Theirs."})

    page = owner.send(older, "Save", {"letter.greeting": "Mine,"})

    assert (typed(page, "letter.greeting"), typed(page, "letter.closing")) == ("Mine,", "Theirs.")


def test_a_saved_reply_is_added_renamed_and_removed(sayso, owner):
    def replies():
        return sayso.services.desks["support"].settings.saved_replies

    form, texts = owner.client.get(NEW_REPLY), {"text:en": "Hi {name}", "text:de": "Hallo"}
    for _ in range(2):
        assert owner.send(form, "Save", {"label": "On it"} | texts).status_code == 200
    assert replies() == {"On it": {"en": "Hi {name}", "de": "Hallo"}}

    taken = owner.send(NEW_REPLY, "Save", {"label": "On it", "text:en": "Other words"})
    assert "Choose another name." in words_of(taken)
    assert typed(taken, "text:en") == "Other words"

    owner.send(f"{NEW_REPLY}?name=On it", "Save", {"label": "Soon", "text:de": ""})
    assert replies() == {"Soon": {"en": "Hi {name}"}}

    owner.send(f"{NEW_REPLY}?name=Soon", "Yes, remove it")
    assert replies() == {}
