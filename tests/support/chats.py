"""A reviewer's phone: reads what a chat shows, presses buttons and types.

`Chat` serves real Sayso processes. `SteppedChat` has an `InProcess` Sayso, and steps its bot.
"""

import threading
from datetime import datetime, time, timedelta
from typing import ClassVar

import pytest

from sayso.processes.server.process import open_bots
from sayso.review.chat.adapter import ButtonPress, TextMessage
from tests.support.emulators import slack, telegram
from tests.support.in_process import InProcess
from tests.support.mails import mail
from tests.support.waiting import eventually

KINDS = ("telegram", "slack")

# For behaviour that is the same in every chat app.
on_one_surface = pytest.mark.parametrize("chat", ["telegram"], indirect=True)

_IDS = {
    "telegram": {"owner": 5000001001, "sam": 1002, "stranger": 666, "group": -1007000000007},
    "slack": {"owner": "U0OWNER", "sam": "U0SAM", "stranger": "U0STRANGER", "group": "C0TEAM"},
}


class Chat:
    """People and chats go by name: "owner", "sam", "stranger" and "group"."""

    timeout = 120
    # Many tests share one installation, and each looks for a message of its own.
    defaults: ClassVar = {"summary_above": 1000}

    def __init__(self, kind, clock=None):
        self.kind = kind
        self.ids = _IDS[kind]
        if kind == "telegram":
            self.service = telegram.TelegramEmulator(clock)
            self.secrets = {"TELEGRAM_TOKEN": telegram.TOKEN}
            self.section = {"token": "${TELEGRAM_TOKEN}"}
        else:
            self.service = slack.SlackEmulator(clock)
            self.secrets = {"SLACK_BOT_TOKEN": slack.BOT_TOKEN, "SLACK_APP_TOKEN": slack.APP_TOKEN}
            self.section = {"bot_token": "${SLACK_BOT_TOKEN}", "app_token": "${SLACK_APP_TOKEN}"}
        self.section["api_url"] = self.service.url

    def join(self, site, reviewers=("owner", "sam"), group=False, **settings):
        """Add the bot, its secrets and these reviewers' ids to a site."""
        if group:
            settings["group_id" if self.kind == "telegram" else "channel_id"] = self.ids["group"]
        for name, reviewer in site.settings["reviewers"].items():
            reviewer[f"{self.kind}_id"] = self.ids[name] if name in reviewers else None
        with (site.folder / ".env").open("a") as file:
            file.writelines(f"{name}='{value}'\n" for name, value in self.secrets.items())
        site.settings.setdefault("digest", {"daily": False})  # Or a test would depend on the hour.
        site.configure(**{self.kind: self.section | self.defaults | settings})
        return self

    def id_of(self, name):
        return str(self.ids[name])

    def messages(self, containing="", chat="owner"):
        """What the chat shows now, oldest first."""
        here = (each for each in list(self.service.messages) if each.chat == self.id_of(chat))
        return [each for each in here if containing in each.text]

    def message(self, containing="", *, button=None, chat="owner"):
        """Wait for the newest message with this text and button."""

        def found():
            return [m for m in self.messages(containing, chat) if button in (None, *m.buttons)]

        return eventually(found, f"{containing!r} with button {button}", self.timeout)[-1]

    def press(self, label, on_card_containing="", by="owner", chat="owner"):
        """Wait for the card, press, and return the bot's answer."""
        card = self.message(on_card_containing, button=label, chat=chat)
        return self.press_token(card.buttons[label], card, by)

    def press_token(self, token, card, by="owner"):
        return self._answer_to(lambda: self.service.press(self.id_of(by), card, token))

    def reply(self, text, to_card_containing="", by="owner", chat="owner"):
        card = self.message(to_card_containing, chat=chat)

        def taken():  # No person replies before the bot has noted the card's id, but a test may.
            answer = self.say(text, by, chat, reply_to=card)
            return not answer.startswith("Cards arrive here") and answer

        return eventually(taken, "the reply to be taken", self.timeout)

    def say(self, text, by="owner", chat=None, reply_to=None):
        account, where = self.id_of(by), self.id_of(chat or by)
        return self._answer_to(lambda: self.service.say(account, where, text, reply_to))

    def command(self, text, by="owner", chat=None):
        return self.say(("/" if self.kind == "telegram" else "!") + text, by, chat)

    def close(self):
        self.service.close()

    def _answer_to(self, act):
        before = len(self.service.answers)
        act()
        return eventually(lambda: self.service.answers[before:], "an answer", self.timeout)[0]


