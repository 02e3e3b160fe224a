"""What a reviewer can type to the bot. Each returns the answer, or raises a Refusal."""

import re
from dataclasses import dataclass
from datetime import timedelta

from sayso.gate import pause
from sayso.gate.actor import Actor
from sayso.inbound import absences
from sayso.net.http import is_loopback
from sayso.office import SIGN_IN_LIFETIME, Office
from sayso.review.chat import render, requests
from sayso.review.chat.hearing.until import FORMS, read_until
from sayso.review.chat.people import sign_in_link_for
from sayso.review.chat.posts import Posts
from sayso.review.chat.requests import Wanted
from sayso.review.chat.surface import COMMANDS

_COMMAND = re.compile(r"([/!])([a-zA-Z]+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Command:
    sign: str
    name: str
    words: list[str]
    is_private: bool
    account: str  # Of whoever typed it.


def parse(text: str, *, is_private: bool, account: str) -> Command | None:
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


def run(office: Office, posts: Posts, reviewer: Actor, command: Command) -> str:
    match command.name:
        case "queue" | "next":
            requests.ask(office, posts, reviewer, Wanted(command.name))
            return ""
        case "away":
            return _away(office, reviewer, command)
        case "back":
            with office.database.write() as transaction:
                was_away = absences.end(transaction, reviewer)
            return "Your absence has ended." if was_away else "You were not away."
        case "login":
            return _login(office, reviewer, command)
        case "pause" | "resume":
            return _switch(office, reviewer, command)
    return "\n".join(f"{command.sign}{name}: {words}" for name, words in COMMANDS.items())


def _away(office: Office, reviewer: Actor, command: Command) -> str:
    words = command.words[1:] if command.words[:1] == ["until"] else command.words
    if len(words) not in (1, 2):
        return f"Write {command.sign}away DAY, or {command.sign}away DAY DEPUTY. {FORMS}"
    zone = office.config.working_hours.zone
    until = read_until(words[0], office.database.now().astimezone(zone))
    deputy = _reviewer_named(office, words[1]) if words[1:] else None
    with office.database.write() as transaction:
        unstaffed = absences.begin(office.config, transaction, reviewer, until, deputy)
    lines = [f"You are away until {render.day_and_time(until, zone)}."]
    if deputy:
        lines.append(f"Your deputy is {deputy}.")
    if unstaffed:
        lines.append(f"Desks left with nobody: {', '.join(unstaffed)}. Their mail waits for you.")
    return " ".join([*lines, f"{command.sign}back ends it sooner."])


def _reviewer_named(office: Office, word: str) -> str:
    """A phone may have capitalised it."""
    name = word.removeprefix("@")
    alike = [each for each in office.config.reviewers if each.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else name


def _login(office: Office, reviewer: Actor, command: Command) -> str:
    if not command.is_private:
        return (
            "Whoever opens a sign-in link becomes you, so ask for it in your private chat with me."
        )
    minutes = SIGN_IN_LIFETIME // timedelta(minutes=1)
    words = f"This link signs you in once, within {minutes} minutes. Do not pass it on."
    if is_loopback(office.config.server.url):
        words += (
            " The server's address is only local, so it opens on that machine alone."
            " For a phone, set `server.public_url`."
        )
    return f"{words}\n{sign_in_link_for(office, reviewer.name, command.account)}"


def _switch(office: Office, reviewer: Actor, command: Command) -> str:
    with office.database.write() as transaction:
        if command.name == "pause":
            pause.pause(transaction, reviewer)
            return f"Sending is paused for everyone. {command.sign}resume starts it again."
        was_paused = pause.resume(transaction, reviewer)
    return "Sending goes on." if was_paused else "Sending was not paused."
