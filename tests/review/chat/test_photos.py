"""A customer's photos in a chat."""

import pytest

from sayso.review.chat.photos import MAX_PHOTOS
from tests.support.chats import on_one_surface
from tests.support.pictures import SECRET, bomb, opened, picture, receive_with_files, sideways_photo

PHOTO = "hole.jpg", "image/jpeg", picture()


def photos_in(chat):
    chat.settle()
    return [each for each in chat.service.photos if each.chat == chat.id_of("owner")]


def test_a_photo_follows_its_card_re_encoded_and_only_once(chat, sayso):
    others = ("b.png", "image/png", bomb()), ("terms.pdf", "application/pdf", b"%PDF")
    mail = receive_with_files(sayso, ("a.jpg", "image/jpeg", sideways_photo()), *others)
    first = chat.message("a.jpg")

    (photo,) = photos_in(chat)
    assert photo.reply_to == first.ref
    assert opened(photo.content).size == (900, 1200)
    assert SECRET not in photo.content

    chat.start()
    chat.reply("We are sorry.", "a.jpg")
    assert chat.message("We are sorry.", button="Approve")
    assert sayso.last_mail()["id"] == mail
    assert len(photos_in(chat)) == 1


def test_a_photo_that_cannot_be_posted_holds_up_no_card_and_comes_later(chat, sayso):
    chat.service.fail("outage", method=chat.service.PHOTO)
    receive_with_files(sayso, PHOTO)
    chat.settle()
    sayso.receive("Where is order 1043?", sender="ben@customer.example")

    assert chat.message("1043", button="Approve")
    assert photos_in(chat) == []
    chat.service.recover()
    chat.pass_time(minutes=2)
    assert len(photos_in(chat)) == 1


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
def test_a_slack_app_without_the_scope_for_files_goes_on_without_photos(
    chat, sayso, health_problems
):
    chat.service.fail("missing_scope", method=chat.service.PHOTO)
    receive_with_files(sayso, PHOTO)

    assert chat.message("hole.jpg")
    assert photos_in(chat) == health_problems() == []


@on_one_surface
@pytest.mark.slow
def test_a_chat_gets_only_a_mails_first_few_photos(chat, sayso):
    receive_with_files(sayso, *[PHOTO] * (MAX_PHOTOS + 1))
    assert len(photos_in(chat)) == MAX_PHOTOS
