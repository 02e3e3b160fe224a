"""Which entries a reviewer may read: those about something that they may see elsewhere."""

from sqlalchemy import ColumnElement, Connection, false, func, or_, select, true

from sayso.channels.oauth.vault import grant_name_of
from sayso.gate.actor import Actor
from sayso.gate.alerts import subject_of_source
from sayso.gate.canonical import canonical_json
from sayso.gate.tokens import Token
from sayso.office import Office
from sayso.review import credentials
from sayso.review.troubles import sources_of
from sayso.store.tables import approvals, audit, inbound, tokens

# Each entry beside the draft, mail or token that it is about, if there is one.
ENTRIES = (
    audit.outerjoin(approvals, approvals.c.id == audit.c.subject_id)
    .outerjoin(inbound, inbound.c.id == audit.c.subject_id)
    .outerjoin(tokens, tokens.c.id == audit.c.subject_id)
)
ACCOUNT = func.coalesce(approvals.c.account, inbound.c.mailbox)

_FOR_EVERYONE = ("away.", "sending.", "backup.", "keys.")


def visible_to(office: Office, connection: Connection, reviewer: Actor) -> ColumnElement[bool]:
    """An entry of a kind that is not named here is shown to nobody."""
    accounts, action = office.policy.accounts_of(reviewer), audit.c.action
    others = [name for name in office.config.channels if name not in accounts]
    sources = sources_of(office, reviewer)
    granted = [*accounts, *map(grant_name_of, sources)]
    hidden = [name for name in office.config.records if name not in sources]
    unheard = [*others, *map(subject_of_source, hidden), *map(grant_name_of, hidden)]
    return or_(
        ACCOUNT.in_(accounts),
        _is_of_their_token(office, connection, reviewer),
        action.startswith("operation.") & _is_of_their_agent(office, connection, reviewer),
        (action == "chat.forgotten") & (audit.c.subject_id == reviewer.name),
        (action == "grant.stored") & audit.c.subject_id.in_(granted),
        (action == "alert.cleared") & ACCOUNT.is_(None) & audit.c.subject_id.not_in(unheard),
        # It tells that someone's mail was in some mailbox.
        (action == "person.forgotten") & (false() if others else true()),
        *map(action.startswith, _FOR_EVERYONE),
    )


def _is_of_their_token(
    office: Office, connection: Connection, reviewer: Actor
) -> ColumnElement[bool]:
    theirs = [
        f"{kind} {holder}"
        for kind, holder in connection.execute(select(tokens.c.kind, tokens.c.holder).distinct())
        if kind == "worker" or credentials.manages(office, reviewer, Token("", kind, holder))
    ]
    return (tokens.c.kind + " " + tokens.c.holder).in_(theirs)


def _is_of_their_agent(
    office: Office, connection: Connection, reviewer: Actor
) -> ColumnElement[bool]:
    """As with its tokens: it acted for them, or for nobody and on their accounts alone."""
    holders = connection.scalars(select(tokens.c.holder).filter_by(kind="agent").distinct())
    unbound = [Actor("agent", holder) for holder in holders if ":" not in holder]
    theirs = [str(each) for each in unbound if credentials.owns_all_of(office, reviewer, each)]
    for_them = _holds(f'"person":{canonical_json(reviewer.name)}')
    return for_them | (audit.c.actor.in_(theirs) & ~_holds('"person":'))


def _holds(text: str) -> ColumnElement[bool]:
    """SQLite's LIKE would take Sam for sam."""
    return func.replace(audit.c.data, text, "") != audit.c.data
