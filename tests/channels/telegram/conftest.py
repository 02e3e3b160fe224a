from contextlib import closing

import pytest

from sayso.processes.courier.dispatch import Dispatcher, open_carrier
from tests.support.emulators.telegram import TOKEN
from tests.support.emulators.telegram_account import OWNER, TelegramAccountEmulator
from tests.support.site import Site


@pytest.fixture
def telegram():
    with closing(TelegramAccountEmulator()) as emulator:
        yield emulator


@pytest.fixture
def site(tmp_path, mailbox, database_url, telegram):
    site = Site(tmp_path, mailbox, database_url)
    site.set_secrets({"SHOP_BOT": TOKEN})
    account = {"kind": "telegram", "token": "${SHOP_BOT}", "api_url": telegram.url}
    site.configure(
        accounts={"shopbot": account | {"business_owner_id": OWNER}},
        agents={"bot": {"accounts": ["shopbot"], "conversations": ["shopbot"]}},
    )
    return site


class Courier:
    def __init__(self, sayso):
        self._sayso = sayso
        self._carrier = open_carrier(sayso.courier_services, "shopbot")

    def listens(self):
        assert self._carrier.catch_up(None) is None
        self._sayso.run_desk()

    def sends(self):
        Dispatcher(
            self._sayso.courier_services, self._sayso.claims, "shopbot", self._carrier
        ).send_next()


@pytest.fixture
def courier(sayso):
    return Courier(sayso)
