"""A shop as the source, and the credential that changes its orders."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from sayso.channels.shopify import SCOPES
from sayso.cli.checks import run_checks
from sayso.cli.hosting.env_files import write_env_files
from sayso.cli.wizard import mailbox
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.supervisor import environments
from sayso.roles import Role
from tests.cli.wizard.newcomer import UNTESTED
from tests.support.emulators import shopify, woocommerce
from tests.support.emulators.json_api import SECRET, Order
from tests.support.emulators.shop import WRITE_SECRET

REST = ("--no-telegram", "--from-name", "", "--hours", "always", "--llm", "no")
TESTED = (*UNTESTED[:-1], *REST)


@pytest.fixture(autouse=True)
def _a_mailbox_that_is_not_tried(monkeypatch):
    questions = mailbox.MailboxQuestions
    monkeypatch.setattr(questions, "_ask_for_trust", lambda *_: None)
    monkeypatch.setattr(questions, "_try_signing_in", lambda *_: None)
    monkeypatch.setattr(questions, "_found_authserv_id", lambda *_: None)
    monkeypatch.setattr(mailbox.discovery, "first_with_tls", lambda *_: None)


@pytest.fixture(params=["shopify", "woocommerce"])
def shop(request):
    is_shopify = request.param == "shopify"
    with closing(shopify.Shopify() if is_shopify else woocommerce.WooCommerce()) as server:
        server.orders = [Order("1042")]
        if is_shopify:
            site, needs = ("--shop", "the-shop", "--shop-api-url", server.url), SCOPES[0]
            reads, writes = shopify.CLIENT_ID, shopify.WRITE_CLIENT_ID
        else:
            site, needs = ("--shop", server.url), "Read/Write"
            reads, writes = woocommerce.KEY, woocommerce.WRITE_KEY
        flags = ("--records", request.param, *site, "--shop-key", reads)
        yield SimpleNamespace(server=server, flags=flags, needs=needs, reads=reads, writes=writes)


def script(newcomer, shop, *flags, write_secret=WRITE_SECRET):
    reading = ("--shop-secret-file", newcomer.has("read.txt", SECRET))
    writing = ("--shop-write-secret-file", newcomer.has("write.txt", write_secret))
    return newcomer.scripts(*TESTED, *shop.flags, *reading, *writing, *flags)


def doctor(newcomer, part):
    return " ".join(str(each) for each in run_checks(newcomer.config_file) if part in str(each))


@pytest.fixture(autouse=True)
def _no_model(monkeypatch):
    monkeypatch.setattr(LocalClassifier, "load", lambda **_: SimpleNamespace(classify=str))


def test_actions_are_off_until_asked_for_and_the_scopes_are_named(newcomer, shop):
    result = script(newcomer, shop)
    assert (result.status, shop.needs in result.said) == (0, True)
    assert (newcomer.config().accounts, newcomer.config().desks["main"].actions) == ({}, None)
    assert WRITE_SECRET not in (newcomer.folder / ".env").read_text()
    assert shop.needs in doctor(newcomer, "Actions are off")


def test_only_the_courier_gets_the_write_credential(newcomer, shop, monkeypatch):
    assert script(newcomer, shop, "--actions", "--shop-write-key", shop.writes).status == 0
    assert newcomer.config().desks["main"].actions.account == "shop"
    assert WRITE_SECRET not in newcomer.config_file.read_text()
    assert shop.needs in doctor(newcomer, "ok    account shop")
    assert shop.server.writes == []

    monkeypatch.setenv("SHOP_WRITE_SECRET", WRITE_SECRET)
    given = environments(newcomer.config_file)
    assert [role for role in given if WRITE_SECRET in given[role].values()] == [Role.COURIER]
    files = write_env_files(newcomer.config_file)
    assert [file.name for file in files if WRITE_SECRET in file.read_text()] == ["courier.env"]
    assert WRITE_SECRET not in map(secret_in, vars(newcomer.config().accounts["shop"]).values())


def secret_in(value):
    return value.get_secret_value() if hasattr(value, "get_secret_value") else value


def test_the_credential_that_reads_is_refused_for_writing(newcomer, shop):
    flags = ("--actions", "--shop-write-key", shop.reads)
    result = script(newcomer, shop, *flags, write_secret=SECRET)
    assert (result.status, "could change orders unasked" in result.said) == (2, True)
    assert not newcomer.config_file.exists()


def test_a_person_can_mend_a_wrong_secret_or_leave_actions_off(newcomer, shop):
    wrong = ("yes", shop.writes, "wrong")
    result = newcomer.types("password", SECRET, *wrong, "yes", "", "", flags=(*TESTED, *shop.flags))
    assert (result.status, "Actions are off" in result.said) == (0, True)
    assert "SHOP_WRITE" not in (newcomer.folder / ".env").read_text()


@pytest.mark.parametrize("shop", ["shopify"], indirect=True)
def test_doctor_names_a_scope_that_the_app_has_lost(newcomer, shop):
    script(newcomer, shop, "--actions", "--shop-write-key", shop.writes)
    shop.server.write_scopes.remove("write_orders")
    assert "write_orders" in doctor(newcomer, "FAIL  account shop")


def test_a_wrong_address_of_the_shop_is_asked_for_again_before_any_key(newcomer):
    answers = ("password", "shop.example", "https://shop.example", "ck_reads", "secret", "")
    result = newcomer.types(*answers, flags=(*UNTESTED, *REST, "--records", "woocommerce"))
    assert "Write a whole address" in result.said
    assert newcomer.records.url == "https://shop.example"


def test_with_a_spreadsheet_a_cancellation_stays_a_task(newcomer):
    flags = ("--records", newcomer.has(), "--playbooks", "cancel", "--no-actions")
    said = newcomer.scripts(*UNTESTED, *flags).said
    assert ("is a task for you" in said, SCOPES[0] in said) == (True, True)
