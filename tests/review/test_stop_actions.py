"""The API, the pages, the chats and the terminal all follow the table of actions on a stop."""

import re
from contextlib import closing
from datetime import timedelta

import lxml.html
import pytest

from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.review.situation import situation_of
from sayso.review.stop_actions import (
    ACTIONS,
    Argument,
    ChatButton,
    PageButton,
    TerminalWord,
    offers_of,
)
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command

OWNER = Actor("reviewer", "owner")
NUMBER = "3000"

# By the name in its chat token: its route, its terminal word, a state in which it is offered, and
# what it writes to the audit log. Posted buttons and users' scripts depend on the first three.
EXPECTED = {
    "CHOOSE": ("choose", "guess 1", "guessed", "mail.overruled"),
    "CLOSE": ("close", "close", "thanked", "mail.handled"),
    "PICK": ("pick", "pick 1", "no number", "mail.record_picked"),
    "MAKE_CARD": ("make-card", "card", "waiting", "mail.rerun"),
    "RUN_AGAIN": ("rerun", "again", "no number", "mail.rerun"),
    "STATUS_ONLY": ("status-only", "status", "unclear", "mail.overruled"),
    "ASK_FOR_NUMBER": ("ask-for-number", "ask", "no number", "mail.reply_written"),
    "SAVED_REPLY": ("saved-reply", "saved 1", "no number", "mail.reply_written"),
    "WRITE": ("reply", "reply", "no number", "mail.reply_written"),
    "HANDLED": ("handled", "handled", "no number", "mail.handled"),
    "TAKE": ("take", "take", "no number", "mail.taken"),
    "RELEASE": ("release", "release", "taken", "mail.released"),
    "SECOND_ISSUE": ("second-issue", "second", "rejected", "mail.corrected"),
    "CORRECT": ("correct", "correct", "unclear", "mail.corrected"),
    "IGNORE": ("ignore-sender", "ignore", "no number", "mail.ignored"),
    "UNDO_IGNORE": ("unignore", None, "ignored", "mail.rerun"),
}


def each_action(has_it):
    return pytest.mark.parametrize("action", [*filter(has_it, ACTIONS)], ids=lambda each: each.name)


@pytest.fixture
def chat(site):
    site.configure(desk={"saved_replies": {"Sorry": "We are sorry."}})
    with closing(SteppedChat("telegram", site)) as started:
        yield started


@pytest.fixture
def sayso(chat):
    return chat.sayso


class Stop:
    """A new mail, brought into the state in which an action is offered."""

    def __init__(self, chat, action):
        sayso = chat.sayso
        self._services, self._action = sayso.services, action
        _, _, state, self._logs = EXPECTED[action.name]
        sayso.site.add_record(NUMBER, "cy@customer.example")
        if state == "waiting":
            Browser(sayso).submit("/me/away", until=str(sayso.clock().date() + timedelta(days=3)))
        elif state == "unclear":
            sayso.classifier.says(is_sure=False)
        elif state == "guessed":  # With no number, no other action offers its card.
            sayso.classifier.says("status", "complaint")
        elif state == "thanked":
            sayso.classifier.says("thanks", is_pressing=True)  # Or it would wait for the digest.
        has_number = state in ("waiting", "unclear", "rejected")
        text = f"Where is order {NUMBER}?" if has_number else "Where is my parcel?"
        sayso.receive(text, sender="cy@customer.example")
        self.id = sayso.last_mail()["id"]
        chat.settle()
        if state == "rejected":
            sayso.owner.decide("reject", sayso.card())
        elif state == "taken":
            sayso.owner.post(f"/inbound/{self.id}/take")
        elif state == "ignored":
            sayso.owner.post(f"/inbound/{self.id}/ignore-sender")
        self._entries_before = len(self._history())

    @property
    def fields(self):
        values = {Argument.RECORD: NUMBER, Argument.SAVED_REPLY: "Sorry", Argument.TEXT: "Hi"}
        values[Argument.REQUESTS] = ["status"]
        for offer in self.offers(PageButton)[:1]:
            values[Argument.GUESS] = offer.value
        argument = self._action.argument
        return {argument.value: values[argument]} if argument else {}

    @property
    def was_acted_on(self):
        new = self._history()[self._entries_before :]
        return (self._logs, str(OWNER)) in [(entry.action, entry.actor) for entry in new]

    def offers(self, kind, reviewer=OWNER):
        conversation = self._services.stops.get(self.id, OWNER)
        return offers_of(situation_of(self._services, conversation, reviewer), kind)

    def _history(self):
        with self._services.database.read() as connection:
            return audit.history(connection, [self.id])


