"""Presents a backtest's findings: as an HTML report, a summary for the terminal, or JSON.

The report is one private file that runs nothing and loads nothing.
"""

import base64
import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2
from markupsafe import Markup

from sayso.cli.backtest.findings import STOP_STAYS_OPEN_FOR, Demand, Findings, Verdict
from sayso.cli.backtest.history import LEAD_IN, Message, RealReply
from sayso.desk.classification import IN_PLAIN_WORDS
from sayso.desk.decision import Decision
from sayso.desk.reasons import Outcome, Reason
from sayso.disk import staged_beside
from sayso.errors import ConfigError, SaysoError
from sayso.text import counted, duration, percent, visible

_MEANT = "Such mail is meant for a person."

# What a business can do about each reason for a stop.
ADVICE = {
    Reason.NEEDS_ACTION: f"{_MEANT} Act on each where it says.",
    Reason.OUT_OF_SCOPE: "If a playbook that is off would have answered these, switch it on. For "
    "other mail that recurs, the desk's `saved_replies` make an answer one click.",
    Reason.SECOND_ISSUE: "A reply to a part would pass over the rest. Switch the other playbook "
    "on, if there is one. Where the desk has misread a mail, one tap makes its card.",
    Reason.UNCLEAR: "Such a stop offers its best guesses, and one tap makes the card. The desk "
    "learns when a reviewer corrects what a mail asks.",
    Reason.MISSING_REQUEST_ID: "Set the desk's `find_by_sender`. Put the number in the subject of "
    "your confirmation mails, and ask for it in your form. A reviewer can also pick a record.",
    Reason.MULTIPLE_REQUEST_IDS: "The desk answers about one record. If other numbers are taken "
    "for ids, set the records' `id_pattern`.",
    Reason.UNNUMBERED_RECORD: "The desk answers about one record. A reviewer can pick one of the "
    "sender's records, or ask for the number.",
    Reason.NO_MATCHING_RECORD: "If finished orders leave your records, these may have had one on "
    "the day. Otherwise, check that the records hold the number that customers see.",
    Reason.MULTIPLE_MATCHING_RECORDS: "Give each record a number of its own. `sayso records "
    "check` lists those that repeat.",
    Reason.MISSING_STATUS: "Fill in the status of these records.",
    Reason.UNKNOWN_STATUS: "Word the code under the desk's `status_wording`. `sayso records "
    "check` lists the statuses that stop.",
    Reason.MANUAL_STATUS: "These statuses are among the desk's `manual_statuses`. Take one out "
    "if a draft would do.",
    Reason.MISSING_FACT: "Each mail's note names the fact. Add it to your records. `sayso doctor` "
    "lists what each playbook lacks.",
    Reason.MISSING_POLICY: "Each mail's note says what to add to the config or your help pages.",
    Reason.NEEDS_JUDGEMENT: f"{_MEANT} But the order may also have moved on since that day.",
    Reason.ALREADY_THANKED: "These need no reply. One tap closes each.",
    Reason.NO_ANSWER: "Add the answers that recur to your help pages, each under its own heading. "
    "Such a stop offers the three nearest passages, and one tap makes the card.",
    Reason.SENDER_NOT_AUTHORIZED: "If these are your customers, add their other addresses to the "
    "record. If a web form sent them, list its address under `form_senders`.",
    Reason.SENDER_UNVERIFIED: "These failed DMARC or, with `require_dmarc`, did not pass it. If "
    "nearly all mail is here, check the mailbox's `authserv_id`.",
    Reason.REPLY_TO_MISMATCH: "If a web form sent these, list its address under `form_senders`. "
    "Otherwise, add the address for replies to the record.",
    Reason.HAS_ATTACHMENT: f"{_MEANT} The desk does not open files.",
    Reason.FORWARDED: f"{_MEANT} If your own mail rule forwards these, make it redirect instead.",
    Reason.TOO_LARGE: "Raise `limits.mail_megabytes` if such mail is common.",
    Reason.UNREADABLE: "These are encrypted, damaged or no mail at all. A person must open them.",
    Reason.RATE_LIMITED: "If these senders are people, raise `mails_per_sender_per_hour`. If one "
    "is a web form, list it under `form_senders`.",
    Reason.CLASSIFIER_FAILED: "The model's answers did not fit. Try another model, or "
    "`classifier: local`.",
    Reason.LOOKUP_FAILED: "Run `sayso doctor`, mend the records, and run the backtest again.",
    Reason.DRAFT_FAILED: "Each mail's note says what broke.",
}

