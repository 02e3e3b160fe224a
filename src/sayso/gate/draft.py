"""A draft: everything that will be sent, and its hash."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from sayso.gate.canonical import canonical_bytes
from sayso.gate.refusal import Refusal, malformed
from sayso.text import UNSTORABLE

MAX_TEXT = 100_000
MAX_SUBJECT = 998
ACTION_CHANNELS = ("http", "mcp", "shopify", "woocommerce")

_BREAKS_A_HEADER = re.compile("[\0-\x1f\x7f\x85\u2028\u2029]")


@dataclass(frozen=True)
class Attachment:
    filename: str
    content_type: str
    size: int
    sha256: str  # The content is stored apart, under this digest.

    @classmethod
    def of(cls, filename: str, content_type: str, content: bytes) -> "Attachment":
        """The attachment that names this content."""
        return cls(filename, content_type, len(content), sha256(content).hexdigest())


@dataclass(frozen=True)
class Draft:
    """One message, exactly as it will be sent."""

    channel: str
    account: str
    recipient_id: str
    subject: str
    message_text: str
    attachments: tuple[Attachment, ...] = ()
    # What only one channel has, as JSON values. For mail: sender, Bcc and thread.
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_action(self) -> bool:
        """Whether it changes something in another system, and is no message to a person."""
        return self.channel in ACTION_CHANNELS

    def digest(self) -> str:
        """The hash that a reviewer approves. It covers every field."""
        payload = vars(self) | {"attachments": [vars(file) for file in self.attachments]}
        return sha256(canonical_bytes("sayso.draft.v1", payload)).hexdigest()

    def likeness(self) -> str:
        """A hash that a repeat shares, even if it orders or spaces a call's arguments otherwise."""
        text = self.message_text
        if self.is_action:
            with suppress(ValueError, RecursionError):
                text = json.dumps(json.loads(text), sort_keys=True)
        return replace(self, message_text=text).digest()

    def check(self) -> None:
        """Refuse what could not be stored, shown and sent exactly as it is."""
        if not self.message_text.strip():
            raise malformed("message_text", "empty", "The message has no text.", "Write some.")
        check_text("message_text", self.message_text, MAX_TEXT)
        check_text("subject", self.subject, MAX_SUBJECT)
        if _BREAKS_A_HEADER.search(self.subject):
            problem = "The subject holds a line break or a control character."
            raise malformed("subject", "invalid_character", problem, "Write it on one line.")


def check_text(name: str, text: str, limit: int) -> None:
    """Refuse a field's text if it is too long, or cannot be stored."""
    if len(text) > limit:
        problem = f"{name} is longer than {limit:,} characters."
        raise Refusal(413, "too_large", problem, field=name, required_action="Shorten it.")
    if UNSTORABLE.search(text):
        problem = f"{name} holds a NUL or half a surrogate pair."
        raise malformed(name, "invalid_character", problem, "Remove it.")
