"""Runs the model's tool calls. The mailbox, the person and the limits come from the turn."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from sayso.assistant.answer import verdict
from sayso.assistant.findings import Findings, Source, Step, StepOutcome
from sayso.assistant.job import ToolCall, ToolOffer
from sayso.assistant.mail_tools import MAIL_TOOLS, Read, Reading, SearchMail, read_one
from sayso.assistant.principal import Principal
from sayso.assistant.redaction import MARKER, redact
from sayso.assistant.resolution import NOTICE
from sayso.gate.refusal import Refusal
from sayso.gate.state_words import state_in_words
from sayso.gate.validation import validated
from sayso.mail import compose
from sayso.office import Office
from sayso.operations import OPERATIONS, perform
from sayso.outbound.parents import Parent
from sayso.outbound.proposing import DraftRequest, propose
from sayso.text import one_line
from sayso.turns import mailbox, stored
from sayso.turns.stored import Turn

DRAFT_REPLY = "draft_reply"

# What a call gives the model, once it has been entered in the turn's findings.
Entry = Callable[[Findings], Any]

_OUTCOMES: dict[int, StepOutcome] = {400: "invalid_arguments", 401: "denied", 403: "denied"}


class DraftReply(BaseModel):
    """Draft a reply to a message, for a person to approve. This does not send it."""

    model_config = ConfigDict(extra="forbid")

    id: str = Field(max_length=1000, description="Of the message to answer")
    text: str = Field(description="The whole reply, without a signature")


def offers(office: Office, principal: Principal) -> list[ToolOffer]:
    granted = office.policy.grants_of(principal.actor).operations
    return [
        *(_offer(name, tool, only_reads=True) for name, tool in MAIL_TOOLS.items()),
        _offer(DRAFT_REPLY, DraftReply, only_reads=False),
        *(
            _offer(n, OPERATIONS[n].arguments, only_reads=OPERATIONS[n].only_reads)
            for n in dict.fromkeys(granted)
        ),
    ]


def run(office: Office, turn_id: str, call: ToolCall) -> Any:
    """What the model is told, already redacted."""
    with office.database.read() as connection:
        turn = stored.running(connection, office.database.now(), turn_id, call.lease_id)
        earlier = stored.earlier_than(connection, office.database.now(), turn)
    outcome: StepOutcome = "ok"
    try:
        _require_room(office, turn.findings, call.name)
        entry = _perform(office, turn, earlier, call)
    except mailbox.NoMailbox as refusal:
        outcome, entry = "no_mailbox", _without_mailbox(refusal)
    except Refusal as refusal:
        outcome = _OUTCOMES.get(refusal.status, "refused")
        entry = _refused(refusal, is_for_a_person=outcome != "invalid_arguments")
    with stored.amending(office.database, turn) as findings:
        findings.steps.append(Step(tool=call.name, outcome=outcome))
        return redact(entry(findings))


def _perform(office: Office, turn: Turn, earlier: list[Turn], call: ToolCall) -> Entry:
    if call.name not in (*MAIL_TOOLS, DRAFT_REPLY):
        return _operated(office, redact(perform(office, turn.principal, call.name, call.arguments)))
    name = turn.findings.mailbox
    if turn.findings.obstacle or name is None:
        is_other = turn.findings.obstacle and turn.findings.obstacle.cause == "other_named"
        return lambda findings: verdict(findings) if is_other else NOTICE
    mailbox.resolved(office, turn.principal, name)
    known = [source for each in earlier for source in each.findings.read]
    here = [
        s for each in (*earlier, turn) if each.findings.mailbox == name for s in each.findings.read
    ]
    arguments = _with_real_id(call.arguments, here)
    if call.name == DRAFT_REPLY:
        return _drafted(office, turn, name, known, validated(DraftReply, arguments))
    tool = validated(MAIL_TOOLS[call.name], arguments)
    reading, opened = mailbox.look(office, name, tool.run), not isinstance(tool, SearchMail)
    return lambda findings: {
        "messages": mailbox.note_read(office, findings, known, reading, opened=opened),
        "search_exhausted": reading.exhausted,
    }


def _drafted(
    office: Office, turn: Turn, name: str, known: list[Source], asked: DraftReply
) -> Entry:
    read = mailbox.look(office, name, lambda browser: read_one(browser, asked.id))
    approval = propose(office, turn.principal.actor, _reply(office, name, read, asked.text))

    def enter(findings: Findings) -> Any:
        mailbox.note_read(office, findings, known, Reading([read], []), opened=True)
        state, card = state_in_words(approval), office.config.server.card_url(approval.id)
        findings.note(f"A reply to {approval.draft.recipient_id} was drafted. {state} {card}")
        return {"approval_id": approval.id, "status": approval.status.value, "summary": state}

    return enter


def _reply(office: Office, name: str, read: Read, text: str) -> DraftRequest:
    """The recipient follows from the message, so that no mail can talk the model into another."""
    headers = read.headers
    is_ours = headers.sender.address in office.config.mailboxes[name].own_addresses
    recipient = next(iter(headers.reply_to or (headers.to if is_ours else ())), headers.sender)
    parent = Parent(headers, read.whole_text, read.thread_id)
    chain = parent.reply_references
    thread = {"in_reply_to": headers.message_id, "references": chain, "thread_id": read.thread_id}
    return DraftRequest(
        recipient_id=recipient.address,
        message_text=text,
        account=name,
        needs_a_person=True,
        subject=parent.reply_subject,
        details=thread if compose.is_message_id(headers.message_id or "") else {},
    )


def _operated(office: Office, result: dict[str, Any]) -> Entry:
    def enter(findings: Findings) -> Any:
        if MARKER in result.values():
            place = f"{office.config.server.url}/credentials"
            findings.note(f"No credential is shown in a conversation. Go on at {place}")
        return result

    return enter


def _without_mailbox(refusal: mailbox.NoMailbox) -> Entry:
    def enter(findings: Findings) -> Any:
        findings.obstacle = refusal.obstacle
        return NOTICE

    return enter


def _refused(refusal: Refusal, *, is_for_a_person: bool) -> Entry:
    def enter(findings: Findings) -> Any:
        if is_for_a_person and "required_action" in refusal.body:
            findings.note(str(refusal))
        return refusal.relayed

    return enter


def _require_room(office: Office, findings: Findings, tool: str) -> None:
    if len(findings.steps) >= (cap := office.config.limits.turn_tool_calls):
        raise Refusal(429, "too_many_calls", f"A turn may call {cap} tools. Answer now.")
    outcomes = [step.outcome for step in findings.steps if step.tool == tool]
    if any(pair == ("invalid_arguments",) * 2 for pair in pairwise(outcomes)):
        raise Refusal(429, "too_many_tries", "This tool has had its second try. Say what happened.")


def _with_real_id(arguments: dict[str, Any], read: list[Source]) -> dict[str, Any]:
    ref = str(arguments.get("id")).strip("[] ")
    return arguments | next(({"id": each.id} for each in read if each.ref == ref), {})


def _offer(name: str, arguments: type[BaseModel], *, only_reads: bool) -> ToolOffer:
    schema = arguments.model_json_schema()
    description = one_line(schema.pop("description"))
    return ToolOffer(name=name, description=description, parameters=schema, only_reads=only_reads)