def test_the_table_has_the_released_names_and_routes():
    routes = {name: route for name, (route, *_) in EXPECTED.items()}
    assert {action.name: action.route for action in ACTIONS} == routes


def test_the_api_has_no_action_beside_the_table(sayso):
    paths = sayso.app.openapi()["paths"]
    served = [path for path in paths if path.startswith("/inbound/{id}/") and "post" in paths[path]]
    served.remove("/inbound/{id}/refund")  # It acts on the order, and takes a form of its own.
    for each in ("assign", "snooze", "wake", "notes"):  # They only arrange the team's work.
        served.remove(f"/inbound/{{id}}/{each}")
    assert served == [f"/inbound/{{id}}/{action.route}" for action in ACTIONS if action.api]


@each_action(lambda action: action.api)
def test_the_api_performs_it(sayso, chat, action):
    stop = Stop(chat, action)
    sayso.owner.post(f"/inbound/{stop.id}/{action.route}", stop.fields or None)
    assert stop.was_acted_on


@each_action(lambda action: action.controls_of(PageButton))
def test_the_page_offers_and_performs_it(sayso, chat, action):
    stop, browser = Stop(chat, action), Browser(sayso)
    here = f"/mail/{stop.id}"
    page = browser.client.get(here, headers={"X-Sayso-Live": "1"})  # Opening it would make a card.
    forms = lxml.html.fromstring(page.text).forms
    routes = {form.action.removeprefix(f"{here}/") for form in forms if here in form.action}
    offered = {offer.action.route for offer in stop.offers(PageButton)}
    # A record's number can be typed even where none is offered.
    assert routes & {each.route for each in ACTIONS} - {"pick"} == offered - {"pick"}
    assert action.route in routes

    browser.client.post(
        f"{here}/{action.route}", data={"csrf": browser.csrf} | stop.fields, follow_redirects=False
    )

    assert stop.was_acted_on


@each_action(lambda action: action.controls_of(ChatButton))
def test_the_chat_offers_and_performs_it(chat, action):
    stop = Stop(chat, action)
    notice = chat.messages("Stopped")[-1]
    offers = sorted(stop.offers(ChatButton, reviewer=None), key=lambda offer: offer.control.row)
    tokens = dict(zip((each.action.name for each in offers), notice.buttons.values(), strict=True))

    chat.press_token(tokens[action.name], notice)
    if action.argument is Argument.TEXT:
        chat.reply("We are looking into it.", "Stopped")
    elif action.argument is Argument.REQUESTS:
        chat.press("Status")

    assert stop.was_acted_on


@each_action(lambda action: action.controls_of(TerminalWord))
def test_the_terminal_offers_and_performs_it(sayso, chat, action, monkeypatch):
    monkeypatch.setattr("sayso.review.terminal.sleep", lambda _: sayso.run_desk())
    stop = Stop(chat, action)
    words = [EXPECTED[offer.action.name][1] for offer in stop.offers(TerminalWord)]
    typed = f"{EXPECTED[action.name][1]}\nstatus\n.\n"

    shown = sayso_command(sayso.site, "review", "--as", "owner", typed=typed).out

    assert re.search(r"Type (.*?), quit", shown)[1].split(", ") == words
    assert stop.was_acted_on
