"""What holds for every playbook, and for several in one reply."""

import re
from itertools import combinations

import pytest

from sayso.config.playbooks import PLAYBOOKS
from sayso.config.schema import LANGUAGES, DeskSettings
from sayso.desk.playbooks.request import Stop, Task
from sayso.desk.reasons import Reason
from sayso.desk.replies import PLACEHOLDER, Replies
from tests.support.playbooks import (
    CANCELLED,
    DELIVERED,
    PARTLY,
    POLICIES,
    REFUNDED,
    SHIPPED,
    WAITING,
    ago,
    changed,
    passage,
)

SHIPPING = passage("Do you ship to Norway?", "Yes, we do.")
REQUESTS = [each for each in PLAYBOOKS if each != "thanks"]


def test_every_language_has_every_phrase_with_the_same_placeholders():
    replies = Replies(DeskSettings(mailbox="m", records="r"))
    english, *others = (
        {key: sorted(PLACEHOLDER.findall(words)) for key, words in replies.phrases(each).items()}
        for each in LANGUAGES
    )
    assert others == [english] * 6


@pytest.mark.parametrize("record", [WAITING, PARTLY, SHIPPED, DELIVERED, CANCELLED, REFUNDED])
def test_any_two_requests_give_one_letter_that_says_nothing_twice_or_stop(shop, record):
    for pair in combinations(REQUESTS, 2):
        reply = shop.answer(" ".join(pair), record, passages=(SHIPPING,))
        if isinstance(reply, Stop):
            assert reply.note, pair
            continue
        sentences = [each for each in re.split(r"(?<=\.) |\n", reply.text) if each]
        assert len(sentences) == len(set(sentences)), pair
        assert (reply.text.count("Hello"), reply.text.count("order 2143")) == (1, 1), pair


def test_one_request_that_stops_stops_them_all(shop):
    assert shop.answer("status invoice", SHIPPED).reason is Reason.MISSING_FACT
    assert shop.answer("status complaint", SHIPPED).reason is Reason.OUT_OF_SCOPE


def test_a_cancellation_with_a_new_address_is_left_to_a_person(shop):
    assert shop.answer("cancel address_change", WAITING).reason is Reason.NEEDS_JUDGEMENT


def test_someone_who_cancels_is_not_told_when_it_will_come(shop):
    reply = shop.answer("status cancel", changed(WAITING, estimated_on=ago(-4)))
    assert ("not shipped yet" in reply.text, "reach you" in reply.text) == (True, False)


def test_damaged_goods_are_not_refused_by_the_window_for_returns(shop):
    old = changed(DELIVERED, shipped_on=ago(50), delivered_on=ago(40))
    reply = shop.answer("return damaged", old)
    assert ("send it back" in reply.text, "no longer" in reply.text) == (True, False)
    assert reply.tasks == (Task("damaged"),)


def test_a_passage_that_answers_two_requests_is_quoted_once(shop):
    reply = shop.answer("question return", DELIVERED, passages=(POLICIES["return"],))
    assert (reply.text.count("Kiln Road"), "help pages" in reply.text) == (1, False)


def test_a_question_needs_no_record_and_tells_of_none(shop):
    reply = shop.answer("question", name="Ada Example", passages=(SHIPPING,))
    assert "under “Do you ship to Norway?”:\nYes, we do." in reply.text
    assert reply == shop.answer("question", DELIVERED, passages=(SHIPPING,))


def test_a_thank_you_gets_a_line_once(shop):
    assert shop.text("thanks").startswith("Hello,\n\nYou are very welcome")
    assert shop.answer("thanks", was_thanked=True).reason is Reason.ALREADY_THANKED
