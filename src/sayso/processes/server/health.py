"""Each part that Sayso depends on, and how it is doing. Nothing is contacted to find out: this is
what the processes have noted in the database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.assistant import turns as stored_turns
from sayso.config.schema import DeskSettings
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import alerts, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.claims import QUEUED
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.review import credentials
from sayso.review.credentials import ChatAccount, Grant
from sayso.review.health import Trouble, sources_of
from sayso.review.search import desks_of
from sayso.store import health
from sayso.store.tables import approvals, audit, chat_posts, inbound, record_counts, turns
from sayso.text import counted

# MERGED: One part's health, and what it is judged from.

State = Literal["failing", "doubtful", "working", "untried"]

DOCTOR = "`sayso doctor` tries it again, and sends nothing."


@dataclass(frozen=True)
class Problem:
    words: str
    fix: str = ""  # Where the words do not say it. What stands in backticks is code.
    has_failed: bool = True  # False if the part may be well, or may mend by itself.


@dataclass(frozen=True)
class Part:
    name: str
    about: str  # Never a URL or a path from the config, which may hold a secret.
    times: dict[str, datetime | None] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def state(self) -> State:
        if self.problems:
            return "failing" if any(each.has_failed for each in self.problems) else "doubtful"
        return "working" if any(self.times.values()) else "untried"


@dataclass(frozen=True)
class Notes:
    services: Services
    connection: Connection
    reviewer: Actor
    reports: Mapping[tuple[health.Kind, str], health.Health]
    health_problems: Mapping[str, Trouble]

    def ok_at(self, kind: health.Kind, name: str) -> datetime | None:
        report = self.reports.get((kind, name))
        return report.ok_at if report else None

    def problems(self, name: str, fix: str = "") -> list[Problem]:
        return (
            [Problem(self.health_problems[name].problem, fix)]
            if name in self.health_problems
            else []
        )

    def is_down(self, process: str) -> bool:
        return process in self.health_problems and self.health_problems[process].has_failed


# MERGED: The health of mailboxes, other accounts and record sources.

_NO_COURIER = Problem(
    "Nothing is read or sent, since the courier is not running.", "See Processes, below.", False
)


def _mailboxes(notes: Notes, grants: list[Grant]) -> Iterator[Part]:
    for name, mailbox in notes.services.config.mailboxes.items():
        if notes.services.policy.owns(notes.reviewer, name):
            read = {"Last read": notes.ok_at("mailbox", name)}
            problems = notes.problems(f"mailbox {name}", DOCTOR)
            part = Part(name, f"{mailbox.address} · {mailbox.kind}", read, problems)
            yield _with_sending(notes, part, grants)


def other_accounts(notes: Notes, grants: list[Grant]) -> Iterator[Part]:
    for name, account in notes.services.config.accounts.items():
        if notes.services.policy.owns(notes.reviewer, name):
            # Only an account that people write to is watched. It reports when it begins to listen.
            began = notes.ok_at("account", name)
            problems = notes.problems(f"account {name}", DOCTOR)
            part = Part(name, account.kind, {"Last connected": began} if began else {}, problems)
            yield _with_sending(notes, part, grants)


def record_sources(notes: Notes, grants: list[Grant]) -> Iterator[Part]:
    rows = {row.source: row.rows for row in notes.connection.execute(select(record_counts))}
    for name in sources_of(notes.services, notes.reviewer):
        about = notes.services.config.records[name].kind.replace("_", " ")
        about += f" · {counted(rows[name], 'row')}" if name in rows else ""
        fix = f"Replies that rest on these records are held meanwhile. {DOCTOR}"
        theirs = [each for each in grants if each.is_for_records and each.name == name]
        problems = _of_grants(theirs) or notes.problems(f"records {name}", fix)
        # A source is looked at all the time, and reported only when it fails or comes back.
        label = "Last worked" if problems else "Working since"
        yield Part(name, about, {label: notes.ok_at("records", name)}, problems)


def _with_sending(notes: Notes, part: Part, grants: list[Grant]) -> Part:
    theirs = [each for each in grants if not each.is_for_records and each.name == part.name]
    problems = [_NO_COURIER] if notes.is_down("courier") else part.problems
    if any(each.purpose == "read" and _of_grants([each]) for each in theirs):
        problems = []  # The failed read would only say the same again.
    tried = _last_tried(notes, part.name)
    sent_at: datetime | None = None
    if tried and tried.status is Status.SENT:
        sent_at = tried.sent_at
    elif tried and (
        sent := _last_tried(notes, part.name, queries.has_status_unindexed(Status.SENT))
    ):
        sent_at = sent.sent_at
    problems = [
        *_of_grants(theirs),
        *problems,
        *_of_last_try(tried),
        *_held_sends(notes, part.name),
    ]
    return replace(part, times=part.times | {"Last sent": sent_at}, problems=problems)


def _last_tried(notes: Notes, account: str, *where: ColumnElement[bool]) -> Approval | None:
    attempted = approvals.c.attempted_at
    query = select(approvals.c.id).where(attempted.is_not(None), *where).filter_by(account=account)
    found = notes.connection.scalar(query.order_by(attempted.desc()).limit(1))
    return queries.get(notes.connection, found or "")


def _of_last_try(tried: Approval | None) -> Iterator[Problem]:
    if tried and tried.status is Status.SEND_UNKNOWN:
        yield Problem("Its last send was never confirmed.", "Settle it in the queue.", False)
    elif tried and tried.reason == "not_sent":
        words = f"Its last send failed. {tried.note or ''}".strip()
        if tried.status is Status.APPROVED:
            yield Problem(words, f"Sayso keeps trying. {DOCTOR}")
        else:  # The fault may have been that one message's.
            yield Problem(words, f"This shows until the next one leaves. {DOCTOR}", False)


def _held_sends(notes: Notes, account: str) -> Iterator[Problem]:
    """Why approved messages wait, although the courier has not tried them."""
    for held in notes.problems(f"sends {account}", "It leaves by itself if that ends in time."):
        yield replace(held, has_failed=False)
    if "pause" not in notes.health_problems and not notes.is_down(
        "courier"
    ):  # Those are shown already.
        is_queued = (approvals.c.status == Status.APPROVED) & (approvals.c.reason == QUEUED)
        for each in queries.find(
            notes.connection, is_queued, approvals.c.account == account, limit=1
        ):
            yield Problem(f"An approved message waits. {each.note}", has_failed=False)


def _of_grants(grants: list[Grant]) -> list[Problem]:
    return [
        Problem(
            f"{each.provider} {'no longer lets' if each.lapsed_at else 'has not yet let'} "
            f"Sayso {each.purpose} as {each.account}.",
            f"Run `{each.command}` where Sayso is installed.",
        )
        for each in grants
        if each.lapsed_at or not each.connected_at
    ]


# MERGED: The health of the review bots, the models and the three processes.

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
        seen_at = notes.services.database.now() if is_here else notes.ok_at("process", name)
        yield Part(name.capitalize(), job, {"Last seen": seen_at}, problems)


def bots(notes: Notes, chats: list[ChatAccount]) -> Iterator[Part]:
    for chat in chats:
        problems = notes.problems(f"chat {chat.service}", DOCTOR)
        for name, trouble in notes.health_problems.items():
            if name.startswith(f"chat {chat.service}, "):
                problems.append(Problem(trouble.words, "Its cards still wait in the queue here."))
        about = "You review there." if chat.account else "`sayso enrol` lets you review there."
        its_own = chat_posts.c.bot.startswith(chat.service.lower())
        was_shown = chat_posts.c.stamp.is_not(None)  # The bot's notes to itself have none.
        newest = select(func.max(chat_posts.c.posted_at)).where(its_own, was_shown)
        posted_at = notes.connection.scalar(newest)
        yield Part(chat.service, about, {"Last posted": posted_at}, problems)


def models(notes: Notes) -> Iterator[Part]:
    config = notes.services.config
    desks = [config.desks[name] for name in desks_of(notes.services, notes.reviewer)]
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
    return [replace(each, has_failed=False) for each in notes.problems("agent", fix)]


def _last_used(notes: Notes, mailboxes: list[str], how: ColumnElement[bool]) -> datetime | None:
    """A model's answer has no time of its own. The desk's verdict follows it at once."""
    mail = _last_judged(notes, mailboxes, how)
    verdict = select(func.min(audit.c.at)).where(audit.c.action != "mail.received")
    return notes.connection.scalar(verdict.filter_by(subject_id=mail.id)) if mail else None


def _of_last_mail(notes: Notes, mailboxes: list[str]) -> list[Problem]:
    mail = _last_judged(notes, mailboxes)
    if mail and Reason.CLASSIFIER_FAILED in mail.reasons:
        words = "It gave no usable answer for the last mail, which has stopped for a person."
        return [Problem(words, f"The agent's log says why. {DOCTOR}", has_failed=False)]
    return []


def _last_judged(
    notes: Notes, mailboxes: list[str], *where: ColumnElement[bool]
) -> Conversation | None:
    if not mailboxes:
        return None
    # The sum keeps SQLite to the order of the key, in which the newest is found at once.
    judged = (inbound.c.mailbox.in_(mailboxes), inbound.c.outcome + "" != Outcome.IGNORED)
    found = conversations.find(notes.connection, *judged, *where, limit=1, newest_first=True)
    return found[0] if found else None


def _last_answered(notes: Notes) -> tuple[datetime | None, list[Problem]]:
    """Of the reviewer's own last few questions to the assistant."""
    theirs = select(turns.c.seq).filter_by(asker=notes.reviewer.scope)
    latest = turns.c.seq.in_(theirs.order_by(turns.c.asked_at.desc()).limit(20))
    found = stored_turns.find(notes.connection, notes.services.database.now(), latest)
    done = [turn for turn in found if turn.state == "done"]
    at = max((turn.asked_at for turn in done if turn.findings.model_text), default=None)
    if done and (failure := done[-1].findings.failure):
        return at, [Problem(f"Your last question got no answer. {failure}", DOCTOR, False)]
    return at, []


def _capped(notes: Notes) -> list[Problem]:
    raised = alerts.open_alerts(notes.connection)
    return [Problem(each.message, "", False) for each in raised if each.kind == "model_capped"]


def connections_of(
    services: ServerServices, reviewer: Actor, found: list[Trouble]
) -> dict[str, list[Part]]:
    """By heading, and only what this reviewer may see."""
    grants = credentials.grants_of(services, reviewer)
    chats = credentials.chat_accounts_of(services, reviewer)
    with services.database.read() as connection:
        health_problems = {each.name: each for each in found}
        notes = Notes(services, connection, reviewer, health.reports(connection), health_problems)
        groups = {
            "Mailboxes": _mailboxes(notes, grants),
            "Other accounts": other_accounts(notes, grants),
            "Records": record_sources(notes, grants),
            "Review bots": bots(notes, chats),
            "Models": models(notes),
            "Processes": processes(notes),
        }
        return {heading: parts for heading, group in groups.items() if (parts := list(group))}
