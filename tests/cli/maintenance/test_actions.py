"""Backups, `sayso forget` and retention, on tool calls, changes to orders and mailed codes."""

import json

import pytest

from sayso.cli.maintenance.forget import forget
from sayso.gate.outcome import Sent
from sayso.mail.challenge_codes import codes_in
from sayso.processes.server.jobs.retention import erase_old_text
from sayso.store.tables import metadata
from tests.cli.maintenance.steps import back_up, go_back_to
from tests.gate.test_claims import claimed
from tests.support.acting import NEW_ADDRESS, Shopify
from tests.support.billing import ORDER
from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import ADA
from tests.support.shop import asks, open_shop, send_card

AFTER_AN_ESCAPE = {"note": f"Write to\n{ADA}"}


@pytest.fixture
def site(site):
    return open_shop(site)


def tables_with(sayso, *words):
    with sayso.services.database.read() as connection:
        rows = {name: connection.execute(x.select()).all() for name, x in metadata.tables.items()}
    texts = {name: str([tuple(row) for row in each]) for name, each in rows.items()}
    return [(name, word) for name, text in texts.items() for word in words if word in text]


def test_a_restore_keeps_results_claims_and_tools_and_doubts_a_renewal(sayso, billing):
    done = billing.call()
    old = billing.propose("refund", ORDER | {"amount": 3}, agent_reason="It broke").json()
    sayso.pass_time(minutes=31)
    backup = back_up(sayso)
    billing.after(sayso.owner.approve(sayso.owner.decide("renew", old).json()))

    go_back_to(sayso, backup)

    assert sayso.owner.now(done) == done
    again = sayso.owner.decide("renew", old).json()
    assert (again["agent_reason"], again["reason"]) == ("It broke", "may_repeat")
    assert billing.propose().status_code == 201


def test_an_address_is_found_in_a_calls_arguments(sayso, billing):
    billing.draft("refund", ORDER | AFTER_AN_ESCAPE)
    forget(sayso.services, ADA)
    assert tables_with(sayso, ADA) == []


def test_an_address_is_found_in_json_that_a_result_holds_as_text(sayso):
    _, claim = claimed(sayso, recipient_id="ben@customer.example")
    sayso.claims.record(claim, Sent("1", result={"text": json.dumps(AFTER_AN_ESCAPE)}))
    forget(sayso.services, ADA)
    assert tables_with(sayso, ADA) == []


@pytest.mark.parametrize("by", ["forget", "retention"])
def test_nothing_is_left_of_a_change_of_address_or_of_its_code(sayso, request, by):
    shop = Shopify(sayso, request)
    text = f"Please send order 1042 to {NEW_ADDRESS}"
    asks(sayso, "address_change", text=text, found={"address": NEW_ADDRESS})
    (code,) = codes_in(send_card(sayso))
    sayso.receive(code, replying_to=sayso.sent()[-1])
    assert shop.carry_out()["status"] == "sent"
    send_card(sayso)
    traces = (code, "Elm Row", "Mill Lane")
    assert tables_with(sayso, *traces)

    if by == "forget":
        forget(sayso.services, ADA)
    else:
        sayso.restart(retention={"erase_after_days": 1})
        sayso.clock.advance(days=2)
        erase_old_text(sayso.services)

    assert tables_with(sayso, *traces) == []
