"""Drafts a Slack message."""

import html
import re
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field, StrictBool

from sayso.channels.channel import Ask, Context, Details, Fields, Prepared
from sayso.channels.service import LOOKUP_SECONDS, Service, as_label
from sayso.channels.slack import Settings, client, conversation_id
from sayso.errors import SaysoError
from sayso.gate.draft import Draft, check_text
from sayso.gate.refusal import malformed
from sayso.text import unix_newlines

MAX_TEXT = 4000  # Slack may split a longer message in several.

_MENTION = re.compile(r"<([@!](?!date\^)[^<>|]+)")
_FORMATS = {
    "plain": "Plain text, which mentions nobody. Slack may draw :emoji: codes.",
    "mrkdwn": "Slack markup, with its mentions and links",
}


class SlackDetails(Details):
    thread_ts: str | None = Field(
        default=None,
        pattern=r"^[0-9]{10}\.[0-9]{6}$",
        description="The `ts` of the thread's first message",
    )
    format: Literal["plain", "mrkdwn"] = Field(
        default="plain", description="Only mrkdwn has markup and mentions"
    )
    unfurl: StrictBool = Field(default=False, description="Whether links get previews")


class StoredDetails(SlackDetails):
    api_url: str
    user_id: str


def text_of(draft: Draft) -> str:
    """Return the text as it is posted. Plain text is escaped, so it holds no mention or link."""
    is_plain = draft.details["format"] == "plain"
    return html.escape(draft.message_text, quote=False) if is_plain else draft.message_text


class Drafter:
    details: type[BaseModel] = SlackDetails

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        token, now = settings.lookup_token, context.database.now
        self._lookups = (
            Service("Slack", settings.api_url, token, timeout=LOOKUP_SECONDS, now=now)
            if token
            else None
        )

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("subject", "attachments")
        asked = ask.parsed(SlackDetails)
        try:
            channel = conversation_id(ask.recipient_id)
        except ValueError as error:
            problem, fix = "This is no Slack channel.", f"Please {error}."
            raise malformed("recipient_id", "invalid_value", problem, fix) from None
        details = asked.model_dump() | self._settings.origin
        blank = Draft("slack", ask.account, channel, "", "", details=details)
        draft = self.with_text(blank, ask.text)
        return Prepared(draft, self._label(channel), f"{channel}/{asked.thread_ts or ''}")

    def with_text(self, draft: Draft, text: str) -> Draft:
        draft = replace(draft, message_text=unix_newlines(text))
        check_text("message_text", text_of(draft), MAX_TEXT)
        return draft

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        details = StoredDetails.model_validate(draft.details)
        mentions = dict.fromkeys(_MENTION.findall(text_of(draft)))
        return (
            ("From", f"{details.user_id} at {details.api_url}"),
            ("Channel", draft.recipient_id),
            ("Thread", f"Answers {details.thread_ts}" if details.thread_ts else "A new one"),
            ("Format", _FORMATS[details.format]),
            ("Mentions", ", ".join(f"@{each[1:]}" for each in mentions)),
            ("Link previews", "On" if details.unfurl else "Off"),
            ("Sayso adds", "This approval's id, as metadata that readers do not see"),
        )

    def _label(self, channel: str) -> str:
        if self._lookups:
            with suppress(SaysoError):
                found = client.call(
                    self._lookups, "conversations.info", {"channel": channel}
                ).channel
                if isinstance(found, client.Conversation):
                    return f"{_described(found)} ({channel})"
        name = self._settings.names.get(channel)
        kind = "Slack direct message" if channel.startswith("D") else "Slack channel"
        return f"{kind} {as_label(name)} ({channel})" if name else f"{kind} {channel}"


def _described(found: client.Conversation) -> str:
    outsiders = ", shared with another organisation" if found.is_ext_shared else ""
    if found.is_im:
        return f"Slack direct message with {as_label(found.user)}{outsiders}"
    kind = "private channel" if found.is_private else "channel"
    return f"Slack {'group message' if found.is_mpim else kind} #{as_label(found.name)}{outsiders}"