LEFT_OUT = {
    "duplicate": "Further copies of a mail",
    "discarded": "In spam, trash or drafts",
    "not_fetched": "Not handed over by the mailbox",
}

_MARK = '<meta name="generator" content="sayso backtest">'
_MARK_WITHIN_BYTES = 200


def summary_lines(findings: Findings, zone: ZoneInfo, report: Path) -> Iterator[str]:
    if findings.cut_short_by:
        yield f"Partial. {' '.join(findings.cut_short_by)}"
    yield f"{_period_in_words(findings, zone)}."
    drafts, mails = len(findings.drafts), len(findings.verdicts)
    if mails:
        of_all = f"{drafts:,} of {counted(mails, 'mail')} from people ({percent(drafts, mails)})"
        yield f"Drafted  {of_all}; a real reply was found for {len(findings.waits):,}"
        yield f"Stopped  {len(findings.stops):,}"
    else:
        yield "No mail from a person was found. Give more --days."
    for group in findings.stop_reasons:
        yield f"{len(group.verdicts):>11,}  {group.reason.words}"
    if findings.mix:
        yield "Requests"
    for demand in findings.mix:
        yield f"{len(demand.verdicts):>11,}  {demand.in_words.capitalize()}: {_fate(demand)}"
    yield f"Ignored  {len(findings.ignored):,} from robots"
    for kind, count in findings.left_out.items():
        yield f"Left out {count:,}: {LEFT_OUT[kind].lower()}"
    if mails:
        yield "The records are today's, so a draft may state more than was known on its day."
    yield f"Nothing was sent. The report is {report}"


def as_json(findings: Findings, report: Path) -> dict[str, object]:
    ignored: dict[str, object] = {"outcome": Outcome.IGNORED, "reasons": [Reason.AUTOMATED]}
    ignored_mail = ignored | {"requests": [], "playbooks": [], "urgent": False}
    ignored_mail |= dict.fromkeys(("request_id", "note", "draft", "draft_if_switched_on", "reply"))
    return {
        "desk": findings.desk,
        "report": str(report),
        "partial": bool(findings.cut_short_by),
        "cut_short_by": findings.cut_short_by,
        "since": findings.period.start.astimezone(UTC).isoformat(timespec="seconds"),
        "until": findings.period.end.astimezone(UTC).isoformat(timespec="seconds"),
        "from_people": len(findings.verdicts),
        "status_questions": findings.status_questions,
        "drafted": len(findings.drafts),
        "share_drafted": findings.share_drafted,
        "drafted_with_every_playbook": findings.drafts_at_best,
        "requests": {each.request: len(each.verdicts) for each in findings.mix},
        "playbooks": {
            each.request: {"on": each.is_on, "drafted": len(each.answered)}
            for each in findings.mix
            if each.has_playbook
        },
        "stopped": len(findings.stops),
        "stops_by_reason": {each.reason: len(each.verdicts) for each in findings.stop_reasons},
        "ignored": len(findings.ignored),
        "outgoing": findings.outgoing,
        "left_out": {kind: findings.left_out[kind] for kind in LEFT_OUT},
        "mails": [
            *(_message(each.message) | _verdict(each) for each in findings.verdicts),
            *(_message(each) | ignored_mail for each in findings.ignored),
        ],
    }


