import pytest

from sayso.gate import queries
from sayso.processes.courier.dispatch import open_carrier
from sayso.review.card import card_of
from tests.support.databases import each_database  # noqa: F401
from tests.support.emulators.telegram import TOKEN, numbered, paragraph, rich
from tests.support.emulators.telegram_account import OWNER

VIA = "owners-connection"


def feed(sayso, **query):
    return sayso.bot.get("/conversations", **query).json()["items"]


def reply(sayso, chat, text="It ships today.", attachments=(), **details):
    draft = {"recipient_id": chat["recipient_id"], "message_text": text, "attachments": attachments}
    return sayso.bot.post("/approvals", draft | {"details": {"after": chat["newest"]} | details})


def texts(chat):
    return [line["text"] for line in chat["messages"]]


def quoted_on(sayso, card):
    with sayso.services.database.read() as connection:
        shown = card_of(sayso.services, queries.get(connection, card["id"]))
    return "\n".join(quote.text for quote in shown.quotes)


def test_an_agent_reads_the_chat_and_its_reply_leaves_only_after_approval(sayso, telegram, courier):
    telegram.writes("Hello")
    asked = telegram.writes("Where is my parcel?", photo=[{}])
    courier.listens()

    (chat,) = feed(sayso)
    assert [line["text"] for line in chat["messages"]] == ["Hello", "[photo] Where is my parcel?"]
    card = reply(sayso, chat, reply_to=asked).json()
    courier.sends()
    assert (feed(sayso), telegram.sent) == ([], [])
    assert card["recipient_label"] == "private chat 1001: @ada, named “Ada”"
    assert quoted_on(sayso, card) == "Hello\n[photo] Where is my parcel?"

    sayso.owner.approve(card)
    courier.sends()

    assert telegram.sent == [
        {
            "chat_id": 1001,
            "text": "It ships today.",
            "reply_parameters": {"message_id": asked},
            "link_preview_options": {"is_disabled": True},
        }
    ]
    telegram.writes("Thanks")
    courier.listens()
    assert [line["author"] for line in feed(sayso)[0]["messages"]] == [
        "them",
        "them",
        "sayso",
        "them",
    ]


@pytest.mark.parametrize("is_approved", [False, True])
@pytest.mark.parametrize(
    ("by", "status", "waiting"), [(None, "superseded", 1), (OWNER, "cancelled", 0)]
)
def test_a_newer_message_or_the_owners_answer_withdraws_the_card(
    sayso, telegram, courier, is_approved, by, status, waiting
):
    telegram.writes("Where is my parcel?", via=VIA)
    courier.listens()
    card = reply(sayso, *feed(sayso)).json()
    if is_approved:
        sayso.owner.approve(card)
    telegram.writes("Never mind.", via=VIA, by=by)

    courier.sends() if is_approved else courier.listens()

    assert (sayso.owner.status(card), telegram.sent, len(feed(sayso))) == (status, [], waiting)


@pytest.mark.parametrize("order", ["before the question", "before the draft", "after the draft"])
def test_a_greeting_or_an_away_message_answers_nothing(sayso, telegram, courier, order):
    def greet_if(moment):
        if order == moment:
            telegram.writes("We are closed today.", via=VIA, by=OWNER, is_from_offline=True)
        courier.listens()

    greet_if("before the question")
    telegram.writes("Do you deliver to Leeds?", via=VIA)
    greet_if("before the draft")
    card = reply(sayso, *feed(sayso)).json()
    greet_if("after the draft")

    assert sorted(quoted_on(sayso, card).splitlines()) == [
        "Do you deliver to Leeds?",
        "[automatic] We are closed today.",
    ]
    sayso.owner.approve(card)
    courier.sends()
    assert (sayso.owner.status(card), feed(sayso)) == ("sent", [])


def test_a_bot_that_may_not_reply_gets_no_draft_until_it_may(sayso, telegram, courier):
    telegram.rights = {"can_read_messages": True}
    telegram.writes("Are you open?", via=VIA)
    courier.listens()
    (chat,) = feed(sayso)
    assert "may not reply in your business chats" in reply(sayso, chat).text
    assert sayso.owner.alerts() == ["grant_lapsed"]

    telegram.changes_rights(VIA, can_reply=True)
    courier.listens()
    assert (reply(sayso, chat).json()["status"], sayso.owner.alerts()) == ("pending", [])


