"""Asks for the optional parts: filing answered mail, a Telegram bot, working hours and an LLM."""

import re
import threading
import time
from contextlib import closing, suppress
from functools import partial
from typing import Any
from zoneinfo import available_timezones

from sayso.cli.checks import check_bot, check_llm
from sayso.cli.wizard.dialogue import BOT_TOKEN, MODEL_KEY, Dialogue, Question
from sayso.cli.wizard.plan import DESK, MAILBOX, Plan
from sayso.config import Config
from sayso.config.section import did_you_mean
from sayso.errors import ConfigError, SaysoError, how_to_install
from sayso.inbox.server_services import ServerServices
from sayso.processes.agent.models import has_llm_extra
from sayso.review.chat.adapter import ChatError
from sayso.review.chat.bot import Bot
from sayso.review.chat.people import CODE_LIFETIME, People
from sayso.review.chat.telegram import Telegram
from sayso.roles import Role
from sayso.text import one_line

_ENROL_WAIT_SECONDS = 300
_LONGEST_PAUSE_SECONDS = 1  # The bot asks for more at its third failure in a row.
_BOT_INTRO = (
    "You can also approve replies in Telegram, which needs no address. For that, send "
    "/newbot to @BotFather there, and paste the token that it gives you."
)

_FILING = Question(
    "--answered-mail",
    "Answered mail (leave, mark read, archive)",
    "Once a reply is sent, Sayso can mark the customer's mail read in your mailbox, or also move "
    "it to the archive. Your inbox then holds only what still waits.",
    "leave",
)
_HOURS_INTRO = (
    "When do you work? At other times your phone stays quiet, and replies wait for your next "
    "working hour. Write it as in: mon-fri 9-17, sat 10-14. Your time zone seems to be {}; "
    "for another, add its name, such as America/Chicago."
)
_ALWAYS = "always"
_ZONE = re.compile(r"(?<!\S)(utc|[a-z]+/[\w/+-]+)(?!\S)", re.IGNORECASE)
_DAYS_AND_HOURS = re.compile(r"([a-z][a-z ,-]*+):? *(\d[\d:., -]*+);? *")
_TWELVE_HOURS = re.compile(r"(\d\d?)([:.]\d\d)? ?([ap])\.?m\b\.?")
_OTHER_WORDS = {"to": "-", "weekdays": "mon-fri", "weekends": "sat-sun", "daily": "mon-sun"}

_LLM_INTRO = (
    "A model on this machine reads your mail. An LLM could do so instead, but it would send each "
    "mail's subject and text to its provider. No hosted LLM has been measured, so no gain is "
    "known. With one, `sayso backtest` and `sayso backtest --local` compare the two on your own "
    "mail."
)
_NO_LLM_EXTRA = f"An LLM needs Sayso's `llm` extra, which is not installed. {how_to_install('llm')}"
_OWN_SERVER = "openai-compatible"
_LLM_PROVIDERS = ("anthropic", "openai", "gemini", _OWN_SERVER)
_LLM = Question("--llm", f"Use an LLM? (no, {', '.join(_LLM_PROVIDERS)})", _LLM_INTRO, "no")


def offer_filing(dialogue: Dialogue, plan: Plan) -> None:
    def read(text: str) -> str:
        typed = re.sub("[ -]", "_", text.lower())
        for choice, other_word in (("leave", "no"), ("mark_read", "read"), ("archive", "archived")):
            if typed and (choice.startswith(typed) or other_word.startswith(typed)):
                return choice
        raise ValueError("write one of: leave, mark read, archive")

    if (choice := dialogue.ask(_FILING, read)) == "leave":
        return
    mailbox = plan.sections["mailboxes"][MAILBOX]
    plan.add(mailboxes={MAILBOX: mailbox | {"answered_mail": choice}})
    if mailbox["kind"] == "outlook":
        dialogue.say('For that, give "Sayso send" the permission Mail.ReadWrite as well.')


def ask_for_bot(dialogue: Dialogue, plan: Plan) -> None:
    wanted = dialogue.flags.pop("--telegram", None)
    if wanted == "no":
        return

    def address(url: str) -> str:
        plan.validate(telegram={"token": "1:a", "api_url": url})
        return url

    api_url = dialogue.ask_if_flagged("--telegram-api-url", address)

    def read(token: str) -> None:
        if token.strip():
            bot = {"token": plan.variable(BOT_TOKEN.variable, token.strip()), "api_url": api_url}
            dialogue.check(partial(check_bot, _adapter(plan.validate(telegram=bot))))
            plan.add(telegram=bot)

    prompt, default = "Bot token (hidden; Enter for no Telegram)", None if wanted else ""
    dialogue.ask(Question(BOT_TOKEN.flag, prompt, _BOT_INTRO, default, is_secret=True), read)


def enrol(dialogue: Dialogue, services: ServerServices, reviewer: str) -> bool:
    """Prints the reviewer's enrolment link, and waits for a person to open it.

    Returns False if no link could be made.
    """
    with closing(_adapter(services.config)) as adapter:
        people = People(services, adapter)
        try:
            link = adapter.invitation(people.new_code(reviewer))
        except ChatError as error:
            dialogue.say(str(error))
            return False
        dialogue.say(
            f"\nOpen this link where you use Telegram, and press Start. Whoever does so reviews as "
            f"{reviewer}. It works once, for {CODE_LIFETIME.seconds // 60} minutes."
        )
        print(link, flush=True)
        if dialogue.is_interactive and _wait_for_enrolment(reviewer, dialogue, services, adapter):
            dialogue.show(f"ok    telegram: You review as {reviewer}.")
        else:
            dialogue.say("The bot will answer it once Sayso runs.")
    return True


