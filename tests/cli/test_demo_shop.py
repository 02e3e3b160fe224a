"""Each mail of the demo shows what it is there for, with the model as it is shipped."""

import json
from mailbox import Maildir
from types import SimpleNamespace

import pytest

from sayso.cli.demo.shop import Shop
from sayso.config.playbooks import PLAYBOOKS
from tests.support.commands import sayso_command
from tests.support.mails import mail


@pytest.fixture(scope="module")
def mails(tmp_path_factory, language_model):
    """What `triage` says of each, by the first word of its sender's address."""
    folder = tmp_path_factory.mktemp("demo")
    (shop := Shop(folder)).open(8470)
    site = SimpleNamespace(config_file=shop.config_file)
    lines = sayso_command(site, "triage", folder / "inbox", "--json").out.splitlines()
    return {mail["sender"].partition("@")[0]: mail for mail in map(json.loads, lines)}


def test_every_playbook_writes_a_card(mails):
    assert {name for mail in mails.values() for name in mail["playbooks"]} == set(PLAYBOOKS)


def test_a_stop_offers_the_senders_orders_or_the_nearest_passages(mails):
    assert {each["request_id"] for each in mails["emma"]["guesses"]} == {"1046", "1047"}
    headings = [each["headings"] for each in mails["noel"]["guesses"][:3]]
    assert (list(map(len, headings)), ["Our wool"] in headings) == ([1, 1, 1], True)


def test_a_disputed_amount_a_stranger_and_a_pitch_get_no_card(mails):
    assert mails["ben"]["reasons"] == ["second_issue"]
    assert (mails["stranger"]["reasons"], mails["stranger"]["guesses"]) == (
        ["sender_not_authorized"],
        [],
    )
    assert (mails["growth"]["outcome"], mails["growth"]["spam"]) == ("manual_review", True)


def test_the_customers_answer_follows_the_reply_in_its_thread(tmp_path):
    shop = Shop(tmp_path)
    first = mail(sender="emma@customer.example")
    reply = mail(sender="support@shop.example", to="emma@customer.example", replying_to=first)
    Maildir(tmp_path / "sent").add(reply)

    assert not shop.answer("<another@shop.example>", "Hello?")
    assert shop.answer(reply["Message-ID"], "And when will it come?")

    (answer,) = Maildir(tmp_path / "inbox")
    assert (answer["From"], answer["Subject"]) == ("emma@customer.example", "Re: My request")
    assert answer["In-Reply-To"] == reply["Message-ID"]
    assert answer["References"].split() == [first["Message-ID"], reply["Message-ID"]]
