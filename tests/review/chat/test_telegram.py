import pytest

from sayso.errors import ConfigError
from sayso.processes.server.api.telegram import PATH

pytestmark = pytest.mark.parametrize("chat", ["telegram"], indirect=True)

WEBHOOK = {"webhook_url": f"https://sayso.shop.example{PATH}", "webhook_secret": "s" * 20}


def test_a_webhook_takes_updates_only_with_its_secret(sayso, chat):
    chat.start(**WEBHOOK).bot.listen()
    draft, card = sayso.bot.draft(), chat.message()
    update = chat.service.press(chat.id_of("owner"), card, card.buttons["Approve"])

    def post(secret, **body):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
        return sayso.client.post(PATH, headers=headers, **body).status_code

    secret = chat.service.webhook["secret_token"]
    assert [post("", json=update), post("x" * 20, json=update)] == [401, 401]
    assert [post(secret, content="{"), post(secret, json={"message": 1})] == [400, 200]
    assert sayso.owner.status(draft) == "pending"
    assert post(secret, json=update) == 200
    assert sayso.owner.status(draft) == "approved"


def test_a_webhook_without_a_secret_is_refused(chat):
    with pytest.raises(ConfigError, match="webhook_secret"):
        chat.start(webhook_url=WEBHOOK["webhook_url"])


def test_polling_takes_over_from_a_webhook(sayso, chat):
    chat.start(**WEBHOOK).bot.listen()
    chat.start()
    sayso.bot.draft()
    assert "Approved" in chat.press("Approve")
    assert sayso.client.post(PATH, json={}).status_code == 404


def test_an_update_that_comes_again_after_a_restart_changes_nothing(sayso, chat):
    sayso.bot.draft()
    chat.reply("A new text")
    chat.start(redeliver=True).wait_until_heard()
    assert "cannot be edited" in chat.service.answers[-1]
    assert len(chat.messages()) == 2


def test_a_card_stays_pressable_when_a_press_was_lost_in_downtime(sayso, chat):
    draft, card = sayso.bot.draft(), chat.message()
    chat.service.press(chat.id_of("owner"), card, card.buttons["Approve"])
    sayso.clock.advance(minutes=5)
    chat.start().listen()
    assert sayso.owner.status(draft) == "pending"
    chat.service.fail("too_old", method="answerCallbackQuery")
    chat.press("Approve")
    assert sayso.owner.status(draft) == "approved"


@pytest.mark.parametrize("text", ["Short", "Some more.\n" * 500], ids=["whole", "in parts"])
def test_a_card_that_telegram_changed_has_no_approve(sayso, chat, text):
    chat.service.fail("altered", method="sendMessage", times=1)
    sayso.bot.draft(message_text=text)
    assert list(chat.message("only be approved in the browser").buttons) == ["Edit", "Reject"]


def test_a_moved_group_and_a_second_poller_are_named(sayso, chat, health_problems):
    chat.start(group=True)
    chat.service.fail("migrated", chat=chat.id_of("group"))
    chat.service.fail("second_poller", method="getUpdates")
    sayso.bot.draft()
    chat.settle()
    chat.listen()
    assert "`telegram.group_id` to -1009000000009" in str(health_problems())
    assert "Another program polls" in str(health_problems())


def test_a_webhook_is_taken_under_the_name_that_its_proxy_passes_on(sayso, chat):
    chat.start(**WEBHOOK).bot.listen()
    draft, card = sayso.bot.draft(), chat.message()
    update = chat.service.press(chat.id_of("owner"), card, card.buttons["Approve"])
    secret = {"X-Telegram-Bot-Api-Secret-Token": chat.service.webhook["secret_token"]}
    host = {"Host": "sayso.shop.example"}

    response = sayso.client.post(PATH, headers=secret | host, json=update)

    assert (response.status_code, sayso.owner.status(draft)) == (200, "approved")