def ask_for_hours(dialogue: Dialogue, plan: Plan) -> None:
    """Asks for the working hours and their time zone, in one line."""
    zone = dialogue.ask_if_flagged("--time-zone", _zone_named) or local_zone()

    def read(text: str) -> None:
        named = _ZONE.search(text)
        days = _week(_ZONE.sub("", text, count=1))
        hours = {"time_zone": _zone_named(named[0]) if named else zone, "days": days or None}
        plan.add(working_hours=hours)

    dialogue.ask(Question("--hours", "Working hours", _HOURS_INTRO.format(zone), _ALWAYS), read)


def local_zone() -> str:
    with suppress(LookupError, ValueError, OSError):  # Babel looks already when it is imported.
        from babel.localtime import get_localzone

        return _zone_named(str(get_localzone()))
    return "UTC"


def offer_llm(dialogue: Dialogue, plan: Plan) -> None:
    """Offers an LLM for the desk, and says what is known of its worth."""
    if not has_llm_extra():
        if dialogue.flags.pop("--llm", None) is None and dialogue.is_interactive:
            dialogue.say(f"\n{_LLM_INTRO} {_NO_LLM_EXTRA} Then see docs/llm.md.")
        return
    while (provider := dialogue.choose(_LLM, "no", *_LLM_PROVIDERS)) != "no":
        model = _ask_for_model(dialogue, plan, provider)
        try:
            settings = plan.validate(Role.AGENT, model=model).model
            assert settings is not None
            dialogue.check(partial(check_llm, settings))
        except (ValueError, SaysoError) as error:
            dialogue.reject("--llm", error)
        else:
            desk = plan.sections["desks"][DESK] | {"classifier": "model"}
            plan.add(model=model, desks={DESK: desk})
            return


def require_extra_if_asked_for(dialogue: Dialogue) -> None:
    if dialogue.flags.get("--llm", "no") != "no" and not has_llm_extra():
        raise ConfigError(f"--llm: {_NO_LLM_EXTRA}")


def _wait_for_enrolment(
    reviewer: str, dialogue: Dialogue, services: ServerServices, adapter: Telegram
) -> bool:
    adapter.poll_seconds = 1
    bot, people = Bot(services, adapter, threading.Event()), People(services, adapter)
    deadline = time.monotonic() + _ENROL_WAIT_SECONDS
    try:
        dialogue.say("Waiting for you. Ctrl-C goes on without waiting.")
        while reviewer not in people.accounts() and time.monotonic() < deadline:
            if (pause := bot.listen()) > _LONGEST_PAUSE_SECONDS:
                dialogue.say("Sayso cannot hear the bot. Check that no other program uses it.")
                return False
            time.sleep(pause)
            while bot.answer_next():
                pass
        bot.listen()  # Confirms the message, or `sayso run` would receive the used code again.
    except KeyboardInterrupt:
        dialogue.say()
    return reviewer in people.accounts()


def _adapter(config: Config) -> Telegram:
    assert config.telegram is not None
    return Telegram(config.telegram, config.reviewers)


def _zone_named(text: str) -> str:
    known = {each.lower(): each for each in available_timezones()} | {"etc/utc": "UTC"}
    if text.lower() not in known:
        hint = did_you_mean(text, known.values(), 0.6)
        raise ValueError(f"write a time zone such as Europe/Berlin.{hint}")
    return known[text.lower()]


def _week(text: str) -> dict[str, str]:
    """Turns typed hours into the config's `days`. The config itself checks days and times."""
    text = re.sub(r"[a-z]+", lambda word: _OTHER_WORDS.get(word[0], word[0]), text.lower())
    text = re.sub(" ?[-–] ?", "-", one_line(text).strip(" ,"))
    text = _TWELVE_HOURS.sub(_on_the_24_hour_clock, text)
    if text in ("", _ALWAYS):
        return {}
    if _DAYS_AND_HOURS.sub("", text):
        raise ValueError(f"write days and hours, as in mon-fri 9-17, or {_ALWAYS}")
    week: dict[str, list[str]] = {}
    for days, hours in _DAYS_AND_HOURS.findall(text):
        whole_hours = re.sub(r"(?<![\d:.])(\d\d?)(?![\d:.])", r"\1:00", hours.strip(" ,"))
        week.setdefault(days.strip(" ,"), []).append(whole_hours)
    return {days: ", ".join(hours) for days, hours in week.items()}


def _on_the_24_hour_clock(match: re.Match[str]) -> str:
    hour = int(match[1]) % 12 + (12 if match[3] == "p" else 0)
    is_midnight_at_the_end = not (hour or match[2]) and match.string[: match.start()].endswith("-")
    return f"{24 if is_midnight_at_the_end else hour}{match[2] or ''}"


def _ask_for_model(dialogue: Dialogue, plan: Plan, provider: str) -> dict[str, Any]:
    question = Question("--model", f"The model's name at {provider}", remembers=True)
    model = {"provider": provider, "name": dialogue.ask(question, _not_empty)}

    def address(url: str) -> str:
        plan.validate(model=model | {"base_url": url})
        return url

    if provider == _OWN_SERVER or "--model-url" in dialogue.flags:
        prompt = "Its address, such as http://127.0.0.1:8080/v1"
        model["base_url"] = dialogue.ask(Question("--model-url", prompt, remembers=True), address)
    # The prompt names who gets the key, so that a kept one is never offered to another.
    prompt = f"The API key for {model.get('base_url', provider)} (hidden)"
    default = "" if provider == _OWN_SERVER else None
    question = Question(MODEL_KEY.flag, prompt, default=default, is_secret=True, remembers=True)
    key = dialogue.ask(question, _not_empty if default is None else str.strip)
    return model | {"api_key": plan.variable(MODEL_KEY.variable, key) if key else None}


def _not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("this needs an answer")
    return text.strip()
