"""What happens to a card when its record or its thread moves on."""

import pytest

from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import ADA, QUESTION, SHOP, mail, text_of
from tests.support.site import WAITING


def colleague_replies(sayso, question, to=ADA, **fields):
    answer = mail("It ships today.", sender=SHOP, to=to, replying_to=question, **fields)
    sayso.mailbox.file_in_sent(answer)
    return answer


def test_a_status_that_changes_while_the_card_waits_gives_a_fresh_card(sayso):
    sayso.receive()
    old = sayso.card()

    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()

    new = sayso.card()
    assert "shipped" in new["message_text"]
    assert (sayso.owner.now(old)["superseded_by"], new["supersedes"]) == (new["id"], old["id"])
    assert len(sayso.classifier.questions) == 1


def test_approving_checks_the_facts_once_more(sayso):
    sayso.receive()
    card = sayso.card()
    sayso.site.change_record("1042", status="shipped")

    refusal = sayso.owner.decide("approve", card)

    assert (refusal.status_code, refusal.json()["reason"]) == (409, "facts_changed")


@pytest.mark.parametrize(
    ("cells", "reasons"),
    [
        ({"status": "shipped"}, []),
        ({"email": f"{ADA}, office@customer.example"}, []),
        ({"email": "new-owner@customer.example"}, ["sender_not_authorized"]),
        ({"status": ""}, ["missing_status"]),
        ({"request_id": "1099"}, ["no_matching_record"]),
    ],
)
def test_a_change_between_approval_and_claim_keeps_the_old_text_in(sayso, cells, reasons):
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    sayso.site.rows[0].update(cells)
    sayso.site.save_records()

    sayso.post.send_next()
    sayso.run_until_idle()

    assert (sayso.owner.status(card), sayso.sent()) == ("superseded", [])
    assert (sayso.last_mail()["reasons"], len(sayso.owner.cards())) == (
        reasons,
        0 if reasons else 1,
    )


def test_a_change_to_another_row_or_column_withdraws_nothing(sayso):
    sayso.receive()
    card = sayso.card()
    sayso.site.change_record("1042", notes="rang twice")
    sayso.site.change_record("1043", status="done")
    sayso.run_desk()
    assert sayso.card()["id"] == card["id"]


def test_an_edited_reply_keeps_its_conditions(sayso):
    sayso.receive()
    edited = sayso.owner.decide("edit", sayso.card(), {"message_text": "We need papers."}).json()
    sayso.owner.approve(edited)
    sayso.site.change_record("1042", status="shipped")

    sayso.post.send_next()

    assert (sayso.owner.status(edited), sayso.sent()) == ("superseded", [])


def test_an_unreachable_source_holds_the_send_until_it_is_back(sayso):
    sayso.receive()
    card = sayso.card()
    sayso.site.records_file.unlink()
    sayso.owner.approve(card)
    sayso.pass_time(minutes=5)
    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("held", [])

    sayso.site.save_records()
    sayso.pass_time(seconds=2)

    assert WAITING in text_of(*sayso.sent())


def test_the_mailbox_is_read_before_a_send_so_a_colleagues_reply_cancels_it(sayso):
    question = sayso.receive()
    card = sayso.owner.approve(sayso.card())
    colleague_replies(sayso, question)

    sayso.post.send_next()

    assert (sayso.owner.status(card), sayso.sent()) == ("cancelled", [])
    assert sayso.last_mail()["reasons"] == ["already_answered"]


def test_an_agents_reply_in_the_thread_cancels_the_desks_card(sayso):
    question = sayso.receive()
    card = sayso.card()
    sayso.owner.approve(sayso.bot.draft(details={"in_reply_to": question["Message-ID"]}))
    sayso.run_until_idle()
    assert (sayso.owner.status(card), len(sayso.sent())) == ("cancelled", 1)


def test_a_send_waits_while_new_mail_is_unread(sayso):
    question = sayso.receive()
    card = sayso.owner.approve(sayso.card())
    colleague_replies(sayso, question)

    sayso.new_post(server_is_down=True).send_next()

    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("held", [])


def test_a_mail_that_a_colleague_answered_first_gets_no_card(sayso):
    question = mail()
    sayso.mailbox.deliver(question)
    colleague_replies(sayso, question)
    sayso.run_desk()
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == (["already_answered"], [])


def test_a_question_that_follows_a_colleagues_reply_is_not_answered_yet(sayso):
    answer = colleague_replies(sayso, mail())
    sayso.receive(replying_to=answer)
    assert sayso.card()


