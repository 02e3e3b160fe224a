"""The health of the review bots, the models and the three processes."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from sayso.config.schema import DeskSettings
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import alerts
from sayso.inbound import items
from sayso.inbound.items import Item
from sayso.review.search import desks_of
from sayso.review.sign_ins import ChatAccount
from sayso.server.diagnosis.part import DOCTOR, Notes, Part, Problem
from sayso.store.tables import audit, chat_posts, inbound, turns
from sayso.turns import stored as stored_turns

_JOBS = {
    "server": "Serves these pages, and decides on each mail",
    "agent": "Runs the models",
    "courier": "Reads the mailboxes, and sends what is approved",
}
_STALLS = {"server": ("disk", "sorting", "deciding"), "agent": ("classifying",), "courier": ()}
_WAS_CLASSIFIED = inbound.c.answer[("classification", "category")].as_string().is_not(None)
_WAS_WORDED = inbound.c.answer["wording"].as_string().is_not(None)
_IF_IT_RUNS = "If it stops again, its log says why. If it runs, try `sayso doctor`."
_NO_AGENT = Problem("The agent process, which runs it, is down.", "See Processes, below.", False)


def processes(notes: Notes) -> Iterator[Part]:
    for name, job in _JOBS.items():
        problems = [each for stall in _STALLS[name] for each in notes.problems(stall)]
        if notes.is_down(name):
            fix = f"Start all three with `sayso run`, or this one with `sayso run {name}`."
            problems += notes.problems(name, f"{fix} {_IF_IT_RUNS}")
        is_here = name == "server"
        seen_at = notes.core.database.now() if is_here else notes.ok_at("process", name)
        yield Part(name.capitalize(), job, {"Last seen": seen_at}, problems)


def bots(notes: Notes, chats: list[ChatAccount]) -> Iterator[Part]:
    for chat in chats:
        problems = notes.problems(f"chat {chat.service}", DOCTOR)
        for name, trouble in notes.troubles.items():
            if name.startswith(f"chat {chat.service}, "):
                problems.append(Problem(trouble.words, "Its cards still wait in the queue here."))
        about = "You review there." if chat.account else "`sayso enrol` lets you review there."
        its_own = chat_posts.c.bot.startswith(chat.service.lower())
        was_shown = chat_posts.c.stamp.is_not(None)  # The bot's notes to itself have none.
        newest = select(func.max(chat_posts.c.posted_at)).where(its_own, was_shown)
        posted_at = notes.connection.scalar(newest)
        yield Part(chat.service, about, {"Last posted": posted_at}, problems)


def models(notes: Notes) -> Iterator[Part]:
    config = notes.core.config
    desks = [config.desks[name] for name in desks_of(notes.core, notes.reviewer)]
    if local := [desk.mailbox for desk in desks if desk.classifier == "local"]:
        about = "Tells status questions from other mail, on this machine"
        times = {"Last used": _last_used(notes, local, _WAS_CLASSIFIED)}
        yield Part("Local classifier", about, times, _held(notes) or _of_last_mail(notes, local))
    if config.model:
        yield _llm(notes, f"{config.model.provider} · {config.model.name}", desks)


def _llm(notes: Notes, about: str, desks: list[DeskSettings]) -> Part:
    sorting = [desk.mailbox for desk in desks if desk.classifier == "model"]
    wording = [desk.mailbox for desk in desks if desk.wording == "model"]
    answered_at, failures = _last_answered(notes)
    uses = (
        _last_used(notes, sorting, _WAS_CLASSIFIED),
        _last_used(notes, wording, _WAS_WORDED),
        answered_at,
    )
    held = _held(notes) if sorting or notes.is_down("agent") else []
    problems = [*(held or _of_last_mail(notes, sorting) + failures), *_capped(notes)]
    used_at = max(filter(None, uses), default=None)
    return Part("LLM", about, {"Last used for you": used_at}, problems)


def _held(notes: Notes) -> list[Problem]:
    """The agent's heartbeat says why it waits: a model is loading, or cannot be reached."""
    if notes.is_down("agent"):
        return [_NO_AGENT]
    fix = "New mail waits meanwhile. If it lasts, run `sayso doctor`."
    return [replace(each, is_certain=False) for each in notes.problems("agent", fix)]


def _last_used(notes: Notes, mailboxes: list[str], how: ColumnElement[bool]) -> datetime | None:
    """A model's answer has no time of its own. The desk's verdict follows it at once."""
    mail = _last_judged(notes, mailboxes, how)
    verdict = select(func.min(audit.c.at)).where(audit.c.action != "mail.received")
    return notes.connection.scalar(verdict.filter_by(subject_id=mail.id)) if mail else None


def _of_last_mail(notes: Notes, mailboxes: list[str]) -> list[Problem]:
    mail = _last_judged(notes, mailboxes)
    if mail and Reason.CLASSIFIER_FAILED in mail.reasons:
        words = "It gave no usable answer for the last mail, which has stopped for a person."
        return [Problem(words, f"The agent's log says why. {DOCTOR}", is_certain=False)]
    return []


def _last_judged(notes: Notes, mailboxes: list[str], *where: ColumnElement[bool]) -> Item | None:
    if not mailboxes:
        return None
    # The sum keeps SQLite to the order of the key, in which the newest is found at once.
    judged = (inbound.c.mailbox.in_(mailboxes), inbound.c.outcome + "" != Outcome.IGNORED)
    found = items.find(notes.connection, *judged, *where, limit=1, newest_first=True)
    return found[0] if found else None


def _last_answered(notes: Notes) -> tuple[datetime | None, list[Problem]]:
    """Of the reviewer's own last few questions to the assistant."""
    theirs = select(turns.c.seq).filter_by(asker=notes.reviewer.scope)
    latest = turns.c.seq.in_(theirs.order_by(turns.c.asked_at.desc()).limit(20))
    found = stored_turns.find(notes.connection, notes.core.database.now(), latest)
    done = [turn for turn in found if turn.state == "done"]
    at = max((turn.asked_at for turn in done if turn.findings.model_text), default=None)
    if done and (failure := done[-1].findings.failure):
        return at, [Problem(f"Your last question got no answer. {failure}", DOCTOR, False)]
    return at, []


def _capped(notes: Notes) -> list[Problem]:
    raised = alerts.open_alerts(notes.connection)
    return [Problem(each.message, "", False) for each in raised if each.kind == "model_capped"]
