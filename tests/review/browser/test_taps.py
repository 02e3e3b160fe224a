"""An owner clears a whole inbox on a phone, and every tap is counted.

The inbox is ../shared/inbox-sample, whose labels say which cards are right. Without it, or with
--slow, it is the demo's, and each of its cards is taken for right. The classifier is the real one.

A card is ordinary if it is right and answers one request, however long the mail and the reply are.
"""

import json
import re
import shutil
import tomllib
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
import yaml

from sayso.cli.demo.shop import Shop
from sayso.config import load_config
from sayso.processes.agent.link import ServerLink
from sayso.processes.agent.models import Models
from sayso.review.situation import result_of
from sayso.roles import Role
from tests.review.browser.pages import screenshot
from tests.support import mails
from tests.support.commands import sayso_command
from tests.support.paths import SHARED
from tests.support.shop import open_tasks

SAMPLE = SHARED / "inbox-sample"
OWN_WORDS = "Thank you for writing. I will look into it, and ring you today."
LEAST_SHARE_THAT_FITS = 0.9  # Of ordinary cards. A reply alone can be longer than the screen.

# A page's first moment passes at once, and it asks for no updates.
_IN_A_HURRY = """
  const wait = setTimeout;
  window.setTimeout = (act, ms) => wait(act, ms < 1000 ? 0 : ms);
  Object.defineProperty(document, "hidden", { value: true });
"""
# Where a finger has to land, once the page is scrolled to it. Playwright's own locators and taps
# would load a large script into every page.
_AIM = """async (name) => {
  await document.fonts.ready;
  await new Promise((resolve) => setTimeout(resolve));
  const target = [...document.querySelectorAll("a, button, summary, textarea")].find(
    (each) => (each.ariaLabel ?? each.textContent.trim()) === name && each.checkVisibility());
  if (!target || target.ariaDisabled === "true") return null;
  for (const firstMoment of target.getAnimations()) firstMoment.finish();
  target.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = target.getBoundingClientRect();
  const middle = [x + width / 2, y + height / 2];
  return target.contains(document.elementFromPoint(...middle)) && middle;
}"""
# All that a reviewer has to see before a tap on Send.
_LAYOUT = """async () => {
  await document.fonts.ready;
  const [text, send] = [".message", ".send"].map((each) => document.querySelector(each));
  return {
    fits: document.documentElement.scrollHeight <= innerHeight,
    is_whole: text.scrollHeight <= text.clientHeight + 1,
    is_above_send: text.getBoundingClientRect().bottom <= send.getBoundingClientRect().top,
  };
}"""


def _sample(folder):
    orders = re.sub(
        r"\{([+-]?\d+)\}",
        lambda days: str(datetime.now(UTC).date() + timedelta(int(days[1]))),
        (SAMPLE / "orders.csv").read_text(),
    )
    (folder / "orders.csv").write_text(orders)
    (folder / "help").mkdir()
    shutil.copy(SAMPLE / "policy.md", folder / "help")
    return list(map(json.loads, (SAMPLE / "inbox.jsonl").read_text().splitlines()))


def _demo(folder):
    (shop := folder / "demo").mkdir()
    Shop(shop).open(port=1)
    shutil.move(shop / "orders.csv", folder)
    shutil.move(shop / "help", folder)
    inbox = tomllib.loads((files("sayso.cli.demo") / "sample/inbox.toml").read_text())["mail"]
    labels = {"card": "yes", "requests": [], "says": [], "lacks": []}
    return [
        {"from": each["sender"], "subject": each["subject"], "body": each["text"]} | labels
        for each in inbox
    ]


@pytest.fixture(
    params=[_sample, pytest.param(_demo, marks=pytest.mark.slow)] if SAMPLE.exists() else [_demo]
)
def cases(request, tmp_path):
    return request.param(tmp_path)


@pytest.fixture
def site(site, cases, monkeypatch):
    """Its records and its desk are those that `sayso init` makes."""
    monkeypatch.chdir(site.folder)
    (site.folder / ".env").unlink()  # It is empty, and `init` writes its own.
    (site.folder / "password").write_text("unused\n")
    site.config_file.unlink()
    options = (
        f"--no-input --no-check --address {mails.SHOP} --password-file password "
        "--imap imaps://127.0.0.1:1 --smtp smtps://127.0.0.1:1 "
        "--records orders.csv --playbooks all --find-by-sender --answers help"
    )
    assert sayso_command(site, "init", *options.split()).status == 0
    config = yaml.safe_load(site.config_file.read_text())
    (desk,) = config["desks"].values()
    site.configure(records=config["records"], desks={"main": desk | {"mailbox": "support"}})
    return site


@pytest.fixture
def labels(sayso, cases, language_model, monkeypatch):
    """Has the desk judge the inbox, and returns each conversation's labels."""
    sayso.services.hand_out_tokens()
    config = load_config(sayso.site.config_file, Role.AGENT)
    sayso.classifier = Models(config, print, ServerLink(config, client=sayso.client))
    for case in cases:
        message = mails.mail(case["body"], sender=case["from"], subject=case["subject"])
        sayso.mailbox.deliver(message)
    while len(found := sayso.owner.mails()) < len(cases):
        sayso.run_desk()

    def with_the_desk_at_work(*arguments):
        sayso.run_desk()
        return result_of(*arguments)

    monkeypatch.setattr("sayso.processes.server.web.mail.result_of", with_the_desk_at_work)
    return {
        mail["id"]: next(
            case
            for case in cases
            if mail["sender"] in case["from"].lower() and mail["subject"] == case["subject"]
        )
        for mail in found
    }


