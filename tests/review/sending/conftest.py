import pytest

from tests.support.browser import Browser
from tests.support.composer import Form


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


@pytest.fixture
def open_card(sayso, browser):
    """Opens the form of the one card that waits."""
    return lambda action="/send": Form(sayso, browser, f"/cards/{sayso.card()['id']}", action)


@pytest.fixture
def open_stop(sayso, browser):
    """Has a complaint about request 1042 stop, and opens its form."""

    def open_it(**fields):
        sayso.classifier.says("complaint")
        sayso.receive("Request 1042 takes far too long.", **fields)
        return Form(sayso, browser, f"/mail/{sayso.last_mail()['id']}")

    return open_it
