"""The desk changes an order on one approval, and confirms that only once the record shows it."""

from datetime import timedelta

import pytest

from sayso.desk.actions import describe
from sayso.gate.actor import CONSOLE
from sayso.gate.refusal import Refusal
from sayso.inbox import edits
from sayso.inbox.after_restore import recover
from sayso.mail.challenge_codes import CHALLENGE_CODE
from sayso.store.tables import approvals
from tests.support.acting import (
    NEW_ADDRESS,
    NUMBER,
    OTHER,
    PROVEN,
    SHOPS,
    SYSTEMS,
    MappedEndpoint,
    Shopify,
)
from tests.support.commands import sayso_command
from tests.support.emulators.google_and_microsoft import DROP, Reply
from tests.support.emulators.shopify import parcel, transaction
from tests.support.in_process import InProcess
from tests.support.mails import ADA, mail, text_of
from tests.support.shop import ABROAD, CANCEL, OWNER, asks, open_shop, open_tasks, send_card
from tests.support.site import Site

PROMISE = "again to confirm"


@pytest.fixture
def site(local_site):
    return open_shop(local_site)


@pytest.fixture
def shop(sayso, request):
    return Shopify(sayso, request)


@pytest.fixture
def mapped(sayso, request):
    return MappedEndpoint(sayso, request)


def edit(sayso, card, change):
    edited = sayso.services.decisions.edit(card["id"], OWNER, card["message_hash"], change)
    return sayso.owner.now({"id": edited.id})


def kinds_of_tasks(sayso):
    return [each.kind for each in open_tasks(sayso)]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_proven_cancellation_takes_two_approvals_and_is_confirmed_once(sayso, request, system):
    desk = system(sayso, request)
    question = desk.asks_to_cancel()
    assert (sayso.card()["account"], desk.writes) == ("shop", [])
    assert desk.carry_out()["status"] == "sent"
    assert sayso.sent() == []

    send_card(sayso)
    desk.settle(minutes=30)

    (confirmation,) = sayso.sent()
    assert "cancelled" in text_of(confirmation)
    assert PROMISE not in text_of(confirmation)
    assert confirmation["In-Reply-To"] == question["Message-ID"]
    assert (desk.writes.count("cancel"), sayso.owner.cards()) == (1, [])


def test_so_it_does_on_dovecot_and_postfix(tmp_path, server_mailbox, database_url, request):
    sayso = InProcess(open_shop(Site(tmp_path, server_mailbox, database_url)))
    request.addfinalizer(sayso.close)
    shop = Shopify(sayso, request)
    question = shop.asks_to_cancel()
    shop.carry_out()
    sayso.owner.approve(sayso.card())
    shop.settle()

    (confirmation,) = [x for x in sayso.sent() if x["In-Reply-To"] == question["Message-ID"]]
    assert ("cancelled" in text_of(confirmation), shop.writes.count("cancel")) == (True, 1)


@pytest.mark.parametrize("system", SHOPS)
def test_a_shop_refunds_with_the_cancellation_and_no_task_is_left(sayso, request, system):
    desk = system(sayso, request)
    desk.asks_to_cancel()
    assert "also refunds 59.90 EUR" in dict(describe(desk.action_of(sayso.card())))["Money"]
    desk.carry_out()
    assert ("59.90" in sayso.card()["message_text"], open_tasks(sayso)) == (True, [])


