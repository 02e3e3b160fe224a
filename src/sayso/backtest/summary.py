"""A backtest's findings for the terminal, and for programs."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from zoneinfo import ZoneInfo

from sayso.backtest.findings import Findings
from sayso.backtest.real_replies import RealReply
from sayso.backtest.replay import Verdict
from sayso.backtest.threads import Message
from sayso.desk.reasons import Outcome, Reason
from sayso.text import counted, percent

LEFT_OUT = {
    "duplicate": "Further copies of a mail",
    "discarded": "In spam, trash or drafts",
    "not_fetched": "Not handed over by the mailbox",
}


def period_in_words(findings: Findings, zone: ZoneInfo) -> str:
    period = findings.period
    start, end = (each.astimezone(zone) for each in (period.start, period.end))
    dates = f"{start.day} {start:%b %Y} to {end.day} {end:%b %Y}"
    days = counted(period.days, "day")
    if findings.is_export:
        return f"The {days} up to the export's newest incoming mail: {dates}"
    return f"The last {days}: {dates}"


def summary_lines(findings: Findings, zone: ZoneInfo, report: Path) -> Iterator[str]:
    if findings.cut_short_by:
        yield f"Partial. {' '.join(findings.cut_short_by)}"
    yield f"{period_in_words(findings, zone)}."
    drafts, mails = len(findings.drafts), len(findings.verdicts)
    if mails:
        of_all = f"{drafts:,} of {counted(mails, 'mail')} from people ({percent(drafts, mails)})"
        yield f"Drafted  {of_all}; a real reply was found for {len(findings.waits):,}"
        yield f"Stopped  {len(findings.stops):,}"
    else:
        yield "No mail from a person was found. Give more --days."
    for group in findings.stop_reasons:
        yield f"{len(group.verdicts):>11,}  {group.reason.words}"
    yield f"Ignored  {len(findings.ignored):,} from robots"
    for kind, count in findings.left_out.items():
        yield f"Left out {count:,}: {LEFT_OUT[kind].lower()}"
    yield f"Nothing was sent. The report is {report}"


def as_json(findings: Findings, report: Path) -> dict[str, object]:
    ignored = {"outcome": Outcome.IGNORED, "reasons": [Reason.AUTOMATED]}
    ignored_mail = ignored | dict.fromkeys(("request_id", "draft", "reply"))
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
        "draft": decision.draft.message_text if decision.draft else None,
        "reply": _reply(verdict.real_reply) if verdict.real_reply else None,
    }


def _reply(reply: RealReply) -> dict[str, object]:
    message = reply.message
    more = {"matched_by": reply.matched_by, "by_sayso": message.is_by_sayso}
    return _message(message) | more | {"text": message.reading.mail.text}