def test_a_newer_mail_from_the_contact_is_judged_together_with_the_first(sayso):
    first = sayso.receive()
    old = sayso.owner.approve(sayso.card())
    sayso.classifier.says("status", "cancel")
    sayso.mailbox.deliver(mail("Actually, please cancel it.", replying_to=first))

    sayso.post.send_next()
    sayso.run_until_idle()

    assert (sayso.owner.now(old)["reason"], sayso.sent()) == ("newer_mail", [])
    assert [conversation["reasons"] for conversation in sayso.owner.mails()] == [
        ["second_issue"]
    ] * 2
    assert "status of request 1042" in sayso.classifier.questions[-1].text
    assert "cancel it" in sayso.classifier.questions[-1].text


@pytest.mark.parametrize("card_came_first", [True, False])
def test_two_harmless_mails_in_a_thread_get_one_reply_to_the_newer(sayso, card_came_first):
    first = mail()
    sayso.mailbox.deliver(first)
    if card_came_first:
        sayso.run_desk()
    second = sayso.receive("Any news?", replying_to=first)

    card = sayso.card()
    assert card["details"]["in_reply_to"] == second["Message-ID"]
    assert [conversation["approval_id"] for conversation in sayso.owner.mails()] == [card["id"]] * 2


def test_robots_strangers_and_forwards_in_house_do_not_withdraw_a_card(sayso):
    question = sayso.receive()
    card = sayso.card()

    sayso.receive("I am away.", replying_to=question, Auto_Submitted="auto-replied")
    sayso.receive("Cancel 1042!", sender="eve@elsewhere.example", replying_to=question)
    colleague_replies(sayso, question, to="warehouse@shop.example")
    colleague_replies(sayso, question, Auto_Submitted="auto-replied")
    sayso.owner.approve(card)
    sayso.run_until_idle()

    assert len(sayso.sent()) == 1


def test_a_follow_up_keeps_the_id_of_a_thread_that_we_answered(sayso):
    reply = sayso.sent_reply()
    sayso.site.change_record("1042", status="shipped")

    sayso.receive("And where is it now?", replying_to=reply, References=None)

    assert "shipped" in sayso.card()["message_text"]


def test_a_follow_up_about_another_number_does_not_get_the_threads_record(sayso):
    sayso.receive("And what about 7788?", replying_to=sayso.sent_reply())
    assert (sayso.last_mail()["outcome"], sayso.owner.cards()) == ("manual_review", [])


@pytest.mark.parametrize(
    ("sender", "to", "status"),
    [
        ("sam@shop.example", ADA, "cancelled"),
        ("sam@shop.example", "warehouse@shop.example", "pending"),
        ("eve@elsewhere.example", ADA, "pending"),
    ],
)
def test_a_colleagues_answer_from_their_own_address_cancels_the_card(sayso, sender, to, status):
    question = sayso.receive()
    card = sayso.card()
    sayso.receive("It ships today.", sender=sender, to=to, Cc=SHOP, replying_to=question)
    assert sayso.owner.status(card) == status


def test_a_mail_is_not_drafted_while_an_earlier_one_of_its_thread_is_unjudged(sayso):
    first, answer = mail("Please cancel 1042."), sayso.classifier.answer
    sayso.classifier.answer = lambda _: {"try_later": True}
    sayso.mailbox.deliver(first)
    sayso.run_desk()
    sayso.classifier.answer = answer

    sayso.receive(replying_to=first)

    assert "Please cancel" in sayso.classifier.questions[-1].text


def test_an_answered_mail_that_comes_again_with_a_footer_is_not_answered_again(sayso):
    headers = {"Message_ID": "<q@customer.example>", "Date": "Tue, 01 Dec 2026 09:00:00 +0000"}
    sayso.sent_reply(**headers)
    sayso.receive(f"{QUESTION}\n\n-- \nScanned for viruses.", **headers)
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == (["already_answered"], [])


def test_a_stranger_in_an_answered_thread_learns_nothing(sayso):
    sayso.receive("Where is it?", sender="eve@elsewhere.example", replying_to=sayso.sent_reply())
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == (["sender_not_authorized"], [])


def test_words_typed_inside_the_quote_of_our_reply_reach_the_classifier(sayso):
    reply = sayso.sent_reply()
    quoted = [f"> {line}" for line in text_of(reply).splitlines()]
    quoted.insert(5, "> Please cancel the whole thing.")
    text = "Any news?\n\nOn 1 Dec 2026, The Shop <help@shop.example> wrote:\n" + "\n".join(quoted)

    sayso.receive(text, replying_to=reply)

    asked = sayso.classifier.questions[-1].text
    assert "cancel the whole thing" in asked
    assert WAITING not in asked


def test_what_only_reads_like_an_absence_notice_withdraws_a_waiting_card(sayso):
    first = sayso.receive()
    card = sayso.card()
    away = {"replying_to": first, "Subject": "Out of office: My request"}
    sayso.receive("I am away until May.", Auto_Submitted="auto-replied", **away)
    assert sayso.owner.status(card) == "pending"
    sayso.receive("I am away until May. Then Oslo.", **away)
    assert sayso.owner.status(card) == "superseded"