@pytest.mark.parametrize("system", [*SHOPS, MappedEndpoint])
def test_a_cancellation_that_refunds_nothing_leaves_a_task_until_the_refund(sayso, request, system):
    desk = system(sayso, request)
    desk.asks_to_cancel()
    card = edit(sayso, sayso.card(), {"refunds": "no"}) if system in SHOPS else sayso.card()
    assert "refunds nothing" in dict(describe(desk.action_of(card)))["Money"]
    desk.carry_out()
    assert "refund" not in send_card(sayso)
    assert kinds_of_tasks(sayso) == ["refund"]

    desk.carry_out(desk.refund("59.90"))

    assert ("59.90" in send_card(sayso), open_tasks(sayso), sayso.owner.cards()) == (True, [], [])


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_new_address_is_set_and_confirmed(sayso, request, system):
    desk = system(sayso, request)
    desk.asks_for_address()
    words = dict(describe(desk.action_of(sayso.card())))
    assert ("5 Mill Lane" in words["From"], "7 Elm Row" in words["To"]) == (True, True)
    desk.carry_out()
    text = send_card(sayso)
    assert ("We have changed" in text, "7 Elm Row" in text, open_tasks(sayso)) == (True, True, [])


def test_the_confirmation_states_the_address_as_the_reviewer_edited_it(sayso, shop):
    shop.asks_for_address()
    shop.carry_out(edit(sayso, sayso.card(), {"line1": "17 Elm Row"}))
    assert "17 Elm Row" in send_card(sayso)


def test_an_action_is_never_edited_as_text_nor_beyond_its_fields(sayso, mapped):
    mapped.asks_to_cancel()
    card = sayso.card()
    as_text = sayso.owner.decide("edit", card, {"message_text": f'{{"order": "{OTHER}"}}'})
    assert as_text.status_code == 400
    for change in ({"order": OTHER}, {"refunds": "true"}):
        with pytest.raises(Refusal):
            edit(sayso, card, change)
    form = edits.form_of(sayso.services, sayso.services.decisions.get(card["id"], OWNER))
    assert ([each.is_editable for each in form], sayso.card()) == ([False], card)


def test_a_customers_words_stay_one_value_of_a_mapped_call(mapped):
    address = '7 Elm Row", "order": "{order_id}, Bath BA1 2XY'
    mapped.asks_for_address(address)
    mapped.carry_out()
    assert mapped.calls == [("address_change", {"order": NUMBER, "to": address})]


def test_an_address_that_cannot_be_split_stays_a_task(sayso, shop):
    shop.asks_for_address("the 3rd house behind the church")
    assert (shop.action_cards(), kinds_of_tasks(sayso)) == ([], ["address_change"])
    assert PROMISE in sayso.card()["message_text"]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authentication_Results": "mx.example; dmarc=fail header.from=customer.example"},
        {"Authentication_Results": "mx.forger.example; dmarc=pass header.from=customer.example"},
        {"sender": "form@shop.example", "Reply_To": ADA},
    ],
)
def test_an_unproven_sender_or_a_contact_form_changes_nothing(sayso, shop, headers):
    sayso.restart(mailbox={"form_senders": ["form@shop.example"]})
    asks(sayso, "cancel", **headers)
    for card in sayso.owner.cards():
        sayso.owner.approve(card)
    shop.settle(minutes=1)
    assert (shop.writes, shop.action_cards()) == ([], [])


def test_an_order_that_was_found_by_its_sender_stays_a_task_also_in_its_thread(sayso, mapped):
    del mapped.server.orders[1]
    mapped.configure(find_by_sender=True)
    first = mapped.asks("cancel", text="Please cancel my order.")
    assert (mapped.action_cards(), kinds_of_tasks(sayso)) == ([], ["cancel"])
    send_card(sayso)

    mapped.asks("cancel", text="Do cancel it!", replying_to=first)

    assert mapped.action_cards() == []


def test_an_order_that_a_reviewer_picks_gets_the_action(sayso, mapped):
    mapped.asks("cancel", text="Please cancel my order.")
    sayso.services.stops.pick_record(sayso.last_mail()["id"], OWNER, OTHER)
    sayso.run_desk()
    assert mapped.action_of(sayso.card()).order_id == OTHER