class SteppedChat(Chat):
    """A chat whose bot runs in the test's thread, so nothing has to be waited for."""

    timeout = 0
    defaults: ClassVar = {}

    def __init__(self, kind, site):
        super().__init__(kind, lambda: self.sayso.clock())
        self.join(site)
        self.sayso = InProcess(site)
        self._handled = threading.Semaphore(0)
        self._open_bot()

    def start(self, *, redeliver=False, **options):
        """Start Sayso again, with the options of `join`."""
        if self.kind == "telegram" and self._is_listening and not redeliver:
            self.listen()  # It confirms the last update, as a running bot does at once.
        self.bot.adapter.close()
        self.join(self.sayso.site, **options)
        self.sayso.restart()
        self._open_bot()
        return self

    def start_with_a_public_address(self):
        self.sayso.site.settings["server"]["public_url"] = "https://sayso.shop.example"
        return self.start()

    def _open_bot(self):
        (self.bot,) = open_bots(self.sayso.services, self.sayso.app, threading.Event())
        self.bot.adapter.poll_seconds = self.bot.adapter.watch_seconds = 0
        handle = self.bot.handle

        def handle_and_signal(event: ButtonPress | TextMessage):
            handle(event)
            self._handled.release()

        self.bot.handle = handle_and_signal
        self._is_listening = False
        self.settle()

    def settle(self):
        """Lets the bot work until it has nothing left to do."""
        while sum(worker.step() for worker in self.bot.workers) or self.bot.answer_next():
            pass

    def pass_time(self, **delta):
        self.sayso.pass_time(**delta)
        self.settle()

    def wait_until(self, weekday, hour):
        """Moves the clock to the next such hour in the team's time zone. Monday is 0."""
        now = self.sayso.clock().astimezone(self.sayso.services.config.working_hours.zone)
        day = now.date() + timedelta(days=(weekday - now.weekday()) % 7)
        moment = datetime.combine(day, time(hour), now.tzinfo)
        moment += timedelta(weeks=moment <= now)
        self.pass_time(seconds=moment.timestamp() - now.timestamp() + 1)

    def customers_write(self, numbers, text="Where is order {number}?"):
        """Delivers a mail and adds a record per number, from c2001@customer.example and so on."""
        site = self.sayso.site
        for number in numbers:
            sender = f"c{number}@customer.example"
            site.rows.append(site.rows[0] | {"request_id": str(number), "email": sender})
            self.sayso.mailbox.deliver(mail(text.format(number=number), sender=sender))
        site.save_records()

    def messages(self, containing="", chat="owner"):
        self.settle()
        return super().messages(containing, chat)

    def listen(self):
        """Waits until the bot has a connection that the service knows of."""
        known = list(getattr(self.service, "connections", ()))
        self.bot.listen()
        if self.kind == "slack" and not self._is_listening:
            eventually(lambda: [each for each in self.service.connections if each not in known])
        self._is_listening = True

    def wait_until_heard(self):
        self.listen()
        assert self._handled.acquire(timeout=60)
        self.settle()

    def close(self):
        self.bot.adapter.close()
        self.sayso.close()
        super().close()

    def _answer_to(self, act):
        before = len(self.service.answers)
        self.listen()
        act()
        self.wait_until_heard()
        return next(iter(self.service.answers[before:]), None)