def is_right(case, mail, text):
    def has(pattern):
        return re.search(pattern, text, re.IGNORECASE)

    is_whole = set(case["requests"]) <= set(mail["playbooks"]) and all(map(has, case["says"]))
    return case["card"] == "yes" and is_whole and not any(map(has, case["lacks"]))


class Owner:
    """Deals with whatever the phone shows, and charges each tap to the item that it is for."""

    def __init__(self, sayso, page, labels):
        self.sayso, self.page, self.labels = sayso, page, labels
        self.taps = Counter()  # By a mail's id, or by ("task", its id).
        self.right_cards = {}  # The layout of each, by its mail's id.
        self.ended_tasks = set()

    def has(self, selector):
        return self.page.evaluate("each => Boolean(document.querySelector(each))", selector)

    def tap(self, item, name):
        self.taps[item] += 1
        place = self.page.evaluate(_AIM, name)
        assert place, f"{name} is missing, locked or covered at {self.page.url}"
        self.page.touchscreen.tap(*place)

    def press(self, item, name):
        """Read the page for a moment, press, and wait for the next page."""
        self.sayso.clock.advance(seconds=1)
        with self.page.expect_event("load"):
            self.tap(item, name)

    def write(self, item):
        self.tap(item, "Reply")
        self.page.keyboard.insert_text(OWN_WORDS)
        self.press(item, "Send")

    def deal_with(self, path):
        _, kind, id = path.split("/")
        card = self.sayso.owner.get(f"/approvals/{id}").json() if kind == "cards" else None
        mail = self.sayso.owner.get(f"/inbound/{card['inbound_id'] if card else id}").json()
        item, case = mail["id"], self.labels[mail["id"]]
        if card and item in self.ended_tasks:
            self.press(("task", item), "Send")
        elif card and item in self.taps:  # Asked to look once more.
            self.press(item, "Send")
        elif card and is_right(case, mail, card["message_text"]):
            is_ordinary = len(mail["playbooks"]) == 1
            self.right_cards[item] = self.page.evaluate(_LAYOUT) | {"is_ordinary": is_ordinary}
            screenshot(self.page, f"right-card-{len(self.right_cards)}")
            self.press(item, "Send")
        elif (not card and mail["outcome"] == "draft") or item in self.taps:
            self.finish_task(item)
        elif case["card"] == "none" or not self.has("#composer"):
            self.dismiss(item, card)
        else:
            screenshot(self.page, f"other-{len(self.taps)}")
            self.write(item)

    def finish_task(self, item):
        self.sayso.pass_time(seconds=6)  # The work takes longer than the first reply to leave.
        self.ended_tasks.add(item)
        self.press(("task", item), "Done")

    def dismiss(self, item, card):
        if card:
            self.tap(item, "Reject")
            self.press(item, "Reject for good")
        self.press(item, "Mark as handled")

    def clear_the_inbox(self):
        self.page.goto("/")
        self.press("the queue", "Start")
        while (path := urlsplit(self.page.url).path) != "/":
            assert self.taps.total() < 5 * len(self.labels), f"It goes round in circles at {path}"
            self.deal_with(path)
        if self.page.get_by_role("button", name="Clear all").count():
            self.press("the queue", "Clear all")


def test_a_whole_inbox_is_cleared_on_a_phone_in_few_taps(sayso, labels, open_page):
    page = open_page("phone", service_workers="block")
    page.add_init_script(_IN_A_HURRY)
    items = [each["id"] for each in sayso.owner.mails() if each["outcome"] != "ignored"]
    owner = Owner(sayso, page, labels)

    owner.clear_the_inbox()

    sayso.pass_time(seconds=6)
    waiting = [
        each
        for each in sayso.owner.mails()
        if each["outcome"] == "manual_review" and not each["handled_by"]
    ]
    assert (waiting, sayso.owner.cards(), open_tasks(sayso)) == ([], [], [])
    answered = {each for each in owner.taps if each in labels and labels[each]["card"] != "none"}
    assert len(sayso.mailbox.sent_folder()) >= len(answered)
    average = owner.taps.total() / (len(items) + len(owner.ended_tasks))
    layouts = owner.right_cards.values()
    fits = [each["fits"] for each in layouts if each["is_ordinary"]]
    print(f"{owner.taps.total()} taps for {len(items)} mails and {len(owner.ended_tasks)} tasks")
    print(f"{average:.2f} for each item, and at most {max(owner.taps.values())}")
    print(f"{sum(each['fits'] for each in layouts)} of {len(layouts)} right cards fit the screen")
    print(f"{sum(fits)} of {len(fits)} ordinary cards do")
    assert {owner.taps[each] for each in owner.right_cards} == {1}
    assert max(owner.taps.values()) <= 3
    assert average <= 1.8
    assert all(each["is_whole"] and each["is_above_send"] for each in layouts)
    assert sum(fits) / len(fits) >= LEAST_SHARE_THAT_FITS
