"""A mail's recipients and subject are edited by field, and checked as a new draft's are."""

import pytest

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import edits
from sayso.review.card import card_of
from tests.support.mails import ADA, text_of

BEN, EVE = "ben@customer.example", "eve@elsewhere.example"


def stored(sayso, record):
    with sayso.services.database.read() as connection:
        return queries.get(connection, record["id"])


def edit(sayso, record, **fields):
    owner = Actor("reviewer", "owner")
    return sayso.services.decisions.edit(record["id"], owner, record["message_hash"], fields)


def refusal(sayso, record, **fields):
    with pytest.raises(Refusal) as raised:
        edit(sayso, record, **fields)
    assert sayso.owner.status(record) == "pending"
    return str(raised.value)


def test_an_edited_mail_is_a_new_card_and_goes_where_it_says(sayso):
    record = sayso.bot.draft()
    cc = '"Lee, Cy" <cy@customer.example>; di@customer.example ed@customer.example,'
    new, old = edit(sayso, record, to=f" Ben <{BEN}>", cc=cc, subject="Hi"), stored(sayso, record)

    assert (old.status, new.status, new.recipient_label) == ("superseded", "pending", BEN)
    assert new.thread_key != old.thread_key
    assert f"first message to {BEN}" in str(card_of(sayso.services, new).warnings)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    (sent,) = sayso.sent(BEN)
    assert sent["Cc"] == "cy@customer.example, di@customer.example, ed@customer.example"
    assert (sent["Subject"], text_of(sent)) == ("Hi", record["message_text"])
    assert sayso.sent(ADA) == []


def test_a_form_that_is_sent_back_untouched_gives_the_same_draft(sayso):
    sayso.receive()
    card = sayso.card()
    form = edits.form_of(sayso.services, stored(sayso, card))
    typed = {each.name: each.value.replace("\n", "\r\n") for each in form}
    assert list(typed) == ["to", "cc", "bcc", "subject", "message_text"]
    assert edit(sayso, card, **typed).message_hash == card["message_hash"]


def test_a_mistake_is_named_and_the_card_stays(sayso):
    sayso.restart(agents={"bot": {"recipients": ["*@customer.example"]}})
    record = sayso.bot.draft()
    mistakes = [
        ({"to": ""}, "exactly one"),
        ({"to": f"{ADA}, {BEN}"}, "under Cc"),
        ({"cc": "ben"}, "'ben' under Cc is no mail address"),
        ({"bcc": EVE}, f"may not write to {EVE}"),
        ({"subject": f"Hi\nBcc: {EVE}"}, "line break"),
        ({"message_text": " "}, "no text"),
        ({"from_address": EVE}, "no field from_address"),
    ]
    for fields, words in mistakes:
        assert words in refusal(sayso, record, **fields)


@pytest.mark.parametrize("field", ["to", "cc", "bcc"])
def test_a_records_facts_reach_only_its_contacts(sayso, field):
    sayso.receive()
    assert "goes only to its contacts" in refusal(sayso, sayso.card(), **{field: EVE})


def test_a_desks_reply_can_be_copied_to_another_contact(sayso):
    sayso.site.change_record("1042", email=f"{ADA}; {BEN}")
    sayso.receive()
    edit(sayso, sayso.card(), cc=BEN)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    assert [each["Cc"] for each in sayso.sent()] == [BEN]


def test_an_edited_subject_outlives_its_card(sayso):
    sayso.receive()
    edit(sayso, sayso.card(), subject="Your passport")
    sayso.pass_time(minutes=31)
    sayso.owner.post("/inbound/draft-again")
    sayso.run_desk()
    assert sayso.card()["subject"] == "Your passport"
