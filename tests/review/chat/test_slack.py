import pytest
import yaml

from sayso.errors import ConfigError
from sayso.review.chat.slack import typed_text
from tests.docs.pages import blocks_of
from tests.support.waiting import eventually

in_slack = pytest.mark.parametrize("chat", ["slack"], indirect=True)


@in_slack
def test_a_redelivered_envelope_and_the_bots_own_post_are_acknowledged_and_ignored(chat):
    chat.listen()
    service, owner = chat.service, chat.id_of("owner")
    envelope = service.say(owner, owner, "Hello")
    chat.wait_until_heard()
    service.deliver(envelope)
    service.say(owner, owner, "A card", bot_id="B01")
    eventually(lambda: len(service.acknowledged) == 3)
    chat.say("/id")
    assert len(service.answers) == 2


@in_slack
@pytest.mark.parametrize("ending", ["ask_to_reconnect", "hang_up"])
def test_buttons_work_again_after_the_socket_ends(sayso, chat, ending):
    chat.listen()
    (first,) = chat.service.connections
    getattr(chat.service, ending)()

    def has_a_new_socket():
        chat.listen()
        is_new = chat.service.connections and first not in chat.service.connections
        return is_new and chat.bot.adapter._socket.is_connected()

    eventually(has_a_new_socket)
    sayso.bot.draft()
    assert "Approved" in chat.press("Approve")


@in_slack
def test_a_missing_extra_is_one_clear_line(chat, monkeypatch):
    monkeypatch.setattr("sayso.config.reviewers.find_spec", lambda _: None)
    with pytest.raises(ConfigError, match=r'install "\.\[slack]"'):
        chat.start()


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("a &lt;b&gt; &amp;amp;", "a <b> &amp;"),
        ("<mailto:a@shop.example|a@shop.example>", "a@shop.example"),
        ("<http://shop.example|shop.example>", "shop.example"),
        ("<https://shop.example/?a=1&amp;b=2>", "https://shop.example/?a=1&b=2"),
        ("<https://shop.example/t|track it>", "track it (https://shop.example/t)"),
        ("Thanks :smile: at 10:30:00", "Thanks 😄 at 10:30:00"),
    ],
)
def test_a_reply_reads_as_it_was_typed(sent, typed):
    blocks = [{"elements": [{"type": "emoji", "name": "smile", "unicode": "1f604"}]}]
    assert typed_text(sent, blocks) == typed


def test_the_manifest_asks_for_the_scope_of_each_event():
    (block,) = (each for each in blocks_of("chat.md") if "oauth_config" in each.text)
    manifest = yaml.safe_load(block.text)
    events = manifest["settings"]["event_subscriptions"]["bot_events"]
    needed = {"chat:write", *(f"{each.removeprefix('message.')}:history" for each in events)}
    assert set(manifest["oauth_config"]["scopes"]["bot"]) == needed | {"files:write"}
