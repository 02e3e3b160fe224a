"""What is approved on a card, and what the other system answered, as labelled fields.

Nothing is shortened, and every string that is shown has passed `visible`.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import JsonValue

from sayso.channels import arguments
from sayso.channels.arguments.values import WHOLE
from sayso.channels.channel import Drafter, Fields, FormField, HasForm
from sayso.channels.orders.drafter import OrderDrafter
from sayso.desk.actions import describe
from sayso.gate.approval import Approval
from sayso.gate.draft import Attachment, Draft
from sayso.inbox import edits
from sayso.inbox.actions import action_of
from sayso.inbox.services import Services
from sayso.review.quotes import field_line, fields_of
from sayso.text import visible


@dataclass(frozen=True)
class Payload:
    change: Fields  # An action on an order, in words.
    envelope: Fields
    description: str  # What a tool says of itself.
    arguments: Fields  # A value may have several lines.
    text: str  # Empty where the change or the arguments say all that it does.


@dataclass(frozen=True)
class Result:
    """What a tool, an endpoint or a shop answered."""

    text: str
    fields: Fields  # A value may have several lines.


def payload_of(services: Services, approval: Approval) -> Payload:
    draft, drafter, action = approval.draft, drafter_of(services, approval), action_of(approval)
    is_a_shops = isinstance(drafter, OrderDrafter)  # Its text only sums the change up.
    in_place_of_text = () if is_a_shops else _arguments(drafter, draft)
    return Payload(
        change=fields_of(*describe(action)) if action else (),
        envelope=_envelope(approval, drafter),
        description=visible(_description(draft)),
        arguments=shown(in_place_of_text),
        text="" if in_place_of_text or (is_a_shops and action) else visible(draft.message_text),
    )


def editable_fields_of(services: Services, approval: Approval) -> tuple[FormField, ...]:
    """List what a reviewer can change. Values are as they are stored, to be typed over."""
    form = edits.form_of(services, approval) if drafter_of(services, approval) else ()
    return tuple(each for each in form if each.is_editable)


def readable_result(approval: Approval) -> Result | None:
    """Lay a result out. A tool's texts stay texts, and any other structure becomes fields."""
    result = approval.result
    if result is None:
        return None
    if isinstance(result, str):
        return Result(visible(result), ())
    blocks = result.get("content") if isinstance(result, dict) else None
    if approval.draft.channel == "mcp" and isinstance(result, dict) and isinstance(blocks, list):
        texts = filter(None, map(_text_in, blocks))
        others: JsonValue = [each for each in blocks if _text_in(each) is None]
        rest: JsonValue = {
            key: value for key, value in (result | {"content": others}).items() if value
        }
        return Result(visible("\n\n".join(texts)), _fields_in(rest) if rest else ())
    return Result("", _fields_in(result))


def drafter_of(services: Services, approval: Approval) -> Drafter | None:
    """Return its drafter. None for a draft that can never be sent, whose card must still open."""
    draft = approval.draft
    fits = services.config.channels.get(draft.account) == draft.channel
    return (
        services.drafters[draft.account]
        if fits and draft.digest() == approval.message_hash
        else None
    )


def shown(form: Iterable[FormField]) -> Fields:
    """Label fields for display. A value keeps its line breaks."""
    return tuple((field_line(each.label), visible(each.value)) for each in form)


def _arguments(drafter: Drafter | None, draft: Draft) -> tuple[FormField, ...]:
    """Ask the drafter itself, so that a mapped action on an order shows the call that it makes."""
    if not isinstance(drafter, HasForm):
        return ()
    form = tuple(each for each in drafter.form(draft) if not each.is_left_out)
    return () if any(each.is_message for each in form) else form


def _text_in(block: JsonValue) -> str | None:
    match block:
        case {"type": "text", "text": str(text)}:
            return text
    return None


def _fields_in(value: JsonValue) -> Fields:
    fields = arguments.fields_of(json.dumps(value, ensure_ascii=False))
    return shown(replace(each, label="Answer") if each.name == WHOLE else each for each in fields)


def _description(draft: Draft) -> str:
    return str(draft.details.get("description") or "") if draft.channel == "mcp" else ""


def _envelope(approval: Approval, drafter: Drafter | None) -> Fields:
    draft = approval.draft
    own_fields: Fields = (("To", draft.recipient_id), ("Subject", draft.subject))
    could_have_files = not (draft.attachments or draft.is_action or approval.erased_at)
    author = f"{approval.creator_kind} {approval.created_by}"
    return fields_of(
        ("Account", f"{draft.account} ({draft.channel})"),
        *(drafter.envelope(draft) if drafter else own_fields),
        *(("Attachment", _described(file)) for file in draft.attachments),
        ("Attachments", "None" if could_have_files else ""),
        ("Proposed by" if draft.is_action else "Drafted by", author),
    )


def _described(file: Attachment) -> str:
    return f"{file.filename} ({file.content_type}, {file.size} bytes)"
