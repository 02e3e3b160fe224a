"""Starts a turn. The mailbox and any search for a subject are settled before a model runs."""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, func, select

from sayso.assistant import mailbox
from sayso.assistant.access import Principal, gone, named_in, other_named
from sayso.assistant.answer import NO_MODEL, Findings
from sayso.assistant.mail_tools import search_subject
from sayso.assistant.redaction import redact
from sayso.assistant.subject import wanted_subject
from sayso.assistant.turns import Turn, as_stored, find, get, lost_mailbox, to_continue
from sayso.channels.search import Query
from sayso.config import Config
from sayso.gate.actor import Actor
from sayso.gate.draft import check_text
from sayso.gate.refusal import Refusal, conflict, forbidden, malformed
from sayso.gate.tokens import Token
from sayso.inbox.services import Services
from sayso.store.tables import turns
from sayso.text import one_line

MAX_QUESTION = 10_000
MAX_TURNS = 200
DEFAULT_AGENT = "assistant"  # It has no grants, and so reads only a mailbox that is chosen.


@dataclass(frozen=True)
class Question:
    text: str
    agent: str | None = None
    mailbox: str | None = None
    conversation_id: str | None = None


def ask(services: Services, asker: Actor, question: Question, credential: Token) -> Turn:
    """Store a question as a new turn and return it. Without a model, it is done at once."""
    check_text("text", question.text, MAX_QUESTION)
    check_text("mailbox", question.mailbox or "", 100)
    if not question.text.strip():
        raise malformed("text", "empty", "There is no question.", "Write one.")
    with services.database.read() as connection:
        _require_within_limits(services, connection, asker, None)
    continued = question.conversation_id
    earlier = to_continue(services.database, asker, continued) if continued else []
    agent, chosen = (
        _continued(earlier[-1], question) if earlier else (question.agent, question.mailbox)
    )
    if len(earlier) >= MAX_TURNS:
        raise conflict("too_long", f"A conversation has {MAX_TURNS} turns.", "Start a new one.")
    person = asker.name if asker.kind == "reviewer" else asker.person
    grant_ends_at = credential.expires_at if asker.kind == "agent" else None
    principal = Principal(_agent_for(services.config, asker, agent), person, grant_ends_at)
    if asker.kind == "agent":
        mailbox.require_connected(services, principal, chosen)

    text, asked_at = redact(question.text), services.database.now()
    if lost := lost_mailbox(services, asker, earlier):
        findings, matches = Findings(obstacle=gone(lost)), None
    else:
        findings, matches = _prepare(services, principal, chosen, text, earlier)
    if services.config.model is None:
        findings.failure = NO_MODEL
    turn_id = f"turn_{secrets.token_hex(12)}"
    with services.database.write() as transaction:
        _require_within_limits(
            services, transaction.connection, asker, continued
        )  # The search took a while.
        transaction.connection.execute(
            turns.insert().values(
                id=turn_id,
                conversation_id=continued or f"conv_{secrets.token_hex(12)}",
                asker=asker.scope,
                agent=principal.agent,
                person=person,
                grant_ends_at=grant_ends_at,
                token_id=credential.id,
                chosen=chosen,
                question=text,
                matches=redact(matches) if services.config.model else None,
                findings=as_stored(findings),
                state="waiting" if services.config.model else "done",
                asked_at=asked_at,
                deadline=asked_at + timedelta(seconds=services.config.limits.turn_seconds),
            )
        )
    return get(services, asker, turn_id)


def assistants(config: Config) -> list[str]:
    """Return the agents that are set up to be asked or, if there is none, all of them."""
    agents = config.agents.items()
    made_for_it = [name for name, a in agents if a.mailboxes or a.instructions or a.operations]
    return made_for_it or list(config.agents) or [DEFAULT_AGENT]


def _prepare(
    services: Services, principal: Principal, chosen: str | None, text: str, earlier: list[Turn]
) -> tuple[Findings, list[dict[str, Any]] | None]:
    """Settle the mailbox and search it. Return the findings, and any matches for the model."""
    findings = Findings(subject=wanted_subject(text))
    try:
        name = mailbox.resolve(services, principal, chosen)
        _require_named(services.config, name, text, findings)
        findings.mailbox = name
        findings.address = services.config.mailboxes[name].address
        if findings.subject is None:
            mailbox.with_browser(services, name, lambda browser: browser.search(Query(limit=1)))
            return findings, None
        seconds = services.config.limits.turn_seconds / 2
        result = mailbox.with_browser(
            services, name, partial(search_subject, wanted=findings.subject, seconds=seconds)
        )
    except mailbox.NoMailbox as refusal:
        findings.obstacle = refusal.obstacle
        return findings, None
    findings.exhausted = result.exhausted
    known = [source for turn in earlier for source in turn.findings.read]
    return findings, mailbox.note_read(services, findings, known, result, opened=False)


def _require_named(config: Config, name: str, question: str, findings: Findings) -> None:
    """Refuse a question about another mailbox alone. One about both gets a note."""
    if findings.subject:
        question = one_line(question).replace(findings.subject.text, "…", 1)
    named = named_in(question, config.mailboxes)
    if named and name not in named:
        raise mailbox.NoMailbox(other_named(name))
    if len(named) > 1:
        findings.note(f"Only '{name}' was read. Ask about another mailbox in a new conversation.")


def _continued(last: Turn, question: Question) -> tuple[str, str | None]:
    """Return the agent and the mailbox of a follow-up question, which may change neither."""
    if question.agent not in (None, last.agent) or (
        last.chosen and question.mailbox not in (None, last.chosen)
    ):
        problem = "A conversation keeps its agent, and the mailbox that was chosen for it."
        raise conflict("already_chosen", problem, "Start a new conversation.")
    return last.agent, last.chosen or question.mailbox


def _agent_for(config: Config, asker: Actor, named: str | None) -> str:
    """Return the agent that will answer."""
    if asker.kind == "agent":
        if named not in (None, asker.name) or asker.name not in config.agents:
            raise forbidden("An agent's token can ask only that agent, if the config sets it up.")
        return asker.name
    known = assistants(config)
    if named in (*config.agents, *known) or (named is None and len(known) == 1):
        return named or known[0]
    problem = "There are several agents." if named is None else "There is no such agent."
    raise malformed("agent", "unknown_agent", problem, f"Name one of: {', '.join(known)}.")


def _require_within_limits(
    services: Services, connection: Connection, asker: Actor, conversation: str | None
) -> None:
    """Refuse a question over the rate limit, or while the last one is still open."""
    cap, now = services.config.limits.turns_per_minute, services.database.now()
    recent = select(func.count()).where(
        turns.c.asker == asker.scope, turns.c.asked_at > now - timedelta(minutes=1)
    )
    if connection.execute(recent).scalar_one() >= cap:
        problem = f"The cap is {cap} questions a minute."
        raise Refusal(429, "rate_limited", problem, required_action="Wait a minute.")
    is_open = (
        turns.c.conversation_id == conversation,
        turns.c.state != "done",
        turns.c.deadline > now,
    )
    if conversation and find(connection, now, *is_open, limit=1):
        raise conflict("still_answering", "The last question has no answer yet.", "Wait for it.")
