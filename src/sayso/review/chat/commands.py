"""The commands that a reviewer can type to the bot."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from sayso.gate import pause
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, malformed
from sayso.inbox import absences
from sayso.inbox.server_services import SIGN_IN_LIFETIME, ServerServices
from sayso.review.chat import render
from sayso.review.chat.adapter import COMMANDS
from sayso.review.chat.people import sign_in_link_for
from sayso.review.chat.posts import Posts, Wanted

FORMS = "Name the day on which you are back: 2027-03-15, 15.3., monday, tomorrow, 3d or 2w."

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LENGTH = re.compile(r"([0-9]{1,3})([dw])")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DOTTED = re.compile(r"([0-9]{1,2})\.([0-9]{1,2})(?:\.([0-9]{4})?)?")
_COMMAND = re.compile(r"([/!])([a-zA-Z]+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


def read_until(word: str, now: datetime) -> datetime:
    """Read the end of an absence as a person types it, refusing what has two readings.

    `now` is in the team's time zone. A day means its start.
    """
    word = word.lower()
    if length := _LENGTH.fullmatch(word):
        return now + timedelta(days=int(length[1]) * (7 if length[2] == "w" else 1))
    return datetime.combine(_day(word, now.date()), time(), now.tzinfo)


@dataclass(frozen=True)
class Command:
    sign: str
    name: str
    words: list[str]
    is_private: bool
    account: str  # Of whoever typed it.


def parse(text: str, *, is_private: bool, account: str) -> Command | None:
    """Return the command that a text spells, or None if it is none."""
    if match := _COMMAND.fullmatch(text):
        name, words = match[2].lower(), (match[3] or "").split()
        if name == "away" or (name in COMMANDS and not words):
            return Command(match[1], name, words, is_private, account)
    return None


def hint(sign: str) -> str:
    return (
        "Cards arrive here. Press Approve to send one, or reply to it with a new text. "
        f"{sign}help lists the commands."
    )


def run(services: ServerServices, posts: Posts, reviewer: Actor, command: Command) -> str:
    """Carry out a command and return the answer, or raise a Refusal."""
    match command.name:
        case "queue" | "next":
            posts.request(reviewer, Wanted(command.name))
            return ""
        case "away":
            return _away(services, reviewer, command)
        case "back":
            with services.database.write() as transaction:
                was_away = absences.end(transaction, reviewer)
            return "Your absence has ended." if was_away else "You were not away."
        case "login":
            return _login(services, reviewer, command)
        case "pause" | "resume":
            return _switch(services, reviewer, command)
    return "\n".join(f"{command.sign}{name}: {words}" for name, words in COMMANDS.items())


def _day(word: str, today: date) -> date:
    if word == "tomorrow":
        return today + timedelta(days=1)
    for weekday, name in enumerate(_DAYS):
        if len(word) > 2 and name.startswith(word):
            if weekday == today.weekday():
                raise _unclear(f"Today is {name.title()}, so that could be today or in a week.")
            return today + timedelta(days=(weekday - today.weekday()) % 7)
    with suppress(ValueError):
        if _ISO.fullmatch(word):
            return date.fromisoformat(word)
        if dotted := _DOTTED.fullmatch(word):
            day, month = int(dotted[1]), int(dotted[2])
            has_passed = (month, day) < (today.month, today.day)
            year = today.year + 1 if has_passed else today.year
            return date(int(dotted[3] or year), month, day)
    if "/" in word:
        raise _unclear("With slashes, either the day or the month could come first.")
    raise _unclear("That is not a day that I can be sure of.")


def _unclear(problem: str) -> Refusal:
    return malformed("until", "invalid_value", f"{problem} Nothing was changed.", FORMS)


def _away(services: ServerServices, reviewer: Actor, command: Command) -> str:
    words = command.words[1:] if command.words[:1] == ["until"] else command.words
    if len(words) not in (1, 2):
        return f"Write {command.sign}away DAY, or {command.sign}away DAY DEPUTY. {FORMS}"
    zone = services.config.working_hours.zone
    until = read_until(words[0], services.database.now().astimezone(zone))
    deputy = _reviewer_named(services, words[1]) if words[1:] else None
    with services.database.write() as transaction:
        unstaffed = absences.begin(services.config, transaction, reviewer, until, deputy)
    lines = [f"You are away until {render.day_and_time(until, zone)}."]
    if deputy:
        lines.append(f"Your deputy is {deputy}.")
    if unstaffed:
        lines.append(f"Desks left with nobody: {', '.join(unstaffed)}. Their mail waits for you.")
    return " ".join([*lines, f"{command.sign}back ends it sooner."])


def _reviewer_named(services: ServerServices, word: str) -> str:
    """Find a reviewer's name in any case, since a phone may have capitalised it."""
    name = word.removeprefix("@")
    alike = [each for each in services.config.reviewers if each.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else name


def _login(services: ServerServices, reviewer: Actor, command: Command) -> str:
    if not command.is_private:
        return (
            "Whoever opens a sign-in link becomes you, so ask for it in your private chat with me."
        )
    minutes = SIGN_IN_LIFETIME // timedelta(minutes=1)
    words = f"This link signs you in once, within {minutes} minutes. Do not pass it on."
    if not services.config.server.is_reachable_by_phone:
        words += (
            " The server's address is only local, so it opens on that machine alone."
            " For a phone, run `sayso address`."
        )
    return f"{words}\n{sign_in_link_for(services, reviewer.name, command.account)}"


def _switch(services: ServerServices, reviewer: Actor, command: Command) -> str:
    if services.config.is_invited(reviewer.name):
        return "That holds for every account, so ask who invited you."
    with services.database.write() as transaction:
        if command.name == "pause":
            pause.pause(transaction, reviewer)
            return f"Sending is paused for everyone. {command.sign}resume starts it again."
        was_paused = pause.resume(transaction, reviewer)
    return "Sending goes on." if was_paused else "Sending was not paused."
