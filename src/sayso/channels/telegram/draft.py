"""Drafts for Telegram. The server has no token, so it knows a chat by what has come from it."""

import re
from dataclasses import replace
from datetime import timedelta

from pydantic import BaseModel, Field

from sayso.channels import chats
from sayso.channels.channel import Ask, Context, Fields, Prepared
from sayso.channels.chats import Chat
from sayso.channels.telegram import (
    API_URL,
    BUSINESS,
    MAY_NOT_REPLY,
    REPLY_FIX,
    Options,
    Payload,
    Settings,
)
from sayso.gate.approval import ChatCondition, Conditions
from sayso.gate.draft import Draft
from sayso.gate.refusal import Refusal, conflict, malformed
from sayso.text import unix_newlines

MAX_TEXT = 4096
MAX_CAPTION = 1024

_CHAT = re.compile(rf"(?:{BUSINESS}|-)?[1-9][0-9]{{0,15}}")
_BUSINESS_WINDOW = timedelta(hours=24)
# What Telegram would do to the text is done before the hash, so that the card is true.
_DROPPED = re.compile("[\u2028-\u202e\u030a\u0333\u033f]|[\u200e\u200f](?=[\u200e\u200f])")
_SPACED = re.compile("[\x01-\t\x0b-\x1f]")


class Asked(Options):
    after: int | None = Field(default=None, ge=0, description="The `newest` that the feed gave")


class Drafter:
    details: type[BaseModel] = Asked

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._context = context

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("subject")
        asked, recipient = ask.parsed(Asked), ask.recipient_id
        if not _CHAT.fullmatch(recipient):
            fix = "Give the chat's number, as the feed does. A @handle can change hands."
            raise malformed("recipient_id", "invalid_value", "This is no Telegram chat id.", fix)
        if ask.attachments and asked.link_preview:
            problem = "A message with files has no link preview."
            raise malformed("details.link_preview", "not_supported", problem, "Leave it out.")
        with self._context.database.read() as connection:
            chat = chats.get(connection, ask.account, recipient)
        newest = chat.newest if chat else 0
        if asked.after not in (None, newest):
            problem = "The chat has moved on since you read it."
            raise conflict("newer_message", problem, "Read it again, then draft.")
        route = self._business_route(chat) if recipient.startswith(BUSINESS) else None
        payload = Payload(
            **asked.model_dump(exclude={"after"}),
            api_url=self._settings.api_url,
            business_connection=route,
        )
        details = payload.model_dump(exclude_defaults=True)
        draft = Draft("telegram", ask.account, recipient, "", "", ask.attachments, details)
        return Prepared(
            self.with_text(draft, ask.text),
            chat.label if chat else f"chat {recipient}, which has never written to this bot",
            thread_key=recipient,
            conditions=Conditions(
                chat=ChatCondition(account=ask.account, recipient_id=recipient, newest=newest)
            ),
        )

    def with_text(self, draft: Draft, text: str) -> Draft:
        text = _SPACED.sub(" ", _DROPPED.sub("", unix_newlines(text))).strip(" \n")
        # One approval is one request, so a long text is never split.
        limit = MAX_CAPTION if draft.attachments else MAX_TEXT
        if len(text.encode("utf-16-le", "replace")) // 2 > limit:
            with_files = " with files" if draft.attachments else ""
            problem = f"Telegram takes {limit:,} characters{with_files}."
            raise Refusal(
                413, "too_large", problem, field="message_text", required_action="Shorten it."
            )
        return replace(draft, message_text=text)

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        payload = Payload.model_validate(draft.details)
        route, is_marked_up = payload.business_connection, payload.formatting != "plain"
        return (
            ("From", f"Your business account (connection {route})" if route else "The bot"),
            ("Through", "" if payload.api_url == API_URL else payload.api_url),
            ("Chat", draft.recipient_id),
            ("Answers", f"Message {payload.reply_to}" if payload.reply_to else ""),
            (
                "Formatting",
                f"{payload.formatting}; its source is shown" if is_marked_up else "None",
            ),
            ("Link preview", "On" if payload.link_preview else "Off"),
        )

    def _business_route(self, chat: Chat | None) -> str:
        earliest = self._context.database.now() - _BUSINESS_WINDOW
        if chat is None or chat.heard_at is None or chat.heard_at < earliest:
            problem = "A bot may answer a business chat only within 24 hours of its last message."
            raise conflict("chat_closed", problem, "Answer from your own Telegram.")
        if chat.route is None:
            raise conflict("chat_closed", MAY_NOT_REPLY, REPLY_FIX)
        return chat.route
