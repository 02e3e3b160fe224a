"""Keeping a reply as the answer for the next customer, and forgetting it."""

from types import SimpleNamespace

import lxml.html
import pytest
from sqlalchemy import select

from sayso.cli.maintenance.forget import forget
from sayso.gate.actor import CONSOLE
from sayso.inbox import erasure
from sayso.processes.agent.models import Models
from sayso.store.tables import inbound, settings
from tests.settings.steps import write_by_hand
from tests.support.browser import words_of
from tests.support.composer import Form
from tests.support.mails import ADA
from tests.support.shop import OWNER, asks, send_card

QUESTION = "Can your wool blankets go in the washing machine?"
ANSWER = "Please wash our blankets by hand in cold water, since a machine would felt the wool."


def editor_after(sayso, reply=None):
    """Ada asks what no page answers, and may get a reply. Returns the editor's address."""
    asks(sayso, "question", text=f"Hello,\n\nI love your shop. {QUESTION}\n\nThanks,\nAda")
    mail = sayso.last_mail()["id"]
    if reply:
        sayso.services.stops.write_reply(mail, OWNER, reply)
        send_card(sayso)
    return f"/settings/answers/new?mail={mail}"


def fields(page):
    return [each.text.strip() for each in lxml.html.fromstring(page.text).xpath("//main//textarea")]


def kept(sayso):
    sayso.services.settings.refresh()
    return [each.answer for each in sayso.services.config.desks["main"].kept_answers.values()]


def stored(sayso):
    with sayso.services.database.read() as connection:
        return " ".join(filter(None, connection.scalars(select(settings.c.value))))


def test_the_editor_opens_with_the_question_and_the_bare_reply(sayso, owner):
    editor = editor_after(sayso, f"Hi Ada,\n\n{ANSWER}\n\nAll the best,\nTom")
    page = owner.client.get(editor)
    assert fields(page) == [QUESTION, ANSWER]

    for _ in range(2):
        assert QUESTION in words_of(owner.send(page, "Keep this answer"))
    assert kept(sayso) == [ANSWER]

    owner.send(editor, "Yes, remove it")
    assert kept(sayso) == []


def test_what_is_about_the_customer_must_be_removed_or_knowingly_kept(sayso, owner):
    sayso.site.change_record("1042", address="9 Fern Walk, Otley LS21 1AA", tracking_number="JD77")
    reply = "Yes, Ms Example: 1042 went to 9 Fern Walk as JD77. Call 0113 496 0000."
    editor = editor_after(sayso, reply)

    page = owner.send(editor, "Keep this answer")

    marked = lxml.html.fromstring(page.text).xpath("//mark/text()")
    assert marked == ["Example", "1042", "9 Fern Walk", "JD77", "0113 496 0000"]
    assert (page.status_code, fields(page)[1], kept(sayso)) == (400, reply, [])

    typed = {"answer": f"Yes. Call 0113 496 0000, {ADA}.", "keep": "0113 496 0000"}
    assert f"Take out “{ADA}”" in words_of(owner.send(page, "Keep this answer", typed))
    owner.send(page, "Keep this answer", typed | {"answer": "Yes. Call 0113 496 0000."})
    assert kept(sayso) == ["Yes. Call 0113 496 0000."]


def test_a_name_that_stands_alone_under_a_strangers_mail_is_flagged(sayso, owner):
    asks(sayso, "question", text=f"{QUESTION}\n\nZoltan Quibble", sender="zq@elsewhere.example")
    editor = f"/settings/answers/new?mail={sayso.last_mail()['id']}"
    page = owner.send(editor, "Keep this answer", {"answer": "Not yours, Zoltan."})
    assert "Take out “Zoltan”" in words_of(page)


def test_keeping_is_offered_after_the_last_reply_of_the_queue_too(sayso, owner):
    editor = editor_after(sayso)
    form = Form(sayso, owner, f"/mail/{sayso.last_mail()['id']}")
    sent = form.post(message_text=ANSWER)
    assert f'href="{editor}"' in owner.client.get(sent.headers["location"]).text


def test_the_history_shows_a_kept_answer_as_it_reads(sayso, owner):
    owner.send(editor_after(sayso, ANSWER), "Keep this answer")
    assert f"After: {QUESTION} After: {ANSWER} After: In English owner" in owner.read(
        "/settings/history"
    )


def test_a_record_that_only_the_answer_cites_is_flagged_too(sayso, owner):
    typed = {"answer": "It worked for Ben, with order 1043."}
    page = owner.send(editor_after(sayso), "Keep this answer", typed)
    assert "Take out “Ben”, “1043”" in words_of(page)


def test_the_real_model_picks_a_kept_answer_for_other_words(language_model, sayso, owner):
    editor = editor_after(sayso)
    assert fields(owner.client.get(editor)) == [QUESTION, ""]
    owner.send(editor, "Keep this answer", {"answer": ANSWER})
    source = SimpleNamespace(pages=lambda _: sayso.services.desks["support"].help_pages.edition())
    sayso.classifier = Models(sayso.services.config, source=source)

    sayso.receive("Hi, is it ok to machine wash a wool blanket?", sender="eve@elsewhere.example")

    assert ANSWER in sayso.owner.cards(to="eve@elsewhere.example")[0]["message_text"]
    assert ANSWER in sayso.owner.cards(to=ADA)[0]["message_text"]


def test_a_kept_answer_is_no_policy(sayso, owner):
    typed = {"question": "How do exchanges work?", "answer": "Send it back within 90 days."}
    before = sayso.services.desks["support"].help_pages.policies("en")
    owner.send(editor_after(sayso), "Keep this answer", typed)
    assert kept(sayso) == [typed["answer"]]
    assert sayso.services.desks["support"].help_pages.policies("en") == before


@pytest.mark.parametrize("is_past_retention", [False, True])
def test_forget_erases_a_kept_answer_in_every_version(sayso, owner, is_past_retention):
    editor = editor_after(sayso, "Wash it cold, Ada.")
    owner.send(editor, "Keep this answer", {"keep": "Ada"})
    owner.send(editor, "Save", {"answer": "Wash it cold."})
    if is_past_retention:
        with sayso.services.database.write() as transaction:
            seqs = list(transaction.connection.scalars(select(inbound.c.seq)))
            erasure.erase_mail(transaction, seqs, CONSOLE)
        assert fields(owner.client.get(editor))[1] == "Wash it cold."
    assert "kept answers" not in forget(sayso.services, "ben@customer.example").erased

    assert forget(sayso.services, ADA).erased["kept answers"] == 1

    assert (kept(sayso), stored(sayso)) == ([], "")


def test_forget_takes_an_address_out_of_a_page_and_leaves_the_page(sayso, owner):
    page = {"title": "Repairs", "text": f"# Repairs\n\nOur darner is {ADA}, so write to her."}
    owner.send("/settings/help/page", "Save", page)
    write_by_hand(sayso, [], {})  # No such row may keep a person from being forgotten.

    assert forget(sayso.services, ADA).erased["their address in settings"] == 1

    assert ADA not in stored(sayso)
    sayso.services.settings.refresh()
    assert "Our darner is (erased)" in sayso.services.config.desks["main"].pages["Repairs"]
