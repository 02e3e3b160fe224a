import pytest

from sayso.channels.slack.draft import MAX_TEXT
from sayso.channels.slack.send import _metadata_of
from sayso.errors import SaysoError
from tests.support.accounts import installed
from tests.support.emulators.google_and_microsoft import DROP, Reply
from tests.support.emulators.slack_posting import LOOKUP_TOKEN, error

LOUD = "*Hi* <!channel> & <@U0ADA|ada>, see <https://other.example|shop.example>"


@pytest.fixture
def slack(request):
    yield from installed("slack", request)


def test_text_stays_text(slack):
    record = slack.send(message_text=LOUD)
    (posted,) = slack.provider.messages
    assert posted["text"] == LOUD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    switches = ("mrkdwn", "link_names", "unfurl_links", "unfurl_media")
    assert [posted[each] for each in switches] == [False] * 4
    assert ("Mentions" in slack.shown(record), slack.shown(record)["Link previews"]) == (
        False,
        "Off",
    )


def test_markup_and_previews_must_be_asked_for_and_are_on_the_card(slack):
    shown = slack.shown(slack.send(message_text=LOUD, details={"format": "mrkdwn", "unfurl": True}))
    assert (shown["Mentions"], shown["Link previews"]) == ("@channel, @U0ADA", "On")
    (posted,) = slack.provider.messages
    assert (posted["text"], posted["mrkdwn"], posted["unfurl_links"]) == (LOUD, True, True)


def test_what_slack_cannot_take_as_it_is_is_refused(slack, sayso):
    file = sayso.bot.upload(b"terms").json()["sha256"]
    mistakes = [
        *(("recipient_id", {"recipient_id": each}) for each in ("#general", "C0A\n", "U0ADA")),
        ("subject", {"subject": "Hello"}),
        ("attachments", {"attachments": [file]}),
        ("details.thread_ts", {"details": {"thread_ts": 1800000000.0001}}),
        ("details.api_url", {"details": {"api_url": slack.provider.url}}),
        ("message_text", {"message_text": "&" * (MAX_TEXT // 2)}),
    ]
    for field, mistake in mistakes:
        assert slack.propose(**mistake).json()["field"] == field
    record = slack.draft(message_text="x" * MAX_TEXT)
    too_long = {"message_text": "x" * (MAX_TEXT + 1)}
    assert sayso.owner.decide("edit", record, too_long).status_code == 413
    slack.after(sayso.owner.approve(record))
    assert slack.received() == ["x" * MAX_TEXT]


@pytest.mark.parametrize("may_read_threads", [True, False])
def test_a_reply_to_no_thread_is_not_put_before_the_whole_channel(slack, may_read_threads):
    slack.provider.bots_may_read_threads = may_read_threads
    first = slack.provider.add_message("C0GENERAL", "U0ADA", "A question")
    reply = slack.provider.add_message("C0GENERAL", "U0BEN", "Mine too", thread_ts=first["ts"])
    for thread in ("1800000000.999999", reply["ts"]):
        assert slack.send(details={"thread_ts": thread})["status"] == "failed"
    assert slack.send_requests == 0


def test_a_reply_leaves_where_a_bot_may_not_read_threads(slack):
    slack.provider.bots_may_read_threads = False
    thread = slack.provider.add_message("C0GENERAL", "U0ADA", "A question")["ts"]
    slack.provider.add_message("C0GENERAL", "U0BEN", "Something else")
    assert slack.send(details={"thread_ts": thread})["status"] == "sent"
    assert slack.provider.messages[-1]["thread_ts"] == thread


def test_a_revoked_token_is_tried_a_few_times_in_ten_minutes(slack):
    slack.carrier.check()
    slack.provider.fail("", error("token_revoked"), times=1000)
    before = slack.provider.count("")
    records = [slack.send(message_text=f"Number {number}") for number in range(3)]
    for _ in range(30):
        assert slack.after(records[0], seconds=20)["status"] == "approved"
    assert slack.provider.count("") - before <= 6


def test_an_unconfirmed_reply_is_found_on_a_later_page_of_its_thread(slack):
    thread = slack.provider.add_message("C0GENERAL", "U0ADA", "A question")["ts"]
    slack.provider.page_size = 1
    slack.provider.fail(slack.SEND, error("fatal_error"), after_accepting=True)
    record = slack.send(details={"thread_ts": thread})
    assert record["status"] == "send_unknown"

    slack.provider.fail("conversations.history", error("Words of Slack's."))
    assert slack.after(record)["status"] == "send_unknown"
    posted = slack.provider.messages[-1]
    assert slack.after(record, seconds=5)["provider_message_id"] == posted["ts"]
    assert posted["thread_ts"] == thread


def test_another_apps_copy_of_the_metadata_proves_nothing(slack):
    slack.lose_next_request()
    record = slack.send()
    copy = {"text": record["message_text"], "metadata": _metadata_of(record["id"])}
    slack.provider.add_message("C0GENERAL", "U0OTHER", **copy)
    assert slack.after(record, minutes=1)["status"] == "send_unknown"


def test_an_answer_that_is_not_slacks_own_proves_nothing(slack, sayso):
    for answer in (Reply(429, b"Slow down"), Reply(200, {"ok": True}), error("newly_invented")):
        slack.provider.fail(slack.SEND, answer)
        record = slack.send()
        assert (record["status"], "invented" in record["note"]) == ("send_unknown", False)
        sayso.owner.decide("resolve", record, {"was_sent": True})


def test_a_pause_that_slack_asks_for_is_kept(slack):
    slack.provider.fail(slack.SEND, error("ratelimited", 429, {"Retry-After": 60}))
    record = slack.send()
    assert (slack.after(record, seconds=30)["status"], slack.send_requests) == ("approved", 1)
    assert slack.after(record, seconds=31)["status"] == "sent"


def test_another_apps_token_posts_nothing(slack):
    slack.provider.signed_in_as = "U0OTHER"
    with pytest.raises(SaysoError, match="that of U0OTHER"):
        slack.carrier.check()
    assert (slack.send()["status"], slack.send_requests) == ("approved", 0)


def test_the_label_comes_from_slack_or_else_from_the_config(slack):
    def label(channel, text="Hello"):
        return slack.draft(recipient_id=channel, message_text=text)["recipient_label"]

    slack.configure(lookup_token=LOOKUP_TOKEN, names={"C0GENERAL": "#everyone"})
    assert label("C0GENERAL") == "Slack channel #general (C0GENERAL)"
    assert label("D0ADA") == "Slack direct message with U0ADA (D0ADA)"
    assert "private channel #deals, shared with another organisation" in label("C0PARTNER")
    assert label("C0NOWHERE") == "Slack channel C0NOWHERE"
    slack.provider.fail("conversations.info", DROP)
    assert label("C0GENERAL", "Again") == "Slack channel #everyone (C0GENERAL)"
