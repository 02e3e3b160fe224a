"""The audit log as a reviewer reads it: newest first, filtered, and in plain words.

They may read the entries about whatever they may see elsewhere.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, case, false, func, or_, select, true

from sayso.config.reviewers import WorkingHours
from sayso.gate.actor import Actor
from sayso.gate.alerts import subject_of_source
from sayso.gate.audit import Entry, entry_of
from sayso.gate.canonical import canonical_json
from sayso.gate.draft import ACTION_CHANNELS
from sayso.gate.tokens import Token
from sayso.inbox.server_services import ServerServices
from sayso.net.oauth.token_store import grant_name_of
from sayso.review import credentials
from sayso.review.health import sources_of
from sayso.review.search import within_days
from sayso.review.settings.names import area_of
from sayso.review.timeline import actor_in_words, details_in_words, event_in_words
from sayso.store import AnyRow
from sayso.store.tables import approvals, audit, inbound, tokens

BATCH_ROWS = 1000

Topic = Literal["", "decisions", "mail", "drafts", "sends", "access", "running"]

# Each entry beside the draft, mail or token that it is about, if there is one.
_ENTRIES = (
    audit.outerjoin(approvals, approvals.c.id == audit.c.subject_id)
    .outerjoin(inbound, inbound.c.id == audit.c.subject_id)
    .outerjoin(tokens, tokens.c.id == audit.c.subject_id)
)
_ACCOUNT = func.coalesce(approvals.c.account, inbound.c.mailbox)

_FOR_EVERYONE = ("away.", "sending.", "backup.", "keys.", "lessons.")

_LINES = select(
    audit,
    _ACCOUNT.label("account"),
    func.coalesce(approvals.c.recipient_id, inbound.c.customer).label("party"),
    func.coalesce(approvals.c.subject, inbound.c.subject).label("subject"),
    approvals.c.id.label("card_id"),
    approvals.c.channel,
    tokens.c.kind,
    tokens.c.holder,
).select_from(_ENTRIES)


def visible_to(
    services: ServerServices, connection: Connection, reviewer: Actor
) -> ColumnElement[bool]:
    """Select the entries that a reviewer may read. A kind not named here is shown to nobody."""
    accounts, action = services.policy.accounts_of(reviewer), audit.c.action
    others = [name for name in services.config.channels if name not in accounts]
    sources = sources_of(services, reviewer)
    granted = [*accounts, *map(grant_name_of, sources)]
    hidden = [name for name in services.config.records if name not in sources]
    not_theirs = [*others, *map(subject_of_source, hidden), *map(grant_name_of, hidden)]
    is_invited = services.config.is_invited(reviewer.name)
    return or_(
        _ACCOUNT.in_(accounts),
        _is_of_their_token(services, connection, reviewer),
        action.startswith("operation.") & _is_of_their_agent(services, connection, reviewer),
        (action == "chat.forgotten") & (audit.c.subject_id == reviewer.name),
        (action == "grant.stored") & audit.c.subject_id.in_(granted),
        (action == "alert.cleared") & _ACCOUNT.is_(None) & audit.c.subject_id.not_in(not_theirs),
        # It tells that someone's mail was in some mailbox.
        (action == "person.forgotten") & (false() if others else true()),
        _starting("settings.", "colleague.") & (false() if is_invited else true()),
        *map(action.startswith, _FOR_EVERYONE),
    )


def _starting(*prefixes: str) -> ColumnElement[bool]:
    return or_(*map(audit.c.action.startswith, prefixes))


_IS_SEND = _starting("approval.sen", "approval.failed", "send.") | (
    (audit.c.action == "approval.approved") & (audit.c.actor == "system:courier")
)
_IS_DECISION = (
    audit.c.action.in_(("approval.approved", "approval.rejected"))
    | audit.c.data.contains('"reason":"edited"')
    | audit.c.data.contains('"reason":"undone"')
) & ~_IS_SEND
TOPICS: dict[Topic, tuple[str, ColumnElement[bool]]] = {
    "decisions": ("Decisions", _IS_DECISION),
    "mail": ("Incoming mail", _starting("mail.", "task.", "lessons.")),
    "drafts": ("Cards", _starting("approval.", "card.", "draft.") & ~_IS_SEND),
    "sends": ("Sends and actions", _IS_SEND),
    "access": (
        "Access",
        _starting("token.", "handoff.", "chat.", "grant.", "operation.", "keys.", "colleague."),
    ),
    "running": (
        "Upkeep",
        _starting("alert.", "away.", "sending.", "backup.", "text.", "person.", "settings."),
    ),
}


@dataclass(frozen=True)
class Filter:
    topic: Topic = ""
    actor: str = ""  # "reviewer:sam", or a whole kind, such as "agent".
    account: str = ""
    since: date | None = None
    until: date | None = None  # That day included.
    about: str = ""  # An id. A mail's brings its cards along.


@dataclass(frozen=True)
class Line:
    """An entry in words, with what it is about. Erasure empties `party` and `subject`."""

    seq: int
    entry: Entry
    at: datetime  # In the business's zone.
    link: str  # Its hash in the chain.
    account: str
    party: str  # Who wrote the mail, or gets the draft.
    subject: str
    thing: str  # What it is about, if that is neither.
    path: str | None  # Of the mail's or the card's page.
    is_of_an_action: bool

    @property
    def event(self) -> str:
        return event_in_words(self.entry, of_an_action=self.is_of_an_action)

    @property
    def actor(self) -> str:
        return actor_in_words(self.entry.actor)

    @property
    def particulars(self) -> str:
        details = details_in_words(self.entry, of_an_action=self.is_of_an_action)
        return f"{self.thing}. {details}".rstrip() if self.thing else details


class ActionLog:
    """The entries that one reviewer may read and has asked for."""

    def __init__(self, services: ServerServices, reviewer: Actor, wanted: Filter) -> None:
        self._database, self._hours = services.database, services.config.working_hours
        with services.database.read() as connection:
            visible = visible_to(services, connection, reviewer)
            self._where = [*_conditions(connection, wanted, self._hours), visible]

    def page(self, limit: int, before: int = 0) -> list[Line]:
        """Return one page. `before` is the last `seq` of the page before, or 0."""
        query = _LINES.where(*self._where).order_by(audit.c.seq.desc()).limit(limit)
        with self._database.read() as connection:
            rows = connection.execute(query.where(audit.c.seq < before) if before else query)
            return [_line(row, self._hours) for row in rows]

    def batches(self) -> Iterator[list[Line]]:
        """Yield the whole log. No connection is held between batches, however slow the reader."""
        before = 0
        while lines := self.page(BATCH_ROWS, before):
            yield lines
            before = lines[-1].seq


def _is_of_their_token(
    services: ServerServices, connection: Connection, reviewer: Actor
) -> ColumnElement[bool]:
    theirs = [
        f"{kind} {holder}"
        for kind, holder in connection.execute(select(tokens.c.kind, tokens.c.holder).distinct())
        if kind == "worker" or credentials.manages(services, reviewer, Token("", kind, holder))
    ]
    return (tokens.c.kind + " " + tokens.c.holder).in_(theirs)


def _is_of_their_agent(
    services: ServerServices, connection: Connection, reviewer: Actor
) -> ColumnElement[bool]:
    """Select entries of an agent that acted for them, or for nobody on their accounts alone."""
    holders = connection.scalars(select(tokens.c.holder).filter_by(kind="agent").distinct())
    unbound = [Actor("agent", holder) for holder in holders if ":" not in holder]
    theirs = [str(each) for each in unbound if credentials.owns_all_of(services, reviewer, each)]
    for_them = _holds(f'"person":{canonical_json(reviewer.name)}')
    return for_them | (audit.c.actor.in_(theirs) & ~_holds('"person":'))


def _holds(text: str) -> ColumnElement[bool]:
    """Select entries whose data holds a text. SQLite's LIKE would take Sam for sam."""
    return func.replace(audit.c.data, text, "") != audit.c.data


