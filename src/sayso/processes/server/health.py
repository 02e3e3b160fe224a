"""The rows of the Connections page: each part that Sayso depends on, and how it is doing.

Nothing is contacted. The checks judge what the processes have written to the database.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.assistant import turns as assistant_turns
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
from sayso.review.health import CheckResult, sources_of
from sayso.review.search import desks_of
from sayso.review.wording import kind_in_words
from sayso.store import health
from sayso.store.tables import approvals, audit, chat_posts, inbound, record_counts, turns
from sayso.text import counted

State = Literal["failing", "doubtful", "working", "untried"]

_DOCTOR = "`sayso doctor` tries it again, and sends nothing."
_SEE_BELOW = "See Processes, below."
_NO_COURIER = CheckResult(
    "warn", "courier", "Nothing is read or sent, since the courier is not running.", _SEE_BELOW
)
_PROCESSES = {
    "server": "Serves these pages, and decides on each mail",
    "agent": "Runs the models",
    "courier": "Reads the mailboxes, and sends what is approved",
}
_STALLS = {"server": ("disk", "sorting", "deciding"), "agent": ("classifying",), "courier": ()}
_WAS_CLASSIFIED = inbound.c.answer[("classification", "language")].as_string().is_not(None)
_WAS_WORDED = inbound.c.answer["wording"].as_string().is_not(None)
_IF_IT_RUNS = "If it stops again, its log says why. If it runs, try `sayso doctor`."
_NO_AGENT = CheckResult("warn", "agent", "The agent process, which runs it, is down.", _SEE_BELOW)


@dataclass(frozen=True)
class Part:
    """One row of the page, such as a mailbox or a process, with the checks that it did not pass."""

    name: str
    about: str  # Never a URL or a path from the config, which may hold a secret.
    times: dict[str, datetime | None] = field(default_factory=dict)
    problems: list[CheckResult] = field(default_factory=list)

    @property
    def state(self) -> State:
        if self.problems:
            return "failing" if any(each.has_failed for each in self.problems) else "doubtful"
        return "working" if any(self.times.values()) else "untried"


def connections_of(
    services: ServerServices, reviewer: Actor, found: list[CheckResult]
) -> dict[str, list[Part]]:
    """Return the parts that this reviewer may see, by heading. `found` is what is known to fail."""
    grants = credentials.grants_of(services, reviewer)
    chats = credentials.chat_accounts_of(services, reviewer)
    with services.database.read() as connection:
        known = {each.name: each for each in found}
        evidence = _Evidence(services, connection, reviewer, health.reports(connection), known)
        groups = {
            "Mailboxes": _mailboxes(evidence, grants),
            "Other accounts": _other_accounts(evidence, grants),
            "Records": _record_sources(evidence, grants),
            "Review bots": _bots(evidence, chats),
            "Models": _models(evidence),
            "Processes": _processes(evidence),
        }
        return {heading: parts for heading, group in groups.items() if (parts := list(group))}


@dataclass(frozen=True)
class _Evidence:
    """What the checks read, and the reviewer who will see them."""

    services: Services
    connection: Connection
    reviewer: Actor
    reports: Mapping[tuple[health.Kind, str], health.Health]
    known: Mapping[str, CheckResult]

    def ok_at(self, kind: health.Kind, name: str) -> datetime | None:
        report = self.reports.get((kind, name))
        return report.ok_at if report else None

    def problems(self, name: str, fix: str = "") -> list[CheckResult]:
        """Return the known problem of this name, if any, as a failure of its part."""
        known = self.known.get(name)
        return [CheckResult("FAIL", name, known.message, fix)] if known else []

    def is_down(self, process: str) -> bool:
        return process in self.known and self.known[process].has_failed


def _mailboxes(evidence: _Evidence, grants: list[Grant]) -> Iterator[Part]:
    for name, mailbox in evidence.services.config.mailboxes.items():
        if evidence.services.policy.owns(evidence.reviewer, name):
            read = {"Last read": evidence.ok_at("mailbox", name)}
            problems = evidence.problems(f"mailbox {name}", _DOCTOR)
            part = Part(name, f"{mailbox.address} · {kind_in_words(mailbox.kind)}", read, problems)
            yield _with_sending(evidence, part, grants)


def _other_accounts(evidence: _Evidence, grants: list[Grant]) -> Iterator[Part]:
    for name, account in evidence.services.config.accounts.items():
        if evidence.services.policy.owns(evidence.reviewer, name):
            # Only an account that people write to is watched. It reports when it begins to listen.
            began = evidence.ok_at("account", name)
            problems = evidence.problems(f"account {name}", _DOCTOR)
            times: dict[str, datetime | None] = {"Last connected": began} if began else {}
            part = Part(name, kind_in_words(account.kind), times, problems)
            yield _with_sending(evidence, part, grants)


def _record_sources(evidence: _Evidence, grants: list[Grant]) -> Iterator[Part]:
    rows = {row.source: row.rows for row in evidence.connection.execute(select(record_counts))}
    for name in sources_of(evidence.services, evidence.reviewer):
        about = kind_in_words(evidence.services.config.records[name].kind)
        about += f" · {counted(rows[name], 'row')}" if name in rows else ""
        fix = f"Replies that rest on these records are held meanwhile. {_DOCTOR}"
        theirs = [each for each in grants if each.is_for_records and each.name == name]
        problems = _check_grants(theirs) or evidence.problems(f"records {name}", fix)
        # A source is looked at all the time, and reported only when it fails or comes back.
        label = "Last worked" if problems else "Working since"
        yield Part(name, about, {label: evidence.ok_at("records", name)}, problems)


def _with_sending(evidence: _Evidence, part: Part, grants: list[Grant]) -> Part:
    """Add an account's sign-ins, its last send and its held sends to what is known of its reads."""
    theirs = [each for each in grants if not each.is_for_records and each.name == part.name]
    problems = _check_grants(theirs)
    # Without the grant to read, the failed read would only say the same again.
    if not _check_grants([each for each in theirs if each.purpose == "read"]):
        problems += [_NO_COURIER] if evidence.is_down("courier") else part.problems
    last_sent = tried = _last_tried(evidence, part.name)
    if tried:
        problems += _check_last_send(tried)
    if tried and tried.status is not Status.SENT:
        last_sent = _last_tried(evidence, part.name, queries.has_status_unindexed(Status.SENT))
    problems += _check_held_sends(evidence, part.name)
    times = part.times | {"Last sent": last_sent.sent_at if last_sent else None}
    return replace(part, times=times, problems=problems)


