"""What the client returns, as plain dataclasses so that importing it stays fast."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

Status = Literal[
    "pending",
    "approved",
    "sending",
    "send_unknown",
    "sent",
    "failed",
    "rejected",
    "expired",
    "superseded",
    "cancelled",
]


@dataclass(frozen=True, kw_only=True)
class Account:
    """Something to send from. `recipients` holds patterns, or is None where anyone is allowed."""

    name: str
    channel: str
    address: str | None
    recipients: list[str] | None
    details_schema: dict[str, Any]
    endpoints: list[dict[str, Any]] = field(default_factory=list)
    caps: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Attachment:
    """An uploaded file."""

    filename: str
    content_type: str
    size: int
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A draft, and what has become of it. `status_text` says whether anything was sent."""

    id: str
    status: Status
    status_text: str
    reason: str | None
    note: str | None
    channel: str
    account: str
    recipient_id: str
    recipient_label: str
    subject: str
    message_text: str
    attachments: list[Attachment]
    details: dict[str, Any]
    message_hash: str
    created_at: datetime
    expires_at: datetime
    created_by: str
    edited_by: str | None
    approved_by: str | None
    approved_at: datetime | None
    sent_at: datetime | None
    provider_message_id: str | None
    result: Any  # What an endpoint, a tool or a shop answered, as JSON values. Otherwise None.
    agent_reason: str | None
    agent_mail: str | None
    deadline: datetime | None
    renewed_by: str | None
    supersedes: str | None
    superseded_by: str | None


_Record = TypeVar("_Record", Account, Attachment, Approval)


def read(kind: type[_Record], sent: Mapping[str, Any]) -> _Record:
    """Return the record for an answer's JSON, ignoring fields that a newer server has added."""
    return kind(**{field.name: _value(field.name, sent[field.name]) for field in fields(kind)})


def _value(name: str, value: Any) -> Any:
    if name == "attachments":
        return [read(Attachment, each) for each in value]
    is_a_time = name.endswith("_at") or name == "deadline"
    return datetime.fromisoformat(value) if value and is_a_time else value
