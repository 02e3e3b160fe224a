"""How much mail came, and what the desk made of it at first sight.

A mail's row tells only how it stands now: a stop that a person has answered looks drafted, and a
rejected draft looks stopped. The desk's own verdict is in the audit log, and never changes.
"""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Executable, func, select

from sayso.desk.reasons import Outcome, Reason, telling_reasons
from sayso.review.figures.periods import Period
from sayso.store.tables import audit, inbound

Verdict = Literal["drafted", "stopped", "ignored", "unjudged"]

_VERDICTS: dict[str, Verdict] = {
    f"mail.{Outcome.DRAFT}": "drafted",
    f"mail.{Outcome.MANUAL_REVIEW}": "stopped",
}


@dataclass(frozen=True)
class MailFigures:
    by_step: list[Counter[Verdict]]
    stops_by_reason: Counter[Reason]  # A mail stands under each of its reasons.

    @property
    def total(self) -> Counter[Verdict]:
        return sum(self.by_step, Counter())


def mail_figures(connection: Connection, mailboxes: list[str], period: Period) -> MailFigures:
    figures = MailFigures([Counter() for _ in period.steps], Counter())
    for step, is_ignored, action, data, count in connection.execute(_counts(mailboxes, period)):
        verdict = _VERDICTS.get(action, "ignored" if is_ignored else "unjudged")
        figures.by_step[step][verdict] += count
        if verdict == "stopped":
            reasons = [Reason(code) for code in json.loads(data).get("reasons", ())]
            figures.stops_by_reason.update(dict.fromkeys(telling_reasons(reasons), count))
    return figures


def _counts(mailboxes: list[str], period: Period) -> Executable:
    """A row for each step and each set of reasons, however many mails there are."""
    # A mail that was joined to another before its turn came has no verdict of its own.
    verdict = func.coalesce(_first_verdict(inbound.c.id), _first_verdict(inbound.c.joined_to))
    mails = (
        select(
            period.step_of(inbound.c.received_at).label("step"),
            (inbound.c.outcome == Outcome.IGNORED).label("is_ignored"),
            verdict.label("verdict"),
        )
        .where(inbound.c.mailbox.in_(mailboxes), inbound.c.received_at >= period.start)
        .cte("mails")
        .prefix_with("MATERIALIZED")  # Or PostgreSQL looks each verdict up twice.
    )
    groups = (mails.c.step, mails.c.is_ignored, audit.c.action, audit.c.data)
    with_verdicts = mails.outerjoin(audit, audit.c.seq == mails.c.verdict)
    return select(*groups, func.count()).select_from(with_verdicts).group_by(*groups)


def _first_verdict(mail_id: ColumnElement[str]) -> ColumnElement[int]:
    entry = audit.alias()
    # The sum keeps PostgreSQL from walking through the whole log in the order of its key.
    first = select(func.min(entry.c.seq + 0)).where(entry.c.action.in_(_VERDICTS))
    return first.where(entry.c.subject_id == mail_id).scalar_subquery()
