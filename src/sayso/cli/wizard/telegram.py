"""Asks for a review bot, and enrols the owner once the files are written."""

import threading
import time
from contextlib import closing
from functools import partial

from sayso.cli.checkup import check_bot
from sayso.cli.wizard import checks
from sayso.cli.wizard.dialogue import Dialogue, Question
from sayso.cli.wizard.plan import Plan
from sayso.cli.wizard.secrets import BOT_TOKEN
from sayso.config import Config
from sayso.office import Office
from sayso.review.chat.bot import Bot
from sayso.review.chat.people import CODE_LIFETIME, People
from sayso.review.chat.surface import ChatError
from sayso.review.telegram.surface import Telegram

_WAIT_SECONDS = 300
_LONGEST_PAUSE_SECONDS = 1  # The bot asks for more at its third failure in a row.
_INTRO = (
    "You approve replies in the browser, and on your phone too if you like. For that, send "
    "/newbot to @BotFather in Telegram, and paste the token that it gives you."
)


def ask_for_bot(dialogue: Dialogue, plan: Plan) -> None:
    wish = dialogue.flags.pop("--telegram", None)
    if wish == "no":
        return

    def address(url: str) -> str:
        plan.trial(telegram={"token": "1:a", "api_url": url})
        return url

    api_url = dialogue.given("--telegram-api-url", address)

    def read(token: str) -> None:
        if token.strip():
            bot = {"token": plan.variable(BOT_TOKEN.variable, token.strip()), "api_url": api_url}
            checks.require(dialogue, partial(check_bot, _surface(plan.trial(telegram=bot))))
            plan.adopt(telegram=bot)

    prompt, default = "Bot token (hidden; Enter for no Telegram)", None if wish else ""
    dialogue.ask(Question(BOT_TOKEN.flag, prompt, _INTRO, default, is_secret=True), read)


def enrol(dialogue: Dialogue, office: Office, reviewer: str) -> bool:
    """Whether the reviewer has a link, or has already used it."""
    with closing(_surface(office.config)) as surface:
        people = People(office, surface)
        try:
            link = surface.invitation(people.new_code(reviewer))
        except ChatError as error:
            dialogue.say(str(error))
            return False
        dialogue.say(
            f"\nOpen this link where you use Telegram, and press Start. Whoever does so reviews as "
            f"{reviewer}. It works once, for {CODE_LIFETIME.seconds // 60} minutes."
        )
        print(link, flush=True)
        if dialogue.has_person and _waited_for(reviewer, dialogue, office, surface):
            dialogue.show(f"ok    telegram: You review as {reviewer}.")
        else:
            dialogue.say("The bot will answer it once Sayso runs.")
    return True


def _waited_for(reviewer: str, dialogue: Dialogue, office: Office, surface: Telegram) -> bool:
    surface.poll_seconds = 1
    bot, people = Bot(office, surface, threading.Event()), People(office, surface)
    deadline = time.monotonic() + _WAIT_SECONDS
    try:
        dialogue.say("Waiting for you. Ctrl-C goes on without waiting.")
        while reviewer not in people.accounts() and time.monotonic() < deadline:
            if (pause := bot.listen()) > _LONGEST_PAUSE_SECONDS:
                dialogue.say("Sayso cannot hear the bot. Check that no other program uses it.")
                return False
            time.sleep(pause)
            while bot.answer_next():
                pass
        bot.listen()  # Confirms the message, or `sayso run` would hear the used code again.
    except KeyboardInterrupt:
        dialogue.say()
    return reviewer in people.accounts()


def _surface(config: Config) -> Telegram:
    assert config.telegram is not None
    return Telegram(config.telegram, config.reviewers)