def check_target(path: Path, *, replace: bool) -> None:
    """Raises if the report cannot be written to `path`.

    An earlier report is replaced without asking, and any other file only with `replace`.
    """
    try:
        if path.exists() and not path.is_file():
            raise ConfigError(f"{path} is no file. Give --out a name such as report.html.")
        if path.exists() and not replace and not _is_a_report(path):
            fix = "Name another file with --out, or give --replace."
            raise ConfigError(f"{path} exists, and is no backtest report. {fix}")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ConfigError(_cannot_write(path, error)) from None


def write_report(findings: Findings, zone: ZoneInfo, path: Path) -> None:
    """Writes the report whole or not at all. Only its owner may read it, as it holds mail."""
    target = path.resolve()
    try:
        with staged_beside(target) as staged:
            with staged.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(_render(findings, zone))
            staged.replace(target)
    except OSError as error:
        raise SaysoError(_cannot_write(path, error)) from None


def _period_in_words(findings: Findings, zone: ZoneInfo) -> str:
    period = findings.period
    start, end = (each.astimezone(zone) for each in (period.start, period.end))
    dates = f"{start.day} {start:%b %Y} to {end.day} {end:%b %Y}"
    days = counted(period.days, "day")
    if findings.is_export:
        return f"The {days} up to the export's newest incoming mail: {dates}"
    return f"The last {days}: {dates}"


def _fate(demand: Demand) -> str:
    """Says what became of the mails with one request."""
    if not demand.has_playbook:
        return "always left to you"
    if demand.is_on:
        return f"{len(demand.answered):,} drafted"
    return f"its playbook is off, and would have drafted {len(demand.answered):,}"


def _message(message: Message) -> dict[str, object]:
    return {
        "place": message.place,
        "message_id": message.headers.message_id,
        "at": message.at.astimezone(UTC).isoformat(timespec="seconds"),
        "sender": message.headers.sender.address,
        "subject": message.headers.subject,
    }


def _verdict(verdict: Verdict) -> dict[str, object]:
    decision = verdict.decision
    return {
        "outcome": decision.outcome,
        "reasons": decision.reasons,
        "request_id": decision.request_id,
        "requests": verdict.requests,
        "playbooks": decision.playbooks,
        "urgent": decision.is_urgent,
        "note": decision.note,
        "draft": _draft(decision),
        "draft_if_switched_on": _draft(verdict.if_switched_on),
        "reply": _reply(verdict.real_reply) if verdict.real_reply else None,
    }


def _draft(decision: Decision | None) -> str | None:
    return decision.draft.message_text if decision and decision.draft else None


def _reply(reply: RealReply) -> dict[str, object]:
    message = reply.message
    more = {"matched_by": reply.matched_by, "by_sayso": message.is_by_sayso}
    return _message(message) | more | {"text": message.parsed.mail.text}


def _is_a_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(_MARK_WITHIN_BYTES)


def _cannot_write(path: Path, error: OSError) -> str:
    return f"Cannot write {path}: {error.strerror}. Name another file with --out."


def _render(findings: Findings, zone: ZoneInfo) -> Iterable[str]:
    def when(moment: datetime) -> str:
        local = moment.astimezone(zone)
        return f"{local.day} {local:%b %Y, %H:%M}"

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    pages.filters |= {
        "when": when,
        "duration": duration,
        "counted": counted,
        "number": "{:,}".format,
        "percent_of": percent,
        "with_code": _with_code,
        "fate": _fate,
    }
    style = (files(__package__) / "templates" / "report.css").read_text(encoding="utf-8")
    return pages.get_template("report.html").generate(
        findings=findings,
        period=_period_in_words(findings, zone),
        zone=zone.key,
        mark=Markup(_MARK),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        advice=ADVICE,
        in_plain_words=IN_PLAIN_WORDS,
        left_out=LEFT_OUT,
        lead_in=LEAD_IN,
        stop_stays_open_for=STOP_STAYS_OPEN_FOR,
    )


def _with_code(text: str) -> Markup:
    """Marks up what stands in backticks as code."""
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(p) if n % 2 else p for n, p in enumerate(text.split("`")))