def _conditions(
    connection: Connection, wanted: Filter, hours: WorkingHours
) -> Iterator[ColumnElement[bool]]:
    if wanted.topic:
        yield TOPICS[wanted.topic][1]
    if ":" in wanted.actor:
        yield audit.c.actor == wanted.actor
    elif wanted.actor:
        yield audit.c.actor.startswith(f"{wanted.actor}:", autoescape=True)
    if wanted.account:
        # A grant and an alert have the account itself for their subject.
        named = audit.c.action.in_(("grant.stored", "alert.cleared"))
        yield func.coalesce(_ACCOUNT, case((named, audit.c.subject_id))) == wanted.account
    yield from within_days(hours, audit.c.at, wanted.since, wanted.until)
    if wanted.about:
        cards = connection.scalars(select(approvals.c.id).filter_by(inbound_id=wanted.about))
        yield audit.c.subject_id.in_([wanted.about, *cards])


def _line(row: AnyRow, hours: WorkingHours) -> Line:
    page = "cards" if row.card_id else "mail"
    return Line(
        seq=row.seq,
        entry=entry_of(row),
        at=row.at.astimezone(hours.zone),
        link=row.hash,
        account=row.account or "",
        party=row.party or "",
        subject=row.subject or "",
        thing="" if row.account else _thing(row),
        path=f"/{page}/{row.subject_id}" if row.account else None,
        is_of_an_action=row.channel in ACTION_CHANNELS,
    )


def _thing(row: AnyRow) -> str:
    if row.action.startswith(("settings.", "colleague.")):
        return area_of(row.subject_id)
    if row.kind is None:
        says_nothing = row.action.startswith(("sending.", "backup.", "person.", "away."))
        return "" if says_nothing else str(row.subject_id)
    token = Token(row.subject_id, row.kind, row.holder)
    if token.kind == "worker":
        return "For the agent process"
    if token.kind != "agent" and row.actor == str(token.actor):
        return ""
    acting = f", acting for {token.person}" if token.kind == "agent" and token.person else ""
    return f"For {actor_in_words(str(token.actor))}{acting}"
