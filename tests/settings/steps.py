"""What an owner does with the settings, and what one with the database's password could."""

import json
import re

from fastapi.testclient import TestClient

from sayso.gate.actor import Actor
from sayso.store.tables import settings
from tests.support.browser import Browser

OWNER, SAM = Actor("reviewer", "owner"), Actor("reviewer", "sam")
STATUS, RETURN, INVOICE = (
    ("desks", "main", "playbooks", name) for name in ("status", "return", "invoice")
)
GREETING = ("desks", "main", "phrases", "en", "letter.greeting")
SAVED_REPLIES = ("desks", "main", "saved_replies")


def save(sayso, values, by=OWNER):
    live = sayso.services.settings
    return live.save(by, live.current.version, values)


def write_by_hand(sayso, key, value):
    """Add a row. A key or value that is text goes in as it is."""
    key, value = (each if isinstance(each, str) else json.dumps(each) for each in (key, value))
    with sayso.site.database() as connection:
        version = len(connection.execute(settings.select()).all()) + 1
        row = {"version": version, "key": key, "value": value, "changed_by": "owner"}
        connection.execute(settings.insert().values(**row, at=sayso.clock()))
    sayso.run_server_job("settings")


def invitation_page(browser, name, accounts=("support",), nonce=None):
    nonce = nonce or nonce_on(browser)
    return browser.submit("/settings/colleagues", name=name, accounts=list(accounts), nonce=nonce)


def nonce_on(browser):
    page = browser.client.get("/settings/colleagues")
    return re.search(r'name="nonce" value="([^"]+)"', page.text)[1]


def link_on(page):
    assert page.status_code == 200, page.text
    return re.search(r"/signin/sayso_\w+", page.text)[0]


def invite(sayso, name="Anna", accounts=("support",), by="owner"):
    """Invite someone on the page, and return their browser once they have used the link."""
    return Guest(sayso, link_on(invitation_page(Browser(sayso, by), name, accounts)))


def stored_invitation(sayso):
    with sayso.site.database() as connection:
        return json.loads(connection.execute(settings.select()).first().value)


def remove(sayso, name="Anna", by="owner"):
    return Browser(sayso, by).submit("/settings/colleagues/remove", name=name)


class Guest(Browser):
    def __init__(self, sayso, link):
        self._sayso = sayso
        self.client = TestClient(
            sayso.app, sayso.services.config.server.url, headers={"Accept": "text/html"}
        )
        self.csrf = re.search(r'name="csrf" value="(\w+)"', self.client.post(link).text)[1]

    @property
    def is_signed_in(self):
        return self.client.get("/").status_code == 200