def _last_tried(evidence: _Evidence, account: str, *where: ColumnElement[bool]) -> Approval | None:
    attempted = approvals.c.attempted_at
    query = select(approvals.c.id).where(attempted.is_not(None), *where).filter_by(account=account)
    found = evidence.connection.scalar(query.order_by(attempted.desc()).limit(1))
    return queries.get(evidence.connection, found or "")


def _check_last_send(tried: Approval) -> Iterator[CheckResult]:
    name = f"sends {tried.draft.account}"
    if tried.status is Status.SEND_UNKNOWN:
        message = "Its last send was never confirmed."
        yield CheckResult("warn", name, message, "Settle it in the queue.")
    elif tried.reason == "not_sent":
        message = f"Its last send failed. {tried.note or ''}".strip()
        if tried.status is Status.APPROVED:
            yield CheckResult("FAIL", name, message, f"Sayso keeps trying. {_DOCTOR}")
        else:  # The fault may have been that one message's.
            fix = f"This shows until the next one leaves. {_DOCTOR}"
            yield CheckResult("warn", name, message, fix)


def _check_held_sends(evidence: _Evidence, account: str) -> Iterator[CheckResult]:
    """Yield why approved messages wait, although the courier has not tried them."""
    name = f"sends {account}"
    for held in evidence.problems(name, "It leaves by itself if that ends in time."):
        yield replace(held, verdict="warn")
    if "pause" in evidence.known or evidence.is_down("courier"):  # The page shows those already.
        return
    is_queued = (approvals.c.status == Status.APPROVED) & (approvals.c.reason == QUEUED)
    for each in queries.find(
        evidence.connection, is_queued, approvals.c.account == account, limit=1
    ):
        yield CheckResult("warn", name, f"An approved message waits. {each.note}")


def _check_grants(grants: list[Grant]) -> list[CheckResult]:
    return [
        CheckResult(
            "FAIL",
            f"sign-in {each.name}",
            f"{each.provider} {'no longer lets' if each.lapsed_at else 'has not yet let'} "
            f"Sayso {each.purpose} as {each.account}.",
            f"Run `{each.command}` where Sayso is installed.",
        )
        for each in grants
        if each.lapsed_at or not each.connected_at
    ]


def _processes(evidence: _Evidence) -> Iterator[Part]:
    for name, job in _PROCESSES.items():
        problems = [each for stall in _STALLS[name] for each in evidence.problems(stall)]
        if evidence.is_down(name):
            fix = f"Start all three with `sayso run`, or this one with `sayso run {name}`."
            problems += evidence.problems(name, f"{fix} {_IF_IT_RUNS}")
        is_here = name == "server"
        seen_at = evidence.services.database.now() if is_here else evidence.ok_at("process", name)
        yield Part(name.capitalize(), job, {"Last seen": seen_at}, problems)