def test_the_rest_of_the_mail_is_answered_along_with_the_confirmation(sayso, shop):
    sayso.classifier.says("address_change", "question", address=NEW_ADDRESS)
    sayso.classifier.picks(sayso.services.desks["support"], ABROAD)
    sayso.receive(f"Send order {NUMBER} to {NEW_ADDRESS}. Do you ship to Norway?", **PROVEN)
    shop.carry_out()
    text = send_card(sayso)
    shop.settle(minutes=30)
    assert ("We have changed" in text, "Norway" in text, sayso.owner.cards()) == (True, True, [])


def test_the_card_is_withdrawn_when_the_order_ships(sayso, shop):
    shop.asks_to_cancel()
    card = sayso.owner.approve(sayso.card())
    shop.server.alter(NUMBER, displayFulfillmentStatus="FULFILLED", fulfillments=[parcel("T1")])
    shop.settle()
    assert (sayso.owner.status(card), shop.writes, shop.action_cards()) == ("superseded", [], [])
    assert "It was shipped" in sayso.card()["message_text"]


def test_the_card_is_withdrawn_when_the_customer_writes_again(sayso, shop):
    first = shop.asks_to_cancel()
    card = sayso.owner.approve(sayso.card())
    shop.asks("other", text="Wait, I will keep it.", replying_to=first)
    shop.settle()
    assert (sayso.owner.status(card), shop.writes, shop.action_cards()) == ("superseded", [], [])


def test_the_card_is_made_afresh_when_the_mapping_changes(sayso, mapped):
    mapped.asks_to_cancel()
    first = sayso.card()
    mapped.actions["cancel"] |= {"refunds": True}
    mapped.configure()
    sayso.run_desk()
    assert (sayso.card()["supersedes"], mapped.action_of(sayso.card()).refunds) == (
        first["id"],
        True,
    )


def test_a_call_that_the_record_does_not_show_is_never_confirmed_or_repeated(sayso, mapped):
    mapped.lags = True
    mapped.asks_to_cancel()
    mapped.carry_out()
    assert sayso.owner.cards() == []

    mapped.settle(minutes=11)
    assert PROMISE in send_card(sayso)

    mapped.lags = False
    mapped.settle(minutes=6)
    assert ("cancelled" in send_card(sayso), mapped.writes) == (True, ["cancel"])


@pytest.mark.parametrize("end", ["rejected", "failed"])
def test_a_refused_action_stops_the_mail_and_only_a_person_has_it_proposed_again(sayso, shop, end):
    first = shop.asks_to_cancel()
    if end == "rejected":
        sayso.owner.decide("reject", sayso.card())
    else:
        shop.server.changes.refusal = "Not today."
        shop.carry_out()
    shop.settle(minutes=30)
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == ([f"action_{end}"], [])
    assert kinds_of_tasks(sayso) == ["cancel"]

    shop.asks_to_cancel(replying_to=first)
    assert shop.action_cards() == []

    sayso.owner.decide("reject", sayso.card())
    sayso.services.stops.run_again(sayso.last_mail()["id"], OWNER)
    sayso.run_desk()
    assert sayso.card()["account"] == "shop"


def test_an_expired_action_comes_back_as_an_action_even_if_it_was_edited(sayso, shop):
    shop.asks_for_address()
    edit(sayso, sayso.card(), {"line2": "Flat 2"})
    shop.settle(days=2)
    assert sayso.last_mail()["reasons"] == ["draft_expired"]
    sayso.services.stops.run_again(sayso.last_mail()["id"], OWNER)
    sayso.run_desk()
    assert sayso.card()["account"] == "shop"


@pytest.mark.parametrize("close", ["finish_task", "drop_task"])
def test_closing_its_task_withdraws_the_action(sayso, shop, close):
    shop.asks_to_cancel()
    card = sayso.owner.approve(sayso.card())
    getattr(sayso.services.stops, close)(open_tasks(sayso)[0].id, OWNER)
    shop.settle()
    assert (sayso.owner.status(card), shop.writes, shop.action_cards()) == ("superseded", [], [])
    assert len(shop.reply_cards()) == 1


