"""Finds mail and drafts among those that one reviewer may read."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import filterfalse
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, Connection, and_, bindparam, or_, select

from sayso.config.reviewers import WorkingHours
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations, search_index
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.store import text_search
from sayso.store.tables import approvals, inbound, search_entries
from sayso.store.text_search import QueryWord
from sayso.text import one_line, storable, visible

MAX_CHARACTERS = 200

_BATCH_ROWS = 1500
_MAIL_ID = re.compile(conversations.ID_PATTERN)
# Characters of a text that are searched for a snippet, and that stand around its word.
_MOST_SCANNED, _BEFORE, _AFTER = 5000, 30, 160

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


class Snippet(NamedTuple):
    before: str
    word: str
    after: str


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
    where += [columns.id == word for word in _words(search) if _MAIL_ID.fullmatch(word)]
    with services.database.read() as connection:
        if query := _query_of(search):
            return _matching(connection, query, where, limit)
        return conversations.find(connection, *where, limit=limit, newest_first=True)


def snippets_of(
    services: Services, search: MailSearch, found: Sequence[Conversation]
) -> dict[str, Snippet]:
    """Return, by each mail's id, where its text or a reply first has a word of the search."""
    query, snippets = _query_of(search), {}
    with services.database.read() as connection:
        for conversation in found if query else ():
            texts = search_index.texts_of(connection, conversation)
            if snippet := next(filter(None, (_snippet(each, query) for each in texts)), None):
                snippets[conversation.id] = snippet
    return snippets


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


def _query_of(search: MailSearch) -> list[QueryWord]:
    return QueryWord.all_in(" ".join(filterfalse(_MAIL_ID.fullmatch, _words(search))))


def _matching(
    connection: Connection, query: list[QueryWord], where: list[_Condition], limit: int
) -> list[Conversation]:
    """Look through the newest mail that passes the filters, then through what the index names.

    A common word fills its page from the first, and a rare one costs the index little.
    """
    seq = inbound.c.seq
    has_words = select(and_(*(each.matches for each in query))).where(search_entries.c.seq == seq)
    matches = (*where, has_words.scalar_subquery())
    newest = select(seq).where(*where).order_by(seq.desc()).limit(_BATCH_ROWS)
    if not (batch := connection.scalars(newest).all()):
        return []
    among: _Condition = seq.between(batch[-1], batch[0])
    found = conversations.find(connection, among, *matches, limit=limit, newest_first=True)
    while len(batch) == _BATCH_ROWS and (wanted := limit - len(found)):
        batch = text_search.candidates(connection, query, batch[-1], _BATCH_ROWS)
        among = seq.in_(bindparam("batch", batch, literal_execute=True))  # Quicker than parameters.
        found += conversations.find(connection, among, *matches, limit=wanted, newest_first=True)
    return found


def _snippet(text: str, query: list[QueryWord]) -> Snippet | None:
    text = one_line(text[:_MOST_SCANNED])
    for start, end in text_search.spans_in(text, query):
        before = text[:start]
        if start > _BEFORE:
            before = "…" + before[-_BEFORE:].split(" ", 1)[-1]
        return Snippet(*map(visible, (before, text[start:end], text[end : end + _AFTER])))
    return None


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
