"""A shop's playbooks with real processes and the real classifier, on Dovecot and Postfix.

Each card is approved in Telegram's emulator, and the judge is the customer's inbox.
"""

from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.chats import Chat
from tests.support.installation import ROLES, Customer, Installation
from tests.support.mailboxes import make_mailbox
from tests.support.mails import text_of
from tests.support.shop import open_shop
from tests.support.site import Site
from tests.support.waiting import eventually

QUESTION = "Hello,\n\nDo you ship to Norway?\n\nThanks,\nAda"


@pytest.fixture(scope="module")
def sayso(request, tmp_path_factory, language_model):
    folder = tmp_path_factory.mktemp("shop")
    with ExitStack() as stack:
        mailbox = stack.enter_context(closing(make_mailbox("imap", folder, request)))
        site = open_shop(Site(folder, mailbox))
        mailbox.connect(site)
        chat = stack.enter_context(closing(Chat("telegram").join(site, ["owner"])))
        installation = stack.enter_context(closing(Installation(site)))
        installation.chat = chat
        yield installation.start(*ROLES).healthy()


def reply_to(sayso, customer, question, words):
    """Approve the card that has these words, and return its text as the customer got it."""

    def is_its_post(post):
        return words in post.text and "Approve" in post.buttons

    card, had = customer.card(), len(customer.inbox())
    assert words in card["message_text"]
    (post,) = eventually(
        lambda: [each for each in sayso.chat.messages(customer.address) if is_its_post(each)]
    )
    sayso.chat.press_token(post.buttons["Approve"], post)
    (reply,) = eventually(lambda: customer.inbox()[had:], "the reply")
    assert (text_of(reply), reply["In-Reply-To"]) == (card["message_text"], question["Message-ID"])
    return text_of(reply)


def test_a_return_gets_the_owners_instructions_and_its_last_day(sayso):
    ada, delivered_on = (
        sayso.new_customer("delivered"),
        datetime.now(UTC).date() - timedelta(days=3),
    )
    sayso.site.change_record(ada.number, delivered_on=delivered_on)
    question = ada.writes(f"Hello,\n\nI would like to return order {ada.number}.\n\nAda")

    last_day = delivered_on + timedelta(days=30)
    assert f"{last_day:%B}" in reply_to(sayso, ada, question, "4 Mill Lane")


def test_a_question_gets_its_passage(sayso):
    ada = sayso.new_customer("processing")
    assert "gift" not in reply_to(sayso, ada, ada.writes(QUESTION), "Norway")


def test_a_strangers_question_is_answered_at_its_from_address_alone(sayso):
    stranger = Customer(sayso, "stranger@customer.example", "")
    third_party = Customer(sayso, "third-party@customer.example", "")
    reply_to(sayso, stranger, stranger.writes(QUESTION, Reply_To=third_party.address), "Norway")
    assert third_party.inbox() == []


def test_a_cancellation_is_promised_and_then_confirmed_once_the_record_shows_it(sayso):
    ada = sayso.new_customer("processing")
    question = ada.writes(f"Hello,\n\nPlease cancel my order {ada.number}.\n\nAda")
    assert "cancelled" not in reply_to(sayso, ada, question, "again to confirm")

    sayso.site.change_record(ada.number, status="cancelled")

    reply_to(sayso, ada, question, "cancelled")
    assert (len(ada.inbox()), sayso.owner.cards(to=ada.address)) == (2, [])