def test_an_unknown_call_is_settled_by_the_record(sayso, mapped):
    mapped.endpoint.fail("POST /cancel", DROP, after_accepting=True)
    mapped.asks_to_cancel()
    record = mapped.carry_out()
    assert (record["status"], record["reason"], mapped.writes) == ("sent", "reconciled", ["cancel"])
    assert "cancelled" in send_card(sayso)


def test_an_unknown_action_holds_back_its_order_alone_through_any_account(sayso, mapped):
    mapped.actions["refund"] |= {"account": "payments"}
    accounts = dict.fromkeys(("shop", "payments"), mapped.account)
    sayso.restart(accounts=accounts, desk={"actions": mapped.actions})
    mapped.endpoint.fail("POST /cancel", Reply(500, b"Oops"))
    mapped.asks_to_cancel()
    assert mapped.carry_out()["status"] == "send_unknown"

    refund = sayso.owner.approve(mapped.refund("5"))
    sayso.run_courier_job("send payments")
    mapped.asks_to_cancel(OTHER)
    other = mapped.carry_out()
    mapped.settle(minutes=11)
    for card in mapped.reply_cards():
        sayso.owner.approve(card)
    mapped.settle()

    assert (sayso.owner.status(refund), other["status"]) == ("approved", "sent")
    assert sorted(PROMISE in text_of(each) for each in sayso.sent()) == [False, True]


def test_with_a_spreadsheet_beside_the_shop_its_orders_stay_tasks(sayso, request):
    sheet = sayso.site.settings["records"]["requests"]
    desk = MappedEndpoint(sayso, request)
    del desk.server.orders[0]
    sayso.restart(
        records=sayso.site.settings["records"] | {"sheet": sheet},
        desk={"records": ["requests", "sheet"]},
    )
    desk.asks("cancel", text=CANCEL)
    assert (desk.action_cards(), kinds_of_tasks(sayso)) == ([], ["cancel"])


def test_an_action_waits_for_a_mail_that_still_lies_unread_in_the_mailbox(sayso, shop):
    first = shop.asks_to_cancel()
    card = sayso.owner.approve(sayso.card())
    sayso.mailbox.deliver(mail("Wait, I will keep it.", replying_to=first))
    sayso.run_courier_job("send shop")
    assert (sayso.owner.status(card), shop.writes) == ("superseded", [])


def test_a_call_that_was_to_refund_and_did_not_leaves_a_task(sayso, mapped):
    mapped.actions["cancel"] |= {"refunds": True}
    mapped.configure()
    mapped.asks_to_cancel()
    mapped.carry_out()
    assert kinds_of_tasks(sayso) == ["refund"]


def test_an_endpoints_url_gets_the_order(sayso, mapped):
    mapped.account["endpoints"]["cancel"]["url"] += "/{id}"
    mapped.actions["cancel"] = {"endpoint": "cancel", "parameters": {"id": "{order_id}"}}
    mapped.configure()
    mapped.lags = True
    mapped.asks_to_cancel()
    mapped.carry_out()
    assert mapped.calls == [(f"cancel/{NUMBER}", {})]


@pytest.mark.parametrize("was", ["pending", "approved"])
def test_after_a_restore_an_action_is_asked_again_or_looked_for(sayso, shop, was):
    shop.asks_to_cancel()
    card = sayso.card() if was == "pending" else sayso.owner.approve(sayso.card())
    with sayso.services.database.write() as transaction:
        recover(transaction, sayso.services.policy, transaction.now, CONSOLE)
    shop.settle()
    assert shop.writes == []
    if was == "approved":
        assert (sayso.owner.status(card), shop.action_cards()) == ("send_unknown", [])
    else:
        assert sayso.card()["reason"] == "may_repeat"
        assert [each.action_id for each in open_tasks(sayso)] == [sayso.card()["id"]]


