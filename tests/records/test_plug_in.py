"""The source of docs/add-a-record-source.md, through the checks of every other."""

import sys
from contextlib import closing

import pytest

from sayso import plugins
from sayso.errors import SaysoError
from tests.records import test_conformance as conformance
from tests.support.emulators.json_api import SECRET, JsonApi, Order
from tests.support.in_process import InProcess
from tests.support.plug_ins import checks_of, config_on, installed_from
from tests.support.record_sources import Api

PAGE = "add-a-record-source.md"

globals().update(checks_of(conformance, without="test_every_installed_kind_is_put_through_this"))


class Acme(Api):
    kind, emulator = "acme", JsonApi

    def keys_for(self, url):
        return config_on(PAGE)["records"]["orders"] | {"url": url, "token": SECRET}


@pytest.fixture(scope="module", autouse=True)
def plug_in(tmp_path_factory):
    with installed_from(PAGE, tmp_path_factory.mktemp("plug-in")):
        yield


@pytest.fixture
def system(request):
    system = Acme(request)
    system.hold(conformance.ORDER, conformance.OTHER)
    return system


def test_a_desk_answers_from_it(system, site):
    system.hold(Order("1042", status="packed"))
    site.configure(records={"requests": system.keys})
    with closing(InProcess(site)) as sayso:
        sayso.receive()
        assert "packed" in sayso.card()["message_text"]


def test_a_plug_in_that_lacks_a_dependency_is_named_with_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "sayso_acme", raising=False)
    monkeypatch.setitem(sys.modules, "httpx2", None)
    with pytest.raises(SaysoError, match=r"'acme' cannot be loaded.*httpx2.*Install"):
        plugins.load(plugins.RECORDS, "acme")