def _bots(evidence: _Evidence, chats: list[ChatAccount]) -> Iterator[Part]:
    for chat in chats:
        problems = evidence.problems(f"chat {chat.service}", _DOCTOR)
        fix = "Its cards still wait in the queue here."
        for name, known in evidence.known.items():
            if name.startswith(f"chat {chat.service}, "):
                problems.append(CheckResult("FAIL", name, known.words, fix))
        about = "You review there." if chat.account else "`sayso enrol` lets you review there."
        its_own = chat_posts.c.bot.startswith(chat.service.lower())
        was_shown = chat_posts.c.stamp.is_not(None)  # The bot's notes to itself have none.
        newest = select(func.max(chat_posts.c.posted_at)).where(its_own, was_shown)
        posted_at = evidence.connection.scalar(newest)
        yield Part(chat.service, about, {"Last posted": posted_at}, problems)


def _models(evidence: _Evidence) -> Iterator[Part]:
    config = evidence.services.config
    desks = [config.desks[name] for name in desks_of(evidence.services, evidence.reviewer)]
    if local := [desk.mailbox for desk in desks if desk.classifier == "local"]:
        about = "Names the requests in each mail, on this machine"
        times = {"Last used": _last_used(evidence, local, _WAS_CLASSIFIED)}
        yield Part(
            "Local classifier",
            about,
            times,
            _check_agent(evidence) or _check_last_mail(evidence, local),
        )
    if config.model:
        yield _llm(evidence, f"{config.model.provider} · {config.model.name}", desks)


def _llm(evidence: _Evidence, about: str, desks: list[DeskSettings]) -> Part:
    classifying = [desk.mailbox for desk in desks if desk.classifier == "model"]
    wording = [desk.mailbox for desk in desks if desk.wording == "model"]
    answered_at, failures = _last_answered(evidence)
    uses = (
        _last_used(evidence, classifying, _WAS_CLASSIFIED),
        _last_used(evidence, wording, _WAS_WORDED),
        answered_at,
    )
    held = _check_agent(evidence) if classifying or evidence.is_down("agent") else []
    problems = [
        *(held or _check_last_mail(evidence, classifying) + failures),
        *_check_daily_cap(evidence),
    ]
    used_at = max(filter(None, uses), default=None)
    return Part("LLM", about, {"Last used for you": used_at}, problems)


def _check_agent(evidence: _Evidence) -> list[CheckResult]:
    """Return why the agent runs no model: it is down, or its heartbeat says what it waits for."""
    if evidence.is_down("agent"):
        return [_NO_AGENT]
    fix = "New mail waits meanwhile. If it lasts, run `sayso doctor`."
    return [replace(each, verdict="warn") for each in evidence.problems("agent", fix)]


def _last_used(
    evidence: _Evidence, mailboxes: list[str], how: ColumnElement[bool]
) -> datetime | None:
    """Return when a model last answered. That is not stored, but the decision follows at once."""
    mail = _last_judged(evidence, mailboxes, how)
    verdict = select(func.min(audit.c.at)).where(audit.c.action != "mail.received")
    return evidence.connection.scalar(verdict.filter_by(subject_id=mail.id)) if mail else None


def _check_last_mail(evidence: _Evidence, mailboxes: list[str]) -> list[CheckResult]:
    mail = _last_judged(evidence, mailboxes)
    if mail and Reason.CLASSIFIER_FAILED in mail.reasons:
        words = "It gave no usable answer for the last mail, which has stopped for a person."
        return [CheckResult("warn", "model", words, f"The agent's log says why. {_DOCTOR}")]
    return []


def _last_judged(
    evidence: _Evidence, mailboxes: list[str], *where: ColumnElement[bool]
) -> Conversation | None:
    if not mailboxes:
        return None
    # `+ ""` keeps SQLite off the indexes, so it scans from the newest row and stops at once.
    judged = (inbound.c.mailbox.in_(mailboxes), inbound.c.outcome + "" != Outcome.IGNORED)
    found = conversations.find(evidence.connection, *judged, *where, limit=1, newest_first=True)
    return found[0] if found else None


def _last_answered(evidence: _Evidence) -> tuple[datetime | None, list[CheckResult]]:
    """Return when the assistant last answered this reviewer, and its last failure if any."""
    theirs = select(turns.c.seq).filter_by(asker=evidence.reviewer.scope)
    latest = turns.c.seq.in_(theirs.order_by(turns.c.asked_at.desc()).limit(20))
    found = assistant_turns.find(evidence.connection, evidence.services.database.now(), latest)
    done = [turn for turn in found if turn.state == "done"]
    at = max((turn.asked_at for turn in done if turn.findings.model_text), default=None)
    if done and (failure := done[-1].findings.failure):
        message = f"Your last question got no answer. {failure}"
        return at, [CheckResult("warn", "model", message, _DOCTOR)]
    return at, []


def _check_daily_cap(evidence: _Evidence) -> list[CheckResult]:
    raised = alerts.open_alerts(evidence.connection)
    capped = (each for each in raised if each.kind == "model_capped")
    return [CheckResult("warn", "model", each.message) for each in capped]
