"""The channel of docs/add-a-channel.md, through the checks of every other."""

import json
from typing import ClassVar

import pytest
from hypothesis import strategies as st

from tests.channels.accounts import test_conformance as conformance
from tests.support.accounts import ACCOUNTS, Account, installed
from tests.support.emulators.google_and_microsoft import Provider, Reply
from tests.support.plug_ins import checks_of, config_on, installed_from

PAGE = "add-a-channel.md"
TOKEN = "sms-secret"

globals().update(
    checks_of(conformance, without="test_only_the_courier_resolves_the_send_credential")
)


class Gateway(Provider):
    def __init__(self):
        super().__init__(account=None)
        self.messages = []

    def api(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(401, {"error_code": 1})
        if request.method == "GET":
            wanted = request.query["reference"]
            return Reply(200, [each for each in self.messages if each["reference"] == wanted])
        self.messages.append(json.loads(request.body) | {"id": f"sms-{len(self.messages)}"})
        return Reply(201, self.messages[-1])


class SmsAccount(Account):
    SEND = "POST /messages"
    REFUSAL = Reply(400, {"error_code": 2, "message": "Words of the gateway's."})
    THROTTLING = Reply(429, {"error_code": 3})
    SECRETS: ClassVar = {"SMS_TOKEN": TOKEN}
    DRAFT: ClassVar = {"recipient_id": "+15555550100"}
    CHOICES: ClassVar = {"recipient_id": st.integers(0, 99).map("+155555501{:02}".format)}

    def __init__(self):
        self.provider = Gateway()
        self.settings = config_on(PAGE)["accounts"]["texts"] | {"api_url": self.provider.url}

    def received(self):
        return [each["text"] for each in self.provider.messages]

    def moves(self):
        return [{"api_url": f"{self.provider.url}/other"}, {"from_name": "Another"}]


@pytest.fixture(scope="module", autouse=True)
def plug_in(tmp_path_factory):
    with installed_from(PAGE, tmp_path_factory.mktemp("plug-in")):
        yield


@pytest.fixture(autouse=True)
def among_the_accounts(monkeypatch):
    monkeypatch.setitem(ACCOUNTS, "sms", SmsAccount)


@pytest.fixture
def account(request):
    yield from installed("sms", request)


def test_only_the_courier_resolves_its_token(local_site):
    conformance.test_only_the_courier_resolves_the_send_credential("sms", local_site)
