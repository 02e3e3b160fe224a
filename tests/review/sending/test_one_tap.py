"""One tap sends what stands on the screen, and nothing else."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.inbox import uploads
from tests.support.browser import Browser
from tests.support.composer import Form
from tests.support.mails import ADA, SHOP, text_of
from tests.support.shop import ABROAD, asks, finish_task, open_shop, open_tasks

WORDS = "Dear Ada, it leaves tomorrow."
LABEL = ("label.pdf", b"%PDF-1.4 a label", "application/pdf")


def leave(sayso):
    sayso.pass_time(seconds=6)
    return sayso.sent()


def files_of(mail):
    return {each.get_filename(): each.get_content() for each in mail.iter_attachments()}


def test_an_untouched_card_is_approved_itself_whatever_a_browser_does_to_its_spaces(
    sayso, open_card
):
    sayso.receive()
    card, form = sayso.card(), open_card()

    form.send(message_text=form["message_text"].replace("\n", " \r\n") + "\r\n", to=f" {ADA} ")

    (mail,) = leave(sayso)
    assert text_of(mail).strip() == card["message_text"].strip()
    assert (sayso.owner.status(card), sayso.owner.now(card)["edited_by"]) == ("sent", None)


def test_an_edit_is_a_new_draft_with_its_own_hash_and_leaves_as_typed(sayso, open_card):
    sayso.receive()
    card = sayso.card()

    open_card().send(message_text=WORDS, subject="Tomorrow")

    (mail,), (new,) = leave(sayso), sayso.owner.cards("sent")
    assert (text_of(mail).strip(), mail["Subject"]) == (WORDS, "Tomorrow")
    assert (new["supersedes"], new["edited_by"]) == (card["id"], "owner")
    assert new["message_hash"] != card["message_hash"]


def test_a_reply_typed_on_a_stop_leaves_in_its_thread_with_the_signature_that_was_shown(
    sayso, browser
):
    sayso.restart(mailbox={"signature": "The Shop"})
    sayso.classifier.says("complaint")
    question = sayso.receive("Request 1042 takes far too long.")
    form = Form(sayso, Browser(sayso), f"/mail/{sayso.last_mail()['id']}")
    assert "says nothing yet" in form.refused().words

    form.send(message_text=form["message_text"].replace("\n\n\n\n", "\n\nSorry.\n\n"))

    (mail,) = leave(sayso)
    assert text_of(mail).strip().endswith(",\n\nSorry.\n\nThe Shop")
    assert (mail["In-Reply-To"], sayso.last_mail()["outcome"]) == (question["Message-ID"], "draft")


@pytest.mark.parametrize("typed", [{}, {"message_text": WORDS}], ids=["untouched", "edited"])
def test_many_taps_at_once_make_one_send(sayso, open_card, typed):
    sayso.receive()
    form = open_card()
    sayso.clock.advance(seconds=1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: form.send(after=0, **typed), range(4)))
    leave(sayso)
    form.send(**typed)

    assert (len(leave(sayso)), len(sayso.owner.cards("superseded"))) == (1, len(typed))


def test_a_double_tap_on_a_stop_makes_one_draft(sayso, open_stop):
    form = open_stop()

    for _ in range(2):
        form.send(message_text=WORDS, files=[LABEL])

    assert (len(leave(sayso)), len(sayso.owner.get("/approvals").json()["items"])) == (1, 1)


@pytest.mark.parametrize("action", ["/send", "/approve", "/reject"])
def test_a_tap_in_a_pages_first_moment_decides_nothing(sayso, browser, open_card, action):
    card = sayso.bot.draft()
    form = open_card()
    form.action = form.action.replace("/send", action)

    answer = form.post(after=-0.5, message_hash=card["message_hash"])

    assert answer.headers["location"] == f"/cards/{card['id']}?done=too-soon"
    assert sayso.owner.status(card) == "pending"


@pytest.mark.parametrize("shown", ["", "1.forged", "ä"])
def test_a_send_without_the_pages_own_time_is_refused_and_loses_nothing(sayso, open_stop, shown):
    again = open_stop().refused(shown=shown, message_text=WORDS, files=[LABEL])
    assert leave(sayso) == []

    again.send()

    (mail,) = leave(sayso)
    assert (text_of(mail).strip(), files_of(mail)) == (WORDS, {"label.pdf": LABEL[1]})


def test_a_seal_from_another_conversation_sends_nothing(sayso, open_stop):
    other = open_stop(sender="bo@example.org")

    again = open_stop().refused(seal=other["seal"], message_text=WORDS)

    assert "out of date" in again.words
    assert (again["message_text"], leave(sayso)) == (WORDS, [])


def test_a_new_recipient_makes_it_the_reviewers_own_draft_and_asks_for_a_second_tap(
    sayso, browser, open_card
):
    open_shop(sayso.site)
    sayso.restart()
    asks(sayso, "cancel")
    browser = Browser(sayso)
    form = Form(sayso, browser, f"/cards/{sayso.card()['id']}")

    first, second = (form.post(cc="Bo <bo@elsewhere.example>").headers["location"] for _ in "12")

    own = sayso.card()
    assert first == second == f"/cards/{own['id']}?done=look-again"
    assert (own["created_by"], leave(sayso)) == ("owner", [])
    again = Form(sayso, browser, first)
    assert "first message to" in again.words
    again.send()
    assert leave(sayso)[0]["Cc"] == "bo@elsewhere.example"
    assert (sayso.owner.status(own), len(open_tasks(sayso))) == ("sent", 1)
    finish_task(sayso)
    assert sayso.card()["recipient_id"] == ADA


def test_a_cc_to_someone_who_was_written_to_before_takes_one_tap(sayso, open_card):
    sayso.owner.approve(sayso.bot.draft(recipient_id="bo@example.org"))
    sayso.receive()
    sayso.run_until_idle()

    open_card().send(cc="bo@example.org")

    assert leave(sayso)[0]["Cc"] == "bo@example.org"


def test_a_readdressed_reply_is_still_withdrawn_by_a_newer_mail(sayso, browser, open_card):
    question = sayso.receive()
    page = open_card().post(to="bo@elsewhere.example").headers["location"]
    form = Form(sayso, browser, page)
    assert "Reply-To" not in form.words
    form.send()

    sayso.receive("Never mind, request 1042 is here.", replying_to=question)

    assert (leave(sayso), sayso.sent("bo@elsewhere.example")) == ([], [])


def test_a_pasted_character_that_cannot_be_seen_asks_for_a_second_tap(sayso, browser, open_card):
    sayso.receive()

    page = open_card().post(message_text="Pay \u202e001").headers["location"]

    assert (leave(sayso), "⟦U+202E⟧" in browser.read(page)) == ([], True)


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"to": "ada"}, "no mail address"),
        ({"to": f"{ADA}, bo@example.org"}, "exactly one address"),
        ({"cc": SHOP}, "the mailbox itself"),
        ({"subject": "a\x07b"}, "control character"),
        ({"files": [LABEL, ("a/b.txt", b"x")]}, "no usable file name"),
        ({"files": [LABEL, ("none.txt", b"")]}, "none.txt is empty"),
        ({"files": [LABEL, ("film.mp4", bytes(uploads.MAX_BYTES))]}, "18,000,000 bytes"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_refusal_names_its_cause_and_keeps_words_and_files(sayso, open_card, typed, problem):
    sayso.receive()
    form = open_card()

    again = form.refused(**{"message_text": WORDS, "files": [LABEL]} | typed)

    assert problem in again.words
    again.send(to=ADA, cc="", subject=form["subject"])
    (mail,) = leave(sayso)
    assert (text_of(mail).strip(), files_of(mail)) == (WORDS, {"label.pdf": LABEL[1]})


def test_a_file_that_is_unticked_stays_behind_and_nobody_elses_can_be_named(sayso, open_card):
    mine, theirs = (sayso.bot.upload(each).json()["sha256"] for each in (b"mine", b"theirs"))
    sayso.bot.draft(attachments=[mine])

    open_card().send(keep=theirs)

    assert files_of(leave(sayso)[0]) == {}


def test_two_files_with_the_same_content_are_kept_or_left_each_by_itself(sayso, open_stop):
    files = [(name, *LABEL[1:]) for name in ("a.pdf", "b.pdf", "c.pdf")]
    again = open_stop().refused(shown="", message_text=WORDS, files=files)

    again.send(keep=again.values["keep"][:2])

    assert [*files_of(leave(sayso)[0])] == ["a.pdf", "b.pdf"]


@pytest.mark.parametrize("route", ["", "/insert"])
def test_a_restored_tab_leads_back_to_the_conversation(sayso, browser, open_card, route):
    sayso.receive()
    form = open_card()

    restored = Form(sayso, browser, browser.client.get(form.action + route, follow_redirects=True))

    assert restored["message_text"] == form["message_text"]


def test_an_agents_draft_stays_within_its_grant(sayso):
    sayso.restart(agents={"bot": {"recipients": [ADA]}})
    card = sayso.bot.draft()

    again = Form(sayso, Browser(sayso), f"/cards/{card['id']}").refused(cc="bo@example.org")

    assert "may not write to bo@example.org" in again.words


def test_someone_who_may_not_decide_sends_nothing(sayso):
    sayso.restart(reviewers={"owner": {}, "sam": {}}, desk={"approvers": ["owner"]})
    sayso.receive()
    form = Form(sayso, Browser(sayso), f"/cards/{sayso.card()['id']}")
    sam = Browser(sayso, "sam")
    sayso.clock.advance(seconds=1)

    answer = sam.client.post(form.action, data=form.values | {"csrf": sam.csrf})

    assert (answer.status_code, leave(sayso)) == (403, [])


def test_a_saved_reply_and_a_passage_are_put_in_without_javascript(sayso):
    open_shop(sayso.site, saved_replies={"Status": "Hello {name}, it is {status}."})
    sayso.restart()
    asks(sayso, "complaint", text="Order 1042 takes far too long.")
    browser = Browser(sayso)
    form = Form(sayso, browser, f"/mail/{sayso.last_mail()['id']}")

    found = browser.client.get(f"{form.action}/passages", params={"q": "norway"}).json()
    form = form.refused("/insert", insert="facts:Status", files=[LABEL])
    form = form.refused("/insert", insert=found[0]["key"])
    assert (found[0]["title"], sayso.owner.cards()) == (ABROAD, [])
    form.send()

    (mail,) = leave(sayso)
    assert text_of(mail).startswith("Hello Ada Example, it is processing.\n\nWe ship to every")
    assert list(files_of(mail)) == ["label.pdf"]


def test_a_saved_reply_states_no_facts_to_a_stranger(sayso):
    sayso.restart(desk={"saved_replies": {"Status": "It is {status}."}})
    sayso.receive(sender="eve@example.org")
    form = Form(sayso, Browser(sayso), f"/mail/{sayso.last_mail()['id']}")

    again = form.refused("/insert", insert="facts:Status")

    assert "facts:Status" not in form.page.text
    assert "It is" not in again["message_text"]
    assert "not on the record" in form.words


def test_the_answer_to_an_inserted_question_for_the_number_is_judged_with_the_first_mail(
    sayso, browser
):
    sayso.receive("Where is my request?")
    form = Form(sayso, browser, f"/mail/{sayso.last_mail()['id']}")
    form.refused("/insert", insert="ask").send()

    sayso.receive("1042", replying_to=leave(sayso)[0])

    assert [each["joined_to"] is None for each in sayso.owner.mails()] == [False, True]
