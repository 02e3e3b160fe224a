"""Plug-ins and programs that were written from the manual of release 3a70856 still work."""

from contextlib import closing
from pathlib import Path

import pytest

from tests.channels.accounts.test_plug_in import SmsAccount
from tests.support.accounts import TEXT
from tests.support.emulators.json_api import SECRET, JsonApi, Order
from tests.support.in_process import InProcess
from tests.support.plug_ins import config_on, installed_from
from tests.support.record_sources import Api

PLUG_INS = Path(__file__).parent / "plug_ins"


@pytest.mark.parametrize("statement", (PLUG_INS / "imports.txt").read_text().splitlines())
def test_an_import_that_the_manual_showed_works(statement):
    exec(statement, {})


@pytest.fixture
def sms(site, tmp_path_factory):
    page = PLUG_INS / "channel.md"
    with installed_from(page, tmp_path_factory.mktemp("plug-in")), closing(SmsAccount()) as account:
        account.settings = config_on(page)["accounts"]["texts"] | {"api_url": account.provider.url}
        account.add_to(site)
        with closing(InProcess(site)) as sayso:
            account.start(sayso)
            yield account


def test_the_channel_sends_an_approved_message_once(sms):
    sms.carrier.check()
    record = sms.after(sms.send(), days=1)
    assert (record["status"], sms.received(), sms.send_requests) == ("sent", [TEXT], 1)


def test_the_channel_tells_a_refusal_from_a_lost_confirmation(sms):
    sms.refuse_next()
    assert sms.send()["status"] == "failed"

    sms.lose_next_confirmation()
    record = sms.send()
    assert record["status"] == "send_unknown"
    assert (sms.after(record, minutes=1)["status"], sms.received()) == ("sent", [TEXT])


class Acme(Api):
    kind, emulator = "acme", JsonApi

    def keys_for(self, url):
        settings = config_on(PLUG_INS / "record-source.md")["records"]["orders"]
        return settings | {"url": url, "token": SECRET}


def test_a_desk_answers_from_the_record_source(request, site, tmp_path_factory):
    with installed_from(PLUG_INS / "record-source.md", tmp_path_factory.mktemp("plug-in")):
        system = Acme(request)
        system.hold(Order("1042", status="packed"))
        site.configure(records={"requests": system.keys})
        with closing(InProcess(site)) as sayso:
            assert "packed" in sayso.sent_reply().get_body().get_content()