def test_forgetting_a_customer_erases_her_actions(sayso, shop):
    shop.asks_for_address()
    shop.carry_out()
    shop.refund("5")
    assert sayso_command(sayso.site, "forget", ADA).status == 0
    shop.settle(minutes=11)
    with sayso.services.database.read() as connection:
        stored = str(connection.execute(approvals.select()).all())
    assert [each for each in ("Elm Row", "Mill Lane", f":{NUMBER}") if each in stored] == []
    assert (sayso.owner.cards(), open_tasks(sayso)) == ([], [])


@pytest.mark.parametrize("flat", ["", "Flat 2, "])
def test_an_address_with_a_part_that_the_mapping_would_lose_stays_a_task(mapped, flat):
    parts = {"street": "{line1}", "zip": "{postcode}", "town": "{city}"}
    mapped.actions["address_change"]["arguments"] = {"order": "{order_id}"} | parts
    mapped.configure()
    mapped.lags = True
    mapped.asks_for_address(flat + NEW_ADDRESS)
    for card in mapped.action_cards():
        mapped.carry_out(card)
    sent = {"order": NUMBER, "street": "7 Elm Row", "zip": "BA1 2XY", "town": "Bath"}
    assert mapped.calls == ([] if flat else [("address_change", sent)])


def test_a_change_that_was_confirmed_by_a_code_is_answered_when_the_record_lags(sayso, mapped):
    mapped.lags = True
    asks(sayso, "cancel")
    (code,) = CHALLENGE_CODE.findall(send_card(sayso))
    sayso.receive(code, replying_to=sayso.sent()[-1])
    sayso.run_desk()
    mapped.carry_out()
    mapped.settle(minutes=11)
    assert (PROMISE in send_card(sayso), mapped.writes) == (True, ["cancel"])


def test_a_cancellation_that_refunds_also_answers_the_wish_for_the_money(sayso, shop):
    shop.asks("cancel", "refund_status", text="Please cancel order 1042 and refund me.")
    shop.carry_out()
    text = send_card(sayso)
    assert ("cancelled" in text, "59.90" in text, sayso.owner.cards()) == (True, True, [])


def test_an_action_that_comes_at_night_waits_for_its_card(sayso, shop):
    workday = f"{sayso.clock() + timedelta(days=2):%a}".lower()
    sayso.restart(working_hours={"days": {workday: "00:00-24:00"}})
    shop.asks_to_cancel()
    assert (sayso.owner.cards(), kinds_of_tasks(sayso)) == ([], ["cancel"])
    shop.settle(days=2)
    assert sayso.card()["account"] == "shop"


def test_an_order_is_not_cancelled_twice_even_if_its_task_was_dropped(sayso, mapped):
    mapped.lags = True
    mapped.asks_to_cancel()
    mapped.carry_out()
    sayso.services.stops.drop_task(open_tasks(sayso)[0].id, OWNER)
    mapped.settle(minutes=1)
    mapped.asks_to_cancel()
    assert (mapped.action_cards(), kinds_of_tasks(sayso)) == ([], ["cancel"])


def test_a_cancellation_cannot_be_made_to_refund_what_was_paid_outside_the_shop(sayso, shop):
    by_transfer = transaction("SALE", "59.9", manualPaymentGateway=True)
    shop.server.alter(NUMBER, transactions=[by_transfer])
    shop.asks_to_cancel()
    assert "paid outside the shop" in sayso.card()["message_text"]
    with pytest.raises(Refusal):
        edit(sayso, sayso.card(), {"refunds": "yes"})
    shop.carry_out()
    assert (shop.writes, kinds_of_tasks(sayso)) == (["cancel"], ["refund"])


def test_a_shop_is_asked_for_prices_and_payments_only_where_a_desk_acts(sayso, shop):
    def sale():
        (record,) = sayso.services.desks["support"].sources.records_with(NUMBER)
        return record.sale

    assert str(sale().refundable) == "59.90 EUR"
    shop.configure(actions=None)
    assert sale() is None