class TestOnOneDatabase:
    @pytest.fixture
    def database_url(self, sqlite_url):
        """These are about Telegram."""

    def test_a_reply_to_a_chat_that_has_moved_on_is_refused(self, sayso, telegram, courier):
        first = telegram.writes("Order 1042?")
        courier.listens()
        (stale,) = feed(sayso)
        telegram.writes("Order 1043?", edits=first)
        courier.listens()
        assert reply(sayso, stale).json()["reason"] == "newer_message"

    @pytest.mark.parametrize(("by", "status"), [(None, "superseded"), (OWNER, "cancelled")])
    @pytest.mark.parametrize(
        "content",
        [rich(numbered("Red", "Blue")), {"story": {}}, {"dice": {}}, {"hologram": {}}],
        ids=lambda content: next(iter(content)),
    )
    def test_a_message_with_no_plain_text_withdraws_the_card(
        self, sayso, telegram, courier, content, by, status
    ):
        telegram.writes("Which colours are there?", via=VIA)
        courier.listens()
        card = reply(sayso, *feed(sayso)).json()
        telegram.writes(None, via=VIA, by=by, **content)
        courier.listens()
        assert sayso.owner.status(card) == status

    def test_the_feed_has_a_rich_messages_words_and_no_service_message(
        self, sayso, telegram, courier
    ):
        telegram.writes(None, **rich(paragraph("I need:"), numbered("two mugs", "a lamp")))
        telegram.writes(None, hologram={"depth": 3})
        telegram.writes(None, pinned_message={})
        courier.listens()
        assert texts(*feed(sayso)) == ["I need:\n1. two mugs\n2. a lamp", "[unknown content]"]

    @pytest.mark.parametrize("change", ["owner edits", "owner's is deleted", "old one is deleted"])
    def test_a_change_to_what_is_settled_leaves_the_card(self, sayso, telegram, courier, change):
        old = telegram.writes("Do you sell lamps?", via=VIA)
        answer = telegram.writes("Yes, we od.", via=VIA, by=OWNER)
        telegram.writes("How much is the green one?", via=VIA)
        courier.listens()
        card = reply(sayso, *feed(sayso)).json()
        if change == "owner edits":
            telegram.writes("Yes, we do.", via=VIA, by=OWNER, edits=answer)
        else:
            telegram.deletes(old if change == "old one is deleted" else answer, via=VIA)
        courier.listens()
        assert (sayso.owner.status(card), feed(sayso)) == ("pending", [])
        assert "How much is the green one?" in quoted_on(sayso, card)

    def test_a_deleted_question_withdraws_the_card_and_only_what_is_left_waits(
        self, sayso, telegram, courier
    ):
        asked = [telegram.writes(text, via=VIA) for text in ("Is it red?", "Is it big?")]
        courier.listens()
        waiting = []
        for message_id in asked:
            card = reply(sayso, *feed(sayso)).json()
            telegram.deletes(message_id, via=VIA)
            courier.listens()
            assert sayso.owner.status(card) == "superseded"
            waiting.append(len(feed(sayso)))
        assert waiting == [1, 0]

    @pytest.mark.parametrize("change", ["deletion", "edit"])
    def test_a_change_does_not_reopen_a_business_chat(self, sayso, telegram, courier, change):
        asked = telegram.writes("Is it red?", via=VIA)
        telegram.writes("And is it big?", via=VIA)
        courier.listens()
        sayso.clock.advance(hours=25)
        telegram.now = sayso.clock
        if change == "edit":
            telegram.writes("Is it green?", via=VIA, edits=asked)
        else:
            telegram.deletes(asked, 9999, via=VIA)
        courier.listens()
        refusal = reply(sayso, {"recipient_id": "business:1001", "newest": None}).json()
        assert (feed(sayso), refusal["reason"]) == ([], "chat_closed")

    def test_an_edit_that_changes_no_word_changes_nothing(self, sayso, telegram, courier):
        asked = telegram.writes("Is it red?", via=VIA)
        courier.listens()
        card = reply(sayso, *feed(sayso)).json()
        telegram.writes("Is it red?", via=VIA, edits=asked)
        courier.listens()
        assert (sayso.owner.status(card), feed(sayso)) == ("pending", [])

    def test_a_send_waits_as_long_as_telegram_asks(self, sayso, telegram, courier):
        card = sayso.owner.approve(reply(sayso, {"recipient_id": "1001", "newest": 0}).json())
        telegram.fail("throttled", method="sendMessage", times=1)
        statuses = []
        for _ in range(3):
            courier.sends()
            statuses.append(sayso.owner.status(card))
            sayso.clock.advance(seconds=20)
        assert statuses == ["approved", "approved", "sent"]

    def test_a_closed_business_chat_is_named_as_the_cause(self, sayso, telegram, courier):
        telegram.writes("Are you open?", via=VIA)
        courier.listens()
        card = sayso.owner.approve(reply(sayso, *feed(sayso)).json())
        telegram.fail("business_closed", method="sendMessage")
        courier.sends()
        record = sayso.owner.now(card)
        assert (record["status"], "Chatbots" in record["note"]) == ("failed", True)

    def test_a_refused_token_is_tried_a_few_times_in_ten_minutes(self, sayso, telegram, courier):
        card = sayso.owner.approve(reply(sayso, {"recipient_id": "1001", "newest": 0}).json())
        telegram.fail("revoked")
        for _ in range(60):
            courier.sends()
            sayso.clock.advance(seconds=10)
        assert len(telegram.requests) == 5
        assert "refuses the token" in sayso.owner.now(card)["note"]

    def test_the_same_words_for_a_newer_message_are_a_new_card(self, sayso, telegram, courier):
        cards = []
        for text in ("Hello?", f"My token is {sayso.bot.token}"):
            telegram.writes(text)
            assert open_carrier(sayso.courier_services, "shopbot").catch_up(None) is None
            assert sayso.bot.token not in str(feed(sayso))
            cards.append(reply(sayso, *feed(sayso)).json())
        sayso.run_desk()
        assert [sayso.owner.status(card) for card in cards] == ["superseded", "pending"]

    def test_a_business_reply_goes_by_the_owners_connection_for_a_day(
        self, sayso, telegram, courier
    ):
        telegram.writes("To the bot")
        telegram.writes("To the owner", via=VIA)
        telegram.writes("To a stranger", chat=7, via="strangers-connection")
        telegram.writes("Our own echo", via=VIA, by=OWNER, sender_business_bot={})
        courier.listens()
        direct, business = feed(sayso)
        assert (direct["recipient_id"], business["recipient_id"]) == ("1001", "business:1001")

        sayso.owner.approve(reply(sayso, business).json())
        courier.sends()

        assert [(m["chat_id"], m["business_connection_id"]) for m in telegram.sent] == [(1001, VIA)]
        sayso.clock.advance(hours=25)
        assert reply(sayso, business).json()["reason"] == "chat_closed"

    def test_an_update_that_comes_again_or_is_odd_costs_nothing(self, sayso, telegram, courier):
        telegram.writes("Hello\0")
        telegram.push(message={"text": "No chat"})
        unconfirmed = list(telegram.updates)
        courier.listens()
        telegram.updates = unconfirmed
        courier.listens()
        assert [line["text"] for line in feed(sayso)[0]["messages"]] == ["Hello\ufffd"]

    def test_a_reply_is_held_while_the_chat_cannot_be_read(self, sayso, telegram, courier):
        card = sayso.owner.approve(reply(sayso, {"recipient_id": "-42", "newest": 0}).json())
        telegram.fail("revoked")
        courier.sends()
        record = sayso.owner.now(card)
        assert (record["reason"], TOKEN in record["note"], telegram.sent) == ("held", False, [])
        assert "never written to this bot" in record["recipient_label"]

    @pytest.mark.parametrize("count", [1, 3])
    def test_files_and_formatting_leave_in_one_request(self, sayso, telegram, courier, count):
        files = [(f"file{n}.bin", bytes([n, 255, 13, 10])) for n in range(count)]
        digests = [sayso.bot.upload(content, name).json()["sha256"] for name, content in files]
        chat = {"recipient_id": "1001", "newest": 0}
        sayso.owner.approve(reply(sayso, chat, "<b>Here</b>", digests, formatting="html").json())
        courier.sends()

        (sent,) = telegram.sent
        assert (sent["files"], sent["text"], "HTML" in str(sent)) == (files, "<b>Here</b>", True)
        assert reply(sayso, chat, "x" * 1025, digests).status_code == 413

    def test_the_approved_text_is_one_that_telegram_leaves_alone(self, sayso, telegram, courier):
        card = reply(sayso, {"recipient_id": "1001", "newest": 0}).json()
        assert sayso.owner.decide("edit", card, {"message_text": "🎁" * 2049}).status_code == 413
        edited = sayso.owner.decide("edit", card, {"message_text": " a\tb\u202ec\r\nd\n"}).json()
        sayso.owner.approve(edited)
        courier.sends()
        assert edited["message_text"] == telegram.sent[0]["text"] == "a bc\nd"

    def test_the_feed_takes_a_grant_and_moves_on_with_its_cursor(self, sayso, telegram, courier):
        telegram.writes("One", chat=1)
        telegram.writes("Two", chat=2)
        courier.listens()
        page = sayso.bot.get("/conversations", limit=1).json()

        assert [chat["recipient_id"] for chat in feed(sayso, cursor=page["next_cursor"])] == ["2"]
        assert sayso.api("agent", "other").get("/conversations").status_code == 403

    @pytest.mark.parametrize("recipient", ["@ada", "1001/../x", "business:-5", "", "0"])
    def test_a_recipient_is_a_chats_number(self, sayso, recipient):
        refusal = reply(sayso, {"recipient_id": recipient, "newest": 0}).json()
        assert refusal["field"] == "recipient_id"
