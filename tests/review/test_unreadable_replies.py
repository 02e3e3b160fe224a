"""What a reviewer sends that is not plain text, and a bot whose token is refused."""

import pytest

from tests.support.emulators.telegram import numbered, rich


def reply_with(chat, card, text, where="owner", **content):
    chat.listen()
    chat.service.say(chat.id_of("owner"), chat.id_of(where), text, card, **content)
    chat.wait_until_heard()


@pytest.mark.parametrize("where", ["owner", "group"])
@pytest.mark.parametrize(
    ("chat", "text", "content"),
    [
        ("telegram", None, rich(numbered("Unpack it", "Plug it in"))),
        ("telegram", None, {"photo": [], "caption": "Send this too"}),
        ("slack", "Send this too", {"subtype": "file_share"}),
    ],
    indirect=["chat"],
)
def test_a_reply_that_is_not_plain_text_changes_nothing_and_is_answered(
    sayso, chat, text, content, where
):
    chat.start(group=True)
    draft = sayso.bot.draft()
    reply_with(chat, chat.message(chat=where), text, where, **content)
    assert ["only plain text" in each for each in chat.service.answers] == [True]
    assert sayso.owner.status(draft) == "pending"


@pytest.mark.parametrize("chat", ["telegram"], indirect=True)
def test_a_groups_own_pictures_and_a_pin_get_no_answer(sayso, chat):
    chat.start(group=True)
    chat.service.say(chat.id_of("owner"), chat.id_of("owner"), None, pinned_message={})
    reply_with(chat, None, None, "group", photo=[])
    assert chat.service.answers == []


def test_a_refused_token_is_not_tried_at_every_round(chat, troubles):
    chat.service.fail("revoked")
    before = len(chat.service.requests)
    for _ in range(20):
        chat.bot.listen()
    assert len(chat.service.requests) - before == 3
    assert "refuses the token" in str(troubles())
