"""An idempotency key stands for one request."""

import pytest

OTHER_REQUESTS = [
    {"message_text": "It leaves"},
    {"subject": "Your refund"},
    {"recipient_id": "ben@customer.example"},
    {"details": {"bcc": ["ben@customer.example"]}},
    {"attachments": ["0" * 64]},
    {"account": "another"},
]


@pytest.mark.parametrize("is_stored_with_a_hash", [True, False])
def test_a_key_gives_the_first_record_to_the_same_request_and_409_to_any_other(
    sayso, is_stored_with_a_hash
):
    first = sayso.owner.approve(sayso.bot.draft(key="parcel-7"))
    sayso.run_until_idle()
    if not is_stored_with_a_hash:
        sayso.site.tamper("UPDATE request_keys SET request_hash = NULL")

    for change in OTHER_REQUESTS:
        response = sayso.bot.propose("parcel-7", **change)
        assert (response.status_code, response.json()["reason"]) == (409, "key_reused"), change
    again = sayso.bot.draft(key="parcel-7")

    assert (again["id"], again["status"]) == (first["id"], "sent")
    assert (sayso.owner.cards(), len(sayso.sent())) == ([], 1)


def test_the_request_counts_as_it_was_sent_whatever_has_changed_since(sayso):
    details = {"cc": ["ben@customer.example"], "bcc": ["kim@shop.example"]}
    first = sayso.bot.draft(key="k", details=details)
    sayso.owner.decide("edit", first, {"message_text": "It leaves tomorrow."})
    sayso.restart(mailbox={"signature": "Yours, the new shop"})

    reordered = dict(reversed(details.items()))
    assert sayso.bot.draft(key="k", details=reordered, callback_url=None)["id"] == first["id"]


def test_a_key_that_joined_a_pending_twin_is_bound_as_well(sayso):
    assert sayso.bot.draft(key="one")["id"] == sayso.bot.draft(key="two")["id"]
    assert sayso.bot.propose("two", message_text="Another").status_code == 409
