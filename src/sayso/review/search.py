"""Finds mail and drafts among those that one reviewer may read."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, or_, select

from sayso.config.reviewers import WorkingHours
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.store.tables import approvals, inbound
from sayso.text import storable

MAX_CHARACTERS = 200

_Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(2999, 12, 31))]
_Condition = ColumnElement[bool]


def within_days(
    hours: WorkingHours, moment: ColumnElement[datetime], since: date | None, until: date | None
) -> Iterator[ColumnElement[bool]]:
    """Yield the conditions for a span of the business's days. Both count, in either order."""
    if since and until and until < since:
        since, until = until, since
    if since:
        yield moment >= hours.start_of(since)
    if until:
        yield moment < hours.start_of(until + timedelta(days=1))


class Search(BaseModel):
    q: str = Field("", max_length=MAX_CHARACTERS)
    desk: str = Field("", max_length=MAX_CHARACTERS)
    since: _Day | None = None
    until: _Day | None = None
    before: str = Field("", pattern=r"^[0-9]{0,18}$")  # The last `seq` of the page before.

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: dict[str, object]) -> dict[str, object]:
        """Drop empty values, since a form also sends the filters that are off."""
        return {name: value for name, value in values.items() if value != ""}

    @property
    def terms(self) -> dict[str, str]:
        """What is searched for, whatever the page."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"before"})


class MailSearch(Search):
    outcome: Outcome | None = None
    reason: Reason | None = None


class DraftSearch(Search):
    status: Status | None = None


def find_mail(
    services: Services, reviewer: Actor, search: MailSearch, limit: int
) -> list[Conversation]:
    """List the conversations that match, newest first."""
    mailboxes, columns = services.policy.accounts_of(reviewer), inbound.c
    if search.desk:
        mailboxes = [each for each in mailboxes if services.config.desk_of(each) == search.desk]
    where = [
        columns.mailbox.in_(mailboxes),
        *_span(services, search, columns.received_at, columns.seq),
    ]
    if search.outcome:
        where.append(columns.outcome == search.outcome)
    if search.reason:
        where.append(conversations.has_reason(search.reason))
    texts = (columns.sender, columns.customer, columns.subject, columns.request_id)
    where += [or_(_holds(word, *texts), columns.id == word) for word in _words(search)]
    with services.database.read() as connection:
        return conversations.find(connection, *where, limit=limit, newest_first=True)


def find_drafts(
    services: Services, reviewer: Actor, search: DraftSearch, limit: int
) -> list[Approval]:
    """List the drafts that match, newest first."""
    columns = approvals.c
    where = [
        services.policy.visible_to(reviewer),
        *_span(services, search, columns.created_at, columns.seq),
    ]
    if search.desk:
        where.append(columns.desk == storable(search.desk))
    if search.status:
        where.append(columns.status == search.status)
    record = select(inbound.c.request_id).filter_by(id=columns.inbound_id).scalar_subquery()
    texts = (columns.recipient_id, columns.recipient_label, columns.subject, record)
    where += [or_(_holds(word, *texts), columns.id == word) for word in _words(search)]
    with services.database.read() as connection:
        return queries.find(connection, *where, limit=limit, newest_first=True)


def desks_of(services: Services, reviewer: Actor) -> list[str]:
    desks = services.config.desks.items()
    return [name for name, desk in desks if services.policy.owns(reviewer, desk.mailbox)]


def _span(
    services: Services, search: Search, moment: ColumnElement[datetime], seq: ColumnElement[int]
) -> Iterator[_Condition]:
    yield from within_days(services.config.working_hours, moment, search.since, search.until)
    if search.before:
        yield seq < int(search.before)


def _words(search: Search) -> list[str]:
    """Split a query into words, the longest first. People write "#1042" for the record 1042."""
    words = {word.lstrip("#") or word for word in storable(search.q).split()}
    return sorted(words, key=lambda word: (-len(word), word))


def _holds(word: str, *texts: ColumnElement[str]) -> _Condition:
    """Match a word in any case. SQLite, and PostgreSQL in the C locale, fold only ASCII."""
    cases = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    return or_(*(text.icontains(each, autoescape=True) for text in texts for each in sorted(cases)))
